"""The matrix of cases and versions, as text and as JSON."""

from collections.abc import Iterator
from typing import Any

from flaketui.analysis.matrix import Cell, Difference, Flip, Matrix
from flaketui.model.text import one_line
from flaketui.model.words import count
from flaketui.reports.as_json import encoded
from flaketui.reports.layout import aligned, and_more

FLIP_SIGNS: dict[Flip | None, str] = {"worse": "▼", "better": "▲", None: " "}
_MAX_NOISY_ROWS = 20


def cell_text(cell: Cell | None, flip: Flip | None) -> str:
    return f"{cell.tally.fraction if cell and cell.tally.attempted else '–'} {FLIP_SIGNS[flip]}"


def difference_sentences(matrix: Matrix) -> Iterator[str]:
    first = one_line(matrix.versions[0], 40)
    for index, difference in enumerate(matrix.differences, 1):
        versus = f"{first} → {one_line(matrix.versions[index], 40)}"
        if difference is None:
            yield f"{versus}: they share no measured case."
            continue
        flips = [row.flips[index] for row in matrix.rows]
        low, high = (100 * end for end in difference.interval)
        yield (
            f"{versus}: {100 * difference.mean:+.1f} points ({low:+.1f} to {high:+.1f}); "
            f"{flips.count('worse'):,} worse, {flips.count('better'):,} better of "
            f"{difference.cases:,}."
        )


def matrix_as_text(matrix: Matrix) -> str:
    flipped = [row for row in matrix.rows if any(row.flips)]
    noisy = [row for row in matrix.rows if not any(row.flips) and not row.is_even]
    heading = ["", "case", *(f"{one_line(name, 40)}  " for name in matrix.versions)]
    rows = [
        ["·", row.key.label, *map(cell_text, row.cells, row.flips)]
        for row in flipped + noisy[:_MAX_NOISY_ROWS]
    ]
    top, *table = aligned([heading, *rows], right=set(range(2, len(heading))))
    lines = [f"· {sentence}" for sentence in difference_sentences(matrix)]
    if flipped:
        lines += ["", f"Significant flips ({len(flipped):,})", top, *table[: len(flipped)]]
    if noisy:
        title = f"Different, but within noise or not shared ({len(noisy):,})"
        lines += ["", title, top, *table[len(flipped) :], *and_more(len(noisy) - _MAX_NOISY_ROWS)]
    even = len(matrix.rows) - len(flipped) - len(noisy)
    return "\n".join([*lines, "", f"The same rate in every version: {count(even, 'case')}."]) + "\n"


def matrix_as_json(matrix: Matrix, warnings: list[str]) -> str:
    cases = [
        {
            "id": row.key.id,
            "variant": row.key.variant or None,
            "suite": row.key.suite or None,
            "cells": list(map(_cell, row.cells, row.flips)),
        }
        for row in matrix.rows
    ]
    differences = list(map(_difference, matrix.versions[1:], matrix.differences))
    return encoded(
        {
            "warnings": warnings,
            "versions": matrix.versions,
            "differences": differences,
            "cases": cases,
        }
    )


def _cell(cell: Cell | None, flip: Flip | None) -> dict[str, Any] | None:
    if cell is None:
        return None
    tally = cell.tally
    return {
        "passes": tally.passes,
        "failures": tally.failures,
        "errored": tally.errors,
        "flip": flip,
    }


def _difference(version: str, difference: Difference | None) -> dict[str, Any]:
    return {
        "version": version,
        "cases": difference.cases if difference else 0,
        "difference": difference and round(difference.mean, 6),
        "ci95": difference and [round(end, 6) for end in difference.interval],
    }
