"""Cases by versions, and the diff behind a cell."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from flaketui.analysis.comparing.matrix import Cell, Matrix, MatrixRow
from flaketui.analysis.comparing.what_changed import Provenance
from flaketui.analysis.grouping.outputs import Group
from flaketui.model.results import FAIL, PASS
from flaketui.model.text import one_line
from flaketui.reports.commands.matrix_report import cell_text, version_sentences
from flaketui.tui.content import BLANK, joined, labelled, lines, styled
from flaketui.tui.detail.outputs import route_and_messages
from flaketui.tui.dialogs import PageDialog
from flaketui.tui.diffs import change_styles, diff_content, text_diff
from flaketui.tui.keys import MATRIX_SCOPES, bindings_for
from flaketui.tui.screens.base import FullScreen
from flaketui.tui.screens.matrix_table import MatrixTable
from flaketui.tui.session import Session
from flaketui.tui.styles import KEY, MUTED, TITLE
from flaketui.tui.widgets.bars import Hint


class MatrixScreen(FullScreen, inherit_bindings=False):
    """The matrix, under how the chosen version as a whole differs from the first."""

    SCOPES = MATRIX_SCOPES
    BINDINGS: ClassVar[list[BindingType]] = bindings_for(MATRIX_SCOPES)
    place = "In the matrix"

    def __init__(self, session: Session, matrix: Matrix) -> None:
        super().__init__(session)
        self._matrix = matrix
        self._table = MatrixTable(matrix)
        self._differences, self._headings = Static(id="differences"), Static(id="versions")
        self._frame = Vertical(self._differences, self._headings, self._table, id="matrix")
        self._drawn_for: tuple[int, int] | None = None

    def body(self) -> Sequence[Widget]:
        self._frame.border_subtitle = styled("▼ worse, ▲ better than the first, beyond noise")
        return [self._frame]

    def on_mount(self) -> None:
        self._table.show(self._matrix.rows)
        self.redraw()

    def on_resize(self) -> None:
        self.call_after_refresh(self.on_cursor_moved)

    def on_cursor_moved(self) -> None:
        table, versions = self._table, self._matrix.versions
        if self._drawn_for == (table.column, table.size.width):
            return
        self._drawn_for = table.column, table.size.width
        self._headings.update(table.headings())
        columns, title = table.columns, styled("Cases × versions", TITLE)
        if len(columns) < len(versions):
            more_left = "◀ " if columns[1] > 1 else ""
            more_right = " ▶" if columns[-1] < len(versions) - 1 else ""
            place = f"{more_left}{table.column + 1:,} of {len(versions):,}{more_right}"
            title = joined(title, styled(" · ", MUTED), styled(place, KEY))
        self._frame.border_title = title
        rows = list(version_sentences(replace(self._matrix, versions=table.names), table.column))
        if table.names[table.column] != one_line(versions[table.column], 40):
            rows.insert(0, one_line(versions[table.column], 300))
        self._differences.update(lines(rows))

    def hints(self) -> Sequence[Hint]:
        hints = [("back", "back"), ("open", "diff the outputs")]
        if len(self._matrix.versions) > 2:
            hints += [("right", "next version"), ("left", "previous")]
        return hints

    def action_left(self) -> None:
        self._table.move_by(-1)

    def action_right(self) -> None:
        self._table.move_by(1)

    action_previous_pane, action_next_pane = action_left, action_right

    def action_open(self) -> None:
        row = self._table.current
        assert row
        diff = self._diff(row, self._table.column, min(78, self.size.width) - 6)
        self.app.push_screen(PageDialog(row.key.label, lines(diff)))

    def _diff(self, row: MatrixRow, index: int, width: int) -> list[Content]:
        """Diff the case's output in the first version against that in another."""
        names, cells = self._table.names, (row.cells[0], row.cells[index])
        sides = (
            f"{one_line(name, 40)} {cell_text(cell, None).strip()}"
            for name, cell in zip((names[0], names[index]), cells, strict=True)
        )
        heading = styled(" → ".join(sides), "bold")
        rates = [(cell and cell.tally.rate) or 0 for cell in cells]
        wanted = (FAIL, PASS) if rates[1] > rates[0] else (PASS, FAIL)
        old, new = map(_output_with, cells, wanted)
        if old and new:
            # Without an output, the message is the text that is diffed.
            has_output = old.example.output is not None and new.example.output is not None
            above = route_and_messages(old, new, width) if has_output else []
            diff = diff_content(old, new, width, side_by_side=False)
            return [heading, *above, diff, *self._changes(old, new, width)]
        only = old or new
        text = only.text if only else ""
        return [heading, styled("There are not two outputs to compare.", MUTED), styled(text)]

    def _changes(self, old: Group, new: Group, width: int) -> Iterator[Content]:
        """Say what the two trials ran with, where that differs, and diff their prompts."""
        if not (old.first and new.first):
            return
        runs = self.session.ruling.verdicts.results.runs
        before, after = (Provenance.of([seen], runs) for seen in (old.first, new.first))
        for change in before.changes_to(after):
            yield BLANK
            yield labelled(f"Changed: {change.phrase}")
            if change.kind == "prompt":
                styles = change_styles(old.outcome, new.outcome)
                yield text_diff(change.before, change.after, styles, width)


def _output_with(cell: Cell | None, outcome: int) -> Group | None:
    """Return the cell's most common output with this outcome, or else with any."""
    groups = [group for group in cell.groups if group.text] if cell else []
    return min(groups, key=lambda group: group.outcome != outcome, default=None)
