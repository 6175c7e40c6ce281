"""Merging a provider's own list of tool calls with the calls that the decorator saw."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace
from rapidfuzz.distance import Indel

from flaketui.runner.suite.exchange import ToolCall


def merge_tool_calls(
    reported: Sequence[ToolCall], seen: Sequence[ToolCall]
) -> tuple[ToolCall, ...]:
    """Return the reported calls, with each call that they leave out put where it was seen."""
    reported = _with_inner_calls(reported, seen)
    reported_names, seen_names = [call.name for call in reported], [call.name for call in seen]
    missing = Counter(seen_names) - Counter(reported_names)
    merged: list[ToolCall] = []
    next_reported = next_seen = 0
    # Each block is a stretch of calls that both lists have, at `a` in one and at `b` in the other.
    for block in Indel.opcodes(reported_names, seen_names).as_matching_blocks():
        for call in seen[next_seen : block.b]:
            if missing[call.name]:
                missing[call.name] -= 1
                merged.append(call)
        merged += reported[next_reported : block.a + block.size]
        next_reported, next_seen = block.a + block.size, block.b + block.size
    return tuple(merged)


def _with_inner_calls(reported: Sequence[ToolCall], seen: Sequence[ToolCall]) -> list[ToolCall]:
    """Give the nth reported call of each tool the inner calls of the nth that was seen."""
    waiting: dict[str, list[ToolCall]] = {}
    for call in reversed(seen):
        waiting.setdefault(call.name, []).append(call)
    return [
        replace(call, inner=waiting[call.name].pop().inner) if waiting.get(call.name) else call
        for call in reported
    ]
