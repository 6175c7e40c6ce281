"""One run that its runner reported twice: in its own format, and as JUnit or CTRF.

The runner's own report is kept whole, since it has the attempts. The other adds only what that
lacks, such as the failed `describe` that Vitest writes in JUnit alone.
"""

import math
from collections.abc import Iterator, Set
from dataclasses import dataclass
from pathlib import Path

from flaketui.model.results import FAIL, PASS, Results
from flaketui.model.run import Run
from flaketui.readers.reader import TrialBatch
from flaketui.readers.source import COUNTED_ONCE, Source

_CLOCK_SECONDS = 30  # A report may be dated when it is written, after coverage and the like.
_ROUNDING_SECONDS = 0.0011


@dataclass(slots=True)
class _Test:
    """What one report says of the tests of one name."""

    classname: str  # the first in alphabetical order
    passes: int = 0
    failures: int = 0
    seconds: float = 0


# By name, since a reporter can be told what to write as the classname.
_Tests = dict[str, _Test]


def _name_of(case: str) -> str:
    return case.partition("::")[2] or case


def without_tests(
    names: Set[str], batches: Iterator[TrialBatch], source: Source
) -> Iterator[TrialBatch]:
    """Yield what a report has beside the tests of these names, which its twin has too."""
    source.notes.append(COUNTED_ONCE)
    for run, trials in batches:
        rest = [trial for trial in trials if _name_of(trial.case) not in names]
        source.test_files, source.unplaced_ids = {}, set()
        yield TrialBatch(run, rest)


class Twins:
    """Remembers the reports of test runners, and finds those that repeat another."""

    def __init__(self) -> None:
        self._own: dict[int, float] = {}  # how long each run in a runner's own format took
        self._others: dict[int, str] = {}  # the format of each other run

    def note(self, index: int, format: str, run_seconds: float | None) -> None:
        if run_seconds is None:
            self._others[index] = format
        else:
            self._own[index] = max(run_seconds, 0)

    def find(self, results: Results) -> dict[Path, Set[str]]:
        """Return the reports that repeat another, each with the names of the tests in that."""
        runs = results.runs
        pairs = [
            (distance, own, other)
            for own, seconds in self._own.items()
            for other in self._others
            if max(own, other) < len(runs)
            and (distance := _distance(runs[own], seconds, runs[other])) <= _CLOCK_SECONDS
        ]
        tests = _tests_of(results, {index for _, *pair in pairs for index in pair}) if pairs else {}
        twins: dict[Path, Set[str]] = {}
        paired = set()  # A run has one report in each format, though quick runs may be alike.
        for _, own, other in sorted(pairs):
            path, slot = runs[other].source, (own, self._others[other])
            is_free = path not in twins and slot not in paired
            if path and is_free and _agree(tests[own], tests[other]):
                twins[path] = set(tests[own])
                paired.add(slot)
        return twins


def _distance(own: Run, seconds: float, other: Run) -> float:
    """Return how many seconds the other report's time lies outside the run."""
    if own.label != other.label or own.name != other.name or own.ci_attempt != other.ci_attempt:
        return math.inf
    if own.time and other.time and other.time.timestamp() > 0:
        offset = (other.time - own.time).total_seconds()
        return max(-offset, offset - seconds, 0)
    are_together = own.source and other.source and own.source.parent == other.source.parent
    return _CLOCK_SECONDS if are_together else math.inf


def _tests_of(results: Results, wanted: set[int]) -> dict[int, _Tests]:
    tests: dict[int, _Tests] = {index: {} for index in wanted}
    for key, case in results.cases.items():
        name, classname = _name_of(key.id), key.id.partition("::")[0]
        for run, outcome, seconds in zip(case.runs, case.outcomes, case.durations, strict=True):
            if run in tests:
                test = tests[run].setdefault(name, _Test(classname))
                test.classname = min(test.classname, classname)
                test.passes += outcome == PASS
                test.failures += outcome == FAIL
                test.seconds += seconds
    return tests


def _agree(own: _Tests, other: _Tests) -> bool:
    """Say whether the other report has most of these tests, and tells the same of each."""
    shared = own.keys() & other.keys()
    return 2 * len(shared) > len(own) and all(_is_same(n, own[n], other[n]) for n in shared)


def _is_same(name: str, own: _Test, other: _Test) -> bool:
    if own.passes and not own.failures and other.failures:
        return False
    if own.failures and not own.passes and other.passes:
        return False
    # The formats differ in how they time a test that has several attempts.
    is_timed = own.passes + own.failures == other.passes + other.failures == 1
    if is_timed and abs(own.seconds - other.seconds) > _ROUNDING_SECONDS:
        return False
    # A path may start at another folder, and by default jest-junit repeats the name there.
    ours, theirs = f"/{own.classname}", f"/{other.classname}"
    return ours.endswith(theirs) or theirs.endswith(ours) or name.startswith(other.classname)
