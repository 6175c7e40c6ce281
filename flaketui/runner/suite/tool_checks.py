"""The checks on what an agent did: on outcomes and invariants, and never on one exact route."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from rapidfuzz.distance import OSA

from flaketui.model.errors import FlaketuiError
from flaketui.model.text import clip
from flaketui.runner.suite.exchange import NoVerdict, Reply, ToolCall
from flaketui.runner.suite.json_values import canonical

_UNREPORTED = 'the provider does not report {}: return "{}" in a dict'


@dataclass(frozen=True)
class ToolCheck:
    """A check on tool calls. It and its two parts return why a reply fails, or else None.

    Attributes:
        tools: The tools that it names.
        violation: Finds what nothing can put right later, so it applies to an unfinished trial too.
        omission: Finds what the agent should have done by the end, and has not.
        parameters: For each tool, the parameters that it names.
    """

    tools: frozenset[str]
    violation: Callable[[Reply], str | None] = lambda _: None
    omission: Callable[[Reply], str | None] = lambda _: None
    parameters: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __call__(self, reply: Reply) -> str | None:
        unseen = self.unseen_tools(reply)
        if not unseen and (reason := self.violation(reply) or self.omission(reply)):
            return reason
        # A tool that is misspelt, or whose calls nobody sees, would always pass never_calls.
        called = {call.name for call in reply.tool_calls or ()}
        if typo := find_typo(self.tools - called, reply.known_tools):
            raise NoVerdict(
                f'no tool named {typo[0]} is known. Did you mean "{typo[1]}"? If both exist, '
                "mark them with @flaketui.recorded, or list each as [tools.NAME]"
            )
        if unseen:
            raise NoVerdict(f"no tool named {unseen[0]} is marked with @flaketui.recorded")
        return None

    def unseen_tools(self, reply: Reply) -> list[str]:
        """Return those of its tools whose calls would not show in the reply."""
        return [] if reply.watched_tools is None else sorted(self.tools - reply.watched_tools)


def find_typo(names: Iterable[str], known: Iterable[str]) -> tuple[str, str] | None:
    """Return an unknown name that is one keystroke from a known one, and that known name."""
    spellings = {name: _letters(name) for name in sorted(known)}
    for name in sorted(set(names) - spellings.keys()):
        for known_name, spelling in spellings.items():
            if len(spelling) > 3 and OSA.distance(_letters(name), spelling) <= 1:
                return name, known_name
    return None


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _parse_names(argument: object) -> list[str]:
    items = argument if isinstance(argument, list) else [argument]
    if not items or not all(isinstance(item, str) and item.strip() for item in items):
        raise FlaketuiError("it needs a tool's name, or a list of them", 'Write "a" or ["a", "b"].')
    return list(dict.fromkeys(map(str, items)))


def _attempted_calls(reply: Reply) -> Sequence[ToolCall]:
    """Return every call, with the rejected ones, which can break a check but never meet one."""
    if reply.tool_calls is None:
        fix = ", or mark the tools with @flaketui.recorded"
        raise NoVerdict(_UNREPORTED.format("its tool calls", "tools") + fix)
    return [each for call in reply.tool_calls for each in (call, *call.inner)]


def _accepted_calls(reply: Reply) -> Sequence[ToolCall]:
    return [call for call in _attempted_calls(reply) if not call.rejection]


def _rejection_note(reply: Reply, *names: str) -> str:
    """Return what to add to a message about a missing call, if an attempt at it was rejected."""
    for call in _attempted_calls(reply):
        if call.name in names and call.rejection:
            return f" (a call of {call.name} was rejected: {clip(call.rejection, 200)})"
    return ""


def _name_with_caller(name: str, reply: Reply) -> str:
    """Name a called tool, and the tool that called it if the path does not show it."""
    steps = reply.tool_calls or ()
    if any(call.name == name for call in steps):
        return name
    outer = next(call for call in steps if any(each.name == name for each in call.inner))
    return f"{name} inside {outer.name}"


def calls(argument: object) -> ToolCheck:
    """Each of the tools was called, in any order."""
    names = _parse_names(argument)

    def omission(reply: Reply) -> str | None:
        called = {call.name for call in _accepted_calls(reply)}
        if skipped := [name for name in names if name not in called]:
            return f"never called {', '.join(skipped)}{_rejection_note(reply, *skipped)}"
        return None

    return ToolCheck(frozenset(names), omission=omission)


def never_calls(argument: object) -> ToolCheck:
    """None of the tools was called."""
    names = _parse_names(argument)

    def violation(reply: Reply) -> str | None:
        called = {call.name for call in _attempted_calls(reply)}
        forbidden = [_name_with_caller(name, reply) for name in names if name in called]
        return f"called {', '.join(forbidden)}" if forbidden else None

    return ToolCheck(frozenset(names), violation)


def chains_in(argument: object) -> list[Any]:
    """Return the argument of `calls_before` as a list of chains, even if it is only one."""
    if isinstance(argument, list) and argument and all(isinstance(each, list) for each in argument):
        return argument
    return [argument]


def calls_before(argument: object) -> ToolCheck:
    """No tool of a chain was called before the one in front of it had answered."""
    chains = chains_in(argument)
    for chain in chains:
        if not isinstance(chain, list) or len(_parse_names(chain)) < max(len(chain), 2):
            fix = 'Write ["check", "refund"], or a list of such lists.'
            raise FlaketuiError("it needs two different tools or more, in order", fix)
    pairs = [pair for chain in chains for pair in pairwise(chain)]

    def violation(reply: Reply) -> str | None:
        attempts = _attempted_calls(reply)
        names = [call.name for call in attempts]
        for earlier, later in pairs:
            if later not in names:
                continue
            first = names.index(later)
            before = [
                call for call in attempts[:first] if call.name == earlier and not call.rejection
            ]
            if not before:
                called, note = _name_with_caller(later, reply), _rejection_note(reply, earlier)
                return f"called {called} without {earlier} before it{note}"
            if before[0].turn is not None and before[0].turn == attempts[first].turn:
                return f"called {later} in the same turn as {earlier}, without waiting for it"
        return None

    return ToolCheck(frozenset(name for pair in pairs for name in pair), violation)


def tool_args(argument: object) -> ToolCheck:
    """Each call of a tool fits one of its tables of arguments, and each table was used."""
    given = argument if isinstance(argument, dict) else {}
    wanted = {tool: each if isinstance(each, list) else [each] for tool, each in given.items()}
    if not wanted or not all(map(_are_tables, wanted.values())):
        fix = 'Write {"refund": {"order": 4417}}, or in TOML { refund = { order = 4417 } }.'
        raise FlaketuiError("it needs a table of arguments for each tool", fix)

    def arguments_of(tool: str, reply: Reply) -> list[Any]:
        found = [call.arguments for call in _accepted_calls(reply) if call.name == tool]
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
                    return f"never called {tool} with {_shown(table)}{_rejection_note(reply, tool)}"
        return None

    named = {tool: [key for each in tables for key in each] for tool, tables in wanted.items()}
    return ToolCheck(frozenset(wanted), violation, omission, named)


def _are_tables(items: list[Any]) -> bool:
    return bool(items) and all(isinstance(item, dict) and item for item in items)


def _fits(found: object, wanted: object) -> bool:
    """Compare two JSON values, allowing the found one further keys at any depth."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        return all(key in found and _fits(found[key], each) for key, each in wanted.items())
    return canonical(found) == canonical(wanted)


def _shown(*values: object) -> str:
    return clip(" or ".join(map(canonical, values)), 300)


def max_turns(argument: object) -> ToolCheck:
    """The model was asked at most this often."""
    if not re.fullmatch(r"[1-9][0-9]{0,8}(\.0)?", str(argument)):
        raise FlaketuiError("it needs a whole number, 1 or more", "Write a number such as 6.")
    limit = int(str(argument).removesuffix(".0"))

    def violation(reply: Reply) -> str | None:
        if reply.turns is None:
            raise NoVerdict(_UNREPORTED.format("its turns", "turns"))
        return f"took {reply.turns:,} turns, over {limit:,}" if reply.turns > limit else None

    return ToolCheck(frozenset(), violation)
