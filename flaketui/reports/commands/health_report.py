"""What flakiness costs, as text, Markdown and JSON, and the parts that the console shares."""

import math
from collections import Counter
from collections.abc import Sequence

from flaketui.analysis.trends.health import Health, Week
from flaketui.history.project_history import ProjectHealth
from flaketui.model.case_key import CaseKey
from flaketui.model.text import one_line
from flaketui.model.words import count, percent
from flaketui.reports.commands.history_text import NO_BUILDS
from flaketui.reports.formats.as_json import encoded
from flaketui.reports.formats.as_markdown import escaped, markdown_table
from flaketui.reports.layout import Rows, aligned, and_more, without_empty_columns

FLAKY, OTHER_RED, GREEN = "█", "▒", "·"
LEGEND = ((FLAKY, "red from flakiness alone"), (OTHER_RED, "other red"), (GREEN, "green"))
_LEVELS = "·▁▂▃▄▅▆▇█"
_BAR_WIDTH = 30
_MOST_TESTS = 10
_WIDEST_SPARKLINE = 14


def summary(found: ProjectHealth) -> list[str]:
    health = found.health
    if not (health.first and health.last):
        return [NO_BUILDS]
    span = f"{count(health.builds, 'build')} from {health.first.date()} to {health.last.date()}"
    if not health.red_builds:
        return [f"{span}, and nothing failed in any."]
    share = percent(health.flaky_red_builds / health.builds)
    return [
        f"{span}: {health.red_builds:,} had failures.",
        f"{health.flaky_red_builds:,} ({share} of builds) had only flaky failures, which make a "
        "build red unless a quarantine or the baseline excuses them.",
    ]


def bar_of(week: Week, width: int) -> tuple[str, str, str]:
    """Return the shares of a week's builds as the parts of a bar, in the order of `LEGEND`."""
    other_red = week.red_builds - week.flaky_red_builds
    counts = week.flaky_red_builds, other_red, week.builds - week.red_builds
    # A part that is not empty always shows, at the cost of the widest.
    cells = [max(1, round(each * width / week.builds)) if each else 0 for each in counts]
    if week.builds:
        cells[cells.index(max(cells))] -= sum(cells) - width
    return FLAKY * cells[0], OTHER_RED * cells[1], GREEN * cells[2]


def sparkline(counts: Sequence[int], weeks: Sequence[Week]) -> str:
    """Plot the share of each week's builds, up to the highest. In a long span, weeks are joined."""
    step = math.ceil(len(weeks) / _WIDEST_SPARKLINE)
    spans = [slice(start, start + step) for start in range(0, len(weeks), step)]
    shares = [
        sum(counts[span]) / max(1, sum(week.builds for week in weeks[span])) for span in spans
    ]
    top = max(shares) or 1
    return "".join(_LEVELS[math.ceil(share / top * (len(_LEVELS) - 1))] for share in shares)


def week_rows(health: Health) -> list[list[str]]:
    rows = [["week of", "builds", "red", "flaky red"]]
    return rows + [
        [str(start), *(f"{each:,}" for each in counts)] for start, *counts in health.weeks
    ]


def rows_of_tests(found: ProjectHealth) -> list[list[str]]:
    health = found.health
    suites_with = Counter(test.id for test in health.tests)
    rows = [["failed in", "trend", "last", "test", "owner"]]
    for test, owner in zip(health.tests, found.owners, strict=True):
        suite = f"{one_line(test.suite, 80)}: " if test.suite and suites_with[test.id] > 1 else ""
        rows.append(
            [
                f"{test.builds_reddened:,} of {test.builds:,}",
                sparkline(test.by_week, health.weeks),
                str(test.last_failed.date()),
                suite + CaseKey(test.id).label,
                one_line(owner or "", 80),
            ]
        )
    return rows


def _weeks_with_bars(health: Health) -> Rows:
    bars = ["", *("".join(bar_of(week, _BAR_WIDTH)) for week in health.weeks)]
    return [[*row, bar] for row, bar in zip(week_rows(health), bars, strict=True)]


def _worst_tests(found: ProjectHealth) -> Rows:
    return without_empty_columns(rows_of_tests(found)[: 1 + _MOST_TESTS])


def _legend() -> str:
    return "   ".join(f"{sign} {meaning}" for sign, meaning in LEGEND)


def health_as_text(found: ProjectHealth) -> str:
    health, lines = found.health, summary(found)
    if health.weeks:
        lines += ["", *aligned(_weeks_with_bars(health), right=(1, 2, 3)), f" {_legend()}"]
    if health.tests:
        lines += ["", "Fix these first", *aligned(_worst_tests(found), right=(0,))]
        lines += and_more(len(health.tests) - _MOST_TESTS)
    return "\n".join(lines) + "\n"


def health_as_markdown(found: ProjectHealth) -> str:
    def table(rows: Rows) -> str:
        return markdown_table([list(map(escaped, row)) for row in rows])

    health = found.health
    blocks = ["# flaketui: health", escaped(" ".join(summary(found)))]
    blocks += [f"**Warning:** {escaped(warning)}" for warning in found.lacks]
    if health.weeks:
        blocks += ["## By week", table(_weeks_with_bars(health)), _legend()]
    if health.tests:
        blocks += ["## Fix these first", table(_worst_tests(found))]
    if len(health.tests) > _MOST_TESTS:
        blocks.append(f"And {len(health.tests) - _MOST_TESTS:,} more.")
    return "\n\n".join(blocks) + "\n"


def health_as_json(found: ProjectHealth) -> str:
    health = found.health
    tests = [
        {
            "id": test.id,
            "suite": test.suite or None,
            "owner": owner,
            "builds_reddened": test.builds_reddened,
            "builds": test.builds,
        }
        for test, owner in zip(health.tests, found.owners, strict=True)
    ]
    return encoded(
        {
            "builds": health.builds,
            "red_builds": health.red_builds,
            "flaky_red_builds": health.flaky_red_builds,
            "weeks": [week._asdict() | {"start": str(week.start)} for week in health.weeks],
            "tests": tests,
            "warnings": found.lacks,
        }
    )
