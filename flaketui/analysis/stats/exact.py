"""Exact tests of whether two samples of a case share one pass rate.

If they do, then given the total of passes, the second sample's share is hypergeometric.
"""

import math
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate

from flaketui.analysis.stats.intervals import log_comb
from flaketui.analysis.stats.tally import Tally

_ROUNDING = 1 + 1e-9  # equal p-values that were reached by different sums must compare equal
_MAX_PLAIN_CONVOLUTION = 600


class Null:
    """The null distribution of the second sample's number of passes."""

    __slots__ = ("chances", "fewest", "tails")

    def __init__(self, fewest: int, weights: Sequence[float]) -> None:
        total = math.fsum(weights)
        self.fewest = fewest
        self.chances = [weight / total for weight in weights]
        self.tails = [*accumulate(self.chances[:-1]), 1.0]

    def p_value(self, passes: int) -> float:
        return min(1.0, self.tails[passes - self.fewest])

    @property
    def mean(self) -> float:
        return math.fsum(passes * chance for passes, chance in enumerate(self.chances, self.fewest))

    def shifted(self, log_odds: float) -> "Null":
        """Return the distribution if the second sample's log odds of a pass differ by this much."""
        logs = [
            math.log(chance) + log_odds * index if chance else -math.inf
            for index, chance in enumerate(self.chances)
        ]
        peak = max(logs)
        return Null(self.fewest, [math.exp(each - peak) for each in logs])

    def attainable(self, limit: float) -> float:
        """Return the largest p-value up to `limit` that this test could give, or 0."""
        index = bisect_right(self.tails, limit * _ROUNDING)
        return self.tails[index - 1] if index else 0.0


@lru_cache(maxsize=8192)
def _hypergeometric(total: int, first: int, second: int) -> Null:
    shares = range(max(0, total - first), min(total, second) + 1)
    logs = [log_comb(second, share) + log_comb(first, total - share) for share in shares]
    peak = max(logs)
    return Null(shares.start, [math.exp(each - peak) for each in logs])


def null_of(then: Tally, now: Tally) -> Null:
    """Return the distribution of `now.passes` if both samples have one pass rate."""
    return _hypergeometric(then.passes + now.passes, then.measured, now.measured)


def p_of_drop(then: Tally, now: Tally) -> float:
    """Return Fisher's one-sided p-value for a fall in the pass rate."""
    return null_of(then, now).p_value(now.passes)


def p_of_change(then: Tally, now: Tally, enough: float = 1.0) -> float:
    """Return Fisher's two-sided p-value, capped at `enough` so that the sum can stop early."""
    passes, first, second = then.passes + now.passes, then.measured, now.measured
    likeliest = (second + 1) * (passes + 1) // (first + second + 2)
    away = -1 if now.passes <= likeliest else 1
    seen = next(_chances(passes, first, second, now.passes, away)) * _ROUNDING
    other_tail = likeliest - away if now.passes == likeliest else likeliest
    total = 0.0
    for start, step in ((now.passes, away), (other_tail, -away)):
        for chance in _chances(passes, first, second, start, step):
            if chance <= seen:
                if total + chance == total or total >= enough:
                    break
                total += chance
    return min(enough, total)


def _chances(total: int, first: int, second: int, share: int, step: int) -> Iterator[float]:
    """Yield hypergeometric probabilities from `share` outwards, each derived from the last."""
    if not max(0, total - first) <= share <= min(total, second):
        return
    ways = log_comb(second, share) + log_comb(first, total - share)
    chance = math.exp(ways - log_comb(first + second, total))
    yield chance
    while chance:
        if step > 0:
            chance *= (
                (second - share) * (total - share) / ((share + 1) * (first - total + share + 1))
            )
        else:
            chance *= share * (first - total + share) / ((second - share + 1) * (total - share + 1))
        share += step
        yield chance


