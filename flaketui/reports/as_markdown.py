"""The report as Markdown, in which no user's text becomes markup, HTML, a link or a mention."""

import re
from collections.abc import Iterable, Sequence

from flaketui.analysis.grouping.outputs import default_pair, distinct_outputs, output_groups
from flaketui.analysis.verdicts import CaseVerdict
from flaketui.gate.ruling import Ruling
from flaketui.model.results import ERROR, FAIL, PASS
from flaketui.model.text import one_line
from flaketui.model.words import count, some_of
from flaketui.reports import phrases
from flaketui.reports.paths import PathsSection
from flaketui.reports.report import Report, Section

# Besides markup: what starts a link (://, www.), an emoji code, a reference or a formula.
_ACTIVE = re.compile(r"[\\`*\[\]|~$#<>&@]|(?<![^\W_])_|_(?![^\W_])|:(?=[/\w+-])|(?<=[wW]{3})\.")
# GitHub finds mentions and references after escapes are resolved, so a word joiner splits them.
_SPELLED_OUT = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "@": "@&#8288;", "#": "\\#&#8288;"}
_OUTCOMES = {PASS: "pass", FAIL: "fail", ERROR: "error"}
_MOST_EXAMPLES = 20


def escaped(text: str) -> str:
    return _ACTIVE.sub(
        lambda found: _SPELLED_OUT.get(found[0], "\\" + found[0]), one_line(text, 2000)
    )


def _literal(text: str) -> str:
    """As code where that is safe even in a table, because it reads best."""
    shown = one_line(text, 400)
    return escaped(shown) if re.search(r"[`|<]|^\s*$", shown) else f"`{shown}`"


def _with_code(sentence: str) -> str:
    """Our sentences put a tool's name or a command in backticks."""
    parts = re.split(r"`([\w.() -]+)`", sentence)
    return "".join(f"`{part}`" if at % 2 else escaped(part) for at, part in enumerate(parts))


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
    if report.causes:
        rows = [
            [name, escaped(some_of(labels)), _with_code(advice)]
            for name, labels, advice in report.causes
        ]
        blocks += [
            "## Causes",
            markdown_table([["cause", "cases", "evidence, and what to do"], *rows]),
        ]
    blocks += _paths(report.paths)
    if report.checks:
        blocks += ["## Checks", markdown_table([list(map(escaped, row)) for row in report.checks])]
    if report.patterns:
        blocks += [
            "## Patterns",
            "\n".join(f"- {escaped(each.message)}" for each in report.patterns),
        ]
    if summary.pass_hat_k:
        blocks += [f"## {phrases.K_TABLE_TITLE}", markdown_table(phrases.k_table(summary))]
    if limits := phrases.limits_of_sample(report.cases, summary):
        blocks += ["## What this sample cannot show", "\n".join(f"- {each}" for each in limits)]
    return "\n\n".join(blocks) + "\n"


def _ruling(ruling: Ruling) -> list[str]:
    blocks = [f"## {ruling.colour.upper()}: {escaped(phrases.ruling_reason(ruling))}"]
    rows = [
        [
            finding.level,
            _literal(finding.case.label) if finding.case else "",
            escaped(finding.detail)
            + (f" To look: {_literal(finding.look)}" if finding.look else ""),
        ]
        for finding in ruling.findings
    ]
    return [*blocks, markdown_table([["level", "case", "finding"], *rows])] if rows else blocks


def _section(section: Section, ruling: Ruling) -> list[str]:
    rows = [["case", "passed", "95% interval", "distinct outputs", "cause", "details"]]
    rows += [
        [
            _literal(case.key.label) + (" (quarantined)" if ruling.excuses(case.key) else ""),
            case.tally.fraction,
            escaped(phrases.case_interval(case)),
            str(distinct_outputs(case) or "–"),
            cause.name if (cause := ruling.cause(case)) else "",
            escaped(phrases.details(case, ruling)),
        ]
        for case in section.cases
    ]
    blocks = [f"## {section.title}", markdown_table(rows)]
    if section.left_out:
        blocks.append(f"And {count(section.left_out, 'more case')}.")
    if section.verdict == "flaky" and (examples := list(_examples(section.cases[:_MOST_EXAMPLES]))):
        heading = ["case", "outcome", "most common output or message"]
        blocks.append(markdown_table([heading, *examples]))
    return blocks


def _paths(section: PathsSection) -> list[str]:
    blocks = []
    for each in section.shown:
        rows = [*each.rows, *([("pass → fail", diff)] if (diff := each.diff) else [])]
        blocks += [
            f"{_literal(each.case.key.label)}: {_with_code(each.reading)}",
            markdown_table(
                [["trials", "route"], *([first, _literal(route)] for first, route in rows)]
            ),
        ]
    blocks += map(escaped, section.remarks)
    return ["## Paths", *blocks] if blocks else []


def _examples(cases: Sequence[CaseVerdict]) -> Iterable[list[str]]:
    for case in cases:
        groups = output_groups(case)
        for group in (groups[index] for index in default_pair(groups)):
            if group.text:
                outcome = f"{_OUTCOMES[group.outcome]} ×{group.count}"
                yield [_literal(case.key.label), outcome, _literal(group.text)]


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    ruled = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(row)} |" for row in ruled)
