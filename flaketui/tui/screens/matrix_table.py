"""The matrix's table. It scrolls both ways, while the names and the first version stay."""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

from rich.cells import cell_len
from textual import events
from textual.content import Content

from flaketui.analysis.comparing.matrix import Matrix, MatrixRow
from flaketui.model.case_key import CaseKey
from flaketui.model.text import one_line
from flaketui.reports.commands.matrix_report import cell_text
from flaketui.tui.content import fit, joined, lines, styled
from flaketui.tui.panes.names import distinct_names, last_part, split_name, with_notes, wrap_words
from flaketui.tui.styles import BAD, GOOD, KEY, MUTED
from flaketui.tui.widgets.line_list import CursorMoved, LineList

_FLIP_STYLES = {"worse": f"bold {BAD}", "better": f"bold {GOOD}"}
_WORD = re.compile(r"[^-/:,\s]+[-/:,\s]*|[-/:,\s]+")
_MARGIN = 4  # a column's gap, its brackets and its flip's sign
_NARROWEST, _WIDEST_HEADING, _MAX_HEADING_LINES = 6, 24, 4
_SHORT_NAME = 20
_FIRST_ROWS = 20
_SAMPLE = 200  # so many rows and headings decide the widths


def short_names(versions: Sequence[str]) -> list[str]:
    """Return the versions' names, the long ones without the words that all start or end with."""
    names = [one_line(name, 300) for name in versions]
    if max(map(cell_len, names)) <= _SHORT_NAME:
        return names
    words = [_WORD.findall(name) for name in names]
    spare = max(0, min(map(len, words)) - 1)
    start = min(spare, _shared_at_start(words))
    end = min(spare - start, _shared_at_start([each[::-1] for each in words]))
    return ["".join(each[start : len(each) - end]).rstrip("-/:, ") for each in words]


def _shared_at_start(words: list[list[str]]) -> int:
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))))


def wrapped(name: str, width: int) -> list[str]:
    """Break a name into lines, after its separators where it can."""
    return wrap_words(_WORD.findall(name), width)


class _Layout(NamedTuple):
    name: int  # the width of the cases' names
    column: int  # the width of each version's column
    scrolling: int  # how many columns fit beside the first


class MatrixTable(LineList[MatrixRow]):
    """A row for each case, and a column for each version. One column is the chosen one."""

    def __init__(self, matrix: Matrix) -> None:
        super().__init__("matrix-rows")
        self.names = short_names(matrix.versions)
        self.column = next((at for at, flip in enumerate(matrix.rows[0].flips) if flip), 1)
        self._first_scrolling = 1
        self._sample = matrix.rows[:_SAMPLE]
        self._longer_names = distinct_names(row.key for row in matrix.rows[: 5 * _SAMPLE])
        self._layouts: dict[int, _Layout] = {}

    @property
    def columns(self) -> list[int]:
        """The versions that are on the screen, which always include the first and the chosen."""
        fitting = self._widths.scrolling
        start = max(self.column - fitting + 1, min(self._first_scrolling, self.column))
        self._first_scrolling = start = max(1, min(start, len(self.names) - fitting))
        return [0, *range(start, start + fitting)]

    def move_by(self, columns: int) -> None:
        self.column = max(1, min(self.column + columns, len(self.names) - 1))
        self.refresh()
        self.post_message(CursorMoved())

    def headings(self) -> Content:
        """Draw the versions' names above their columns, on as many lines as they need."""
        columns, width = self.columns, self._widths.column - _MARGIN
        names = {index: _at_most(wrapped(self.names[index], width)) for index in columns}
        height = max(map(len, names.values()))

        def line(number: int) -> Content:
            def part(index: int) -> Content:
                text = ([""] * height + names[index])[number - height]
                return styled(f"{text}   ", KEY if index == self.column else "bold")

            return joined(" ", self._line(styled(""), part))

        return lines(map(line, range(height)))

    def row(self, item: MatrixRow, width: int) -> Content:
        unflipped = MUTED if item.is_even else ""

        def cell(index: int) -> Content:
            flip = item.flips[index]
            style = _FLIP_STYLES[flip] if flip else unflipped
            text = styled(cell_text(item.cells[index], flip), style)
            if index == self.column and item is self.current and len(self.names) > 2:
                return joined(styled("[", KEY), text, styled("]", KEY))
            return joined(text, " ")

        module, _ = split_name(item.key)
        notes = one_line(item.key.variant, 300), last_part(module)
        return self._line(
            with_notes(styled(self._case_name(item.key)), notes, self._widths.name), cell
        )

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            place = (offset.x - 2 - self._widths.name) // self._widths.column
            if 0 < place < len(self.columns):
                self.move_by(self.columns[place] - self.column)

    def on_mouse_scroll_left(self) -> None:
        self.move_by(-1)

    def on_mouse_scroll_right(self) -> None:
        self.move_by(1)

    def _line(self, name: Content, cell: Callable[[int], Content]) -> Content:
        widths = self._widths
        cells = map(cell, self.columns)
        padded = (each.pad_left(max(0, widths.column - each.cell_length)) for each in cells)
        return joined(" ", fit(name, widths.name), *padded)

    def _case_name(self, key: CaseKey) -> str:
        module, name = split_name(key)
        return self._longer_names.get((module, name), name)

    @property
    def _widths(self) -> _Layout:
        width = self.row_width - 1
        if width not in self._layouts:
            self._layouts[width] = self._lay_out(width)
        return self._layouts[width]

    def _lay_out(self, width: int) -> _Layout:
        """Give the names what they need, and wrap the headings if that shows more columns."""
        lengths = sorted(cell_len(self._case_name(row.key)) for row in self._sample)
        # The first rows are those that differ, so their names count even if few are as long.
        first = max(cell_len(self._case_name(row.key)) for row in self._sample[:_FIRST_ROWS])
        usual_name = max(lengths[len(lengths) * 9 // 10], min(first, width // 2))
        cells = (cell for row in self._sample for cell in row.cells[:_SAMPLE])
        narrowest = max([_NARROWEST, *(len(cell.tally.fraction) for cell in cells if cell)])
        longest = sorted(self.names, key=len)[-_SAMPLE:]
        heading = max(narrowest, *map(cell_len, longest))
        if usual_name + (heading + _MARGIN) * len(self.names) > width:
            widths = range(narrowest, _WIDEST_HEADING)
            heading = next((each for each in widths if _wrap_well(longest, each)), _WIDEST_HEADING)
        column = heading + _MARGIN
        scrolling = max(1, min((width - usual_name) // column, len(self.names)) - 1)
        widest_label = max(cell_len(row.key.label) for row in self._sample) + _MARGIN
        name = max(8, min(widest_label, width - column * (scrolling + 1)))
        return _Layout(name, column, scrolling)


def _wrap_well(names: list[str], width: int) -> bool:
    """Tell whether all the names fit on a heading's lines, with no word broken."""
    words = (word.rstrip() for name in names for word in _WORD.findall(name))
    if any(cell_len(word) > width for word in words):
        return False
    return all(len(wrapped(name, width)) <= _MAX_HEADING_LINES for name in names)


def _at_most(rows: list[str]) -> list[str]:
    if len(rows) <= _MAX_HEADING_LINES:
        return rows
    return [*rows[: _MAX_HEADING_LINES - 2], "…", rows[-1]]
