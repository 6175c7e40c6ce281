"""How the pass rate differs between two versions, with the verdict of the gate's own test."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from flaketui.analysis.comparing.drops import Comparison, plain_pair
from flaketui.analysis.stats.intervals import t_quantile
from flaketui.analysis.stats.paired import Interval, t_interval
from flaketui.analysis.stats.tally import Tally
from flaketui.model.policy import Policy

Direction = Literal["better", "worse", "no_worse", "unclear"]
_Tallies = Sequence[tuple[Tally, Tally]]  # each case's counts then and now


class RateChange(NamedTuple):
    """The verdict is on these cases. The interval is for others like them, and so is wider."""

    cases: int
    then: float  # the first version's mean pass rate
    mean: float  # the other's, minus that
    interval: Interval
    verdict: Direction
    p_value: float | None  # if it is better or worse


def rate_change(shared: _Tallies, comparison: Comparison, policy: Policy) -> RateChange:
    """Measure the change over the `shared` cases, and judge it by those that were tested."""
    moves = [(now.rate or 0) - (then.rate or 0) for then, now in shared]
    mean = fmean(moves)
    # Cases that all moved alike have no spread, but their trials are still a sample.
    half = _sampling_error(shared, prior=1)
    if between := t_interval(moves):
        half = max(half, between[1] - mean)
    interval = max(-1, mean - half), min(1, mean + half)
    then = fmean(then.rate or 0 for then, _ in shared)
    return RateChange(len(shared), then, mean, interval, *_verdict(comparison, policy))


def _verdict(comparison: Comparison, policy: Policy) -> tuple[Direction, float | None]:
    if (p_of_drop := _p_of_drop(comparison, policy.slack)) is not None:
        return "worse", p_of_drop
    pairs = comparison.pairs.values()
    if not pairs or any(pair.has_collapsed and pair.now.measured > 2 for pair in pairs):
        return "unclear", None  # as the gate is undecided on a case that may have collapsed
    then, now = comparison.mean_rates
    if now > then:
        backwards = (plain_pair(pair.key, pair.planned, pair.then, pair.noise) for pair in pairs)
        p_of_rise = _p_of_drop(Comparison(backwards, policy.false_alarm_rate), 0)
        if p_of_rise is not None:
            return "better", p_of_rise
    tallies = [(pair.then, pair.planned) for pair in pairs if pair.planned.measured]
    if not tallies:
        return "unclear", None
    # Two imagined passes and failures among all the cases keep the error from being zero.
    worst_drop = then - now + _sampling_error(tallies, prior=min(1, 2 / len(tallies)))
    return "no_worse" if worst_drop <= policy.slack else "unclear", None


def _p_of_drop(comparison: Comparison, slack: float) -> float | None:
    """Return the smallest p-value of a drop that the gate finds red, or None if it finds none."""
    suspects = map(comparison.pairs.__getitem__, comparison.suspects)
    p_values = [comparison.adjusted(pair) for pair in suspects if comparison.has_dropped(pair)]
    if comparison.suite_has_dropped(slack):
        p_values.append(comparison.suite_p_value)
    return min(p_values, default=None)


def _sampling_error(pairs: _Tallies, prior: float) -> float:
    """Return half the 95% interval that the trials' noise gives. `prior` smooths each rate."""
    variance = steps = 0.0
    for then, now in pairs:
        rate = (then.passes + now.passes + prior) / (then.measured + now.measured + 2 * prior)
        weight, size = 1 / then.measured + 1 / now.measured, then.measured + now.measured
        variance += weight * rate * (1 - rate) * size / (size - 1)
        steps += weight
    continuity = steps / len(pairs) / 2
    return (t_quantile(math.inf) * math.sqrt(variance) + continuity) / len(pairs)
