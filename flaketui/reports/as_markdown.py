"""Renders a report as Markdown. No user's text becomes markup, HTML, a link or a mention."""

import re
from collections.abc import Iterator

from flaketui.analysis.grouping.outputs import default_pair, output_groups
from flaketui.gate.ruling import Ruling
from flaketui.model.results import OUTCOME_NAMES
from flaketui.model.text import one_line
from flaketui.model.words import count
from flaketui.reports import phrases
from flaketui.reports.layout import Rows, Topic, without_empty_columns
from flaketui.reports.report import Report, Section

# Besides markup: what starts a link (://, www.), an emoji code, a reference or a formula.
_SPECIAL = re.compile(r"[\\`*\[\]|~$#<>&@]|(?<![^\W_])_|_(?![^\W_])|:(?=[/\w+-])|(?<=[wW]{3})\.")
# GitHub finds mentions and references after escapes are resolved, so a word joiner splits them.
_SPELLED_OUT = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "@": "@&#8288;", "#": "\\#&#8288;"}
_MAX_EXAMPLES = 20


def escaped(text: str) -> str:
    """Return the text on one line, with everything that Markdown would act on escaped."""
    return _SPECIAL.sub(
        lambda found: _SPELLED_OUT.get(found[0], "\\" + found[0]), one_line(text, 2000)
    )


def _literal(text: str) -> str:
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
        blocks += _ruling(report.ruling)
    for section in report.sections:
        blocks += _section(section, report.ruling)
    for topic in report.topics:
        blocks += _topic(topic)
    return "\n\n".join(blocks) + "\n"


def markdown_table(rows: Rows) -> str:
    """Lay out cells that are already escaped. The first row is the heading."""
    ruled = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(row)} |" for row in ruled)


def _ruling(ruling: Ruling) -> Iterator[str]:
    yield f"## {ruling.colour.upper()}: {escaped(phrases.ruling_reason(ruling))}"
    rows = []
    for finding in ruling.findings:
        case = _literal(finding.case.label) if finding.case else ""
        look = f" To look: {_literal(finding.look)}" if finding.look else ""
        rows.append([finding.level, case, escaped(finding.detail) + look])
    if rows:
        yield markdown_table([["level", "case", "finding"], *rows])


def _section(section: Section, ruling: Ruling) -> Iterator[str]:
    yield f"## {section.title}"
    rows = [["case", "passed", "95% interval", "distinct outputs", "cause", "details"]]
    for case, _, *figures in section.rows:
        mark = " (quarantined)" if ruling.excuses(case.key) else ""
        rows.append([_literal(case.key.label) + mark, case.tally.fraction, *map(escaped, figures)])
    yield markdown_table(without_empty_columns(rows))
    if section.left_out:
        yield f"And {count(section.left_out, 'more case')}."
    if section.verdict == "flaky" and (examples := list(_examples(section))):
        yield markdown_table([["case", "outcome", "most common output or message"], *examples])


def _examples(section: Section) -> Iterator[list[str]]:
    """Yield a typical pass and a typical failure of the worst cases."""
    for row in section.rows[:_MAX_EXAMPLES]:
        groups = output_groups(row.case)
        for group in (groups[index] for index in default_pair(groups)):
            if group.text:
                outcome = f"{OUTCOME_NAMES[group.outcome]} ×{group.count}"
                yield [_literal(row.case.key.label), outcome, _literal(group.text)]


def _topic(topic: Topic) -> Iterator[str]:
    yield f"## {topic.title}"
    for sentence, subject, routes in topic.points:
        start = f"{_literal(subject)}: " if subject else ""
        yield f"- {start}{_with_code(sentence)}"
        if routes:
            rows = [[outcomes, _literal(route)] for outcomes, route in routes]
            yield markdown_table([["trials", "route"], *rows])
    if topic.table:
        yield markdown_table([list(map(escaped, row)) for row in topic.table])
