"""Compares a build with its baseline: which cases dropped, and whether the whole suite did."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.stats.exact import (
    Family,
    Null,
    goes_on,
    null_given_it_went_on,
    null_of,
    p_of_drop,
    p_of_total,
)
from flaketui.analysis.stats.overdispersion import RunShift, run_shift
from flaketui.analysis.stats.tally import Tally
from flaketui.model.baseline import Accepted, Baseline, RunNoise
from flaketui.model.case_key import CaseKey
from flaketui.model.results import ADAPTIVE
from flaketui.model.trial import Design

MIN_TRIALS = 3
WARNING_P_VALUE = 0.05  # a case's own p-value at which a drop is worth a warning
RERUN_SIGNIFICANCE = 0.01  # for a fresh sample of one case, tested by itself
_MAX_TRIALS_ADVISED = 200


@dataclass(frozen=True, slots=True)
class Pair:
    """One case's counts in the baseline (`then`) and in the build (`now`)."""

    key: CaseKey
    then: Tally
    planned: Tally
    now: Tally  # with the second stage of an adaptive run
    null: Null | None  # None when an adaptive run saw no reason to look closer
    lacks_second_stage: bool = False
    noise: RunNoise | None = None

    @property
    def p_value(self) -> float:
        return self.null.p_value(self.now.passes) if self.null else 1.0

    @property
    def has_collapsed(self) -> bool:
        """Whether it never failed in the baseline, and only fails now."""
        return bool(self.now.failures and not self.now.passes and not self.then.failures)


class _Counts(NamedTuple):
    """A pair without its key. Thousands of pairs have equal counts, and are tested once."""

    then: Tally
    planned: Tally
    now: Tally
    null: Null | None
    noise: RunNoise | None


def _counts_of(pair: Pair) -> _Counts:
    return _Counts(pair.then, pair.planned, pair.now, pair.null, pair.noise)


def _counted(nulls: Iterable[tuple[Null, int]]) -> Counter[Null]:
    counts: Counter[Null] = Counter()
    for null, cases in nulls:
        counts[null] += cases
    return counts


def tally_of(accepted: Accepted) -> Tally:
    return Tally(accepted.passes, accepted.trials - accepted.passes)


def accepted_for(case: CaseVerdict, baseline: Baseline | None) -> Accepted | None:
    """Return the case's entry in the baseline, unless the case was edited since."""
    accepted = baseline.cases.get(case.key) if baseline else None
    return accepted if accepted and accepted.describes(case.hash) else None


def new_judge(case: CaseVerdict, accepted: Accepted) -> str | None:
    """Return the judge of the build's trials, if it is not the baseline's."""
    if accepted.judge is None:
        return None
    judges = (seen.evidence.judge for seen in case.in_build())
    return next((judge for judge in judges if judge not in (None, accepted.judge)), None)


def plain_pair(key: CaseKey, then: Tally, now: Tally, noise: RunNoise | None) -> Pair:
    return Pair(key, then, now, now, null_of(then, now), noise=noise)


def pair_of(case: CaseVerdict, accepted: Accepted, design: Design | None = None) -> Pair:
    """Pair a case with its baseline, allowing for the second stage of an adaptive `design`."""
    then, planned, noise = tally_of(accepted), case.planned, accepted.run_noise
    if design is None or planned.attempted != design.first:
        return plain_pair(case.key, then, planned, noise)
    if not goes_on(then, planned, design.threshold):
        return Pair(case.key, then, planned, planned, None, noise=noise)
    later = Tally.of(seen.outcome for seen in case.in_build() if seen.origin == ADAPTIVE)
    now = Tally.total([planned, later])
    sizes = then.measured, planned.measured, later.measured
    null = null_given_it_went_on(then.passes + now.passes, *sizes, design.threshold)
    return Pair(case.key, then, planned, now, null, now.attempted < design.total, noise)


