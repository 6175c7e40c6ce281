"""The four panes together: which is active, and how they share the height."""

from textual.app import ComposeResult
from textual.containers import Vertical

from flaketui.model.results import CaseKey
from flaketui.tui.panes.cases import CasePane
from flaketui.tui.panes.entries import EntryPane
from flaketui.tui.panes.listing import CASE_PANES, PANE_OF
from flaketui.tui.panes.pane import Pane
from flaketui.tui.session import Session

_BORDER = 2
_ROWS_TO_OPEN_ALL = 18


class PaneStack(Vertical):
    """The column of panes. One is active: it has the cursor, which the detail follows."""

    def __init__(self, session: Session) -> None:
        super().__init__(id="panes")
        marks: set[CaseKey] = set()  # shared, so that broken and flaky cases can be marked together
        self.by_name: dict[str, Pane] = {
            name: CasePane(name, session, marks) for name in CASE_PANES
        }
        self.by_name["entries"] = EntryPane("entries", session, set())
        self.active_name = "broken"
        self._session = session
        self._is_zoomed = False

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
        """Name the first pane that starts with a red case, or else the first that has rows."""
        ruling = self._session.ruling
        filled = [name for name, pane in self.by_name.items() if pane.items]
        filled.sort(key=lambda name: not ruling.blames(self.by_name[name].items[0]))
        return filled[0] if filled and ruling.verdicts.results.cases else self.active_name

    def neighbour(self, step: int) -> str:
        """Name the next pane for 1, and the previous one for -1."""
        names = list(self.by_name)
        return names[(names.index(self.active_name) + step) % len(names)]

    def reload(self) -> bool:
        """List all rows again. Return True if the cursor followed its case to another pane."""
        selected = None if self.on_entries else self.active.current
        for pane in self.by_name.values():
            pane.reload(selected)
        home = (
            PANE_OF[self._session.ruling.verdicts[selected].verdict]
            if selected
            else self.active_name
        )
        has_moved = home != self.active_name
        self.activate(home)
        return has_moved

    def activate(self, name: str) -> None:
        self.active_name = name
        for pane in self.by_name.values():
            pane.activate(pane is self.active)
        self._share_height()

    def zoom(self, is_zoomed: bool) -> None:
        self._is_zoomed = is_zoomed
        self._share_height()

    def clear_marks(self) -> None:
        for pane in self.by_name.values():
            pane.marks.clear()
            pane.refresh()

    def on_resize(self) -> None:
        self._share_height()

    def _share_height(self) -> None:
        """Share out the rows. A pane with no room, or with nothing in it, folds to its title."""
        opens_all = not self._is_zoomed and self.size.height >= _ROWS_TO_OPEN_ALL
        wanted = dict.fromkeys(self.by_name.values(), 1)
        for pane in wanted:
            if pane is self.active or (pane.items and opens_all):
                wanted[pane] = max(1, len(pane.items)) + _BORDER
        given = {pane: min(rows, _BORDER + 1) for pane, rows in wanted.items()}
        spare = self.size.height - sum(given.values())
        while spare > 0 and given != wanted:
            for pane in (self.active, self.active, *wanted):  # The active one gets three shares.
                if spare > 0 and given[pane] < wanted[pane]:
                    given[pane] += 1
                    spare -= 1
        # What is left goes to the same pane whichever is active, so that the others do not jump.
        opened = [pane for pane in wanted if wanted[pane] > 1]
        given[max(reversed(opened), key=wanted.__getitem__)] += max(0, spare)
        for pane, rows in given.items():
            pane.set_height(rows)
