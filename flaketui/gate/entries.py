"""The gate's rules for quarantine entries: their time, their floor, and whether they are needed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from flaketui.analysis.case_verdict import CaseVerdict, Observation, worst_first
from flaketui.analysis.fixes import passes_to_show_a_fix, while_it_failed
from flaketui.analysis.grouping.signatures import mask, signature
from flaketui.analysis.stats.intervals import failures_to_breach, is_under_floor
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.trends.changes import failing_streak, periods_of
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.catalogue import RuleId
from flaketui.gate.commands import Commands
from flaketui.gate.findings import Finding
from flaketui.model.case_key import CaseKey
from flaketui.model.policy import Entry
from flaketui.model.results import FAIL, MANUAL, PASS, SKIP, Evidence
from flaketui.model.text import one_line
from flaketui.model.trial import MOST_TRIALS_FOR_A_FLOOR
from flaketui.model.words import count, some_of

_PASSES_WITHOUT_A_RATE = 35
_DAYS_OF_NOTICE = 7
NO_MESSAGE = "(no message)"  # in `fails_with`, a failure that has no signature

State = Literal[
    "under its floor",
    "new failure",
    "expired",
    "matches nothing",
    "earned release",
    "expiring",
    "active",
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
        if self.has_new_failure:
            return "new failure"
        if self.earned_release:
            return "earned release"
        return "expiring" if self.is_expiring else "active"

    @property
    def is_expiring(self) -> bool:
        return 0 <= self.days_left <= _DAYS_OF_NOTICE

    @property
    def has_collapsed(self) -> bool:
        return any(under_floor(case, self.entry) for case in self.cases)

    @property
    def has_new_failure(self) -> bool:
        return any(unlisted_failures(case.in_build(), self.entry.fails_with) for case in self.cases)

    @property
    def earned_release(self) -> bool:
        return bool(self.cases) and all(_is_fixed(case, self.entry) for case in self.cases)

    @property
    def straight_passes(self) -> int:
        """The passes that every variant ends on."""
        return min((_split_at_streak(case)[1] for case in self.cases), default=0)


def standing_of(entry: Entry, verdicts: Verdicts, today: date) -> Standing:
    """Hold an entry against today's date, and against the cases that it covers."""
    cases = [case for case in verdicts.of_entry(entry.case) if entry.covers(case.key)]
    return Standing(
        entry,
        entry.days_left(today),
        worst_first(cases),
        bool(verdicts.results.cases) and not cases,
    )


def rule_on_quarantined(case: CaseVerdict, entry: Entry) -> Iterator[Finding]:
    """Excuse a case whose entry is in force, unless it fails in a new way or is under its floor."""
    tally, owner = case.build, one_line(entry.owner)
    objections = list(_objections(case, entry)) if tally.failures else []
    if objections:
        yield from objections
    elif tally.failures or tally.errors:
        seen, advice = tally.fraction if tally.measured else "unmeasured", ""
        if tally.errors:
            seen += f" with {count(tally.errors, 'error')}"
        if tally.failures and not tally.passes:
            advice = f" It did not pass in this build. {what_the_floor_catches(entry)}"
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
        detail = f"{findings[0].detail} Its quarantine expired on {entry.expires}."
        return [replace(findings[0], detail=detail).referring(advice), *findings[1:]]
    note = Finding.of(RuleId.EXPIRED, case.key, expires=entry.expires)
    return [*findings, note.referring(advice)]


def _objections(case: CaseVerdict, entry: Entry) -> Iterator[Finding]:
    """Yield the reasons why an entry does not excuse the failures of this build."""
    owner = _its_owner(entry)
    if unlisted := unlisted_failures(case.in_build(), entry.fails_with):
        seen, excused = quoted(unlisted), quoted(entry.fails_with or ())
        yield Finding.of(RuleId.NEW_FAILURE, case.key, seen=seen, excused=excused).referring(owner)
    if evidence := under_floor(case, entry):
        yield Finding.of(RuleId.FLOOR, case.key, seen=evidence, floor=entry.floor).referring(owner)
    elif entry.floor and not case.build.passes:
        trials = max(case.build.attempted, straight_failures(case))
        if trials >= MOST_TRIALS_FOR_A_FLOOR:
            rule = RuleId.UNTESTED_FLOOR
            yield Finding.of(rule, case.key, trials=trials, floor=entry.floor).referring(owner)


def unlisted_failures(trials: Iterable[Observation], listed: tuple[str, ...] | None) -> list[str]:
    """Return what `fails_with` would have to gain to excuse every failure among these trials."""
    if listed is None:
        return []
    failures = {trial.evidence for trial in trials if trial.outcome == FAIL}
    unexpected = (evidence for evidence in failures if not evidence.tolerated)
    return sorted({name for evidence in unexpected for name in _unlisted(evidence, listed)})


