"""When one name comes up several times: a repeat, a retry, or another test altogether."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from flaketui.model.trial import Trial

_REPEAT_SUFFIX = re.compile(r"(.*[\[-])([1-9]\d{0,6})-([1-9]\d{0,6})\]", re.DOTALL)


class Repeated(NamedTuple):
    """A case, and how many times pytest-repeat was to run it."""

    case: str
    planned: int


def numbered_repeats(names: Iterable[str]) -> dict[Repeated, set[str]]:
    """Group the names that end in pytest-repeat's `i-N]` by the case that they would repeat."""
    groups: dict[Repeated, set[str]] = defaultdict(set)
    for name in names:
        match = _REPEAT_SUFFIX.fullmatch(name) if name.endswith("]") else None
        if match and int(match[2]) <= int(match[3]) > 1:
            stem = match[1][:-1] + ("]" if match[1].endswith("-") else "")
            groups[Repeated(stem, int(match[3]))].add(name)
    return groups


def with_repeats_joined(trials: list[Trial]) -> list[Trial]:
    """Give repeats one id, where all of 1 to N are there. Alone, `[3-10]` may be a parameter."""
    with_parameters = [trial.case for trial in trials if trial.case[-1] == "]"]
    cases = {
        name: repeated.case
        for repeated, names in numbered_repeats(with_parameters).items()
        if len(names) == repeated.planned
        for name in names
    }
    if not cases:
        return trials
    return [replace(trial, case=cases.get(trial.case, trial.case)) for trial in trials]


def as_attempts(trials: list[Trial]) -> list[Trial]:
    """Mark every trial after the first as a retry."""
    return [*trials[:1], *(replace(trial, origin="retry") for trial in trials[1:])]


def with_retries_marked(trials: list[Trial]) -> list[Trial]:
    """Mark the repeats of a failed test as retries, unless passing tests ran as often."""
    places: dict[str, list[int]] = defaultdict(list)
    for place, trial in enumerate(trials):
        if trial.origin == "planned":
            places[trial.case].append(place)
    repeat_counts = {
        len(own)
        for own in places.values()
        if any(trials[place].outcome == "pass" for place in own[:-1])
    }
    marked = trials.copy()
    for own in places.values():
        if len(own) not in repeat_counts and trials[own[0]].outcome == "fail":
            for place in own[1:]:
                marked[place] = replace(trials[place], origin="retry")
    return marked
