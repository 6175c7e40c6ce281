"""The form for quarantine entries: new, edited or renewed, one or many."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from textual.content import Content

from flaketui.gate.entries import NO_MESSAGE
from flaketui.gate.loosening import failures_of
from flaketui.model.case_key import CaseKey
from flaketui.model.text import one_line
from flaketui.reports import phrases
from flaketui.store.toml.splice import Table
from flaketui.triage.cautions import cautions, what_it_excuses
from flaketui.triage.coverage import Coverage, Ticks, failures_seen, jobs_of
from flaketui.triage.quarantining import Terms
from flaketui.triage.staging import Step, Triage
from flaketui.triage.targets import chosen_targets, doubtful_targets
from flaketui.triage.typed import parse_terms
from flaketui.tui.actions.doubts import doubt_dialog
from flaketui.tui.content import (
    and_more,
    joined,
    lines,
    styled,
)
from flaketui.tui.dialogs import Choice, Dialog
from flaketui.tui.forms import Field, Form, Values
from flaketui.tui.panes.names import distinct_names, split_name
from flaketui.tui.ruling_text import ruling_line
from flaketui.tui.styles import (
    MUTED,
    WARNING,
)
from flaketui.tui.widgets.checklist import Option

_MAX_DESCRIBED = 50
_PLACEHOLDERS = {
    "reason": "Why is this noise?",
    "owner": "Who will fix it?",
    "expires": "A date, or days such as 14d",
    "floor": "The rate under which it is red again",
    "issue": "A link, if there is one",
}
_LISTS = {  # each one's label, and its last option
    "variants": ("Jobs", "Every job, also new ones"),
    "fails_with": ("Failures", "Any failure, also a new one"),
}


class EntryForm(Form):
    """Asks for the terms of one entry, or of several at once."""

    def __init__(
        self,
        heading: str,
        triage: Triage,
        tables: Mapping[str, Table],
        make_step: Callable[[Terms], Step],
        *,
        is_renewal: bool = False,
    ) -> None:
        """`tables` holds what each entry will be if the user changes nothing."""
        self.heading = heading
        names = ["expires", "floor"] if is_renewal else list(_PLACEHOLDERS)
        lists = [] if is_renewal else [jobs_of, failures_seen]
        coverages = (make(tables, triage.ruling) for make in lists)
        self._coverages = list(filter(_offers_a_choice, coverages))
        self.fields = [*(_field(name, tables) for name in names), *map(_checklist, self._coverages)]
        self.first_focus = names[0]
        self._triage, self._tables, self._make_step = triage, tables, make_step
        self._last: tuple[Values, Content] | None = None

    def step(self, changed: Values) -> Step:
        terms = parse_terms(changed, self._triage.ruling.circumstances.today)
        return self._make_step(replace(terms, ticks=self._ticks(changed)))

    def question(self, changed: Values, accept: Callable[[], None]) -> Dialog | None:
        """Ask about jobs that were ticked here, as `x` would have on their own rows."""
        ruling, tables = self._triage.ruling, self._tables
        jobs = [job for ticks in self._ticks(changed) for job in ticks.new_jobs(tables, ruling)]
        doubtful = doubtful_targets(chosen_targets(ruling, jobs), ruling)
        choices = [Choice("Go back to the form"), Choice("Quarantine it there too", accept)]
        return doubt_dialog(doubtful, ruling, choices) if doubtful else None

    def _ticks(self, changed: Values) -> tuple[Ticks, ...]:
        edited = (each for each in self._coverages if each.key in changed)
        return tuple(_ticks_of(each, changed[each.key]) for each in edited)

    def preview(self, changed: Values, width: int) -> Content:
        # Only these bear on the ruling, so typing a reason costs nothing.
        deciding = {
            name: changed[name] for name in ("floor", "expires", *_LISTS) if name in changed
        }
        if self._last is None or self._last[0] != deciding:
            self._last = deciding, self._effect({"reason": "-", "owner": "-", **deciding})
        return self._last[1]

    def _effect(self, values: Values) -> Content:
        ruling = self._triage.preview(self.step(values)).ruling
        cases = (case for case in self._tables if case in ruling.policy.quarantine)
        standings = [ruling.standing(case) for case in cases]
        before = self._triage.ruling.policy.quarantine
        rows = [ruling_line(ruling, "Afterwards: ")]
        longer_names = distinct_names(map(CaseKey, self._tables))
        for standing in standings[:_MAX_DESCRIBED]:
            entry = standing.entry
            warnings = list(cautions(standing, before.get(entry.case), ruling))
            if len(standings) > 1:
                module, name = split_name(CaseKey(entry.case))
                terms = styled(f"  floor {entry.floor:g}, {failures_of(entry)}", MUTED)
                warned = styled(f". {' '.join(warnings)}" if warnings else "", WARNING)
                rows.append(joined(longer_names.get((module, name), name), terms, warned))
                continue
            rows += [styled(phrases.verdict_sentence(case.tally)) for case in standing.cases[:1]]
            rows += [styled(warning, WARNING) for warning in warnings]
            rows += [styled(note, MUTED) for note in what_it_excuses(entry)]
        return lines([*rows, *and_more(len(standings), _MAX_DESCRIBED)])


def _offers_a_choice(coverage: Coverage) -> bool:
    return bool(coverage.ticked) or any(name not in ("", NO_MESSAGE) for name in coverage.notes)


def _checklist(coverage: Coverage) -> Field:
    label, everything = _LISTS[coverage.key]
    options = [Option(one_line(name) or "(none)", note) for name, note in coverage.notes.items()]
    ticked = [*(name in coverage.ticked for name in coverage.notes), not coverage.ticked]
    value = "".join("x" if is_ticked else "." for is_ticked in ticked)
    return Field(coverage.key, label, value, options=(*options, Option(everything)))


def _ticks_of(coverage: Coverage, value: str) -> Ticks:
    chosen = [name for name, mark in zip(coverage.notes, value, strict=False) if mark == "x"]
    return coverage.ticks(chosen, covers_all=value.endswith("x"))


def _field(name: str, tables: Mapping[str, Table]) -> Field:
    """Make a field, which starts empty if the entries differ in it."""
    values = {str(table.get(name, "")) for table in tables.values()}
    if len(values) > 1:
        return Field(name, name.capitalize(), placeholder="Differs by case; type to set them all")
    return Field(name, name.capitalize(), values.pop(), _PLACEHOLDERS[name])
