"""The Broken, Flaky and Stable panes."""

from collections.abc import Set

from textual import events
from textual.content import Content
from textual.message import Message

from flaketui.model.case_key import CaseKey
from flaketui.model.words import at_least
from flaketui.tui.content import styled
from flaketui.tui.panes.drawing import RowDrawer
from flaketui.tui.panes.listing import PaneIndex
from flaketui.tui.panes.pane import Pane
from flaketui.tui.panes.rows import Fold, Outline, Row, cases_of
from flaketui.tui.session import Session
from flaketui.tui.styles import BAD, VERDICT_STYLES

_MAX_ROWS_ON_A_SCREEN = 200
_SIGN_COLUMN = 2


class FoldToggled(Message):
    """A pane has more rows than it had, or fewer."""


class CasePane(Pane):
    """The cases with one verdict, folded by problem and by test."""

    _outline: Outline
    _index: PaneIndex
    _drawer: RowDrawer

    def __init__(self, id: str, session: Session, marks: set[CaseKey]) -> None:
        super().__init__(id, session, marks)
        self._unfolded: set[Fold] = set()
        self._sorted: list[CaseKey] | None = None
        self._grouped_by: object = None

    @property
    def listed(self) -> list[CaseKey]:
        return self._outline.running

    @property
    def legend(self) -> str:
        return self._drawer.legend(self.row_width)

    def reload(self) -> None:
        name, ruling, listing = str(self.id), self.session.ruling, self.session.listing
        keys = listing.keys(name, ruling)
        index = self._index = listing.index(name, ruling)
        # An edit changes which cases a filter keeps, but not how the others fold.
        if listing.filter.terms:
            keys = listing.filter.cases(keys, ruling)
        if keys is not self._sorted or index.ruling is not self._grouped_by:
            self._sorted, self._grouped_by = keys, index.ruling
            self._outline = Outline(keys, index.grouping, self._unfolded)
        row = self.current
        if row is not None and row not in self._outline.rows:
            if isinstance(row, CaseKey):
                self._outline.reveal(row)
            row = self._outline.row_of(cases_of(row)[0])
        self._list(row)
        self._count_cases()

    def go_to(self, key: CaseKey) -> bool:
        """Put the cursor on the case, unfolding what hides it. Return False if it is not here."""
        self._outline.reveal(key)
        self._list(key)
        return self.current == key

    def set_unfolded(self, is_unfolded: bool) -> bool:
        row = self.current
        if row and not is_unfolded and row not in self._unfolded:
            row = self._outline.parents.get(row)
        if not isinstance(row, Fold):
            return False
        was_unfolded = row in self._unfolded
        self._outline.set_unfolded(row, is_unfolded)
        self._list(row)
        self.move_to(self.cursor + (is_unfolded and was_unfolded))
        self.post_message(FoldToggled())
        return True

    def is_red(self, row: Row) -> bool:
        return self._drawer.is_red(row)

    def red_lines(self) -> list[int]:
        """Return the lines of the red rows. An unfolded row gives way to those inside it."""
        if self._index.cases.keys().isdisjoint(self.session.ruling.reds):
            return []
        rows = enumerate(self.items)
        return [line for line, row in rows if self.is_red(row) and row not in self._unfolded]

    def is_unfolded(self, row: Row) -> bool:
        return row in self._unfolded

    def row(self, item: Row, width: int) -> Content:
        return self.mark(item) + self._drawer.draw(item, item in self._unfolded, width)

    def on_click(self, event: events.Click) -> None:
        """A click on a fold's sign opens or closes it."""
        offset = event.get_content_offset(self)
        if offset is None or (line := offset.y + round(self.scroll_y)) >= len(self.items):
            return
        row = self.items[line]
        sign = _SIGN_COLUMN + 2 * self._outline.depth(row)
        if isinstance(row, Fold) and abs(offset.x - sign) <= 1:
            event.prevent_default()
            self.move_to(line)
            self.set_unfolded(row not in self._unfolded)

    def _list(self, wanted: Row | None) -> None:
        outline, listing = self._outline, self.session.listing
        self._drawer = RowDrawer(outline, self._index, self.session.ruling)
        self.show(outline.rows, wanted)
        # Rows that an edit has just excused keep their room, so that nothing jumps.
        were_red = self._index.ruling.reds.keys()
        first = outline.rows[:_MAX_ROWS_ON_A_SCREEN]
        self.urgent_rows = sum(not were_red.isdisjoint(cases_of(row)) for row in first)
        has_work = outline.running and self.id != "stable"
        self.useful_rows = len(outline.rows) if has_work or listing.filter.terms else 0

    def _count_listed(self, keys: Set[CaseKey]) -> int:
        """Count those of the keys that are listed. Without a filter, no row needs to be read."""
        if keys and self.session.listing.filter.terms:
            return sum(key in keys for key in self._outline.running)
        return sum(key in self._index.cases and key not in self._index.gone for key in keys)

    def _count_cases(self) -> None:
        index, outline = self._index, self._outline
        total = len(index.cases) - len(index.gone) - len(index.unmeasured)
        listed = len(outline.running) - self._count_listed(index.unmeasured)
        remarks: list[Content | str] = []
        red = self._count_listed(self.session.ruling.reds.keys())
        if 0 < red < listed:
            remarks.append(styled(f"{red:,} red", f"bold {BAD}"))
        if index.unmeasured:
            remarks.append(f"{len(index.unmeasured):,} unmeasured")
        if self.id == "stable" and index.tallies:
            remarks.append(f"{at_least(min(tally.interval[0] for tally in index.tallies))} each")
        if outline.gone and not outline.running:
            remarks.append(f"{len(outline.gone):,} no longer run")
        self.set_title(VERDICT_STYLES[str(self.id)], listed, total, remarks)
