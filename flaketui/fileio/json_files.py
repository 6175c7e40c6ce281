"""JSON that people type or merge, where a repeated key would silently drop a value."""

import bisect
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flaketui.model.errors import FlaketuiError, syntax_fix
from flaketui.model.text import clip

_SYNTAX_FIX = "Look there, and just before, for a missing or an extra comma or quote."


class _RepeatedKey(Exception):
    """An object has the same key twice. The argument is that key."""


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    """Parse text that starts on the given line of the file."""
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except _RepeatedKey as error:
        [key] = error.args
        place = f"line {first_line + _lines_before_repeat(text, key)}"
        fix = "Keep one. To give several values, write a list."
        problem = f'"{clip(key, 80)}" is given twice'
        raise FlaketuiError(problem, fix, file=path, place=place) from None
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        problem = f"this is not JSON ({error.msg})"
        fix = syntax_fix(text, error.lineno, _SYNTAX_FIX)
        raise FlaketuiError(problem, fix, file=path, place=place) from error
    except (ValueError, RecursionError) as error:
        problem = "this JSON is too deeply nested or too large"
        raise FlaketuiError(problem, "Flatten it.", file=path) from error


def parse_json_lines(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    """Yield the number and the value of each line that is not blank."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield number, parse_json(line, path, number)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise _RepeatedKey(key)
    return table


def _lines_before_repeat(text: str, key: str) -> int:
    """The parser does not say where it was, so find the shortest prefix that has the repeat."""

    def shows_repeat(length: int) -> bool:
        try:
            json.loads(text[:length], object_pairs_hook=_without_repeats)
        except (_RepeatedKey, ValueError) as error:
            return isinstance(error, _RepeatedKey)
        return False

    end = bisect.bisect(range(len(text)), False, key=shows_repeat)
    return text.count("\n", 0, text.rfind(f'"{key}"', 0, end) + 1 or end)
