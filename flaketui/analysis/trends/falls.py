"""Falls in a pass rate that no single build shows, but that a history of builds does."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from flaketui.analysis.stats.exact import p_of_drop
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.trends.changes import Period, likely_starts, significant_changes

FEWEST_RUNS = 3  # that are below the old rate, so that one bad night is no fall
_RECOVERY_ODDS = 20  # how much better the old rate must explain the latest runs


class Fall(NamedTuple):
    """A lasting fall in one case's pass rate."""

    before: Tally
    after: Tally
    runs: int  # since it began
    steps: tuple[int, int]  # the first and the last at which it could have begun


def sustained_fall(periods: Sequence[Period], accepted: Tally, level: float) -> Fall | None:
    """Return the fall that these runs end in, if it is significant at `level`.

    `accepted` holds the baseline's counts. A fall that they already reflect was accepted with them.
    """
    periods = [period for period in periods if period.tally.measured]
    steps = [period.step for period in periods]
    bounds = [0, *map(steps.index, significant_changes(periods)), len(periods)]
    *earlier, latest = (periods[start:end] for start, end in pairwise(bounds))
    after = _total(latest)
    # A case that got better may still be below an earlier rate.
    for place in reversed(range(len(earlier))):
        before = _total(earlier[place])
        lower = [run for run in latest if (run.tally.rate or 0) < (before.rate or 0)]
        if len(lower) < FEWEST_RUNS or _log_odds_for(before, after, accepted) <= 0:
            continue
        is_significant = _p_value(earlier[place], latest) * (len(periods) - 1) <= level
        if is_significant and not _has_recovered(latest, before):
            around = periods[bounds[place] : bounds[place + 2]]
            return Fall(before, after, len(latest), likely_starts(around))
    return None


def _total(periods: Sequence[Period]) -> Tally:
    return Tally.total(period.tally for period in periods)


def _p_value(before: Sequence[Period], after: Sequence[Period]) -> float:
    """Return Fisher's p-value, with the counts scaled down if the runs vary beyond chance."""
    degrees = len(before) + len(after) - 2
    dispersion = max(1.0, (_chi_squared(before) + _chi_squared(after)) / degrees)
    then, now = (
        Tally(round(total.passes / dispersion), round(total.failures / dispersion))
        for total in map(_total, (before, after))
    )
    return p_of_drop(then, now)


def _chi_squared(periods: Sequence[Period]) -> float:
    rate = _total(periods).rate or 0.0
    if rate in (0, 1):
        return 0.0
    squares = ((run.passes - rate * run.measured) ** 2 / run.measured for _, run in periods)
    return sum(squares) / (rate * (1 - rate))


def _has_recovered(fallen: Sequence[Period], before: Tally) -> bool:
    """Say whether some of the latest runs are back at the old rate. This is a CUSUM test."""
    after = _total(fallen)
    odds = (_log_odds_for(before, after, period.tally) for period in reversed(fallen))
    return max(accumulate(odds)) >= math.log(_RECOVERY_ODDS)


def _log_odds_for(one: Tally, other: Tally, seen: Tally) -> float:
    """Return the log of how much likelier `seen` is at the first sample's rate than the other's."""
    first, second = ((each.passes + 0.5) / (each.measured + 1) for each in (one, other))
    of_pass, of_failure = math.log(first / second), math.log((1 - first) / (1 - second))
    return seen.passes * of_pass + seen.failures * of_failure
