"""Noise that a whole run shares, such as a provider's bad hour. It makes trials dependent."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain
from statistics import NormalDist, fmean, mean, median_low, quantiles, stdev
from typing import NamedTuple, TypeVar

from flaketui.analysis.stats.exact import Null
from flaketui.analysis.stats.intervals import chi_squared_tail, t_tail
from flaketui.analysis.stats.paired import Values, squares
from flaketui.analysis.stats.tally import Tally
from flaketui.model.baseline import MOST_RUN_NOISE, MetricNoise, RunNoise

FEWEST_RUNS = 5  # from which the noise can be measured
_SLACK_SIGNIFICANCE = 0.01
_NOISE_SIGNIFICANCE = 0.2  # lenient, since noise that is overlooked causes false alarms
_OUTLIER_SIGNIFICANCE = 0.005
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


def noise_of_values(cases: Sequence[Mapping[Hashable, Values]]) -> tuple[int, float] | None:
    """Return the number of runs and the standard deviation of their shifts, if they do shift.

    It is an analysis of variance of each value's distance from its case's mean.
    """
    cases = [case for case in cases if len(case) >= FEWEST_RUNS]
    if not cases:
        return None
    distances = _distances(cases)
    if outlying := _far_from_the_rest({run: fmean(each) for run, each in distances.items()}):
        cases = [{run: case[run] for run in case if run not in outlying} for case in cases]
        distances = _distances(cases := list(filter(None, cases)))
    runs, size = median_low(map(len, cases)), sum(map(len, distances.values()))
    degrees = len(distances) * (runs - 1) / runs  # shards are runs too, each with its own cases
    degrees_within = size - len(cases) - degrees
    if runs < 2 or degrees_within < 1:
        return None
    between = sum(len(each) * fmean(each) ** 2 for each in distances.values()) / degrees
    within = sum(map(squares, distances.values())) / degrees_within
    chance = chi_squared_tail(degrees * between / within, round(degrees)) if within else 0
    if between <= within or chance > _NOISE_SIGNIFICANCE:
        return None
    return runs, float(f"{math.sqrt((between - within) * len(distances) / size):.2g}")


def _distances(cases: Iterable[Mapping[Hashable, Values]]) -> dict[Hashable, list[float]]:
    """Return, by run, how far each value is from its case's mean."""
    distances: dict[Hashable, list[float]] = defaultdict(list)
    for case in cases:
        centre = mean(chain.from_iterable(case.values()))  # exact, so a constant is at 0
        for run, values in case.items():
            distances[run] += [value - centre for value in values]
    return distances


def _far_from_the_rest(shifts: Mapping[Hashable, float]) -> set[Hashable]:
    """Return the runs such as an outage's. Counted as noise, they would excuse almost anything."""
    lower, _, upper = quantiles(shifts.values(), method="inclusive")
    reach = _FENCE * (upper - lower)
    usual = [shift for shift in shifts.values() if lower - reach <= shift <= upper + reach]
    centre, spread = fmean(usual), stdev(usual)

    # The quartiles of a few runs are often close by chance, so a t test must agree.
    def is_far(shift: float) -> bool:
        chance = t_tail(abs(shift - centre) / spread, len(usual) - 1) if spread else 0
        return chance * len(shifts) < _OUTLIER_SIGNIFICANCE

    return {run for run, shift in shifts.items() if shift not in usual and is_far(shift)}


class RunShift(NamedTuple):
    """How a build compares with the baseline's own runs."""

    p_value: float  # the chance that an unchanged run is as far off, on that side
    excused: float  # the part of its shift that is likely to be noise


def run_shift(nulls: Mapping[Null, int], passes: int, p_value: float, noise: RunNoise) -> RunShift:
    """Hold the fall of the suite's pass rate, in log odds, against the noise."""
    return against_noise(_fitted_shift(nulls, passes) if p_value < 0.5 else 0.0, p_value, noise)


def against_noise(shift: float, p_value: float, noise: RunNoise | MetricNoise) -> RunShift:
    """Widen a shift's `p_value` to that of a t prediction interval for one more run."""
    between = next_run_deviation(noise)
    if not shift or not between or p_value >= 0.5:
        return RunShift(p_value, 0.0)
    # The sampling error comes from the test's own p-value, which holds for rare events too.
    total = math.hypot(shift / NormalDist().inv_cdf(max(p_value, 1e-15)), between)
    chance = t_tail(abs(shift) / total, noise.runs - 1)
    excused = min(abs(shift) * (between / total) ** 2, 3 * between)
    return RunShift(max(p_value, chance), math.copysign(excused, shift))


def next_run_deviation(noise: RunNoise | MetricNoise) -> float:
    """Return the standard deviation of one more run's distance from the mean of those pooled."""
    return noise.deviation * math.sqrt(1 + 1 / noise.runs)


def _fitted_shift(nulls: Mapping[Null, int], passes: int) -> float:
    """Return the fall in log odds, shared by all cases, under which `passes` are expected."""
    low, high = -_LARGEST_SHIFT, 0.0
    while high - low > 0.005:
        middle = (low + high) / 2
        expected = sum(null.shifted(middle).mean * cases for null, cases in nulls.items())
        low, high = (low, middle) if expected > passes else (middle, high)
    return high
