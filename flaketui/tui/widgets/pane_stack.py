"""The four panes together: which is active, and how they share the height."""

from textual.app import ComposeResult
from textual.containers import Vertical

from flaketui.model.results import CaseKey
from flaketui.triage.staging import Triage
from flaketui.tui.keys import Keymap
from flaketui.tui.listing import PANE_OF, Listing
from flaketui.tui.widgets.panes import CasePane, EntryPane, Pane

_BORDER = 2
_ROWS_TO_OPEN_ALL = 18


class PaneStack(Vertical):
    def __init__(self, triage: Triage, keys: Keymap) -> None:
        super().__init__(id="panes")
        marks: set[CaseKey] = set()  # shared, so that broken and flaky cases can be marked together
        self.panes: dict[str, Pane] = {
            name: CasePane(name, keys[name], triage, marks)
            for name in ("broken", "flaky", "stable")
        }
        self.panes["entries"] = EntryPane("entries", keys["entries"], triage, set())
        self.active_name = "broken"
        self._triage = triage
        self._is_zoomed = False

    def compose(self) -> ComposeResult:
        yield from self.panes.values()

    @property
    def active(self) -> Pane:
        return self.panes[self.active_name]

    @property
    def on_entries(self) -> bool:
        return self.active_name == "entries"

    def first_with_rows(self) -> str:
        """One that leads with a red case, if there is any."""
        blames = self._triage.ruling.blames
        filled = [name for name, pane in self.panes.items() if pane.items]
        filled.sort(key=lambda name: not blames(self.panes[name].items[0]))
        return (
            filled[0] if filled and self._triage.ruling.verdicts.results.cases else self.active_name
        )

    def neighbour(self, step: int) -> str:
        names = list(self.panes)
        return names[(names.index(self.active_name) + step) % len(names)]

    def list_from(self, listing: Listing) -> bool:
        """True if the case under the cursor has a new verdict, and the cursor went along."""
        held = None if self.on_entries else self.active.current
        for pane in self.panes.values():
            pane.list_from(listing, held)
        home = PANE_OF[self._triage.ruling.verdicts[held].verdict] if held else self.active_name
        has_moved = home != self.active_name
        self.activate(home)
        return has_moved

    def activate(self, name: str) -> None:
        self.active_name = name
        for pane in self.panes.values():
            pane.activate(pane is self.active)
        self._share_height()

    def zoom(self, is_zoomed: bool) -> None:
        self._is_zoomed = is_zoomed
        self._share_height()

    def clear_marks(self) -> None:
        for pane in self.panes.values():
            pane.marks.clear()
            pane.refresh()

    def toggle_all_marks(self) -> None:
        pane = self.active
        if pane.marks.issuperset(pane.items):
            pane.marks.difference_update(pane.items)
        else:
            pane.marks.update(pane.items)
        pane.refresh()

    def on_resize(self) -> None:
        self._share_height()

    def _share_height(self) -> None:
        """A pane with no room, or nothing in it, folds to its title."""
        only_active = self._is_zoomed or self.size.height < _ROWS_TO_OPEN_ALL
        wanted = {
            pane: max(1, len(pane.items)) + _BORDER
            if pane is self.active or (pane.items and not only_active)
            else 1
            for pane in self.panes.values()
        }
        given = {pane: min(rows, _BORDER + 1) for pane, rows in wanted.items()}
        spare = self.size.height - sum(given.values())
        while spare > 0 and given != wanted:
            for pane in (self.active, self.active, *wanted):
                if spare > 0 and given[pane] < wanted[pane]:
                    given[pane] += 1
                    spare -= 1
        # What is left goes to the same pane whichever is active, so that the others do not jump.
        opened = [pane for pane in wanted if wanted[pane] > 1]
        given[max(reversed(opened), key=wanted.__getitem__)] += max(0, spare)
        for pane, rows in given.items():
            pane.take_rows(rows)
