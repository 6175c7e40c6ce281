"""Reports for a terminal or a CI log.

No line starts with a user's text, which a CI runner could take for a command.
"""

import shutil
import sys
from collections.abc import Sequence

import click
from rich.cells import cell_len

from flaketui.analysis.grouping.outputs import distinct_outputs
from flaketui.analysis.routes import suspect_of
from flaketui.analysis.stats.tally import Summary
from flaketui.analysis.verdicts import CaseVerdict
from flaketui.gate.entries import Standing
from flaketui.gate.findings import Finding
from flaketui.gate.ruling import Ruling
from flaketui.model.results import CaseKey
from flaketui.model.text import one_line
from flaketui.model.words import count, some_of
from flaketui.reports import phrases
from flaketui.reports.paths import wrapped
from flaketui.reports.report import Report

_COLOURS = {
    "broken": "red",
    "flaky": "yellow",
    "stable": "green",
    "undecided": "yellow",
    "unmeasured": "magenta",
}
_LEVEL_TITLES = {"red": "Red", "undecided": "Undecided", "note": "Notes"}
_MOST_FINDINGS = 40
_WIDEST_COLUMN = 70
_WIDEST_ROUTE = 80


def as_text(report: Report) -> str:
    summary = report.summary
    lines = [
        f"Verdicts on {report.title}: {phrases.scope(summary)}",
        phrases.verdict_counts(summary),
    ]
    heading = ("", "case", "passed", "0%    100%", "95% CI", "outputs", "cause", "")
    rows = [_row(case, report.ruling) for section in report.sections for case in section.cases]
    table = iter(_fitted([heading, *rows]))
    heading_line = click.style(next(table), dim=True)
    for section in report.sections:
        lines += [
            "",
            click.style(section.title, fg=_COLOURS[section.verdict], bold=True),
            heading_line,
        ]
        lines += [next(table) for _ in section.cases]
        if section.left_out:
            lines.append(f"    and {section.left_out:,} more; --json lists them all")
    for paragraph in (
        _causes(report),
        _paths(report),
        _checks(report),
        _patterns(report),
        _rates(summary),
        phrases.limits_of_sample(report.cases, summary),
    ):
        lines += ["", *paragraph] if paragraph else []
    return "\n".join(lines) + "\n"


def ruling_as_text(report: Report) -> str:
    ruling = report.ruling
    colour = click.style(
        ruling.colour.upper(), fg=_COLOURS.get(ruling.colour, ruling.colour), bold=True
    )
    lines = [
        f"{colour}  {phrases.ruling_reason(ruling)}",
        phrases.about_the_build(ruling),
    ]
    for level, sign in phrases.LEVEL_SIGNS.items():
        if findings := [finding for finding in ruling.findings if finding.level == level]:
            lines += [
                "",
                _LEVEL_TITLES[level],
                *(_finding(sign, finding, ruling) for finding in findings[:_MOST_FINDINGS]),
            ]
            if len(findings) > _MOST_FINDINGS:
                lines.append(
                    f"    and {len(findings) - _MOST_FINDINGS:,} more; --json lists them all"
                )
    if patterns := _patterns(report):
        lines += ["", *patterns]
    return "\n".join(lines) + "\n"


def _finding(sign: str, finding: Finding, ruling: Ruling) -> str:
    key = finding.case if finding.level != "note" else None
    suspect = (
        suspect_of(ruling.verdicts[key]) if key and key in ruling.verdicts.results.cases else None
    )
    step = f"\n    {suspect}" if suspect else ""
    look = click.style(f"\n    {finding.look}", dim=True) if finding.look else ""
    return f"  {sign} {finding.summary}{step}{look}"


