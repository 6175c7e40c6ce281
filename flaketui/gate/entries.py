"""Where a quarantine entry stands: its time, its floor, and whether it is still needed."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from flaketui.analysis.stats.intervals import failures_to_breach, is_under_floor
from flaketui.analysis.trends.changes import failing_streak
from flaketui.analysis.verdicts import CaseVerdict, Verdicts, worst_first
from flaketui.gate.findings import Finding
from flaketui.model.policy import Entry
from flaketui.model.results import MANUAL, PASS, SKIP, CaseKey
from flaketui.model.text import one_line
from flaketui.model.words import count, quarantine_command

PASSES_FOR_RELEASE = 35
_DAYS_OF_NOTICE = 7

State = Literal[
    "under its floor", "expired", "matches nothing", "earned release", "expiring", "active"
]


@dataclass(frozen=True)
class Standing:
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


def has_collapsed(case: CaseVerdict, entry: Entry) -> bool:
    on_the_build = is_under_floor(case.build.passes, case.build.measured, entry.floor)
    return on_the_build or is_under_floor(0, straight_failures(case), entry.floor)


def straight_failures(case: CaseVerdict) -> int:
    """The unbroken streak that ends in this build, counted back through the history."""
    if not case.build.failures:
        return 0
    return sum(period.tally.failures for period in failing_streak(case.periods()))


def what_the_floor_catches(floor: float) -> str:
    failures = failures_to_breach(floor)
    if failures is None:
        return "A floor of 0 excuses every failure until the entry expires."
    return (
        f"Showing a collapse under the floor of {floor:g} takes "
        f"{count(failures, 'straight failure')} in one build or counted through --history."
    )


def expiry_advice(entry: Entry) -> str:
    command = one_line(quarantine_command("renew", entry.case), 1000)
    return f"Its owner is {one_line(entry.owner)}. To renew: {command}"


def notes_on(standing: Standing, *, is_partial: bool) -> list[Finding]:
    entry = standing.entry
    key = CaseKey(entry.case)
    remove = "To release: " + one_line(quarantine_command("remove", entry.case), 1000)
    notes = []
    if standing.is_unmatched:
        detail = "its quarantine entry matches no case in these results."
        detail += "" if is_partial else f" {remove}"
        notes.append(Finding("note", "unmatched_entry", detail, key))
    elif standing.earned_release:
        detail = f"has earned release, with {PASSES_FOR_RELEASE} straight passes. {remove}"
        notes.append(Finding("note", "earned_release", detail, key))
    elif standing.is_expiring:
        detail = f"its quarantine ends on {entry.expires}. {expiry_advice(entry)}"
        notes.append(Finding("note", "expiring", detail, key))
    return notes


def _straight_passes(case: CaseVerdict) -> int:
    outcomes = bytes(
        seen.outcome for seen in case.history() if seen.outcome != SKIP and seen.origin != MANUAL
    )
    return len(outcomes) - len(outcomes.rstrip(bytes([PASS])))
