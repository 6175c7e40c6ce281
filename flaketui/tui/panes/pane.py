"""What the panes have in common: a title that counts their rows, marks, and folding."""

from textual.content import Content

from flaketui.model.results import CaseKey
from flaketui.tui.content import (
    BLANK,
    fit_key,
    joined,
    styled,
)
from flaketui.tui.session import Session
from flaketui.tui.styles import (
    KEY,
    MUTED,
)
from flaketui.tui.widgets.line_list import LineList


class Pane(LineList[CaseKey]):
    """One list on the left. Its id is also the name of the action that goes to it."""

    legend = ""  # names the columns, in the bottom border

    def __init__(self, id: str, session: Session, marks: set[CaseKey]) -> None:
        super().__init__(id)
        self.add_class("pane")
        self.session, self.marks = session, marks
        self.shows_cursor = False
        self._heading = BLANK

    def reload(self, wanted: CaseKey | None) -> None:
        """List the rows again, and put the cursor on `wanted` if it is among them."""
        raise NotImplementedError

    @property
    def title(self) -> str:
        return "Quarantine" if self.id == "entries" else str(self.id).capitalize()

    @property
    def case(self) -> CaseKey | None:
        """The case that the detail shows."""
        return self.current

    @property
    def chosen(self) -> list[CaseKey]:
        """What a key acts on: the marked cases, or else the one under the cursor."""
        return sorted(self.marks) or ([self.current] if self.current else [])

    def activate(self, is_active: bool) -> None:
        self.shows_cursor = is_active
        self.border_subtitle = styled(self.legend if is_active and self.items else "")
        self.refresh()

    def set_height(self, rows: int) -> None:
        """Take this many rows. With one row, the pane folds to its title."""
        self.styles.height = rows
        self.set_class(rows == 1, "-folded")
        self.border_title = joined("─ ", self._heading, " ") if rows == 1 else self._heading

    def set_title(self, name: str, style: str, listed: int, total: int, remarks: list[str]) -> None:
        size = f"{total:,}" if listed == total else f"{listed:,} of {total:,}"
        self._heading = joined(
            styled(f"{self.session.keys[str(self.id)]} ", KEY),
            styled(f"{name} ({size})", f"bold {style}"),
            *(styled(f" · {remark}", MUTED) for remark in remarks),
        )
        self.when_empty = styled("None match the filter." if total else "None.", MUTED)

    def line(
        self, key: CaseKey, sign: Content, label: CaseKey, figures: Content, width: int
    ) -> Content:
        """Lay out a row. The name gets the room that the figures leave, and is bold if red."""
        room = max(4, width - figures.cell_length - 4)
        mark = styled("■", KEY) if key in self.marks else " "
        name = styled(fit_key(label, room), "bold" if self.session.ruling.blames(key) else "")
        return joined(mark, sign, " ", name, " ", figures)
