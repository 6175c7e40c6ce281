"""How often a case's outcome differs from the one before."""

from collections.abc import Iterable
from itertools import pairwise

from flaketui.analysis.case_verdict import CaseVerdict, Observation
from flaketui.analysis.stats.exact import p_of_drop
from flaketui.analysis.stats.tally import Tally
from flaketui.model.results import FAIL, PASS, PLANNED

_RECENT = 20
# Strict, because a single failure makes two flips, which the test takes as independent.
_SIGNIFICANCE = 0.001


def flips(trials: Iterable[Observation]) -> list[bool]:
    """For each pair of consecutive passes or failures, return whether the outcome changed."""
    outcomes = (seen.outcome for seen in trials if seen.outcome in (PASS, FAIL))
    return [a != b for a, b in pairwise(outcomes)]


def flip_rate(case: CaseVerdict) -> float | None:
    """Return the share of consecutive trials that differ, or None with fewer than two."""
    if not (case.tally.passes and case.tally.failures):
        return 0.0 if case.tally.measured > 1 else None
    flipped = flips(case.observations())
    return sum(flipped) / len(flipped)


def rising_flip_rate(case: CaseVerdict) -> tuple[float, float] | None:
    """Return the earlier and the recent flip rate, if the recent one is significantly higher."""
    if not (case.build_from and case.tally.passes and case.tally.failures):
        return None
    flipped = flips(seen for seen in case.history() if seen.origin == PLANNED)
    split = len(flipped) - min(_RECENT, len(flipped) // 2)
    then, now = (
        Tally(part.count(False), part.count(True)) for part in (flipped[:split], flipped[split:])
    )
    if p_of_drop(then, now) > _SIGNIFICANCE:
        return None
    return then.failures / then.measured, now.failures / now.measured
