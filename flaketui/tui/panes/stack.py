"""The four panes together: which is active, and how they share the height."""

from textual.app import ComposeResult
from textual.containers import Container, Vertical

from flaketui.model.case_key import CaseKey
from flaketui.tui.panes.cases import CasePane
from flaketui.tui.panes.entries import EntryPane
from flaketui.tui.panes.heights import Needs, share
from flaketui.tui.panes.listing import CASE_PANES, PANE_OF
from flaketui.tui.panes.pane import Pane
from flaketui.tui.panes.rows import cases_of
from flaketui.tui.session import Session
from flaketui.tui.styles import WIDE

_BARS = 2  # the ruling and the hints


class PaneStack(Vertical):
    """The column of panes. One is active: it has the cursor, which the detail follows."""

    def __init__(self, session: Session) -> None:
        super().__init__(id="panes")
        self._marks: set[CaseKey] = set()  # shared, so that several panes' cases can be marked
        self._case_panes = {name: CasePane(name, session, self._marks) for name in CASE_PANES}
        self.by_name: dict[str, Pane] = dict(self._case_panes)
        self.by_name["entries"] = EntryPane("entries", session, set())
        self.active_name = "broken"
        self._session = session
        self.room = 0  # the rows that it shares with the detail, once they are known

    def compose(self) -> ComposeResult:
        yield from self.by_name.values()

    @property
    def active(self) -> Pane:
        return self.by_name[self.active_name]

    @property
    def on_entries(self) -> bool:
        return self.active_name == "entries"

    def chosen_entries(self) -> list[str]:
        """Return the names of the quarantine entries that the chosen rows have."""
        if self.on_entries:
            return [key.id for key in self.active.chosen]
        entries = map(self._session.ruling.policy.entry_for, self.active.chosen)
        return list(dict.fromkeys(entry.case for entry in entries if entry))

    def first_with_rows(self) -> str:
        """Name the pane that starts with the worst red row, or else the first that has rows."""
        ruling, listing = self._session.ruling, self._session.listing
        firsts = {name: pane.items[0] for name, pane in self.by_name.items() if pane.items}

        def rank(name: str) -> tuple[object, ...]:
            pane = self.by_name[name]
            if name == "entries" or not pane.is_red(firsts[name]):
                return True, not pane.listed
            case = ruling.verdicts[cases_of(firsts[name])[0]]
            return False, listing.index(name, ruling).urgency(case)

        return (
            min(firsts, key=rank) if firsts and ruling.verdicts.results.cases else self.active_name
        )

    def neighbour(self, step: int) -> str:
        """Name the next pane for 1, and the previous one for -1."""
        names = list(self.by_name)
        return names[(names.index(self.active_name) + step) % len(names)]

    def go_to(self, key: CaseKey) -> bool:
        """Put the cursor on this case, in whichever pane. Return False if none lists it."""
        verdicts = self._session.ruling.verdicts
        name = PANE_OF.get(verdicts[key].verdict) if key in verdicts.results.cases else None
        if name is None or not self._case_panes[name].go_to(key):
            return False
        self.activate(name)
        return True

    def go_to_next_red(self) -> bool:
        """Move to the next red row, in whichever pane and round again. Return False if none is."""
        places = [
            (number, line)
            for number, pane in enumerate(self._case_panes.values())
            for line in pane.red_lines()
        ]
        here = list(self.by_name).index(self.active_name), self.active.cursor
        if not places:
            return False
        number, line = next((place for place in places if place > here), places[0])
        self.activate(CASE_PANES[number])
        self.active.move_to(line)
        return True

    def reload(self) -> bool:
        """List all rows again. Return True if the cursor followed its case to another pane."""
        name, row = self.active_name, None if self.on_entries else self.active.current
        cases = self._session.ruling.verdicts.results.cases
        self._marks.difference_update([key for key in self._marks if key not in cases])
        for pane in self.by_name.values():
            pane.reload()
        if row and row != self.active.current and self.active.case != cases_of(row)[0]:
            self._follow(cases_of(row)[0])
        self.activate(self.active_name)
        return name != self.active_name

    def _follow(self, key: CaseKey) -> None:
        """Go to the case if new trials have put it in another pane."""
        index = self._session.listing.index(self.active_name, self._session.ruling)
        if key not in index.cases:
            self.go_to(key)

    def activate(self, name: str) -> None:
        self.active_name = name
        for pane in self.by_name.values():
            pane.activate(pane is self.active)
        self.share_height()

    def clear_marks(self) -> None:
        for pane in self.by_name.values():
            pane.marks.clear()
            pane.refresh()

    def on_fold_toggled(self) -> None:
        self.share_height()

    def share_height(self) -> None:
        """Share out the rows that the screen has for the panes."""
        room = self.room or self.app.size.height - _BARS
        is_zoomed = self.screen.has_class("-zoomed")
        is_above_detail = self.app.size.width < WIDE and not is_zoomed
        needs = [
            Needs(pane.urgent_rows, pane.useful_rows) if not is_zoomed else Needs(0, 0)
            for pane in self.by_name.values()
        ]
        active = list(self.by_name).index(self.active_name)
        needs[active] = Needs(max(1, self.active.urgent_rows), max(1, len(self.active.items)))
        if is_above_detail:
            heights = share(needs, active, (room + 1) // 2, may_leave_rows=True)
        else:
            heights = share(needs, active, room, may_leave_rows=False)
        for pane, rows in zip(self.by_name.values(), heights, strict=True):
            pane.set_height(rows)


class PanesAndDetail(Container):
    """Tells the panes how many rows there are. Above the detail, they take only what they need."""

    def on_resize(self) -> None:
        panes = self.query_one(PaneStack)
        panes.room = self.size.height
        panes.share_height()
