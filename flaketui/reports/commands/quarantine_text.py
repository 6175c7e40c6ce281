"""What the `quarantine` commands print."""

from collections.abc import Mapping, Sequence

from flaketui.gate.entries import Standing
from flaketui.model.case_key import CaseKey
from flaketui.model.policy import Entry
from flaketui.model.text import one_line, short_path
from flaketui.model.words import count
from flaketui.reports import phrases, ruling_phrases
from flaketui.reports.layout import aligned
from flaketui.triage.cautions import cautions, what_it_excuses
from flaketui.triage.staging import Step, Triage


def written_lines(
    triage: Triage, step: Step, described: Sequence[str], before: Mapping[str, Entry]
) -> list[str]:
    """Give the terms of the `described` entries and the new ruling. `before` has the old ones."""
    ruling = triage.ruling
    lines = [f"Wrote {short_path(triage.workspace.policy_path)}: {step.description}."]
    for standing in map(ruling.standing, described):
        entry = standing.entry
        terms = f"until {entry.expires}, floor {entry.floor:g}, owner {entry.owner}"
        label = CaseKey(entry.case, ", ".join(entry.variants)).label
        lines.append(f"  Q {label}: {terms}")
        notes = [*cautions(standing, before.get(entry.case), ruling), *what_it_excuses(entry)]
        lines += [f"    {note}" for note in notes]
    if triage.workspace.paths:
        build, reason = (
            ruling_phrases.build_name(ruling).capitalize(),
            ruling_phrases.ruling_reason(ruling),
        )
        lines.append(f"{build} is now {ruling.colour.upper()}: {reason}")
    lines.append(f"To commit it: {triage.commit_command()}")
    return lines


def quarantine_as_text(standings: Sequence[Standing]) -> str:
    rows = [("", "case", "time", "then → now", "floor", "owner", "reason")]
    for standing in standings:
        entry, counts = standing.entry, phrases.then_and_now(standing)
        if standing.state not in ("active", "expiring", "expired"):  # which the time shows
            counts += f" ({standing.state})"
        label = CaseKey(entry.case, ", ".join(entry.variants)).label
        terms = f"{entry.floor:g}", one_line(entry.owner, 60), one_line(entry.reason)
        rows.append(("Q", label, phrases.time_left(standing), counts, *terms))
    return "\n".join([count(len(standings), "entry", "entries"), *aligned(rows)]) + "\n"
