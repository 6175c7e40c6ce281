"""The matrix of cases and versions, as text and as JSON."""

from collections.abc import Iterator
from typing import Any

from flaketui.analysis.matrix import Cell, Difference, Flip, Matrix
from flaketui.analysis.metric_changes import MetricChange
from flaketui.analysis.rate_changes import RateChange
from flaketui.model.metrics import amount, metric_label, number
from flaketui.model.text import one_line
from flaketui.model.words import count, p_value
from flaketui.reports.as_json import encoded
from flaketui.reports.layout import aligned, and_more

FLIP_SIGNS: dict[Flip | None, str] = {"worse": "▼", "better": "▲", None: " "}
_VERDICTS = {
    "worse": "▼ worse",
    "better": "▲ better",
    "no_worse": "= no worse",
    "unclear": "? unclear",
}
_MAX_NOISY_ROWS = 20


def cell_text(cell: Cell | None, flip: Flip | None) -> str:
    return f"{cell.tally.fraction if cell and cell.tally.attempted else '–'} {FLIP_SIGNS[flip]}"


def version_sentences(matrix: Matrix, index: int) -> Iterator[str]:
    """Yield a version's verdicts: a heading, then indented lines on the rate and the metrics."""
    versus = f"{one_line(matrix.versions[0], 40)} → {one_line(matrix.versions[index], 40)}"
    difference = matrix.differences[index - 1]
    if difference is None:
        yield f"{versus}: they share no measured case."
        return
    rate, flips = difference.rate, [row.flips[index] for row in matrix.rows]
    worse, better = flips.count("worse"), flips.count("better")
    yield f"{versus}, on {count(rate.cases, 'case')} ({worse:,} ▼, {better:,} ▲):"
    rows = [["pass rate", _VERDICTS[rate.verdict], _rate_figures(rate)]]
    for change in difference.metrics.values():
        rows.append([metric_label(change.shift.rule), _VERDICTS[change.verdict], _figures(change)])
    yield from (f" {line}" for line in aligned(rows))
    bounds = " to ".join(f"{100 * end:+.1f}" for end in rate.interval)
    yield f"  On other cases like these, the pass rate would move {bounds} points."
    if difference.other_judge:
        cases = count(difference.other_judge, "case")
        yield f"  No verdict rests on the {cases} that had another judge."


def _rate_figures(rate: RateChange) -> str:
    chance = "" if rate.p_value is None else f" ({p_value(rate.p_value)})"
    return f"{rate.then:.1%} → {rate.then + rate.mean:.1%}, {100 * rate.mean:+.1f} points{chance}"


def _figures(change: MetricChange) -> str:
    shift, name = change.shift, change.shift.rule.name
    moved = f"{amount(name, shift.then)} → {amount(name, shift.now)}"
    bounds = ""
    if shift.interval:
        bounds = f" ({' to '.join(number(end, '+') for end in shift.interval)})"
    return f"{moved}, {amount(name, shift.difference, '+')}{bounds}"


def matrix_as_text(matrix: Matrix) -> str:
    flipped = [row for row in matrix.rows if any(row.flips)]
    noisy = [row for row in matrix.rows if not any(row.flips) and not row.is_even]
    heading = ["", "case", *(f"{one_line(name, 40)}  " for name in matrix.versions)]
    rows = [
        ["·", row.key.label, *map(cell_text, row.cells, row.flips)]
        for row in flipped + noisy[:_MAX_NOISY_ROWS]
    ]
    top, *table = aligned([heading, *rows], right=set(range(2, len(heading))))
    others = range(1, len(matrix.versions))
    lines = [line for index in others for line in version_sentences(matrix, index)]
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
    rate, metrics = (difference.rate, difference.metrics) if difference else (None, {})
    return {
        "version": version,
        "cases": rate.cases if rate else 0,
        "difference": rate and round(rate.mean, 6),
        "ci95": rate and [round(end, 6) for end in rate.interval],
        "verdict": rate.verdict if rate else "unclear",
        "metrics": {name: _metric(change) for name, change in metrics.items()},
    }


def _metric(change: MetricChange) -> dict[str, Any]:
    shift = change.shift
    return {
        "difference": round(shift.difference, 10),
        "ci95": shift.interval and [round(end, 10) for end in shift.interval],
        "verdict": change.verdict,
    }
