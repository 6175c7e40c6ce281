"""Intervals and tests for a number that each case gave several times, in two versions."""

import math
import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise
from statistics import fmean
from typing import NamedTuple

from flaketui.analysis.stats.intervals import percentile, t_quantile, t_tail

Values = Sequence[float]
Interval = tuple[float, float]
Pairs = Sequence[tuple[Values, Values]]  # each case's values then and now

FEW_CASES = 10  # under this, the spread between cases is too uncertain to test with
_FEWEST_IN_A_TAIL = 20
_RESAMPLES, _FEWEST_RESAMPLES, _RESAMPLED_VALUES = 1000, 40, 5_000_000


class Chances(NamedTuple):
    """The one-sided p-values of a rise and of a fall."""

    rise: float = 1.0
    fall: float = 1.0


def squares(values: Values) -> float:
    """Return the sum of squared distances from the mean."""
    mean = fmean(values)
    return math.fsum([(value - mean) ** 2 for value in values])


def t_interval(values: Values) -> Interval | None:
    """Return Student's 95% interval for the mean, or None for a single value."""
    size = len(values)
    if size < 2:
        return None
    mean, half = (
        fmean(values),
        t_quantile(size - 1) * math.sqrt(squares(values) / size / (size - 1)),
    )
    return mean - half, mean + half


def interval_within(centre: float, samples: Sequence[Values], cases: int) -> Interval | None:
    """Return the interval for a mean over cases that the noise of their trials alone gives.

    It takes the trials' spread to be the same in each sample. None if no trial was repeated.
    """
    degrees = sum(len(sample) - 1 for sample in samples)
    if not degrees:
        return None
    variance = sum(map(squares, samples)) / degrees * sum(1 / len(sample) for sample in samples)
    half = t_quantile(degrees) * math.sqrt(variance) / cases
    return centre - half, centre + half


def mean_difference(pairs: Pairs) -> tuple[float, Interval | None]:
    """Return the mean of the cases' differences, and its 95% interval."""
    differences = _differences(pairs)
    mean, within = fmean(differences), None
    if len(pairs) < FEW_CASES:
        within = interval_within(mean, list(chain.from_iterable(pairs)), len(pairs))
    return mean, within or t_interval(differences)


def chances_of_mean(pairs: Pairs) -> Chances:
    """Test the mean. With enough cases, a change must stand out between them and within them."""
    within = chances_within(pairs)
    if len(pairs) < FEW_CASES:
        return within
    differences = _differences(pairs)
    error = math.sqrt(squares(differences) / len(pairs) / (len(pairs) - 1))
    if not error:
        return within
    rise = t_tail(fmean(differences) / error, len(pairs) - 1)
    return Chances(max(rise, within.rise), max(1 - rise, within.fall))


def chances_of_tail(pairs: Pairs) -> Chances:
    """Test the highest tenth of the values, by how far each stands above the rest."""
    ordered = sorted(chain.from_iterable(chain.from_iterable(pairs)))
    in_tail = max(len(ordered) // 10, _FEWEST_IN_A_TAIL)
    # It starts below any ties, so that a value that many trials share is in it.
    highest_outside = ordered[max(0, len(ordered) - in_tail)]
    start = max((value for value in ordered if value < highest_outside), default=ordered[0])
    return chances_within(
        ([max(value, start) for value in then], [max(value, start) for value in now])
        for then, now in pairs
    )


def chances_within(pairs: Iterable[tuple[Values, Values]]) -> Chances:
    """Test the mean difference against shuffling each case's trials between the two versions.

    The shuffles' first three moments are exact, so skewed values and unequal sizes are allowed for.
    """
    total = variance = third_moment = 0.0
    rarest, step = 1.0, math.inf  # the chance of one shuffle, and the least that a swap changes
    for then, now in pairs:
        both = [*then, *now]
        distinct = sorted(set(both))
        if len(distinct) == 1:
            continue
        size, mean, weight = len(both), fmean(both), 1 / len(then) + 1 / len(now)
        centred = [value - mean for value in both]
        total += fmean(now) - fmean(then)
        variance += weight * sum([value * value for value in centred]) / (size - 1)
        if len(then) != len(now):
            cubes = sum([value**3 for value in centred])
            third_moment += weight**2 * cubes * (len(then) - len(now)) / (size - 1) / (size - 2)
        rarest *= 1 / math.comb(size, len(now)) if size < 1000 else 0
        step = min(step, weight * min(high - low for low, high in pairwise(distinct)))
    spread = math.sqrt(variance)
    if not (spread**3):
        return Chances()
    skew = third_moment / spread**3
    rise = _skewed_tail((total - step / 2) / spread, skew)
    fall = _skewed_tail((-total - step / 2) / spread, -skew)
    return Chances(max(rise, rarest), max(fall, rarest))


def _skewed_tail(z: float, skew: float) -> float:
    """Return the upper tail of a gamma with this skew, by Wilson and Hilferty's cube root.

    On the short side the normal's tail is used, which errs towards caution.
    """
    if skew > 1e-6 and z > 0:
        z = min(z, 6 / skew * (math.cbrt(1 + skew * z / 2) - 1) + skew / 6)
    return math.erfc(z / math.sqrt(2)) / 2


def p95_of(samples: Iterable[Values]) -> float:
    return percentile(sorted(chain.from_iterable(samples)), 0.95)


def p95_interval(pairs: Pairs) -> Interval | None:
    """Bootstrap the difference in the 95th percentile: over cases or, with few, over trials."""
    size = sum(len(then) + len(now) for then, now in pairs)
    if size == 2:
        return None
    draw = random.Random(0).choices
    differences = []
    for _ in range(max(_FEWEST_RESAMPLES, min(_RESAMPLES, _RESAMPLED_VALUES // size))):
        if len(pairs) >= FEW_CASES or size == 2 * len(pairs):
            drawn = draw(pairs, k=len(pairs))
        else:
            drawn = [(draw(then, k=len(then)), draw(now, k=len(now))) for then, now in pairs]
        differences.append(p95_of(now for _, now in drawn) - p95_of(then for then, _ in drawn))
    differences.sort()
    return percentile(differences, 0.025), percentile(differences, 0.975)


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """Adjust p-values so that all their tests together keep one false-alarm rate."""
    adjusted, highest = {}, 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        highest = adjusted[name] = max(highest, min(1.0, p_values[name] * (len(p_values) - rank)))
    return adjusted


def _differences(pairs: Pairs) -> list[float]:
    return [fmean(now) - fmean(then) for then, now in pairs]