class Comparison:
    """Two tests, each at half the false-alarm rate: did any case drop, and did the suite?

    Where the baseline's runs differed as wholes, both tests allow the build as much.
    """

    def __init__(
        self,
        pairs: Iterable[Pair],
        false_alarm_rate: float,
        known: "Comparison | None" = None,
        without: Iterable[CaseKey] = (),
    ) -> None:
        """The pairs of a `known` comparison are kept too, but for those that it is `without`."""
        self.level = false_alarm_rate / 2
        self.pairs: dict[CaseKey, Pair] = dict(known.pairs) if known else {}
        # Those that may count as dropped, depending on which others are tested.
        self.suspects: set[CaseKey] = set(known.suspects) if known else set()
        self._counts: Counter[_Counts] = Counter(known._counts if known else ())
        for key in without:
            if pair := self.pairs.pop(key, None):
                self._counts[_counts_of(pair)] -= 1
                self.suspects.discard(key)
        for pair in pairs:
            self.pairs[pair.key] = pair
            self._counts[_counts_of(pair)] += 1
            if pair.now.failures and (pair.p_value <= self.level or pair.has_collapsed):
                self.suspects.add(pair.key)
        self._counts = +self._counts
        self._measured = {
            counts: n for counts, n in self._counts.items() if counts.planned.measured
        }
        self._shifted_nulls: dict[Null, Null] = {}

    @cached_property
    def _family(self) -> Family:
        tested = ((counts.null, n) for counts, n in self._counts.items() if counts.null)
        return Family(_counted((self._shifted(null), n) for null, n in tested))

    def _shifted(self, null: Null) -> Null:
        """Return a case's distribution in a run that is as unlucky as this one seems to be."""
        if not self._noise or not self._shift.excused:
            return null
        if null not in self._shifted_nulls:
            self._shifted_nulls[null] = null.shifted(self._shift.excused)
        return self._shifted_nulls[null]

    @cached_property
    def _noise(self) -> RunNoise | None:
        """The noise that most of the compared cases were accepted with."""
        noises: Counter[RunNoise | None] = Counter()
        for counts, n in self._counts.items():
            noises[counts.noise] += n
        return max(noises, key=noises.__getitem__, default=None)

    @cached_property
    def _shift(self) -> RunShift:
        measured = self._measured.items()
        nulls = _counted((null_of(counts.then, counts.planned), n) for counts, n in measured)
        passes = sum(counts.planned.passes * n for counts, n in measured)
        p_value = p_of_total(nulls, passes)
        if self._noise is None:
            return RunShift(p_value, 0.0)
        return run_shift(nulls, passes, p_value, self._noise)

    @property
    def never_passed(self) -> int:
        """How many cases passed neither in the baseline nor in the build."""
        return sum(
            n for counts, n in self._counts.items() if not counts.then.passes + counts.now.passes
        )

    def adjusted(self, pair: Pair) -> float:
        """Return the pair's p-value, adjusted for the number of cases that are tested."""
        p_value = self._shifted(pair.null).p_value(pair.now.passes) if pair.null else 1.0
        if pair.key in self.pairs:
            return self._family.adjusted(p_value)
        return self._family.adjusted_as_newcomer(p_value)

    def has_dropped(self, pair: Pair) -> bool:
        return pair.p_value <= self.level and self.adjusted(pair) <= self.level

    @property
    def suite_p_value(self) -> float:
        return self._shift.p_value

    @cached_property
    def mean_rates(self) -> tuple[float, float]:
        """The mean pass rate of the compared cases in the baseline and in the build."""
        if not self._measured:
            return 0.0, 0.0
        weights = list(self._measured.values())
        then = fmean([counts.then.rate or 0.0 for counts in self._measured], weights)
        return then, fmean([counts.planned.rate or 0.0 for counts in self._measured], weights)

    def suite_has_dropped(self, slack: float) -> bool:
        then, now = self.mean_rates
        return then - now > slack + 1e-12 and self.suite_p_value <= self.level

    def failures_to_show_collapse(self, then: Tally) -> int | None:
        """Return how many trials, all failing, would be significant; None if it is too many."""
        for size in range(MIN_TRIALS, _MAX_TRIALS_ADVISED + 1):
            p_value = p_of_drop(then, Tally(0, size))
            if p_value <= self.level and self._family.adjusted_as_newcomer(p_value) <= self.level:
                return size
        return None
