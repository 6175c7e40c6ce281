"""Renders a report as Markdown. No user's text becomes markup, HTML, a link or a mention."""

import re
from collections.abc import Iterable, Iterator

from flaketui.model.results import OUTCOME_NAMES
from flaketui.model.text import one_line
from flaketui.reports import phrases, ruling_phrases
from flaketui.reports.layout import Rows, Topic, without_empty_columns
from flaketui.reports.view.change_report import ChangeRow
from flaketui.reports.view.problem_report import Findings
from flaketui.reports.view.report import ProblemList, Report, Section

# Besides markup: what starts a link (://, www.), an emoji code, a reference or a formula.
_SPECIAL = re.compile(r"[\\`*\[\]|~$#<>&@]|(?<![^\W_])_|_(?![^\W_])|:(?=/|[\w+-]+:)|(?<=[wW]{3})\.")
# GitHub finds mentions and references after escapes are resolved, so a word joiner splits them.
_SPELLED_OUT = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "@": "@&#8288;", "#": "\\#&#8288;"}
_MAX_EXAMPLES = 20


def escaped(text: str) -> str:
    """Return the text on one line, with everything that Markdown would act on escaped."""
    return _SPECIAL.sub(
        lambda found: _SPELLED_OUT.get(found[0], "\\" + found[0]), one_line(text, 2000)
    )


def literal(text: str) -> str:
    """Return the text as a code span where that is safe in a table, and escaped otherwise."""
    shown = one_line(text, 400)
    return escaped(shown) if re.search(r"[`|<]|^\s*$", shown) else f"`{shown}`"


def _with_code(sentence: str) -> str:
    """Escape a sentence, but keep the code spans around its commands and names of tools."""
    parts = re.split(r"`([\w.() -]+)`", sentence)
    return "".join(f"`{part}`" if index % 2 else escaped(part) for index, part in enumerate(parts))


def as_markdown(report: Report) -> str:
    summary = report.summary
    blocks = [
        f"# flaketui: {escaped(report.title)}",
        f"{phrases.scope(summary)}: {phrases.verdict_counts(summary)}.",
        *(f"**Warning:** {escaped(warning)}" for warning in report.warnings),
    ]
    if report.gated:
        ruling = report.ruling
        blocks.append(
            f"## {ruling.colour.upper()}: {escaped(ruling_phrases.ruling_reason(ruling))}"
        )
    blocks += changes_as_markdown(report.changes)
    blocks += _findings(report.findings) if report.gated else _problems(report.problems)
    for section in report.sections:
        blocks += _section(section)
    for topic in report.topics:
        blocks += _topic(topic)
    commands = report.ruling.circumstances.commands
    if report.has_more_verdicts or (report.gated and report.has_more_findings):
        command = commands.gate_all() if report.gated else commands.report_all()
        blocks.append(f"To list everything: {literal(command)}")
    return "\n\n".join(blocks) + "\n"


def markdown_table(rows: Rows) -> str:
    """Lay out cells that are already escaped. The first row is the heading."""
    ruled = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(row)} |" for row in ruled)


def changes_as_markdown(changes: Iterable[ChangeRow]) -> Iterator[str]:
    for sentence, diffs in changes:
        yield escaped(sentence)
        for before, after in diffs:
            yield f"- Before: {literal(before)}\n- After: {literal(after)}"


def _problems(problems: ProblemList) -> Iterator[str]:
    if problems.rows:
        yield f"## {problems.title}"
        rows = [
            [literal(title), escaped(extent), literal(cases)]
            for title, extent, cases in problems.rows
        ]
        yield markdown_table([["problem", "extent", "cases"], *rows])
        yield from _and_more(problems.left_out)


def _findings(levels: list[Findings]) -> Iterator[str]:
    rows = [["level", "problem", "case", "finding"]]
    for findings in levels:
        for group in findings.groups:
            problem = ""
            if group.problem:
                problem = f"{literal(group.problem.title)} ({escaped(group.extent)})"
            for finding, remarks in group.rows:
                case = literal(finding.case.label) if finding.case else ""
                look = f" To look: {literal(finding.look)}" if finding.look else ""
                detail = " ".join([escaped(finding.detail), *map(_with_code, remarks)])
                rows.append([finding.level, problem, case, detail + look])
                problem = problem and "the same"
        if findings.left_out:
            rows.append([findings.level, "", "", f"And {findings.left_out}."])
    if levels:
        yield markdown_table(without_empty_columns(rows))


def _section(section: Section) -> Iterator[str]:
    yield f"## {section.title}"
    if not section.rows:
        return
    rows = [["case", "passed", "95% interval", "distinct outputs", "cause", "details"]]
    for row in section.rows:
        name = literal(row.case.key.label) + (f" ({row.excuse})" if row.excuse else "")
        rows.append([name, row.case.tally.fraction, *map(escaped, row.cells)])
    yield markdown_table(without_empty_columns(rows))
    yield from _and_more(section.left_out)
    if section.verdict == "flaky" and (examples := list(_examples(section))):
        yield markdown_table([["case", "outcome", "most common output or message"], *examples])


def _examples(section: Section) -> Iterator[list[str]]:
    for row in section.rows[:_MAX_EXAMPLES]:
        for group in row.typical_outputs:
            outcome = f"{OUTCOME_NAMES[group.outcome]} ×{group.count}"
            yield [literal(row.case.key.label), outcome, literal(group.text)]


def _and_more(left_out: int) -> list[str]:
    return [f"And {left_out:,} more."] if left_out else []


def _topic(topic: Topic) -> Iterator[str]:
    yield f"## {topic.title}"
    for sentence, subject, routes in topic.points:
        start = f"{literal(subject)}: " if subject else ""
        yield f"- {start}{_with_code(sentence)}"
        if routes:
            rows = [[outcomes, literal(route)] for outcomes, route in routes]
            yield markdown_table([["trials", "path"], *rows])
    if topic.table:
        yield markdown_table([list(map(escaped, row)) for row in topic.table])
    yield from _and_more(topic.left_out)
