"""A later attempt of a CI run clears an earlier attempt's errors, and never its failures."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter

from flaketui.model.results import ERROR, SKIP, CaseTrials
from flaketui.model.run import Run


def has_several_attempts(runs: Iterable[Run]) -> bool:
    return len({run.ci_attempt for run in runs} - {0}) > 1


def cleared_errors(
    trials: CaseTrials, outcomes: bytes, built: Sequence[int], runs: Sequence[Run], redone: set[int]
) -> list[int]:
    """Return the positions of the build's errors whose case a later attempt ran again.

    An error outside any test is of no case that could run again, so its run must be `redone`.
    """
    ran = {trials.runs[position] for position in built if outcomes[position] != SKIP}
    cleared = {run for run in ran if any(_follows(runs[other], runs[run]) for other in ran)}
    if trials.not_a_test:
        cleared |= redone
    return [each for each in built if outcomes[each] == ERROR and trials.runs[each] in cleared]


def redone_runs(cases: Iterable[CaseTrials], build: set[int], runs: Sequence[Run]) -> set[int]:
    """Return those runs of the build that a later attempt did all over again.

    It no longer matters that such a run was cut short, or that it errored outside any test.
    """
    run_sets = {frozenset(case.runs) & build for case in cases if not case.not_a_test}
    sets_with: dict[int, list[frozenset[int]]] = defaultdict(list)
    for run_set in run_sets:
        for number in run_set:
            sets_with[number].append(run_set)
    redone = set()
    for number in build:
        later = {other for other in build if _repeats(runs[other], runs[number])}
        if number in sets_with:
            is_redone = all(run_set & later for run_set in sets_with[number])
        else:  # With no case to go by, only its name tells it from another job's report.
            is_redone = any(_file_name(runs[other]) == _file_name(runs[number]) for other in later)
        if is_redone:
            redone.add(number)
    return redone


def _follows(later: Run, earlier: Run) -> bool:
    """The times rule out the second attempt of an older CI run."""
    is_older = later.time and earlier.time and later.time < earlier.time
    return later.ci_attempt > earlier.ci_attempt > 0 and not is_older


def _repeats(later: Run, earlier: Run) -> bool:
    job = attrgetter("label", "shard", "selection")
    return _follows(later, earlier) and job(later) == job(earlier)


def _file_name(run: Run) -> str | None:
    return run.source.name if run.source else None
