"""What a test may record about its trial."""

import json
from typing import Any

import msgspec

from flaketui.model.errors import did_you_mean
from flaketui.model.text import encodable
from flaketui.model.trial import Trial

_FIELDS = ("tools", "turns", "checks", "model", "judge", "score", "input_tokens", "output_tokens")


def checked(output: object, fields: dict[str, object]) -> dict[str, Any]:
    """Return a trial's fields in plain types, which can pass from a worker to its controller."""
    __tracebackhide__ = True
    for name in fields:
        if name not in _FIELDS:
            fix = did_you_mean(name, _FIELDS, f"It takes an output and {', '.join(_FIELDS)}.")
            raise TypeError(f'flaketui_record has no argument "{name}". {fix}')
    given = {name: value for name, value in fields.items() if value is not None}
    if output is not None:
        given["output"] = encodable(output if isinstance(output, str) else _as_text(output))
    try:
        trial = msgspec.convert({"case": "-", "outcome": "pass", **given}, Trial)
        plain = msgspec.json.decode(msgspec.json.encode(trial))
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        raise TypeError(f"flaketui_record: {error}".replace("$.", "")) from None
    return {name: plain[name] for name in given}


def _as_text(output: object) -> str:
    try:
        return json.dumps(msgspec.to_builtins(output, enc_hook=_fields_of), ensure_ascii=False)
    except (TypeError, ValueError, RecursionError):
        return str(output)


def _fields_of(value: Any) -> object:
    """The model SDKs answer with pydantic models."""
    return value.model_dump() if hasattr(value, "model_dump") else str(value)
