"""Renders reports for a terminal or a CI log.

No line of a log starts with a user's text, which a CI runner could take for a command.
"""

from collections.abc import Iterator, Sequence

import click

from flaketui.analysis.routes import suspect_of
from flaketui.gate.entries import Standing
from flaketui.gate.findings import Finding
from flaketui.gate.ruling import Ruling
from flaketui.model.results import CaseKey
from flaketui.model.text import one_line
from flaketui.model.words import count
from flaketui.reports import phrases
from flaketui.reports.layout import Point, Topic, aligned, and_more, fitted
from flaketui.reports.paths import wrapped
from flaketui.reports.report import Report, Section

_VERDICT_COLOURS = {"broken": "red", "flaky": "yellow", "stable": "green", "unmeasured": "magenta"}
_LEVEL_TITLES = {"red": "Red", "undecided": "Undecided", "note": "Notes"}
_MAX_FINDINGS = 40
_MAX_ROUTE_WIDTH = 80


def as_text(report: Report) -> str:
    """Render the verdicts, without the ruling."""
    summary = report.summary
    lines = [f"Verdicts on {report.title}: {phrases.scope(summary)}"]
    lines.append(phrases.verdict_counts(summary))
    for section in report.sections:
        lines += ["", *_section(section)]
    for topic in report.topics:
        lines += ["", *_topic(topic)]
    return "\n".join(lines) + "\n"


def ruling_as_text(report: Report) -> str:
    """Render the ruling with its findings."""
    ruling = report.ruling
    colour = "yellow" if ruling.colour == "undecided" else ruling.colour
    banner = click.style(ruling.colour.upper(), fg=colour, bold=True)
    lines = [f"{banner}  {phrases.ruling_reason(ruling)}", phrases.about_the_build(ruling)]
    for level, title in _LEVEL_TITLES.items():
        if findings := [finding for finding in ruling.findings if finding.level == level]:
            lines += ["", title]
            for finding in findings[:_MAX_FINDINGS]:
                lines += _finding(finding, ruling)
            lines += and_more(len(findings) - _MAX_FINDINGS)
    if patterns := [Point(pattern.message) for pattern in report.patterns]:
        lines += ["", *_topic(Topic("Patterns", patterns))]
    return "\n".join(lines) + "\n"


def quarantine_as_text(standings: Sequence[Standing]) -> str:
    rows = [("", "case", "time", "then → now", "floor", "owner", "reason")]
    for standing in standings:
        entry, counts = standing.entry, phrases.then_and_now(standing)
        if standing.state not in ("active", "expiring", "expired"):  # which the time shows
            counts += f" ({standing.state})"
        label = CaseKey(entry.case, ", ".join(entry.variants)).label
        terms = f"{entry.floor:g}", one_line(entry.owner, 60), one_line(entry.reason)
        rows.append(("Q", label, phrases.time_left(standing), counts, *terms))
    return "\n".join([count(len(standings), "entry", "entries"), *aligned(rows)]) + "\n"


def _finding(finding: Finding, ruling: Ruling) -> Iterator[str]:
    yield f"  {phrases.LEVEL_SIGNS[finding.level]} {finding.summary}"
    key = finding.case if finding.level != "note" else None
    if key in ruling.verdicts.results.cases and (suspect := suspect_of(ruling.verdicts[key])):
        yield f"    {suspect}"
    if finding.look:
        yield click.style(f"    {finding.look}", dim=True)


def _section(section: Section) -> list[str]:
    outputs = "outputs" if any(row.outputs for row in section.rows) else ""
    cause = "" if section.verdict == "stable" else "cause"
    rows = [["", "case", "passed", "0%    100%", "95% CI", outputs, cause, ""]]
    for case, glyph, *figures in section.rows:
        bar = phrases.interval_bar(case.tally)
        rows.append([glyph, case.key.label, case.tally.fraction, bar, *figures])
    heading, *lines = fitted(rows, right={2, 4, 5})
    title = click.style(section.title, fg=_VERDICT_COLOURS[section.verdict], bold=True)
    return [title, click.style(heading, dim=True), *lines, *and_more(section.left_out)]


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
