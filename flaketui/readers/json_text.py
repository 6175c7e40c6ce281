"""JSON as tools really write it: with NaN, half surrogate pairs, a BOM or in UTF-16."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from flaketui.model.errors import syntax_fix
from flaketui.model.text import encodable, encoding_of
from flaketui.readers.source import RUN_AGAIN, Source

_Shape = TypeVar("_Shape")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


class Part(msgspec.Struct, gc=False):
    """A part of another tool's report. Keys that are not named are ignored."""


class CamelPart(Part, rename="camel"):
    """The same, for tools that write their keys in camelCase."""


def parse(source: Source, data: bytes, fix: str = RUN_AGAIN, line: int | None = None) -> Any:
    """The whole file, or the given line of it."""
    try:
        return msgspec.json.decode(data)
    except (ValueError, RecursionError, msgspec.DecodeError):
        pass
    encoding = encoding_of(data) if line is None else "utf-8"
    try:
        text = data.decode(encoding).removeprefix("\ufeff").rstrip()
        value = json.loads(text, strict=False)
        if _SURROGATE_ESCAPE.search(text):  # half a pair is valid JSON, but cannot be printed
            value = json.loads(encodable(json.dumps(value, ensure_ascii=False)))
    except UnicodeDecodeError as error:
        number = line or data.count(b"\n", 0, error.start) + 1
        problem = f"this is not {encoding.upper()} text"
        raise source.error(problem, "Save the file as UTF-8.", f"line {number}") from error
    except json.JSONDecodeError as error:
        fault = "this is not JSON" if line else "the JSON is damaged or cut short"
        raise source.error(
            f"{fault} ({error.msg})",
            syntax_fix(text, error.lineno, fix),
            f"line {line or error.lineno}, column {error.colno}",
        ) from error
    except (ValueError, RecursionError) as error:
        place = f"line {line}" if line else ""
        raise source.error("this JSON is too deep or too large", fix, place) from error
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
    text = data.decode(encoding_of(data), errors="ignore").removeprefix("\ufeff")
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        return "truncated" in str(error) or not text.rstrip().endswith(("}", "]"))
    return False


def shaped(source: Source, value: Any, shape: type[_Shape], tool: str, place: str = "") -> _Shape:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        fix = "Write the report again. If the tool is very new, upgrade flaketui."
        raise source.error(f"this is not as {tool} writes it ({error})", fix, place) from error


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)