def quarantine_as_text(standings: Sequence[Standing]) -> str:
    rows = [("", "case", "time", "then → now", "floor", "owner", "reason")]
    for standing in standings:
        entry, state = standing.entry, standing.state
        is_news = state not in ("active", "expiring", "expired")
        rows.append(
            (
                "Q",
                CaseKey(entry.case, ", ".join(entry.variants)).label,
                phrases.time_left(standing),
                phrases.then_and_now(standing) + (f" ({state})" if is_news else ""),
                f"{entry.floor:g}",
                one_line(entry.owner, 60),
                one_line(entry.reason),
            )
        )
    return "\n".join([count(len(standings), "entry", "entries"), *aligned(rows)]) + "\n"


def _row(case: CaseVerdict, ruling: Ruling) -> tuple[str, ...]:
    return (
        phrases.glyph(case, ruling),
        case.key.label,
        case.tally.fraction,
        phrases.interval_bar(case.tally),
        phrases.case_interval(case),
        str(distinct_outputs(case) or "–"),
        cause.name if (cause := ruling.cause(case)) else "",
        phrases.details(case, ruling),
    )


def _causes(report: Report) -> list[str]:
    said = [f"  · {name} ({some_of(labels)}): {advice}" for name, labels, advice in report.causes]
    return ["Causes, and what to do", *said] if said else []


def _paths(report: Report) -> list[str]:
    said = []
    for each in report.paths.shown:
        said.append(f"  · {each.case.key.label}: {each.reading}")
        rows = [*each.rows, *([("pass → fail", diff)] if (diff := each.diff) else [])]
        width = max(len(outcomes) for outcomes, _ in rows)
        for outcomes, route in rows:
            first, *others = wrapped(route, _WIDEST_ROUTE)
            said.append(f"      {outcomes:<{width}}  {first}")
            said += [f"      {'⋮':>{width}}  {more}" for more in others]
    said += [f"  · {remark}" for remark in report.paths.remarks]
    return ["Paths", *said] if said else []


def _checks(report: Report) -> list[str]:
    if not report.checks:
        return []
    heading, *rows = report.checks
    first, *others = aligned([["", *heading], *(["·", *row] for row in rows)], right={2})
    return ["Checks", click.style(f" {first}", dim=True), *(f" {row}" for row in others)]


def _patterns(report: Report) -> list[str]:
    said = [f"  · {pattern.message}" for pattern in report.patterns]
    return ["Patterns", *said] if said else []


def _rates(summary: Summary) -> list[str]:
    if len(summary.pass_hat_k) < 2:
        return []
    rows = phrases.k_table(summary)
    return [phrases.K_TABLE_TITLE, *aligned(rows, right=set(range(1, len(rows[0]))))]


def _fitted(rows: list[tuple[str, ...]]) -> list[str]:
    """In a terminal, what does not fit a line goes on the next, and no id is cut."""
    if not sys.stdout.isatty():
        return aligned(rows, right={2, 4, 5})
    width = shutil.get_terminal_size().columns
    figures = len(aligned([(row[0], "", *row[2:-1], ".") for row in rows])[0]) - 3
    table = aligned([(*row[:-1], ".") for row in rows], {2, 4, 5}, max(15, width - figures))
    fitted = []
    for line, (*_, details) in zip((line[:-1] for line in table), rows, strict=True):
        has_room = cell_len(line.rpartition("\n")[2] + details) <= width
        below = f"{line.rstrip()}\n    {click.style(f'↳ {details}', dim=True)}"
        fitted.append((line + details).rstrip() if has_room or not details else below)
    return fitted


def aligned(
    rows: Sequence[Sequence[str]], right: set[int] | None = None, widest: int = _WIDEST_COLUMN
) -> list[str]:
    """After a cell that is wider than its column, the row goes on below."""
    widths = [
        max((width for width in map(cell_len, column) if width <= widest), default=0)
        for column in zip(*rows, strict=True)
    ]

    def padded(index: int, cell: str) -> str:
        spare = widths[index] - cell_len(cell)
        if spare < 0 and index < len(widths) - 1:
            return f"{cell}\n" + " " * (sum(widths[: index + 1]) + 2 * index + 1)
        return " " * spare + cell if right and index in right else cell + " " * spare

    return [(" " + "  ".join(padded(*each) for each in enumerate(row))).rstrip() for row in rows]
