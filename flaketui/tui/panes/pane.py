"""What the panes have in common: a title that counts their rows, marks, and a share of height."""

from textual.content import Content

from flaketui.analysis.grouping.problems import Problem
from flaketui.model.case_key import CaseKey
from flaketui.tui.content import BLANK, joined, styled
from flaketui.tui.panes.rows import Fold, Row, cases_of
from flaketui.tui.session import Session
from flaketui.tui.styles import KEY, MUTED
from flaketui.tui.widgets.line_list import LineList

MARGIN = 4  # the cells of a row that its mark, its sign and their gaps take


class Pane(LineList[Row]):
    """One list on the left. Its id is also the name of the action that goes to it."""

    urgent_rows = 0  # how many of its rows are red, or need a decision
    useful_rows = 0  # how many are worth room while another pane is active

    def __init__(self, id: str, session: Session, marks: set[CaseKey]) -> None:
        super().__init__(id)
        self.add_class("pane")
        self.session, self.marks = session, marks
        self.shows_cursor = False
        self._heading = BLANK

    def reload(self) -> None:
        """List the rows again, and keep the cursor on its case if that is still among them."""
        raise NotImplementedError

    def is_red(self, row: Row) -> bool:
        """Tell whether the row makes the build red."""
        raise NotImplementedError

    def is_unfolded(self, row: Row) -> bool:
        return False

    def set_unfolded(self, is_unfolded: bool) -> bool:
        """Unfold the cursor's row, or fold it or the row that it is in. Return False if none is."""
        return False

    @property
    def legend(self) -> str:
        """The names of the columns, for the bottom border."""
        raise NotImplementedError

    @property
    def title(self) -> str:
        return "Quarantine" if self.id == "entries" else str(self.id).capitalize()

    @property
    def case(self) -> CaseKey | None:
        """The case that the detail shows, which for a fold is its first."""
        return cases_of(self.current)[0] if self.current else None

    @property
    def problem(self) -> Problem | None:
        """The problem whose row is under the cursor."""
        return self.current.problem if isinstance(self.current, Fold) else None

    @property
    def listed(self) -> list[CaseKey]:
        """The cases that the filter keeps, apart from those that no longer run."""
        return [key for row in self.items for key in cases_of(row)]

    @property
    def under_cursor(self) -> list[CaseKey]:
        """The cases of the cursor's row. The count of those that no longer run has none."""
        row = self.current
        return [] if row is None or (isinstance(row, Fold) and row.is_gone) else cases_of(row)

    @property
    def chosen(self) -> list[CaseKey]:
        """What a key acts on: the marked cases, or else those under the cursor."""
        return sorted(self.marks) or self.under_cursor

    def toggle_marks(self, keys: list[CaseKey]) -> None:
        """Mark these cases, or unmark them if they are all marked."""
        if self.marks.issuperset(keys):
            self.marks.difference_update(keys)
        else:
            self.marks.update(keys)
        self.refresh()

    def activate(self, is_active: bool) -> None:
        self.shows_cursor = is_active
        self.on_resize()
        self.refresh()

    def on_resize(self) -> None:
        self.border_subtitle = styled(self.legend if self.shows_cursor and self.items else "")

    def set_height(self, rows: int) -> None:
        """Take this many rows. With one row, the pane shrinks to its title."""
        self.styles.height = rows
        self.set_class(rows == 1, "-folded")
        self.border_title = joined("─ ", self._heading, " ") if rows == 1 else self._heading

    def set_title(self, style: str, listed: int, total: int, remarks: list[Content | str]) -> None:
        size = f"{total:,}" if listed == total else f"{listed:,} of {total:,}"
        drawn = (styled(each, MUTED) if isinstance(each, str) else each for each in remarks)
        self._heading = joined(
            styled(f"{self.session.keys[str(self.id)]} ", KEY),
            styled(f"{self.title} ({size})", f"bold {style}"),
            *(styled(" · ", MUTED) + remark for remark in drawn),
        )
        self.when_empty = styled("None match the filter." if total else "None.", MUTED)

    def mark(self, row: Row) -> Content:
        """Draw whether all of the row's cases are marked, or some."""
        if not self.marks or self.marks.isdisjoint(cases_of(row)):
            return styled(" ")
        return styled("■" if self.marks.issuperset(cases_of(row)) else "□", KEY)
