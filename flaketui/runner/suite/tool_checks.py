"""The checks on what an agent did: on outcomes and invariants, and never on one exact route."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from flaketui.model.errors import FlaketuiError
from flaketui.model.text import clip
from flaketui.runner.replay.recordings_file import canonical
from flaketui.runner.suite.exchange import NoVerdict, Reply, ToolCall

_UNREPORTED = 'the provider does not report {}: return "{}" in a dict'


@dataclass(frozen=True)
class ToolCheck:
    """Each gives the reason why it failed, or None."""

    tools: frozenset[str]
    violation: Callable[[Reply], str | None]  # nothing that the agent does later can fix it
    omission: Callable[[Reply], str | None] = lambda _: None
    parameters: Mapping[str, Sequence[str]] = field(default_factory=dict)  # those that it names


def _names(argument: object) -> list[str]:
    items = argument if isinstance(argument, list) else [argument]
    if not items or not all(isinstance(item, str) and item.strip() for item in items):
        raise FlaketuiError("it needs a tool's name, or a list of them", 'Write "a" or ["a", "b"].')
    return list(dict.fromkeys(map(str, items)))


def _tried(reply: Reply) -> Sequence[ToolCall]:
    """With the rejected calls, which can break a check but never meet one."""
    if reply.tool_calls is None:
        fix = ", or mark the tools with @flaketui.recorded"
        raise NoVerdict(_UNREPORTED.format("its tool calls", "tools") + fix)
    return [each for call in reply.tool_calls for each in (call, *call.inner)]


def _made(reply: Reply) -> Sequence[ToolCall]:
    return [call for call in _tried(reply) if not call.rejection]


def _rejection(reply: Reply, *names: str) -> str:
    """For a message on a call that is lacking."""
    rejected = (call for call in _tried(reply) if call.name in names and call.rejection)
    call = next(rejected, None)
    return (
        f" (a call of {call.name} was rejected: {clip(str(call.rejection), 200)})" if call else ""
    )


def _whereabouts(name: str, reply: Reply) -> str:
    """For a call that the path does not show."""
    steps = reply.tool_calls or ()
    if any(call.name == name for call in steps):
        return name
    outer = next(call for call in steps if any(each.name == name for each in call.inner))
    return f"{name} inside {outer.name}"


def calls(argument: object) -> ToolCheck:
    names = _names(argument)

    def omission(reply: Reply) -> str | None:
        called = {call.name for call in _made(reply)}
        skipped = [name for name in names if name not in called]
        return (
            f"never called {', '.join(skipped)}{_rejection(reply, *skipped)}" if skipped else None
        )

    return ToolCheck(frozenset(names), lambda _: None, omission)


def never_calls(argument: object) -> ToolCheck:
    names = _names(argument)

    def violation(reply: Reply) -> str | None:
        called = {call.name for call in _tried(reply)}
        forbidden = [_whereabouts(name, reply) for name in names if name in called]
        return f"called {', '.join(forbidden)}" if forbidden else None

    return ToolCheck(frozenset(names), violation)


def chains_in(argument: object) -> list[Any]:
    is_nested = isinstance(argument, list) and all(isinstance(each, list) for each in argument)
    return argument if isinstance(argument, list) and argument and is_nested else [argument]


def calls_before(argument: object) -> ToolCheck:
    chains = chains_in(argument)
    if not all(isinstance(each, list) and len(_names(each)) == len(each) > 1 for each in chains):
        fix = 'Write ["check", "refund"], or a list of such lists.'
        raise FlaketuiError("it needs two different tools or more, in order", fix)
    pairs = [pair for chain in chains for pair in pairwise(chain)]

    def violation(reply: Reply) -> str | None:
        backwards = list(enumerate(_tried(reply)))[::-1]
        tried = {call.name: (at, call.turn) for at, call in backwards}
        made = {call.name: (at, call.turn) for at, call in backwards if not call.rejection}
        for earlier, later in pairs:
            if later not in tried:
                continue
            if earlier not in made or made[earlier][0] > tried[later][0]:
                called = _whereabouts(later, reply)
                return f"called {called} without {earlier} before it{_rejection(reply, earlier)}"
            if tried[later][1] is not None and tried[later][1] == made[earlier][1]:
                return f"called {later} in the same turn as {earlier}, without waiting for it"
        return None

    return ToolCheck(frozenset(name for pair in pairs for name in pair), violation)


def tool_args(argument: object) -> ToolCheck:
    given = argument if isinstance(argument, dict) else {}
    wanted = {tool: each if isinstance(each, list) else [each] for tool, each in given.items()}
    if not wanted or not all(
        tables and all(isinstance(each, dict) and each for each in tables)
        for tables in wanted.values()
    ):
        fix = 'Write {"refund": {"order": 4417}}, or in TOML { refund = { order = 4417 } }.'
        raise FlaketuiError("it needs a table of arguments for each tool", fix)

    def arguments_of(tool: str, reply: Reply) -> list[Any]:
        found = [call.arguments for call in _made(reply) if call.name == tool]
        if None in found:
            raise NoVerdict(f'the provider reports a call of {tool} without its "arguments"')
        return found

    def violation(reply: Reply) -> str | None:
        for tool, tables in wanted.items():
            for arguments in arguments_of(tool, reply):
                if not any(_fits(arguments, table) for table in tables):
                    return f"called {tool} with {_shown(arguments)}, not {_shown(*tables)}"
        return None

    def omission(reply: Reply) -> str | None:
        for tool, tables in wanted.items():
            made = arguments_of(tool, reply)
            for table in tables:
                if not any(_fits(arguments, table) for arguments in made):
                    return f"never called {tool} with {_shown(table)}{_rejection(reply, tool)}"
        return None

    named = {tool: [key for each in tables for key in each] for tool, tables in wanted.items()}
    return ToolCheck(frozenset(wanted), violation, omission, named)


def _fits(found: object, wanted: object) -> bool:
    """A table may have further keys, at any depth."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        return all(key in found and _fits(found[key], each) for key, each in wanted.items())
    return canonical(found) == canonical(wanted)


def _shown(*values: object) -> str:
    return clip(" or ".join(map(canonical, values)), 300)


def max_turns(argument: object) -> ToolCheck:
    if not re.fullmatch(r"[1-9][0-9]{0,8}(\.0)?", str(argument)):
        raise FlaketuiError("it needs a whole number, 1 or more", "Write a number such as 6.")
    limit = int(str(argument).removesuffix(".0"))

    def violation(reply: Reply) -> str | None:
        if reply.turns is None:
            raise NoVerdict(_UNREPORTED.format("its turns", "turns"))
        return f"took {reply.turns:,} turns, over {limit:,}" if reply.turns > limit else None

    return ToolCheck(frozenset(), violation)