def log_chances_of_splits(passes: Sequence[int], trials: Sequence[int]) -> list[float]:
    """Return the log probability of the observed table at each split of two running totals.

    It is a cheap lower bound on that split's p-value.
    """
    good, bad = passes[-1], trials[-1] - passes[-1]
    log = _log_factorials(1 << trials[-1].bit_length())
    margins = log[good] + log[bad] - log[good + bad]
    return [
        margins
        + (log[n] - log[k] - log[n - k])
        + (log[good + bad - n] - log[good - k] - log[bad - n + k])
        for k, n in zip(passes[:-1], trials[:-1], strict=True)
    ]


@cache
def _log_factorials(size: int) -> Sequence[float]:
    return array("d", map(math.lgamma, range(1, size + 1)))


@lru_cache(maxsize=8192)
def null_given_it_went_on(total: int, then: int, first: int, later: int, threshold: float) -> Null:
    """Return the null distribution of an adaptive run's passes, given that it had a second stage.

    `total` counts the passes of all three samples. `then`, `first` and `later` are the sizes of the
    baseline and of the two stages.
    """
    shares = range(max(0, total - then), min(total, first + later) + 1)
    weights = []
    for share in shares:
        before = Tally(total - share, then - (total - share))
        ways = sum(
            math.comb(first, early) * math.comb(later, share - early)
            for early in range(max(0, share - later), min(first, share) + 1)
            if goes_on(before, Tally(early, first - early), threshold)
        )
        weights.append(ways * math.comb(then, total - share))
    peak = max(weights)
    return Null(shares.start, [weight / peak for weight in weights])


def goes_on(then: Tally, first_stage: Tally, threshold: float) -> bool:
    """Whether an adaptive run's first stage looks bad enough to need a second."""
    return p_of_drop(then, first_stage) <= threshold * _ROUNDING


class Family:
    """A correction for many discrete tests.

    A test that could never give so small a p-value adds nothing to the correction.
    """

    def __init__(self, nulls: Iterable[Null] | Counter[Null]) -> None:
        self._nulls = Counter(nulls)
        self._chances_of_none: dict[float, float] = {}

    def adjusted(self, p_value: float) -> float:
        """Return the chance that some test has a p-value this small when nothing changed."""
        return max(p_value, 1 - self._chance_of_none(p_value))

    def adjusted_as_newcomer(self, p_value: float) -> float:
        """Adjust the p-value of one more test, which is not in the family."""
        return 1 - self._chance_of_none(p_value) * (1 - p_value)

    def _chance_of_none(self, p_value: float) -> float:
        if p_value not in self._chances_of_none:
            each = ((1 - null.attainable(p_value)) ** n for null, n in self._nulls.items())
            self._chances_of_none[p_value] = math.prod(each)
        return self._chances_of_none[p_value]


def p_of_total(nulls: Iterable[Null] | Counter[Null], passes: int) -> float:
    """Return the chance of at most `passes` over all the cases together, by convolution."""
    counted = Counter(nulls)
    spare = passes - sum(null.fewest * n for null, n in counted.items())
    varying = {null: n for null, n in counted.items() if len(null.chances) > 1}
    length = 1 + sum((len(null.chances) - 1) * n for null, n in varying.items())
    if length > _MAX_PLAIN_CONVOLUTION:
        return _tail_by_fft(varying, length, spare)
    chances = [1.0]
    for null in Counter(varying).elements():
        summed = [0.0] * min(spare + 1, len(chances) + len(null.chances) - 1)
        for shift, chance in enumerate(null.chances[: spare + 1]):
            for index, so_far in enumerate(chances[: len(summed) - shift], shift):
                summed[index] += so_far * chance
        chances = summed
    return min(1.0, math.fsum(chances))


def _tail_by_fft(nulls: dict[Null, int], length: int, spare: int) -> float:
    import numpy

    size = 1 << length.bit_length()
    spectrum = numpy.ones(size // 2 + 1, complex)
    for null, n in nulls.items():
        spectrum *= numpy.fft.rfft(null.chances, size) ** n
    return min(1.0, max(0.0, float(numpy.fft.irfft(spectrum, size)[: spare + 1].sum())))
