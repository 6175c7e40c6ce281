"""Two sets of verdicts on the same outputs: labels and a judge, or two judges."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from flaketui.analysis.stats.intervals import chance_of_at_most, wilson


class Confusion(NamedTuple):
    """A confusion matrix: how often two sets of verdicts agreed and differed."""

    both_pass: int
    only_first: int  # the first passed it, and the second failed it
    only_second: int
    both_fail: int

    @classmethod
    def of(cls, pairs: Iterable[tuple[bool, bool]]) -> "Confusion":
        seen = Counter(pairs)
        return cls(seen[True, True], seen[True, False], seen[False, True], seen[False, False])

    @property
    def items(self) -> int:
        return sum(self)

    @property
    def agreed(self) -> int:
        return self.both_pass + self.both_fail

    @property
    def flips(self) -> int:
        return self.only_first + self.only_second

    @property
    def first_passes(self) -> int:
        return self.both_pass + self.only_first

    @property
    def first_failures(self) -> int:
        return self.only_second + self.both_fail

    @property
    def second_passes(self) -> int:
        return self.both_pass + self.only_second

    @property
    def agreement(self) -> float | None:
        return self.agreed / self.items if self.items else None

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.agreed, self.items)

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa, or None when both sides gave a single verdict throughout."""
        items, passes = self.items, self.second_passes
        by_chance = self.first_passes * passes + self.first_failures * (items - passes)
        best_possible = items**2 - by_chance
        return (items * self.agreed - by_chance) / best_possible if best_possible else None

    @property
    def p_value(self) -> float:
        """McNemar's exact two-sided test of whether one side passes more than the other."""
        fewer = min(self.only_first, self.only_second)
        return min(1.0, 2 * chance_of_at_most(fewer, self.flips, 0.5))

    @property
    def gain(self) -> tuple[float, float, float] | None:
        """Youden's J, as (lower 95% bound, estimate, upper bound) by Newcombe's method.

        J is the share of a change in the first side's pass rate that the second side shows. It is
        None unless the first side has both passes and failures.
        """
        if not self.first_passes or not self.first_failures:
            return None
        good, bad = self.both_pass / self.first_passes, self.only_second / self.first_failures
        good_low, good_high = wilson(self.both_pass, self.first_passes)
        bad_low, bad_high = wilson(self.only_second, self.first_failures)
        gain = good - bad
        return (
            gain - math.hypot(good - good_low, bad_high - bad),
            gain,
            gain + math.hypot(good_high - good, bad - bad_low),
        )

    @property
    def smallest_swing(self) -> float | None:
        """The smallest change in pass rate to trust; None unless the second side beats chance.

        It is the larger of the two error rates, because a drop turns good outputs into bad ones,
        however rare those are today.
        """
        return max(self.most_wrong) if self.gain and self.gain[0] > 0 else None

    @property
    def most_wrong(self) -> tuple[float, float]:
        """Upper 95% bounds of the second side's error rate on the first's passes and failures."""
        return (
            wilson(self.only_first, self.first_passes)[1],
            wilson(self.only_second, self.first_failures)[1],
        )


class VerdictPair(NamedTuple):
    """One output, and the two verdicts on it."""

    id: str
    first: bool
    second: bool
    output: str | None = None
    reasoning: str | None = None  # of the second verdict
