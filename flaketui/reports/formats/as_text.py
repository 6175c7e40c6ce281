"""Renders reports for a terminal or a CI log.

No line of a log starts with a user's text, which a CI runner could take for a command.
"""

from collections.abc import Iterator

import click

from flaketui.reports import phrases, ruling_phrases
from flaketui.reports.layout import Topic, aligned, fitted
from flaketui.reports.route_text import wrapped
from flaketui.reports.view.problem_report import Findings
from flaketui.reports.view.report import ProblemList, Report, Section

_VERDICT_COLOURS = {"broken": "red", "flaky": "yellow", "stable": "green", "unmeasured": "magenta"}
_LEVEL_TITLES = {"red": "Red", "undecided": "Undecided", "note": "Notes"}
_MAX_ROUTE_WIDTH = 80


def as_text(report: Report) -> str:
    """Render the problems and the verdicts, without the ruling."""
    summary = report.summary
    lines = [f"Verdicts on {report.title}: {phrases.scope(summary)}"]
    lines += [phrases.verdict_counts(summary), *_changes(report)]
    if report.problems.rows:
        lines += ["", *_problems(report.problems)]
    for section in report.sections:
        lines += ["", *_section(section)]
    for topic in report.topics:
        lines += ["", *_topic(topic)]
    commands, hints = report.ruling.circumstances.commands, []
    if report.problems.rows or summary.verdicts["broken"] or summary.verdicts["flaky"]:
        hints.append(f"For all the evidence on one case: {commands.show()}")
    if report.has_more_verdicts:
        hints.append(f"To list everything: {commands.report_all()}")
    lines += ["", *hints] if hints else []
    return "\n".join(lines) + "\n"


def ruling_as_text(report: Report) -> str:
    """Render the ruling, what changed, and the findings under their problems."""
    ruling = report.ruling
    colour = "yellow" if ruling.colour == "undecided" else ruling.colour
    banner = click.style(ruling.colour.upper(), fg=colour, bold=True)
    lines = [f"{banner}  {ruling_phrases.ruling_reason(ruling)}", phrases.about_the_build(ruling)]
    lines += _changes(report)
    for findings in report.findings:
        lines += ["", *_findings(findings)]
    for section in report.sections if report.show_all else ():
        lines += ["", *_section(section)]
    for topic in report.topics_of_the_build:
        lines += ["", *_topic(topic)]
    if report.has_more_findings:
        lines += ["", f"To list everything: {ruling.circumstances.commands.gate_all()}"]
    return "\n".join(lines) + "\n"


def _changes(report: Report) -> Iterator[str]:
    for sentence, diffs in report.changes:
        yield sentence
        for before, after in diffs:
            yield click.style(f"  - {before}", fg="red")
            yield click.style(f"  + {after}", fg="green")


def _problems(problems: ProblemList) -> Iterator[str]:
    yield click.style(problems.title, bold=True)
    for title, extent, cases in problems.rows:
        yield f"  ▸ {title}"
        yield click.style(f"    {extent}: {cases}", dim=True)
    yield from _and_more(problems.left_out)


def _findings(findings: Findings) -> Iterator[str]:
    yield _LEVEL_TITLES[findings.level]
    for group in findings.groups:
        indent = "  "
        if group.problem and group.rows:
            yield f"  ▸ {click.style(group.problem.title, bold=True)}  ({group.extent})"
            indent = "    "
        for finding, remarks in group.rows:
            yield f"{indent}{phrases.LEVEL_SIGNS[finding.level]} {finding.summary}"
            yield from (f"{indent}  {remark}" for remark in remarks)
            if finding.look:
                yield click.style(f"{indent}  To look: {finding.look}", dim=True)
    if findings.left_out:
        yield f"  and {findings.left_out}"


def _section(section: Section) -> list[str]:
    title = click.style(section.title, fg=_VERDICT_COLOURS[section.verdict], bold=True)
    if not section.rows:
        return [title]
    outputs = "outputs" if any(row.distinct_outputs for row in section.rows) else ""
    cause = "" if section.verdict == "stable" else "cause"
    rows = [["", "case", "passed", "0%    100%", "95% interval", outputs, cause, ""]]
    for row in section.rows:
        tally = row.case.tally
        bar = phrases.interval_bar(tally)
        rows.append([row.glyph, row.case.key.label, tally.fraction, bar, *row.cells])
    heading, *lines = fitted(rows, right={2, 4, 5})
    return [title, click.style(heading, dim=True), *lines, *_and_more(section.left_out)]


def _and_more(left_out: int) -> list[str]:
    return [f"    and {left_out:,} more"] if left_out else []


def _topic(topic: Topic) -> Iterator[str]:
    yield topic.title
    for sentence, subject, routes in topic.points:
        yield f"  · {subject}: {sentence}" if subject else f"  · {sentence}"
        width = max((len(outcomes) for outcomes, _ in routes), default=0)
        for outcomes, route in routes:
            first, *others = wrapped(route, _MAX_ROUTE_WIDTH)
            yield f"      {outcomes:<{width}}  {first}"
            yield from (f"      {'⋮':>{width}}  {more}" for more in others)
    if topic.table:
        heading, *rows = aligned(topic.table, topic.numeric)
        yield click.style(f"   {heading}", dim=True)
        yield from (f"  ·{row}" for row in rows)
    yield from _and_more(topic.left_out)
