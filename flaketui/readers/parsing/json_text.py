"""JSON as tools really write it: with NaN, half surrogate pairs, a BOM or in UTF-16."""

import codecs
import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from flaketui.fileio import limits
from flaketui.fileio.decoding import decode
from flaketui.model.errors import FlaketuiError, syntax_fix
from flaketui.model.text import encodable
from flaketui.readers.source import RUN_AGAIN, Source

_Shape = TypeVar("_Shape")
_JSON_START = re.compile(r'\{\s*(?:["“\'/]|$)|\[\s*(?:[{/]|$)')
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


class Part(msgspec.Struct, gc=False):
    """A part of another tool's report. Keys that are not named are ignored."""


class CamelPart(Part, rename="camel"):
    """The same, for tools that write their keys in camelCase."""


def starts_like_json(source: Source) -> bool:
    return _JSON_START.match(source.opening) is not None


def peek(source: Source) -> Any:
    """Return the file's first JSON value, or None if it has none.

    That is the first line if it is JSON by itself, as in JSON Lines, and else the whole file.
    """
    return _first_value(source)[0]


def document(source: Source) -> Any:
    """Return the whole file's JSON value. Raise if it is damaged or has anything after it."""
    value, is_whole_file = _first_value(source)
    return value if is_whole_file else parse(source, source.data())


def _first_value(source: Source) -> tuple[Any, bool]:
    """Return the file's first value, and whether the file holds nothing else."""
    if source.json_cache is None:
        source.json_cache = _parse_first_value(source)
    return source.json_cache


def _parse_first_value(source: Source) -> tuple[Any, bool]:
    is_one_huge_line = source.size > limits.DOCUMENT_BYTES and "\n" not in source.opening
    if is_one_huge_line or not (starts_like_json(source) or source.suffix == ".json"):
        return None, False
    lines = (line for line in source.lines() if not is_blank(source, line))
    with contextlib.suppress(FlaketuiError):
        return parse(source, next(lines, b""), line=1), next(lines, None) is None
    with contextlib.suppress(FlaketuiError):
        return parse(source, source.data()), True
    return None, False


def parse(source: Source, data: bytes, fix: str = RUN_AGAIN, line: int | None = None) -> Any:
    """The whole file, or the given line of it."""
    try:
        return msgspec.json.decode(data)
    except (ValueError, RecursionError, msgspec.DecodeError):
        pass
    text = decode(data).text.rstrip()
    try:
        value = json.loads(text, strict=False)
        if _SURROGATE_ESCAPE.search(text):  # half a pair is valid JSON, but cannot be printed
            value = json.loads(encodable(json.dumps(value, ensure_ascii=False)))
    except json.JSONDecodeError as error:
        fault = "this is not JSON" if line else "the JSON is damaged or cut short"
        raise source.error(
            f"{fault} ({error.msg})",
            syntax_fix(text, error.lineno, fix),
            f"line {line or error.lineno}, column {error.colno}",
        ) from error
    except (ValueError, RecursionError) as error:
        place = f"line {line}" if line else ""
        raise source.error("this JSON is too deeply nested or too large", fix, place) from error
    return value


def is_blank(source: Source, line: bytes) -> bool:
    if line.removeprefix(codecs.BOM_UTF8).strip():
        return False
    source.count_blank_line()
    return True


def values_by_line(source: Source) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(source.lines(), 1):
        if not is_blank(source, line):
            yield number, parse(source, line, line=number)


def is_cut(data: bytes) -> bool:
    """It is JSON as far as it goes."""
    text = decode(data).text
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        return "truncated" in str(error) or not text.rstrip().endswith(("}", "]"))
    return False


def shaped(source: Source, value: Any, shape: type[_Shape], tool: str, place: str = "") -> _Shape:
    """Convert JSON data to this struct, or raise an error that names the file and the tool."""
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        fix = "Write the report again. If the tool is very new, upgrade flaketui."
        raise source.error(
            f"this is not in the form that {tool} writes ({error})", fix, place
        ) from error


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)
