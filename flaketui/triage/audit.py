"""The weekly review of the quarantine: what needs a decision, and how each entry came to be."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from flaketui.gate.entries import Standing
from flaketui.gate.ruling import Ruling
from flaketui.model.policy import Rule
from flaketui.triage.trail import Event, read_trail
from flaketui.workspace import Workspace

Flag = Literal["collapsed", "new_failure", "expired", "expiring", "earned_release", "unmatched"]
URGENT: tuple[Flag, ...] = ("collapsed", "new_failure", "expired", "expiring")


@dataclass(frozen=True)
class AuditedEntry:
    """One entry, with where it stands and who changed it."""

    standing: Standing
    days_in_quarantine: int
    events: list[Event]

    @property
    def flags(self) -> list[Flag]:
        standing = self.standing
        raised: dict[Flag, bool] = {
            "collapsed": standing.has_collapsed,
            "new_failure": standing.has_new_failure,
            "expired": standing.days_left < 0,
            "expiring": standing.is_expiring,
            "earned_release": standing.earned_release,
            "unmatched": standing.is_unmatched,
        }
        return [flag for flag, is_raised in raised.items() if is_raised]

    @property
    def needs_attention(self) -> bool:
        return any(flag in URGENT for flag in self.flags)

    @property
    def is_measured(self) -> bool:
        return any(case.build.measured for case in self.standing.cases)


@dataclass(frozen=True)
class Audit:
    """Everything that `quarantine audit` reports."""

    today: date
    entries: list[AuditedEntry]  # the most urgent first
    rules: tuple[Rule, ...]
    events: list[Event]
    warnings: list[str]

    @property
    def needing_attention(self) -> int:
        return sum(entry.needs_attention for entry in self.entries)


def audit_of(workspace: Workspace) -> Audit:
    """Gather each entry's standing and its past in git, the most urgent first."""
    ruling, trail = workspace.ruling, read_trail(workspace.repo, workspace.state.file)
    today = ruling.circumstances.today
    events: dict[str, list[Event]] = {}
    for event in trail.events:
        if event.change.kind == "entry":
            events.setdefault(event.change.name, []).append(event)
    entries = []
    for case, entry in ruling.policy.quarantine.items():
        days = max(0, (min(today, entry.expires) - entry.added).days)
        entries.append(AuditedEntry(ruling.standing(case), days, events.get(case, [])))
    entries.sort(key=_urgency)
    warnings = [*workspace.warnings, *_evidence_warnings(workspace), *trail.warnings]
    return Audit(today, entries, ruling.policy.rules, trail.events, warnings)


def due_for_review(ruling: Ruling) -> list[Standing]:
    """Return the entries that need a decision, the most urgent first."""
    entries = [AuditedEntry(ruling.standing(case), 0, []) for case in ruling.policy.quarantine]
    return [entry.standing for entry in sorted(entries, key=_urgency) if entry.flags]


def _urgency(entry: AuditedEntry) -> tuple[object, ...]:
    has_collapsed, days_left = entry.standing.has_collapsed, entry.standing.days_left
    return not has_collapsed, not entry.needs_attention, not entry.flags, days_left


def _evidence_warnings(workspace: Workspace) -> list[str]:
    """List the gaps in the results, which may make the rates and "matches nothing" mislead."""
    if not workspace.paths:
        return []
    return [each.summary for each in workspace.ruling.on_build if each.level == "undecided"][:10]
