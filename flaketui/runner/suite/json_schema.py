"""JSON Schema validation, and searching for a pattern within a time limit."""

from collections.abc import Iterator
from typing import Any

import regex

from flaketui.model.errors import FlaketuiError, did_you_mean
from flaketui.model.text import clip
from flaketui.runner.suite.exchange import NoVerdict

SECONDS_TO_MATCH = 5.0
# Keywords that a validator does not list as its own.
_OTHER_KEYWORDS = (
    *("$schema", "$id", "id", "$defs", "definitions", "$comment", "$anchor", "title"),
    *("description", "default", "examples", "then", "else", "minContains", "maxContains"),
    *("exclusiveMinimum", "exclusiveMaximum"),
)


def is_found(pattern: "str | regex.Pattern[str]", text: str) -> bool:
    """Search for a pattern. One that backtracks for too long raises `NoVerdict`."""
    try:
        return regex.search(pattern, text, timeout=SECONDS_TO_MATCH) is not None
    except TimeoutError:
        raise NoVerdict(f"a pattern was still matching after {SECONDS_TO_MATCH:g} s") from None


def schema_validator(schema: dict[str, Any]) -> Any:
    """Return a validator that fetches no `$ref` and limits the time of each pattern."""
    import jsonschema
    import referencing

    draft: Any = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    try:
        draft.check_schema(schema)
    except jsonschema.SchemaError as error:
        problem = f"this is not a JSON Schema ({clip(error.message, 200)})"
        raise FlaketuiError(problem, f"Correct it at {error.json_path}.") from error

    def pattern(_: Any, wanted: str, value: Any, __: Any) -> Iterator[Exception]:
        if isinstance(value, str) and not is_found(wanted, value):
            yield jsonschema.ValidationError(f"{value!r} does not match {wanted!r}")

    timed = jsonschema.validators.extend(draft, {"pattern": pattern})  # type: ignore[no-untyped-call]
    # A $ref to a schema that names its draft would switch back to that draft's own validator.
    unnamed = {key: value for key, value in schema.items() if key != "$schema"}
    return timed(unnamed, registry=referencing.Registry())


def refuse_mistyped_keywords(schema: object, validator: Any) -> None:
    """Refuse a misspelt keyword, which a validator would pass over and so check nothing."""
    if not isinstance(schema, dict):
        return
    known = {*validator.VALIDATORS, *_OTHER_KEYWORDS}
    for key, value in schema.items():
        if key not in known and (fix := did_you_mean(key, known, "", cutoff=0.85)):
            raise FlaketuiError(
                f'"{key}" is not a keyword of JSON Schema, so it checks nothing', fix
            )
        if key in ("properties", "$defs", "definitions") and isinstance(value, dict):
            value = list(value.values())
        elif key not in ("items", "prefixItems", "allOf", "anyOf", "oneOf", "not"):
            continue
        for inner in value if isinstance(value, list) else [value]:
            refuse_mistyped_keywords(inner, validator)
