"""The gate's rules for quarantine entries: their time, their floor, and whether they are needed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from flaketui.analysis.stats.intervals import failures_to_breach, is_under_floor
from flaketui.analysis.trends.changes import failing_streak
from flaketui.analysis.verdicts import CaseVerdict, Verdicts, worst_first
from flaketui.gate.catalogue import RuleId
from flaketui.gate.commands import Commands
from flaketui.gate.findings import Finding
from flaketui.model.policy import Entry
from flaketui.model.results import MANUAL, PASS, SKIP, CaseKey
from flaketui.model.text import one_line
from flaketui.model.words import count

PASSES_FOR_RELEASE = 35
_DAYS_OF_NOTICE = 7

State = Literal[
    "under its floor", "expired", "matches nothing", "earned release", "expiring", "active"
]


@dataclass(frozen=True)
class Standing:
    """Where one entry stands today, in the light of the results."""

    entry: Entry
    days_left: int
    cases: list[CaseVerdict]  # the variants that it covers, worst first
    is_unmatched: bool  # false when there are no results to match it against

    @property
    def state(self) -> State:
        if self.days_left < 0:
            return "expired"
        if self.is_unmatched:
            return "matches nothing"
        if self.has_collapsed:
            return "under its floor"
        if self.earned_release:
            return "earned release"
        return "expiring" if self.is_expiring else "active"

    @property
    def is_expiring(self) -> bool:
        return 0 <= self.days_left <= _DAYS_OF_NOTICE

    @property
    def has_collapsed(self) -> bool:
        return any(has_collapsed(case, self.entry) for case in self.cases)

    @property
    def earned_release(self) -> bool:
        streaks = [_straight_passes(case) for case in self.cases]
        return min(streaks, default=0) >= PASSES_FOR_RELEASE


def standing_of(entry: Entry, verdicts: Verdicts, today: date) -> Standing:
    cases = [case for case in verdicts.variants_of(entry.case) if entry.covers(case.key.variant)]
    return Standing(
        entry,
        entry.days_left(today),
        worst_first(cases),
        bool(verdicts.results.cases) and not cases,
    )


def rule_on_quarantined(case: CaseVerdict, entry: Entry) -> Iterator[Finding]:
    """Excuse the failures of a case whose entry is in force, unless it is under its floor."""
    tally, owner = case.build, one_line(entry.owner)
    if has_collapsed(case, entry):
        streak = straight_failures(case)
        seen = f"{streak} straight failures" if streak > tally.failures else tally.fraction
        yield Finding.of(RuleId.FLOOR, case.key, seen=seen, floor=entry.floor, owner=owner)
    elif tally.failures or tally.errors:
        seen, advice = tally.fraction if tally.measured else "unmeasured", ""
        if tally.errors:
            seen += f" with {count(tally.errors, 'error')}"
        if tally.failures and not tally.passes:
            advice = f" It did not pass in this build. {what_the_floor_catches(entry.floor)}"
        yield Finding.of(
            RuleId.QUARANTINED,
            case.key,
            seen=seen,
            expires=entry.expires,
            owner=owner,
            advice=advice,
        )


def rule_on_expired(
    case: CaseVerdict, entry: Entry, findings: list[Finding], commands: Commands
) -> list[Finding]:
    """Add the expiry to a case's findings: to the red one, which it explains, or as a note."""
    advice = _how_to_renew(entry, commands)
    if findings and findings[0].level == "red":
        detail = f"{findings[0].detail} Its quarantine expired on {entry.expires}. {advice}"
        return [replace(findings[0], detail=detail), *findings[1:]]
    return [*findings, Finding.of(RuleId.EXPIRED, case.key, expires=entry.expires, advice=advice)]


def has_collapsed(case: CaseVerdict, entry: Entry) -> bool:
    """Say whether the build, or the failing streak that ends in it, is under the entry's floor."""
    on_the_build = is_under_floor(case.build.passes, case.build.measured, entry.floor)
    return on_the_build or is_under_floor(0, straight_failures(case), entry.floor)


def straight_failures(case: CaseVerdict) -> int:
    """Count the unbroken failures that end in this build, back through the history."""
    if not case.build.failures:
        return 0
    return sum(period.tally.failures for period in failing_streak(case.periods()))


def what_the_floor_catches(floor: float) -> str:
    """Return a sentence on how many failures it takes to show a case to be under this floor."""
    failures = failures_to_breach(floor)
    if failures is None:
        return "A floor of 0 excuses every failure until the entry expires."
    return (
        f"Showing a collapse under the floor of {floor:g} takes "
        f"{count(failures, 'straight failure')} in one build or counted through --history."
    )


def _how_to_renew(entry: Entry, commands: Commands) -> str:
    command = commands.quarantine("renew", entry.case)
    return f"Its owner is {one_line(entry.owner)}. To renew: {command}"


def notes_on(standing: Standing, commands: Commands, *, is_partial: bool) -> Iterator[Finding]:
    """Yield a note if the entry should be removed or renewed."""
    entry, key = standing.entry, CaseKey(standing.entry.case)
    remove = commands.quarantine("remove", entry.case)
    if standing.is_unmatched:
        advice = "" if is_partial else f" To release: {remove}"
        yield Finding.of(RuleId.UNMATCHED_ENTRY, key, advice=advice)
    elif standing.earned_release:
        yield Finding.of(RuleId.EARNED_RELEASE, key, passes=PASSES_FOR_RELEASE, remove=remove)
    elif standing.is_expiring:
        yield Finding.of(
            RuleId.EXPIRING, key, expires=entry.expires, advice=_how_to_renew(entry, commands)
        )


def _straight_passes(case: CaseVerdict) -> int:
    outcomes = bytes(
        seen.outcome for seen in case.history() if seen.outcome != SKIP and seen.origin != MANUAL
    )
    return len(outcomes) - len(outcomes.rstrip(bytes([PASS])))
