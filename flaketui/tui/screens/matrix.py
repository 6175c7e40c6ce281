"""Cases by versions, and the diff behind a flipped cell."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from flaketui.analysis.grouping.outputs import Group
from flaketui.analysis.matrix import Cell, Matrix, MatrixRow
from flaketui.model.results import FAIL, PASS, CaseKey
from flaketui.model.text import clip, one_line
from flaketui.reports.matrix_report import cell_text, difference_sentences
from flaketui.tui.content import (
    fit_key,
    joined,
    lines,
    styled,
)
from flaketui.tui.dialogs import PageDialog
from flaketui.tui.diffs import diff_content
from flaketui.tui.keys import MATRIX_SCOPES, bindings_for
from flaketui.tui.screens.base import FullScreen
from flaketui.tui.session import Session
from flaketui.tui.styles import (
    BAD,
    GOOD,
    MUTED,
    TITLE,
)
from flaketui.tui.widgets.bars import Hint
from flaketui.tui.widgets.line_list import LineList

_FLIP_STYLES = {"worse": f"bold {BAD}", "better": f"bold {GOOD}"}
_NARROWEST_COLUMN, _WIDEST_COLUMN = 10, 24
_LONGEST_HEADING = 20


class MatrixList(LineList[MatrixRow]):
    """A row for each case, and a column for each version."""

    def __init__(self, matrix: Matrix) -> None:
        super().__init__("matrix-rows")
        self._matrix = matrix
        self._longest_label = max(len(row.key.label) for row in matrix.rows)

    def line(self, key: CaseKey, cells: Sequence[tuple[str, str]], width: int) -> Content:
        """Lay out a name and cells, each given as its text and its style."""
        versions = self._matrix.versions
        wanted = min(_WIDEST_COLUMN, max(map(len, versions)) + 4)
        column = max(_NARROWEST_COLUMN, min(wanted, (width - 20) // len(versions)))
        room = max(8, min(self._longest_label, width - column * len(versions) - 1))
        drawn = (styled(clip(text, column - 1).rjust(column), style) for text, style in cells)
        return joined(" ", fit_key(key, room), *drawn)

    def row(self, item: MatrixRow, width: int) -> Content:
        unflipped = MUTED if item.is_even else ""
        cells = [
            (cell_text(cell, flip), _FLIP_STYLES[flip] if flip else unflipped)
            for cell, flip in zip(item.cells, item.flips, strict=True)
        ]
        return self.line(item.key, cells, width)


class MatrixScreen(FullScreen, inherit_bindings=False):
    """The matrix, under the differences between whole versions."""

    SCOPES = MATRIX_SCOPES
    BINDINGS: ClassVar[list[BindingType]] = bindings_for(MATRIX_SCOPES)

    def __init__(self, session: Session, matrix: Matrix) -> None:
        super().__init__(session)
        self._matrix = matrix
        self._list = MatrixList(matrix)
        self._versions = Static(id="versions")
        self._headings = [one_line(name, 60) for name in matrix.versions]
        self._legend: list[str] = []
        if max(map(len, self._headings)) > _LONGEST_HEADING:  # cut short, they would look alike
            self._legend = [f"#{n}  {name}" for n, name in enumerate(self._headings, 1)]
            self._headings = [each.partition(" ")[0] for each in self._legend]

    def body(self) -> Sequence[Widget]:
        named = replace(self._matrix, versions=self._headings)
        differences = Static(lines([*self._legend, *difference_sentences(named)]), id="differences")
        frame = Vertical(differences, self._versions, self._list, id="matrix")
        frame.border_title = styled("Cases × versions", TITLE)
        frame.border_subtitle = styled("▼ worse, ▲ better than the first, beyond noise")
        return [frame]

    def on_mount(self) -> None:
        self._list.show(self._matrix.rows)
        self.redraw()

    def on_resize(self) -> None:
        names = [(f"{name}  ", "bold") for name in self._headings]
        self._versions.update(joined(" ", self._list.line(CaseKey(""), names, self.size.width - 5)))

    def hints(self) -> Sequence[Hint]:
        return [("back", "back"), ("open", "diff the outputs")]

    def action_open(self) -> None:
        row = self._list.current
        assert row
        width = min(78, self.size.width) - 6
        flipped = [index for index, flip in enumerate(row.flips) if flip]
        versions = flipped or range(1, len(row.cells))
        diffs = [lines(self._diff(row, version, width)) for version in versions]
        self.app.push_screen(PageDialog(row.key.label, styled("\n\n").join(diffs)))

    def _diff(self, row: MatrixRow, index: int, width: int) -> list[Content]:
        """Diff the case's output in the first version against that in another."""
        names, cells = self._matrix.versions, (row.cells[0], row.cells[index])
        sides = (
            f"{one_line(name, 40)} {cell_text(cell, None).strip()}"
            for name, cell in zip((names[0], names[index]), cells, strict=True)
        )
        heading = styled(" → ".join(sides), "bold")
        rates = [(cell and cell.tally.rate) or 0 for cell in cells]
        wanted = (FAIL, PASS) if rates[1] > rates[0] else (PASS, FAIL)
        old, new = map(_output_with, cells, wanted)
        if old and new:
            return [heading, diff_content(old, new, width, side_by_side=False)]
        only = old or new
        text = only.text if only else ""
        return [heading, styled("There are not two outputs to compare.", MUTED), styled(text)]


def _output_with(cell: Cell | None, outcome: int) -> Group | None:
    """Return the cell's most common output with this outcome, or else with any."""
    groups = [group for group in cell.groups if group.text] if cell else []
    return min(groups, key=lambda group: group.outcome != outcome, default=None)