def _unlisted(evidence: Evidence, listed: tuple[str, ...]) -> list[str]:
    names = signature(evidence) or (NO_MESSAGE,)
    kind = evidence.failure_type
    if kind and any(_is_same_type(kind, each) for each in listed):
        return []
    # People paste a message as they saw it, numbers and all.
    are_checks = evidence.failed_checks and not kind
    accepted = set(listed if are_checks else map(mask, listed))
    return [name for name in names if name not in accepted]


def _is_same_type(one: str, other: str) -> bool:
    """Compare two exception types, either of which may lack its module."""
    return f".{one}".endswith(f".{other}") or other.endswith(f".{one}")


def quoted(failures: Iterable[str]) -> str:
    """List signatures for people."""
    return some_of([f'"{one_line(each, 100)}"' for each in failures], 5) or "errors"


def under_floor(case: CaseVerdict, entry: Entry) -> str | None:
    """Name the trials that show the case to be under the entry's floor, if any do.

    Those are the build's, the failures in a row that end in it, or all since the rate last changed.
    """
    if is_under_floor(case.build.passes, case.build.measured, entry.floor):
        return case.build.fraction
    streak = straight_failures(case)
    if is_under_floor(0, streak, entry.floor):
        return f"{streak} straight failures"
    periods = [each for each in case.periods() if not case.since or each.step >= case.since.step]
    recent = Tally.total(period.tally for period in periods)
    if is_under_floor(recent.passes, recent.measured, entry.floor):
        return f"{recent.fraction} in its last {count(len(periods), 'run')}"
    return None


def straight_failures(case: CaseVerdict) -> int:
    """Count the unbroken failures that end in this build, back through the history."""
    if not case.build.failures:
        return 0
    return sum(period.tally.failures for period in failing_streak(case.periods()))


def what_the_floor_catches(entry: Entry) -> str:
    """Return a sentence on how many failures in a row the entry lets through."""
    failures = failures_to_breach(entry.floor)
    if failures is None:
        return "A floor of 0 is never tested, so the case may stay broken until the entry expires."
    colour = "red" if failures <= MOST_TRIALS_FOR_A_FLOOR else "undecided"
    streak = count(min(failures, MOST_TRIALS_FOR_A_FLOOR), "straight failure")
    return (
        f"With a floor of {entry.floor:g}, the build is {colour} after {streak}, "
        "in one build or counted through --history."
    )


def _its_owner(entry: Entry) -> str:
    return f"Its owner is {one_line(entry.owner)}."


def _how_to_renew(entry: Entry, commands: Commands) -> str:
    command = commands.quarantine("renew", entry.case)
    return f"{_its_owner(entry)} To renew: {command}"


def notes_on(standing: Standing, commands: Commands, *, is_partial: bool) -> Iterator[Finding]:
    """Yield a note if the entry should be removed or renewed."""
    entry, key = standing.entry, CaseKey(standing.entry.case)
    remove = commands.quarantine("remove", entry.case)
    if standing.is_unmatched:
        advice = "" if is_partial else f" To release: {remove}"
        yield Finding.of(RuleId.UNMATCHED_ENTRY, key, advice=advice)
    elif standing.earned_release:
        yield Finding.of(RuleId.EARNED_RELEASE, key, passes=standing.straight_passes, remove=remove)
    elif standing.is_expiring:
        note = Finding.of(RuleId.EXPIRING, key, expires=entry.expires)
        yield note.referring(_how_to_renew(entry, commands))


def _is_fixed(case: CaseVerdict, entry: Entry) -> bool:
    """Hold the closing passes against the entry's failure rate, and against the results' own."""
    earlier, streak = _split_at_streak(case)
    if not streak:
        return False
    rates = [while_it_failed(periods_of((seen.step, seen.outcome) for seen in earlier))]
    if entry.passes is not None and (entry.trials or 0) > entry.passes:
        rates.append(Tally(entry.passes, (entry.trials or 0) - entry.passes))
    needs = filter(None, map(passes_to_show_a_fix, rates))
    return streak >= max(needs, default=_PASSES_WITHOUT_A_RATE)


def _split_at_streak(case: CaseVerdict) -> tuple[list[Observation], int]:
    """Return the trials before the straight passes that the case ends on, and their number."""
    trials = [seen for seen in case.history() if seen.outcome != SKIP and seen.origin != MANUAL]
    start = len(bytes(seen.outcome for seen in trials).rstrip(bytes([PASS])))
    return trials[:start], len(trials) - start
