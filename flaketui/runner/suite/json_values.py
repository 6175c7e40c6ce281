"""Tools' arguments and results as JSON data."""

import json
from typing import Any

import msgspec


def canonical(value: object) -> str:
    """Return text that is equal for equal JSON: a model may write 20 once and 20.0 next time."""

    def parse_number(text: str) -> float:
        number = float(text)
        return int(number) if number.is_integer() else number

    plain = json.loads(json.dumps(value), parse_float=parse_number)
    return json.dumps(plain, sort_keys=True, ensure_ascii=False)


def as_json_value(value: object) -> Any:
    """Return a copy that is made of JSON's types alone, or raise `ValueError`."""
    try:
        builtins = msgspec.to_builtins(value, enc_hook=_dump_pydantic_model)
        return json.loads(json.dumps(builtins, allow_nan=False))
    except (TypeError, RecursionError) as error:
        raise ValueError(error) from None


def _dump_pydantic_model(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    raise TypeError(f"it holds a {type(value).__name__}")
