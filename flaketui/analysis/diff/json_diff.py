"""What differs between two JSON documents, whatever their spacing and key order."""

import json
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

MOST_CHANGES = 200
_MAX_ALIGNED = 5_000
_MAX_PARSED = 2_000_000  # characters. Longer documents are compared as text.
_ABSENT = object()


class JsonChange(NamedTuple):
    """One value that differs. Each side is JSON text, or None where the document lacks it."""

    path: str
    old: str | None
    new: str | None


def json_diff(old: str, new: str) -> list[JsonChange] | None:
    """Return up to `MOST_CHANGES` changes, or None unless both are objects or both are arrays."""
    if max(len(old), len(new)) > _MAX_PARSED:
        return None
    try:
        old_value, new_value = json.loads(old), json.loads(new)
        if type(old_value) is not type(new_value) or not isinstance(old_value, dict | list):
            return None
        return list(islice(_changes("$", old_value, new_value), MOST_CHANGES))
    except (ValueError, RecursionError):
        return None


def value_diff(old: object, new: object) -> list[JsonChange]:
    """Return up to `MOST_CHANGES` changes between two values, such as two calls' arguments."""
    try:
        changes = list(islice(_changes("", old, new), MOST_CHANGES))
    except RecursionError:
        return [JsonChange("", "(too deep to compare)", "(too deep to compare)")]
    return [each._replace(path=each.path.removeprefix(".")) for each in changes]


def _canonical(value: object) -> str | None:
    return None if value is _ABSENT else json.dumps(value, sort_keys=True, ensure_ascii=False)


def _changes(path: str, old: object, new: object) -> Iterator[JsonChange]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            step = f".{key}" if key.isidentifier() else f"[{_canonical(key)}]"
            yield from _changes(path + step, old.get(key, _ABSENT), new.get(key, _ABSENT))
    elif isinstance(old, list) and isinstance(new, list):
        for a, b, c, d in _differing_slices(old, new):
            pairs = zip_longest(old[a:b], new[c:d], fillvalue=_ABSENT)
            for offset, (old_item, new_item) in enumerate(pairs):
                index = offset + (a if new_item is _ABSENT else c)
                yield from _changes(f"{path}[{index}]", old_item, new_item)
    elif {type(old), type(new)} == {int, float} and old == new:
        return  # JSON has one kind of number
    elif _canonical(old) != _canonical(new):  # as text, because 1 == True in Python
        yield JsonChange(path, _canonical(old), _canonical(new))


def _tool_called(item: object) -> str | None:
    """Return the tool's name if the item looks like a tool call."""
    call = item.get("function", item) if isinstance(item, dict) else None
    is_call = isinstance(call, dict) and call.keys() & {"arguments", "args", "input"}
    return _canonical(call.get("name", _ABSENT)) if isinstance(call, dict) and is_call else None


def _by_tool(old: list[object], new: list[object]) -> list[tuple[int, int, int, int]]:
    """Align two lists of tool calls, so that only calls of the same tool are compared."""
    opcodes = Indel.opcodes(list(map(_tool_called, old)), list(map(_tool_called, new)))
    return [(a, b, c, d) for _, a, b, c, d in opcodes.as_list()]


def _differing_slices(old: list[object], new: list[object]) -> list[tuple[int, int, int, int]]:
    """Return the slices that differ, aligned so that an insertion does not shift later items."""
    if max(len(old), len(new)) > _MAX_ALIGNED:
        return [(0, len(old), 0, len(new))]
    if all(map(_tool_called, [*old, *new])):
        return _by_tool(old, new)
    opcodes = Levenshtein.opcodes(list(map(_canonical, old)), list(map(_canonical, new)))
    return [(a, b, c, d) for tag, a, b, c, d in opcodes.as_list() if tag != "equal"]
