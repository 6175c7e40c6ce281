"""The audit of the quarantine, as text, Markdown and JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from flaketui.model.case_key import CaseKey
from flaketui.model.text import one_line
from flaketui.model.words import count, quarantine_command
from flaketui.reports import phrases
from flaketui.reports.formats.as_json import encoded
from flaketui.reports.formats.as_markdown import escaped, markdown_table
from flaketui.reports.layout import aligned
from flaketui.triage.audit import Audit, AuditedEntry
from flaketui.triage.trail import Event, terms_of_rule

_FLAG_WORDS = {
    "new_failure": "new failure",
    "earned_release": "earned release",
    "unmatched": "matches nothing",
}
_EVENT_HEADING = ("when", "who", "commit", "what")


def audit_as_text(audit: Audit) -> str:
    lines = [f"Quarantine audit of {audit.today}", *_overview(audit)]
    for audited in audit.entries:
        entry = audited.standing.entry
        sign = "✗" if audited.needs_attention else "Q"
        facts = [
            ("owner", one_line(entry.owner)),
            ("reason", one_line(entry.reason, 1000)),
            *([("issue", one_line(entry.issue))] if entry.issue else []),
            ("time", _time(audited)),
            ("passed", _rates(audited)),
            *(("next", step) for step in _next_steps(audited)),
            *(("git", _event_line(event)) for event in audited.events),
        ]
        lines += ["", f"{sign} {_label(audited)}: {_state(audited)}"]
        lines += [f"    {name:<6}  {fact}" for name, fact in facts]
    if audit.rules:
        lines += ["", "Rules"]
        lines += [f"  · {one_line(rule.name)}: {terms_of_rule(rule)}" for rule in audit.rules]
    listed = {audited.standing.entry.case for audited in audit.entries}
    if others := [
        ("·", *_event_row(event))
        for event in audit.events
        if event.change.kind != "entry" or event.change.name not in listed
    ]:
        lines += ["", "Changes to rules, thresholds and released entries"]
        lines += [f" {line}" for line in aligned(others)]
    return "\n".join(lines) + "\n"


def audit_as_markdown(audit: Audit) -> str:
    blocks = [f"# Quarantine audit of {audit.today}", *map(escaped, _overview(audit))]
    blocks += [f"**Warning:** {escaped(warning)}" for warning in audit.warnings]
    steps, entries = [], []
    for audited in audit.entries:
        entry, label = audited.standing.entry, _label(audited)
        steps += [(label, entry.owner, step) for step in _next_steps(audited)]
        terms = entry.owner, entry.reason, entry.issue or ""
        entries.append((label, _state(audited), *terms, _time(audited), _rates(audited)))
    blocks += _section("To decide", ("case", "owner", "next step"), steps)
    heading = "case", "state", "owner", "reason", "issue", "time", "passed"
    blocks += _section("Entries", heading, entries)
    rules = [(rule.name, terms_of_rule(rule)) for rule in audit.rules]
    blocks += _section("Rules", ("rule", "demands"), rules)
    blocks += _section("Changes", _EVENT_HEADING, [*map(_event_row, reversed(audit.events))])
    return "\n\n".join(blocks) + "\n"


def audit_as_json(audit: Audit) -> str:
    rules = [
        {
            "name": rule.name,
            "cases": rule.cases,
            "checks": rule.checks,
            "invariant": rule.invariant,
            "min_pass_rate": rule.min_pass_rate,
            "min_mean_pass_rate": rule.min_mean_pass_rate,
        }
        for rule in audit.rules
    ]
    return encoded(
        {
            "date": str(audit.today),
            "warnings": audit.warnings,
            "entries": [*map(_entry_json, audit.entries)],
            "rules": rules,
            "changes": [*map(_event_json, audit.events)],
        }
    )


def _overview(audit: Audit) -> list[str]:
    if not audit.entries:
        return ["Nothing is quarantined."]
    urgent = audit.needing_attention
    needs = {0: "none needs", 1: "1 needs"}.get(urgent, f"{urgent:,} need")
    text = [f"{count(len(audit.entries), 'entry', 'entries')}: {needs} attention."]
    if unseen := sum(not audited.is_measured for audited in audit.entries):
        text.append(
            f"No pass or failure was given for {count(unseen, 'entry', 'entries')}, so a drop "
            "there would not show. Give results with --from PATH."
        )
    return text


def _label(audited: AuditedEntry) -> str:
    entry = audited.standing.entry
    return CaseKey(entry.case, ", ".join(entry.variants)).label


def _state(audited: AuditedEntry) -> str:
    return ", ".join(_FLAG_WORDS.get(flag, flag) for flag in audited.flags) or "active"


def _time(audited: AuditedEntry) -> str:
    entry = audited.standing.entry
    renewed = f", renewed {entry.renewed}" if entry.renewed else ""
    return (
        f"{count(audited.days_in_quarantine, 'day')} from {entry.added}{renewed}; "
        f"until {entry.expires} ({phrases.time_left(audited.standing)})"
    )


def _rates(audited: AuditedEntry) -> str:
    entry, cases = audited.standing.entry, audited.standing.cases
    then = "unknown" if None in (entry.passes, entry.trials) else f"{entry.passes}/{entry.trials}"
    now = [
        f"{case.tally.fraction} ({phrases.case_interval(case)})"
        + (f" on {one_line(case.key.variant, 80)}" if case.key.variant else "")
        for case in cases
        if case.tally.measured
    ]
    return f"{then} then, {', '.join(now) or 'unknown'} now; floor {entry.floor:g}"


def _next_steps(audited: AuditedEntry) -> Iterator[str]:
    flags, case = audited.flags, audited.standing.entry.case
    renew, remove = (quarantine_command(verb, case) for verb in ("renew", "remove"))
    if "collapsed" in flags:
        yield "Fix it: it is under its floor, which is more than noise."
    elif "new_failure" in flags:
        yield "Fix it: it fails in a way that its entry does not excuse."
    elif "earned_release" in flags:
        yield f"Its last {audited.standing.straight_passes} trials passed. To release: {remove}"
    elif "unmatched" in flags:
        yield f"These results have no such case. If it is gone: {remove}"
    elif audited.needs_attention:
        yield f"Fix it, or give it more time: {renew}"


def _who_and_when(event: Event) -> tuple[str, str, str]:
    revision = event.revision
    if revision is None:
        return "not committed", "", ""
    day = str(revision.time.date())
    if revision.is_cut_off:
        return f"{day} or before", "author unknown", ""
    return day, one_line(revision.author, 120), revision.commit[:8]


def _event_line(event: Event) -> str:
    text = " ".join(filter(None, _who_and_when(event)))
    return f"{text}, {event.change.action}: {event.change.detail}"


def _event_row(event: Event) -> tuple[str, ...]:
    kind, name, action, detail = event.change
    return *_who_and_when(event), f"{action} {kind} {one_line(name, 300)}: {detail}"


def _section(title: str, heading: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [heading, *([*map(escaped, row)] for row in rows)]
    return [f"## {title}", markdown_table(cells)] if rows else []


def _entry_json(audited: AuditedEntry) -> dict[str, Any]:
    entry = audited.standing.entry
    return {
        "id": entry.case,
        "variants": entry.variants,
        "suite": entry.suite,
        "fails_with": entry.fails_with,
        "owner": entry.owner,
        "reason": entry.reason,
        "issue": entry.issue,
        "added": str(entry.added),
        "renewed": entry.renewed and str(entry.renewed),
        "expires": str(entry.expires),
        "floor": entry.floor,
        "flags": audited.flags,
        "then": {"passes": entry.passes, "trials": entry.trials},
        "now": [
            {
                "variant": case.key.variant or None,
                "passes": case.tally.passes,
                "trials": case.tally.measured,
            }
            for case in audited.standing.cases
        ],
    }


def _event_json(event: Event) -> dict[str, Any]:
    known = event.known
    return event.change._asdict() | {
        "committed": event.revision is not None,
        "commit": known and known.commit,
        "author": known and known.author,
        "time": known and known.time.isoformat(),
    }
