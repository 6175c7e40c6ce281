"""The Quarantine pane."""

from textual.content import Content

from flaketui.model.case_key import CaseKey
from flaketui.model.text import one_line
from flaketui.model.words import count
from flaketui.reports import phrases
from flaketui.tui.content import joined, styled
from flaketui.tui.panes.names import distinct_names, last_part, split_name, with_notes
from flaketui.tui.panes.pane import MARGIN, Pane
from flaketui.tui.panes.rows import Row, cases_of
from flaketui.tui.styles import BAD, GOOD, MUTED, UNKNOWN, WARNING

STATE_STYLES = {
    "expired": BAD,
    "under its floor": BAD,
    "new failure": BAD,
    "expiring": WARNING,
    "matches nothing": WARNING,
    "earned release": GOOD,
}


class EntryPane(Pane):
    """The quarantine's entries. Those that need a decision come first."""

    @property
    def legend(self) -> str:
        return "then → now · time left"

    def reload(self) -> None:
        ruling = self.session.ruling
        standings = [ruling.standing(case) for case in ruling.policy.quarantine]
        standings.sort(key=lambda each: (each.state == "active", each.days_left, each.entry.case))
        listed = self.session.listing.filter.entries(standings, ruling)
        due = sum(each.state != "active" for each in standings)
        reminder = f"{due:,} to look at with {self.session.keys['review']}"
        self.set_title(UNKNOWN, len(listed), len(standings), [reminder] if due else [])
        self.marks.intersection_update(CaseKey(each.entry.case) for each in standings)
        self.urgent_rows = sum(STATE_STYLES.get(each.state) == BAD for each in listed)
        self.useful_rows = len(listed)
        keys = [CaseKey(each.entry.case) for each in listed]
        self._longer_names = distinct_names(keys)
        self.show(keys)

    def is_red(self, row: Row) -> bool:
        ruling = self.session.ruling
        return any(ruling.blames(case.key) for case in ruling.standing(cases_of(row)[0].id).cases)

    def row(self, item: Row, width: int) -> Content:
        [key] = cases_of(item)
        if key.id not in self.session.ruling.policy.quarantine:
            return styled(key.label)  # It was released a moment ago.
        standing = self.session.ruling.standing(key.id)
        style = STATE_STYLES.get(standing.state, MUTED)
        rates = "matches nothing" if standing.is_unmatched else phrases.then_and_now(standing)
        rates_style = "" if standing.state in ("active", "expiring", "expired") else style
        time_left = _time_left(standing.days_left)
        figures = styled(rates, rates_style) + styled(f"{time_left:>10}", style)
        sign = styled("✗", f"bold {BAD}") if style == BAD else styled("Q", f"bold {UNKNOWN}")
        module, own = split_name(key)
        name = styled(
            self._longer_names.get((module, own), own), "bold" if self.is_red(key) else ""
        )
        notes = one_line(", ".join(standing.entry.variants), 300), last_part(module)
        if not rates_style and MARGIN + name.cell_length + figures.cell_length > width:
            figures = styled(time_left, style)  # Rates that call for no decision give way.
        room = max(4, width - figures.cell_length - MARGIN)
        return joined(self.mark(key), sign, " ", with_notes(name, notes, room), " ", figures)


def _time_left(days: int) -> str:
    if days < 0:
        return "expired"
    return count(days, "day") if days else "last day"
