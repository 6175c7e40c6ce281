"""The form for quarantine entries: new, edited or renewed, one or many."""

from collections.abc import Callable, Mapping

from textual.content import Content

from flaketui.model.results import CaseKey
from flaketui.reports import phrases
from flaketui.store.toml.splice import Table
from flaketui.triage.quarantining import Terms, cautions
from flaketui.triage.staging import Step, Triage
from flaketui.triage.typed import parse_terms
from flaketui.tui.case_content import ruling_line
from flaketui.tui.content import MUTED, WARY, joined, lines, shown, tail_fitted
from flaketui.tui.screens.dialogs import Field, Form, Values

_MOST_DESCRIBED = 50
_PLACEHOLDERS = {
    "reason": "Why is this noise?",
    "owner": "Who will fix it?",
    "expires": "A date, or days such as 14d",
    "floor": "The rate under which it is red again",
    "issue": "A link, if there is one",
}


class EntryForm(Form):
    def __init__(
        self,
        heading: str,
        triage: Triage,
        tables: Mapping[str, Table],
        make_step: Callable[[Terms], Step],
        names: tuple[str, ...] = tuple(_PLACEHOLDERS),
    ) -> None:
        """`tables` holds what each entry will be if the user changes nothing."""
        self.heading = heading
        self.fields = [_field(name, tables) for name in names]
        self.first_focus = names[0]
        self.preview_rows = min(12, max(8, len(tables) + 1))
        self._triage, self._cases, self._make_step = triage, list(tables), make_step
        self._last: tuple[Values, Content] | None = None

    def step(self, changed: Values) -> Step:
        return self._make_step(parse_terms(changed, self._triage.ruling.circumstances.today))

    def preview(self, changed: Values, width: int) -> Content:
        # Only the floor and the expiry bear on the ruling, so typing a reason costs nothing.
        deciding = {name: changed[name] for name in ("floor", "expires") if name in changed}
        if self._last is None or self._last[0] != deciding:
            self._last = deciding, self._outlook({"reason": "-", "owner": "-", **deciding})
        return self._last[1]

    def _outlook(self, values: Values) -> Content:
        ruling = self._triage.preview(self.step(values)).ruling
        standings = [ruling.standing(case) for case in self._cases]
        before = self._triage.ruling.policy.quarantine
        said = [ruling_line(ruling, "Afterwards: ")]
        for standing in standings[:_MOST_DESCRIBED]:
            entry = standing.entry
            notes = cautions(standing, before.get(entry.case), ruling)
            if len(standings) > 1:
                name = tail_fitted(CaseKey(entry.case).label, min(40, max(map(len, self._cases))))
                said.append(
                    joined(name, shown(f"  floor {entry.floor:g}. {' '.join(notes[:-1])}", MUTED))
                )
                continue
            said += [shown(phrases.verdict_sentence(case.tally)) for case in standing.cases[:1]]
            said += [shown(note, WARY) for note in notes[:-1]] + [shown(notes[-1], MUTED)]
        if len(standings) > _MOST_DESCRIBED:
            said.append(shown(f"… and {len(standings) - _MOST_DESCRIBED:,} more", MUTED))
        return lines(said)


def _field(name: str, tables: Mapping[str, Table]) -> Field:
    values = {str(table.get(name, "")) for table in tables.values()}
    if len(values) > 1:
        return Field(name, name.capitalize(), placeholder="Differs by case; type to set them all")
    return Field(name, name.capitalize(), values.pop(), _PLACEHOLDERS[name])
