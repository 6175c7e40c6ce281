"""Checking a parsed document against a msgspec struct, with errors that say where and what to do.

msgspec's own errors leave out the keys of tables and suggest nothing. So when it refuses a value,
the value is converted again part by part, down to the part that is wrong.
"""

import functools
import json
from collections.abc import Collection
from datetime import date
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, TypeVar, Union, get_args, get_origin

import msgspec

from flaketui.model.errors import FlaketuiError, KeyPath, SchemaError, did_you_mean
from flaketui.model.schema import Coerce
from flaketui.model.text import clip

T = TypeVar("T")
_DESCRIPTIONS = {
    bool: "true or false",
    int: "a whole number",
    str: "some text in quotes",
    date: "a date, such as 2027-01-24",
    list: "a list",
    tuple: "a list",
}


class _Type(NamedTuple):
    """An annotation, taken apart."""

    bare: Any  # without its metadata, and without `| None`
    description: str
    coerce: Coerce | None


def convert(value: object, schema: type[T], at: KeyPath = (), /, **given: object) -> T:
    """Return `value` as a `schema`, or raise `SchemaError`.

    `at` is where the value is in its document. `given` are fields of the struct that the caller
    supplies, and that the document therefore may not.
    """
    try:
        if not given:
            return msgspec.convert(value, schema)
    except (msgspec.ValidationError, UnicodeError, FlaketuiError):
        pass
    converted: T = _convert_parts(value, schema, at, given)
    return converted


def refuse_unknown(key: str, noun: str, known: Collection[str], at: KeyPath = ()) -> None:
    """Raise unless `key` is known, suggesting the nearest one that is."""
    if key not in known:
        fix = did_you_mean(key.lower(), known, f"The {noun}s here are: {', '.join(known)}.")
        raise SchemaError(f'unknown {noun} "{clip(key, 80)}"', fix, at)


def _convert_parts(value: object, schema: Any, at: KeyPath, given: dict[str, object]) -> Any:
    kind = _take_apart(schema)
    container, inner = get_origin(kind.bare), get_args(kind.bare)
    if _is_struct(kind.bare) and isinstance(value, dict):
        return _convert_struct(value, kind.bare, at, given)
    if container is list and isinstance(value, list):
        return [convert(item, inner[0], (*at, f"item {n}")) for n, item in enumerate(value, 1)]
    try:
        return msgspec.convert(kind.coerce.function(value) if kind.coerce else value, schema)
    except FlaketuiError as error:
        raise error.under(*at) from error
    except (msgspec.ValidationError, UnicodeError) as error:
        problem = f"{at[-1] if at else 'this'} cannot be {_shown(value)}"
        raise SchemaError(problem, f"It must be {kind.description}.", at) from error


def _convert_struct(
    table: dict[str, object], schema: type[msgspec.Struct], at: KeyPath, given: dict[str, object]
) -> msgspec.Struct:
    fields = {field.encode_name: field for field in _fields(schema) if field.name not in given}
    values = dict(given)
    for key, value in table.items():
        if key in fields:
            values[fields[key].name] = convert(value, fields[key].type, (*at, key))
        elif schema.__struct_config__.forbid_unknown_fields:
            refuse_unknown(key, "key", fields, (*at, key))
    for name, field in fields.items():
        if field.required and name not in table:
            fix = f"Add {name}: {_take_apart(field.type).description}."
            raise SchemaError(f"{name} is missing", fix, at)
    try:
        return schema(**values)
    except FlaketuiError as error:  # from the struct's __post_init__
        raise error.under(*at) from error


_fields = functools.cache(msgspec.structs.fields)


def _take_apart(schema: Any) -> _Type:
    if get_origin(schema) in (Union, UnionType):
        schema = next(each for each in get_args(schema) if each is not NoneType)
    bare, *marks = get_args(schema) if get_origin(schema) is Annotated else (schema,)
    kind = _Type(bare, _DESCRIPTIONS.get(get_origin(bare) or bare, "a table"), None)
    for mark in marks:
        if isinstance(mark, Coerce):
            kind = kind._replace(coerce=mark)
        elif mark.description:
            kind = kind._replace(description=mark.description)
    return kind


def _is_struct(schema: object) -> bool:
    return isinstance(schema, type(msgspec.Struct))


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return "that"  # a table may hold a header with a key in it
    return clip(json.dumps(value, ensure_ascii=False, default=str), 60)
