"""CSV and TSV as people and spreadsheets save them: any separator, a title, empty rows."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, tee
from pathlib import Path
from typing import NamedTuple

from flaketui.fileio import limits
from flaketui.model.errors import FlaketuiError

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 50


class CsvRow(NamedTuple):
    """One row, with a cell for each column."""

    line: int
    cells: list[str]
    written: list[str]  # its lines as they are in the file: several, if a cell has line breaks


@dataclass(frozen=True)
class CsvTable:
    """A table whose header row has been found."""

    path: Path
    text: str
    separator: str
    header_line: int
    header: list[str]

    def rows(self) -> Iterator[CsvRow]:
        """Yield the rows under the header, apart from empty ones and repeats of the header."""
        width, names = len(self.header), _names(self.header)
        skipped = 0
        for row in islice(self.raw_rows(), 1, None):
            cells = row.cells
            is_empty = "".join(cells).strip() in ("", "```")
            if is_empty or (column_name(cells[0]) == names[0] and _names(cells) == names):
                skipped += 1
                if skipped > limits.BLANK_LINES:  # a small zip can hold enough to take minutes
                    problem = f"it has more than the limit of {limits.BLANK_LINES:,} blank lines"
                    raise self.error(problem, "Delete them.", row.line)
                continue
            if any(map(str.strip, cells[width:])):
                problem = f"this row has {len(cells)} cells, and the header has {width}"
                fix = "Put quotes around a cell that holds the separator, and name every column."
                raise self.error(problem, fix, row.line)
            cells[width:] = [""] * (width - len(cells))
            yield row

    def error(self, problem: str, fix: str, line: int) -> FlaketuiError:
        return FlaketuiError(problem, fix, file=self.path, place=f"line {line}")

    def raw_rows(self) -> Iterator[CsvRow]:
        """Yield the header and every row under it, with whatever cells it has."""
        csv.field_size_limit(max(csv.field_size_limit(), len(self.text)))
        lines, as_written = tee(islice(_lines(self.text), self.header_line - 1, None))
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        line = self.header_line
        try:
            for cells in reader:
                next_line = self.header_line + reader.line_num
                yield CsvRow(line, cells, list(islice(as_written, next_line - line)))
                line = next_line
        except csv.Error as error:
            fix = 'Close each quoted cell, and write a quote inside one as "".'
            raise self.error(f"its quotes do not pair up ({error})", fix, line) from error


def find_table(text: str, path: Path, is_header: Callable[[list[str]], bool]) -> CsvTable | None:
    """Find the first line that some separator splits into a header.

    `is_header` is given the line's cells as `column_name` spells them.
    """
    for number, line in enumerate(islice(_lines(text), _LINES_SEARCHED), 1):
        for separator in _SEPARATORS:
            if is_header(_names(_first_row([line], separator))):
                header = _first_row(islice(_lines(text), number - 1, None), separator)
                return CsvTable(path, text, separator, number, header)
    return None


def column_name(cell: str) -> str:
    """Return a header cell without its case and punctuation: "Test Name" is `testname`."""
    return re.sub(r"[\W_]+", "", cell.lower())


def _names(cells: list[str]) -> list[str]:
    return list(map(column_name, cells))


def _lines(text: str) -> Iterator[str]:
    """Split lazily, with any line end as LF."""
    return (found[1] + "\n" for found in re.finditer(r"(?!\Z)([^\r\n]*)(?:\r\n?|\n|\Z)", text))


def _first_row(lines: Iterable[str], separator: str) -> list[str]:
    try:
        return next(csv.reader(lines, delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
