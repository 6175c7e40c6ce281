"""A provider's own list of calls, held against the calls that the decorator saw."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace
from rapidfuzz.distance import OSA, Indel

from flaketui.runner.suite.exchange import ToolCall


def with_unreported(reported: Sequence[ToolCall], seen: Sequence[ToolCall]) -> tuple[ToolCall, ...]:
    """Each call that the list leaves out goes where it was seen, among those that both have."""
    reported = _with_inner_calls(reported, seen)
    names = [[call.name for call in calls] for calls in (reported, seen)]
    missing = Counter(names[1]) - Counter(names[0])
    if not missing:
        return tuple(reported)
    merged: list[ToolCall] = []
    a = b = 0
    for block in Indel.opcodes(*names).as_matching_blocks():
        for call in seen[b : block.b]:
            if missing[call.name]:
                missing[call.name] -= 1
                merged.append(call)
        merged += reported[a : block.a + block.size]
        a, b = block.a + block.size, block.b + block.size
    return tuple(merged)


def _with_inner_calls(reported: Sequence[ToolCall], seen: Sequence[ToolCall]) -> list[ToolCall]:
    """The nth reported call of a tool is taken for the nth that was seen."""
    waiting: dict[str, list[ToolCall]] = {}
    for call in reversed(seen):
        waiting.setdefault(call.name, []).append(call)
    return [
        replace(call, inner=waiting[call.name].pop().inner) if waiting.get(call.name) else call
        for call in reported
    ]


def near_miss(names: Iterable[str], known: Iterable[str]) -> tuple[str, str] | None:
    """A name that is not known, and the known one that it is a slip of the finger from."""
    letters = {name: _letters(name) for name in sorted(known)}
    for name in sorted(set(names) - letters.keys()):
        for other, spelled in letters.items():
            if len(spelled) > 3 and OSA.distance(_letters(name), spelled) <= 1:
                return name, other
    return None


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
