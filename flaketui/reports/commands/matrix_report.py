"""The matrix of cases and versions, as text, Markdown and JSON."""

from collections.abc import Iterator
from typing import Any

from flaketui.analysis.comparing.matrix import Cell, Difference, Flip, Matrix
from flaketui.analysis.comparing.rate_changes import RateChange
from flaketui.model.metrics import metric_label
from flaketui.model.text import one_line
from flaketui.model.words import count, p_value
from flaketui.reports.formats.as_json import encoded
from flaketui.reports.formats.as_markdown import escaped, literal, markdown_table
from flaketui.reports.layout import aligned, and_more
from flaketui.reports.view.metric_report import change_text

FLIP_SIGNS: dict[Flip | None, str] = {"worse": "▼", "better": "▲", None: " "}
_VERDICTS = {
    "worse": "▼ worse",
    "better": "▲ better",
    "no_worse": "= no worse",
    "unclear": "? unclear",
}
_MAX_NOISY_ROWS = 20
_MAX_MARKDOWN_ROWS = 100


def cell_text(cell: Cell | None, flip: Flip | None) -> str:
    return f"{cell.tally.fraction if cell and cell.tally.attempted else '–'} {FLIP_SIGNS[flip]}"


def _verdicts(matrix: Matrix, index: int) -> tuple[str, list[list[str]], list[str]]:
    """Return a version's heading, a row for the rate and each metric, and the notes on them."""
    versus = f"{one_line(matrix.versions[0], 40)} → {one_line(matrix.versions[index], 40)}"
    difference = matrix.differences[index - 1]
    if difference is None:
        return f"{versus}: they share no measured case.", [], []
    rate, flips = difference.rate, [row.flips[index] for row in matrix.rows]
    worse, better = flips.count("worse"), flips.count("better")
    heading = f"{versus}, on {count(rate.cases, 'case')} ({worse:,} ▼, {better:,} ▲):"
    rows = [["pass rate", _VERDICTS[difference.verdict_on(rate)], _rate_figures(rate)]]
    for change in difference.metrics.values():
        label = metric_label(change.shift.rule)
        compared = len(change.shift.cases)
        scope = "" if compared == rate.cases else f", on {count(compared, 'case')}"
        rows.append([label, _VERDICTS[difference.verdict_on(change)], change_text(change) + scope])
    bounds = " to ".join(f"{100 * end:+.1f}" for end in rate.interval)
    notes = []
    if rate.cases > 1:  # One case shows nothing of how cases differ.
        notes.append(f"On other cases like these, the pass rate would move {bounds} points.")
    if rate.verdict == "worse" and rate.mean >= 0:
        notes.insert(0, "It counts as worse because single cases dropped, though the mean did not.")
    if difference.other_judge:
        cases = count(difference.other_judge, "case")
        notes.append(f"The comparison leaves out {cases} that had another judge.")
    if difference.unmeasured:
        cases = count(difference.unmeasured, "case")
        notes.append(f"It may be worse in {cases} that it lacks, or in which most trials errored.")
    return heading, rows, notes


def version_sentences(matrix: Matrix, index: int) -> Iterator[str]:
    """Yield a version's verdicts: a heading, then indented lines on the rate and the metrics."""
    heading, rows, notes = _verdicts(matrix, index)
    yield heading
    yield from (f" {line}" for line in (aligned(rows) if rows else ()))
    yield from (f"  {note}" for note in notes)


def _rate_figures(rate: RateChange) -> str:
    chance = "" if rate.p_value is None else f" ({p_value(rate.p_value)})"
    return f"{rate.then:.1%} → {rate.then + rate.mean:.1%}, {100 * rate.mean:+.1f} points{chance}"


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
        title = f"Different within noise, or not in every version ({len(noisy):,})"
        lines += ["", title, top, *table[len(flipped) :], *and_more(len(noisy) - _MAX_NOISY_ROWS)]
    even = len(matrix.rows) - len(flipped) - len(noisy)
    return "\n".join([*lines, "", f"The same rate in every version: {count(even, 'case')}."]) + "\n"


def matrix_as_markdown(matrix: Matrix, warnings: list[str]) -> str:
    """Return the verdicts, and the cases that flipped significantly."""
    blocks = ["# flaketui: comparison", *(f"**Warning:** {escaped(each)}" for each in warnings)]
    for index in range(1, len(matrix.versions)):
        heading, rows, notes = _verdicts(matrix, index)
        blocks.append(f"## {escaped(heading.rstrip(':.'))}")
        if rows:
            table = [["", "verdict", "change (95% interval)"], *rows]
            blocks += [markdown_table([list(map(escaped, row)) for row in table]), *notes]
    if flipped := [row for row in matrix.rows if any(row.flips)]:
        table = [["case", *map(escaped, matrix.versions)]]
        for row in flipped[:_MAX_MARKDOWN_ROWS]:
            table.append([literal(row.key.label), *map(cell_text, row.cells, row.flips)])
        blocks += [f"## Significant flips ({len(flipped):,})", markdown_table(table)]
        blocks += map(str.strip, and_more(len(flipped) - _MAX_MARKDOWN_ROWS))
    return "\n\n".join(blocks) + "\n"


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
    rate = difference.rate if difference else None
    return {
        "version": version,
        "cases": rate.cases if rate else 0,
        "difference": rate and round(rate.mean, 6),
        "ci95": rate and [round(end, 6) for end in rate.interval],
        "verdict": difference.verdict_on(difference.rate) if difference else "unclear",
        "metrics": _metrics(difference) if difference else {},
    }


def _metrics(difference: Difference) -> dict[str, Any]:
    return {
        name: {
            "difference": round(change.shift.difference, 10),
            "ci95": change.shift.interval and [round(end, 10) for end in change.shift.interval],
            "verdict": difference.verdict_on(change),
        }
        for name, change in difference.metrics.items()
    }
