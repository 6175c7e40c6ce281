"""When one name comes up several times: a repeat, a retry, or another test altogether."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from flaketui.model.trial import Trial

# As Ruby and Python print an object, as Go prints a pointer, and as Java prints a hash code.
_ADDRESS = re.compile(
    r"((?:\w:| at )0x)[0-9a-fA-F]{8,16}(?=[> ])|\b(0x)(?:c0|140)0[0-9a-f]{7,8}\b"
    r"|((?:\b[A-Z][\w$]{0,100}|;)@)(?=[a-f]*\d)[0-9a-f]{6,8}\b(?!\.\w)"
)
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
    places: dict[tuple[str, str | None], list[int]] = defaultdict(list)
    for place, trial in enumerate(trials):
        if trial.origin == "planned":
            places[trial.case, trial.file].append(place)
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


def numbered_apart(trials: list[Trial]) -> list[Trial]:
    """Number the later tests of one id and file, for a runner that writes each test once."""
    seen: Counter[tuple[str, str, str | None]] = Counter()
    apart = []
    for trial in trials:
        if trial.origin == "planned" and not trial.not_a_test:
            seen[trial.case, trial.variant, trial.file] += 1
        place = seen[trial.case, trial.variant, trial.file]
        apart.append(replace(trial, case=f"{trial.case} #{place}") if place > 1 else trial)
    return apart


def without_addresses(trials: list[Trial]) -> list[Trial]:
    """Mask memory addresses in ids, which differ on every run. Ids that then meet are numbered."""
    every_id = " ".join([trial.case for trial in trials])
    if "0x" not in every_id and "@" not in every_id:
        return trials
    masked: dict[str, str] = {}
    seen: Counter[str] = Counter()
    for case in dict.fromkeys(trial.case for trial in trials):
        stable = _ADDRESS.sub(lambda found: f"{found[1] or found[2] or found[3]}...", case)
        seen[stable] += 1
        masked[case] = stable if seen[stable] == 1 else f"{stable} #{seen[stable]}"
    return [replace(trial, case=masked[trial.case]) for trial in trials]


def unexplained_repeats(trials: list[Trial]) -> list[str]:
    """Return ids with mixed outcomes that are neither retries nor repeats of the whole suite."""
    outcomes: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for trial in trials:
        if trial.origin == "planned" and not trial.not_a_test:
            outcomes[trial.case, trial.file].append(trial.outcome)
    is_uneven = len({len(own) for own in outcomes.values()}) > 1
    return [
        case
        for (case, _), own in outcomes.items()
        if len(set(own)) > 1 and (is_uneven or own[0] == "skip")
    ]
