"""The parts that a report for people is laid out in, and how a table is printed as text."""

import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from itertools import count
from typing import NamedTuple, TypeVar

from rich.cells import cell_len

_Item = TypeVar("_Item")
Rows = Sequence[Sequence[str]]
_MAX_ALIGNED_WIDTH = 130  # a wider cell pushes its own row along, and leaves the others alone
_MAX_FITTED_ROWS = 300  # Rich takes about a millisecond for each row


class Point(NamedTuple):
    """One item of a list. A sentence puts commands and the names of tools in backticks."""

    sentence: str
    subject: str = ""  # the cases that it is about
    routes: Sequence[tuple[str, str]] = ()  # each after its outcomes


class Topic(NamedTuple):
    """A titled part of a report: a list of points, or a table whose first row is its heading."""

    title: str
    points: Sequence[Point] = ()
    table: Rows = ()
    numeric: Collection[int] = ()  # the table's columns of numbers
    left_out: int = 0

    def shortened(self, most_points: int, most_rows: int) -> "Topic":
        points, table = self.points[:most_points], self.table[: most_rows + 1]
        left_out = len(self.points) - len(points) + len(self.table) - len(table)
        return self._replace(points=points, table=table, left_out=self.left_out + left_out)


def in_turns(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> list[_Item]:
    """Put the first item of each kind first, then the second of each, and so on.

    However such a list is shortened, no kind is hidden behind another.
    """
    turns: dict[Hashable, count[int]] = defaultdict(count)
    return sorted(items, key=lambda item: next(turns[key(item)]))


def aligned(rows: Rows, right: Collection[int] = ()) -> list[str]:
    """Return one line for each row, with the columns in `right` aligned to the right."""
    widths = [
        max((width for width in map(cell_len, column) if width <= _MAX_ALIGNED_WIDTH), default=0)
        for column in zip(*rows, strict=True)
    ]

    def padded(index: int, cell: str) -> str:
        padding = " " * (widths[index] - cell_len(cell))
        return padding + cell if index in right else cell + padding

    return [(" " + "  ".join(padded(*each) for each in enumerate(row))).rstrip() for row in rows]


def fitted(rows: Rows, right: Collection[int] = ()) -> list[str]:
    """Like `aligned`, but for a terminal that is too narrow, Rich wraps the second column.

    The last column holds remarks, which then go below the second.
    """
    lines, width = aligned(rows, right), shutil.get_terminal_size().columns
    is_too_wide = sys.stdout.isatty() and max(map(cell_len, lines)) > width
    if not is_too_wide or len(rows) > _MAX_FITTED_ROWS:
        return lines

    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, 1), collapse_padding=False, pad_edge=True)
    for index in range(len(rows[0]) - 1):
        table.add_column(
            justify="right" if index in right else "left", overflow="fold", no_wrap=index != 1
        )
    for sign, name, *figures, remark in rows:
        table.add_row(*map(Text, (sign, f"{name}\n↳ {remark}" if remark else name, *figures)))
    rendered = Console(width=width).render_lines(table, pad=False)
    return ["".join(segment.text for segment in line).rstrip() for line in rendered]


def without_empty_columns(rows: Rows) -> Rows:
    """Drop the columns that have nothing below their heading."""
    used = [column for column in zip(*rows, strict=True) if any(column[1:])]
    return list(zip(*used, strict=True))


def and_more(left_out: int) -> list[str]:
    """Return the line that ends a shortened list, if anything was left out."""
    return [f"    and {left_out:,} more; --json lists them all"] if left_out > 0 else []
