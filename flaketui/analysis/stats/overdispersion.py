"""Noise that a whole run shares, such as a provider's bad hour. It makes trials dependent."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from statistics import NormalDist, fmean, quantiles
from typing import NamedTuple, TypeVar

from flaketui.analysis.stats.exact import Null
from flaketui.analysis.stats.intervals import chi_squared_tail, t_tail
from flaketui.analysis.stats.tally import Tally
from flaketui.model.baseline import MOST_RUN_NOISE, RunNoise

FEWEST_RUNS = 5  # from which the noise can be measured
_SLACK_SIGNIFICANCE = 0.01
_NOISE_SIGNIFICANCE = 0.2  # lenient, since noise that is overlooked causes false alarms
_FENCE = 4  # interquartile ranges under the lower quartile: about 6 standard deviations in all
_RANGE_BY_CHANCE = 1.35  # the interquartile range of a standard normal distribution
_LARGEST_SHIFT = 10.0  # in log odds; it stands in for infinity

ByRun = Mapping[Hashable, Tally]  # one case's planned trials in each run
_Run = TypeVar("_Run", bound=Hashable)


class _Excess(NamedTuple):
    """How many more passes a run has than its cases' pooled rates predict."""

    passes: float = 0.0
    variance: float = 0.0  # if trials are independent
    trials: int = 0


def _excesses(cases: Iterable[Mapping[_Run, Tally]]) -> dict[_Run, _Excess]:
    runs: dict[_Run, _Excess] = defaultdict(_Excess)
    for by_run in cases:
        if len(by_run) < 2:
            continue
        pooled = Tally.total(by_run.values())
        total, rate = pooled.measured, pooled.rate or 0.0
        for run, tally in by_run.items():
            trials, so_far = tally.measured, runs[run]
            variance = trials * rate * (1 - rate) * (total - trials) / (total - 1)
            excess = so_far.passes + tally.passes - trials * rate
            runs[run] = _Excess(excess, so_far.variance + variance, so_far.trials + trials)
    return {run: excess for run, excess in runs.items() if excess.variance}


def _chi_squared(runs: Sequence[_Excess]) -> float:
    shrinkage = (len(runs) - 1) / len(runs)  # each run is part of the mean it is compared with
    return shrinkage * sum(run.passes**2 / run.variance for run in runs)


def proposed_slack(cases: Iterable[ByRun]) -> float | None:
    """Return twice the excess standard deviation of the runs' pass rates, if it is significant."""
    runs = list(_excesses(cases).values())
    if len(runs) < 2 or chi_squared_tail(_chi_squared(runs), len(runs) - 1) > _SLACK_SIGNIFICANCE:
        return None
    extra = fmean((run.passes**2 - run.variance) / run.trials**2 for run in runs)
    return max(1, math.ceil(200 * math.sqrt(max(0, extra * len(runs) / (len(runs) - 1))))) / 100


def outlying_runs(cases: Iterable[Mapping[_Run, Tally]]) -> set[_Run]:
    """Return the runs that did far worse than the others' spread explains, as in an outage."""
    scores = {run: each.passes / math.sqrt(each.variance) for run, each in _excesses(cases).items()}
    if len(scores) < FEWEST_RUNS:
        return set()
    lower, _, upper = quantiles(scores.values(), method="inclusive")
    fence = lower - _FENCE * max(_RANGE_BY_CHANCE, upper - lower)
    return {run for run, score in scores.items() if score < fence}


def run_noise(cases: Sequence[ByRun]) -> RunNoise | None:
    """Estimate how much whole runs shift, by DerSimonian and Laird's method. None if they do not.

    An outage is left out. Counted as noise, it would excuse almost any later drop.
    """
    outlying = outlying_runs(cases)
    usual = ({run: each[run] for run in each.keys() - outlying} for each in cases)
    runs = list(_excesses(usual).values())
    information = sum(run.variance for run in runs)
    # With under one chance failure in a run, the statistic does not follow its distribution.
    if len(runs) < FEWEST_RUNS or information < len(runs):
        return None
    statistic, degrees = _chi_squared(runs), len(runs) - 1
    if chi_squared_tail(statistic, degrees) > _NOISE_SIGNIFICANCE:
        return None
    deviation = math.sqrt((statistic - degrees) / information)
    return RunNoise(len(runs), min(MOST_RUN_NOISE, round(deviation, 2)))


class RunShift(NamedTuple):
    """How a build that is below the baseline compares with the baseline's own runs."""

    p_value: float  # the chance that an unchanged run is as low
    excused: float  # the part of its shift in log odds that is likely to be noise; at most 0


def run_shift(nulls: Mapping[Null, int], passes: int, p_value: float, noise: RunNoise) -> RunShift:
    """Widen the suite's exact `p_value` to that of a t prediction interval for one more run."""
    shift = _fitted_shift(nulls, passes) if p_value < 0.5 else 0.0
    if not shift:
        return RunShift(p_value, 0.0)
    # The sampling variance comes from the exact test, which holds for rare failures too.
    sampling = (shift / NormalDist().inv_cdf(max(p_value, 1e-15))) ** 2
    between = noise.deviation**2 * (1 + 1 / noise.runs)
    chance = t_tail(-shift / math.sqrt(sampling + between), noise.runs - 1)
    excused = max(shift * between / (sampling + between), -3 * math.sqrt(between))
    return RunShift(max(p_value, chance), excused)


def _fitted_shift(nulls: Mapping[Null, int], passes: int) -> float:
    """Return the fall in log odds, shared by all cases, under which `passes` are expected."""
    low, high = -_LARGEST_SHIFT, 0.0
    while high - low > 0.005:
        middle = (low + high) / 2
        expected = sum(null.shifted(middle).mean * cases for null, cases in nulls.items())
        low, high = (low, middle) if expected > passes else (middle, high)
    return high
