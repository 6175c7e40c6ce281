"""Where two transcripts part, and how one's tool calls differ from those that were expected."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from rapidfuzz.distance import Indel

from flaketui.analysis.diff.json_diff import JsonChange, value_diff
from flaketui.model.text import one_line
from flaketui.model.transcript import Call, Message, text_of

_MOST_CALLS = 100  # of those expected, and of those made of each one's tool


class TranscriptStep(NamedTuple):
    """Something that was said, one call of a tool, or a tool's result."""

    number: int  # from 1
    role: str
    text: str = ""
    call: Call | None = None
    tool: str = ""  # that was called, or that answered

    @property
    def is_action(self) -> bool:
        return self.call is not None or self.role == "tool"

    @property
    def kind(self) -> tuple[str, str]:
        """What two steps must share to be compared with each other."""
        return self.role, self.tool

    def changes_from(self, other: "TranscriptStep") -> list[JsonChange]:
        """Return how its arguments differ from those of another call."""
        return value_diff(other.call and other.call.arguments, self.call and self.call.arguments)

    def repeats(self, other: "TranscriptStep") -> bool:
        return (self.kind, self.text) == (other.kind, other.text) and not self.changes_from(other)


def steps_of(messages: Sequence[Message]) -> list[TranscriptStep]:
    """Split messages into steps, so that each call is one."""
    steps: list[TranscriptStep] = []
    for message in messages:
        if message.content or not message.tool_calls:
            steps.append(
                TranscriptStep(len(steps) + 1, message.role, message.content, tool=message.name)
            )
        for call in message.tool_calls:
            steps.append(TranscriptStep(len(steps) + 1, message.role, call=call, tool=call.name))
    return steps


class Parting(NamedTuple):
    """The first steps that differ. A side has None if it has no such step left."""

    old: TranscriptStep | None
    new: TranscriptStep | None
    old_rest: Sequence[TranscriptStep]  # from there on
    new_rest: Sequence[TranscriptStep]

    @property
    def is_action(self) -> bool:
        return any(step.is_action for step in (self.old, self.new) if step)

    def describe(self, old_name: str, new_name: str) -> str:
        """Say what each side does there."""
        old, new = self.old, self.new
        if old and new and old.kind == new.kind:
            tool = one_line(new.tool, 60)
            if new.call:
                what = f"both call {tool}, with different arguments"
            elif new.is_action:
                what = f"{tool or 'a tool'} gives different results for the same call"
            else:
                what = f"the {one_line(new.role, 30) or 'transcript'} says something else"
            return f"At step {new.number}, {what}."
        first, second = self._deed(old_name, old), self._deed(new_name, new)
        return f"{first[0].upper()}{first[1:]}; {second}."

    def _deed(self, name: str, step: TranscriptStep | None) -> str:
        if step is None:
            return f"{name} makes no further call" if self.is_action else f"{name} has ended"
        if step.call:
            return f"{name} calls {one_line(step.tool, 60)} at step {step.number}"
        return f"{name} has a message from the {one_line(step.role, 30)} at step {step.number}"


def parting_of(old: Sequence[TranscriptStep], new: Sequence[TranscriptStep]) -> Parting | None:
    """Find the first call or result that differs, else the first words that do.

    A model words nearly every message anew, so words count only if all actions are the same.
    """
    actions = [[step for step in steps if step.is_action] for steps in (old, new)]
    for olds, news in (actions, (old, new)):
        shared = 0, 0  # the steps up to the last that was alike
        for one, other in zip_longest(olds, news):
            if not (one and other and one.repeats(other)):
                since = one.number - shared[0] if one else other.number - shared[1]
                old_rest = _rest(old, one, shared[0], since)
                return Parting(one, other, old_rest, _rest(new, other, shared[1], since))
            shared = one.number, other.number
    return None


def _rest(
    steps: Sequence[TranscriptStep], first: TranscriptStep | None, shared: int, since: int
) -> Sequence[TranscriptStep]:
    """Return the steps from `first`, or else from as far past the shared ones as the other side."""
    if first:
        return steps[first.number - 1 :]
    return steps[max(shared, min(shared + since, len(steps)) - 1) :]


def aligned(
    old: Sequence[TranscriptStep], new: Sequence[TranscriptStep]
) -> Iterator[tuple[TranscriptStep | None, TranscriptStep | None]]:
    """Put the steps side by side, with those of one kind level with each other."""
    a = c = 0
    kinds = ([step.kind for step in steps] for steps in (old, new))
    for block in Indel.opcodes(*kinds).as_matching_blocks():
        yield from zip_longest(old[a : block.a], new[c : block.b])
        a, c = block.a + block.size, block.b + block.size
        yield from zip(old[block.a : a], new[block.b : c], strict=True)


class Mismatch(NamedTuple):
    """An expected call that was not made, with the closest call of its tool if there was one."""

    expected: Call
    closest: TranscriptStep | None
    changes: list[JsonChange]  # from the expected arguments to those of `closest`

    def __str__(self) -> str:
        tool = one_line(self.expected.name, 60)
        if self.closest:
            return f"{tool} got other arguments than expected, at step {self.closest.number}"
        return f"{tool}({one_line(text_of(self.expected.arguments), 100)}) was never called"


def mismatches(expected: Sequence[Call], steps: Sequence[TranscriptStep]) -> list[Mismatch]:
    """Match each expected call to a call of its tool: the closest pairs first, and then the latest.

    An agent corrects itself, so of equally close calls the last is the one that counted.
    """
    wanted = dict(enumerate(expected[:_MOST_CALLS]))
    pairs = []
    for index, call in wanted.items():
        for step in [each for each in steps if each.call and each.tool == call.name][-_MOST_CALLS:]:
            assert step.call
            is_known = call.arguments is not None and step.call.arguments is not None
            changes = value_diff(call.arguments, step.call.arguments) if is_known else []
            pairs.append((index, step, changes))
    found = {index: Mismatch(call, None, []) for index, call in wanted.items()}
    taken = set()
    for index, step, changes in sorted(pairs, key=lambda pair: (len(pair[2]), -pair[1].number)):
        if found[index].closest is None and step.number not in taken:
            found[index] = Mismatch(wanted[index], step, changes)
            taken.add(step.number)
    return [each for each in found.values() if each.changes or each.closest is None]
