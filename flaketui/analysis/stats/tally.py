"""Counts of outcomes: for one case, and summed up over many."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from flaketui.analysis.stats.intervals import pass_at_k, pass_hat_k, wilson
from flaketui.model.results import ERROR, FAIL, PASS, SKIP

Verdict = Literal["broken", "flaky", "stable", "unmeasured", "skipped"]
_MAX_K = 10


class Tally(NamedTuple):
    """How many trials had each outcome."""

    passes: int = 0
    failures: int = 0
    errors: int = 0
    skips: int = 0

    @classmethod
    def of(cls, outcomes: Iterable[int]) -> "Tally":
        count = bytes(outcomes).count
        return cls(count(PASS), count(FAIL), count(ERROR), count(SKIP))

    @classmethod
    def total(cls, tallies: Iterable["Tally"]) -> "Tally":
        return cls(*map(sum, zip(*tallies, strict=True)))

    @property
    def measured(self) -> int:
        """The trials that count towards the pass rate."""
        return self.passes + self.failures

    @property
    def attempted(self) -> int:
        """The trials that were not skipped."""
        return self.measured + self.errors

    @property
    def rate(self) -> float | None:
        return self.passes / self.measured if self.measured else None

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.passes, self.measured)

    @property
    def fraction(self) -> str:
        return f"{self.passes}/{self.measured}"

    @property
    def verdict(self) -> Verdict:
        if self.passes:
            return "flaky" if self.failures or self.errors else "stable"
        if self.failures:
            return "broken"
        return "unmeasured" if self.errors else "skipped"

    @property
    def badness(self) -> tuple[float, int, int, int]:
        """A sort key: the lowest rate first, then the most failures, then the fewest trials."""
        rate = 2 if self.rate is None else self.rate
        return rate, -self.failures, -self.errors, self.passes


@dataclass(frozen=True)
class Summary:
    """Totals over many cases."""

    verdicts: Counter[Verdict]
    trials: Tally
    runs_per_case: int | None  # None if it varies
    pass_rate: float | None
    pass_hat_k: dict[int, float]
    pass_at_k: dict[int, float]

    @property
    def cases(self) -> int:
        """The number of cases, apart from those that were only skipped."""
        return self.verdicts.total() - self.verdicts["skipped"]


def summarise(tallies: Iterable[Tally]) -> Summary:
    """Sum up one tally for each case. Rates are means over the cases."""
    every = list(tallies)
    measured = Counter((tally.passes, tally.measured) for tally in every if tally.measured)
    sizes = {tally.attempted for tally in every} - {0}
    ks = range(1, min(_MAX_K, min((trials for _, trials in measured), default=0)) + 1)

    def mean(estimate: Callable[[int, int, int], float], k: int) -> float:
        total = sum(estimate(*counts, k) * cases for counts, cases in measured.items())
        return total / measured.total()

    return Summary(
        verdicts=Counter(tally.verdict for tally in every),
        trials=Tally.total(every),
        runs_per_case=sizes.pop() if len(sizes) == 1 else None,
        pass_rate=mean(pass_hat_k, 1) if measured else None,
        pass_hat_k={k: mean(pass_hat_k, k) for k in ks},
        pass_at_k={k: mean(pass_at_k, k) for k in ks},
    )
