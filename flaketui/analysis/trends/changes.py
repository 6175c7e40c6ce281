"""Change-point detection: where a case's pass rate changed."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from flaketui.analysis.stats.exact import log_chances_of_splits, p_of_change
from flaketui.analysis.stats.intervals import log_comb
from flaketui.analysis.stats.tally import Tally

SIGNIFICANCE = 0.001
_SUGGESTIVE = 0.05
_COVERAGE = 0.975  # of the posterior; with less, the range misses over 5% of weak changes


class Period(NamedTuple):
    """A case's trials at one step of the timeline."""

    step: int
    tally: Tally


def periods_of(trials: Iterable[tuple[int, int]]) -> list[Period]:
    """Group (step, outcome) pairs into periods, in time order."""
    outcomes: dict[int, bytearray] = defaultdict(bytearray)
    for step, outcome in trials:
        outcomes[step].append(outcome)
    return [_period(step, bytes(outcomes[step])) for step in sorted(outcomes)]


@lru_cache(maxsize=4096)
def _period(step: int, outcomes: bytes) -> Period:
    """Cached, because most periods are a single pass or failure, which all cases can share."""
    return Period(step, Tally.of(outcomes))


def significant_changes(periods: Sequence[Period]) -> list[int]:
    """Return the first step after each change. The search resumes after each change found."""
    rest = [period for period in periods if period.tally.measured]
    steps = []
    while starts := _best_split(rest) or _episode(rest):
        steps += [rest[start].step for start in starts]
        rest = rest[starts[-1] :]
    return steps


def likely_starts(periods: Sequence[Period]) -> tuple[int, int]:
    """Return the first and the last step that could be the first after one change, at 95%.

    It is the span of the likeliest splits, when every split is as likely as any other beforehand.
    """
    measured = [period for period in periods if period.tally.measured]
    whole = Tally.total(period.tally for period in measured)
    logs, passes, failures = {}, 0, 0
    for last, first in pairwise(measured):
        passes, failures = passes + last.tally.passes, failures + last.tally.failures
        later = whole.passes - passes, whole.failures - failures
        logs[first.step] = _log_evidence(passes, failures) + _log_evidence(*later)
    peak = max(logs.values())
    weights = {step: math.exp(log - peak) for step, log in logs.items()}
    missing, steps = _COVERAGE * sum(weights.values()), []
    for step in sorted(weights, key=weights.__getitem__, reverse=True):
        if missing > 0:
            steps.append(step)
            missing -= weights[step]
    return min(steps), max(steps)


def _log_evidence(passes: int, failures: int) -> float:
    """Return the log marginal likelihood of some trials that share a rate, up to a constant.

    Many tests are deterministic, so a rate of 0, of 1, and of anything between are equally likely.
    """
    trials = passes + failures
    between = -log_comb(trials, passes) - math.log(trials + 1)
    return between if passes and failures else math.log1p(math.exp(between))


def suspected_change(periods: Sequence[Period]) -> tuple[Tally, Tally] | None:
    """Return the counts before and after a split that is suggestive but not significant."""
    measured = [period for period in periods if period.tally.measured]
    for index in _best_split(measured, _SUGGESTIVE * max(1, len(measured) - 1)):
        before, after = (
            Tally.total(each.tally for each in part)
            for part in (measured[:index], measured[index:])
        )
        is_full_recovery = not (before.passes or after.failures)
        if is_full_recovery or p_of_change(before, after) * (len(measured) - 1) <= _SUGGESTIVE:
            return before, after
    return None


def _best_split(periods: Sequence[Period], level: float = SIGNIFICANCE) -> list[int]:
    """Return the index of the most significant split in a list, which is empty if none is."""
    passes = list(accumulate(period.tally.passes for period in periods))
    trials = list(accumulate(period.tally.measured for period in periods))
    if len(periods) < 2 or passes[-1] in (0, trials[-1]):
        return []
    best, found = level / (len(periods) - 1), []
    bounds = log_chances_of_splits(passes, trials)
    for index in sorted(range(len(periods) - 1), key=bounds.__getitem__):
        if math.exp(bounds[index]) >= best:
            break
        before = Tally(passes[index], trials[index] - passes[index])
        after = Tally(passes[-1] - before.passes, trials[-1] - passes[-1] - before.failures)
        if (p_value := p_of_change(before, after, enough=best)) < best:
            best, found = p_value, [index + 1]
    return found


def _episode(periods: Sequence[Period]) -> list[int]:
    """Return the start and end of a significant outbreak of failures that was later fixed.

    No single split shows such an outbreak when it is short.
    """
    stretches, start = [], 0
    for is_failing, group in groupby(periods, key=lambda period: not period.tally.passes):
        tallies = [period.tally for period in group]
        if is_failing and start > 0 and start + len(tallies) < len(periods):
            stretches.append((Tally.total(tallies).failures, start, start + len(tallies)))
        start += len(tallies)
    if not stretches:
        return []
    failures, start, end = max(stretches)
    outside = Tally.total(period.tally for period in (*periods[:start], *periods[end:]))
    is_significant = (
        p_of_change(outside, Tally(0, failures)) * math.comb(len(periods), 2) <= SIGNIFICANCE
    )
    return [start, end] if is_significant else []


def failing_streak(periods: Sequence[Period]) -> list[Period]:
    """Return the periods with failures that follow the last period with a pass."""
    streak = []
    for period in reversed(periods):
        if period.tally.passes:
            break
        if period.tally.failures:
            streak.append(period)
    return streak[::-1]
