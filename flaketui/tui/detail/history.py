"""The History tab: a strip of runs, and plots of the pass rate and the flip rate."""

import math
from collections.abc import Sequence
from typing import TypeVar

from textual.content import Content

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.trends.changes import Period
from flaketui.analysis.trends.flips import flip_rate, flips
from flaketui.model.results import MANUAL
from flaketui.model.words import count, percent
from flaketui.reports import phrases
from flaketui.tui.content import (
    BLANK,
    joined,
    lines,
    styled,
)
from flaketui.tui.detail.tab import Tab
from flaketui.tui.styles import (
    FAINT,
    GOOD,
    KEY,
    MUTED,
    VERDICT_STYLES,
    WARNING,
)

Item = TypeVar("Item")

_BLOCKS = " ▁▂▃▄▅▆▇█"
_PLOT_ROWS = 4
_AXIS = 6
_TRIALS_IN_A_RATE = 7
_WIDEST_COLUMN = 3


class HistoryTab(Tab):
    """Shows how the case did over time."""

    title = "History"

    def page(self, case: CaseVerdict, width: int) -> Content:
        trials = [trial for trial in case.history() if trial.origin != MANUAL]
        periods = case.periods()
        is_dated = len(periods) > 1
        if not is_dated:
            periods = [Period(step, Tally.of([each.outcome])) for step, each in enumerate(trials)]
        room = max(4, width - _AXIS)
        columns = _buckets(periods, room)
        span = max(1, min(_WIDEST_COLUMN, room // max(1, len(columns))))
        tallies = [Tally.total(period.tally for period in column) for column in columns]
        if not is_dated:
            why = "One run, in the order of its trials. Runs that carry a time form a history."
            return lines([_strip(tallies, span), _flip_line(case), BLANK, styled(why, MUTED)])

        # The two sides of a change are smoothed apart, so that the plot shows a step there.
        change = sum(column[-1].step < case.since.step for column in columns) if case.since else 0
        rows = _plot([*_smoothed(tallies[:change]), *_smoothed(tallies[change:])], span)
        rows.append(_strip(tallies, span))
        if case.since:
            rows.append(styled(" " * (_AXIS + change * span) + "▲", KEY))
        runs = self.session.ruling.verdicts.results.runs
        first, last = runs[trials[0].run].time, runs[trials[-1].run].time
        dates = f", {first:%Y-%m-%d} to {last:%Y-%m-%d}" if first and last else ""
        rows.append(styled(f"{'':{_AXIS}}{count(len(periods), 'run')}{dates}", MUTED))
        return lines(
            [*rows, BLANK, _flip_plot(flips(trials), len(columns), span), _flip_line(case)]
        )


def sparkline(case: CaseVerdict, width: int) -> Content:
    """Draw the pass rate over the case's runs on one line, the oldest first."""
    periods = case.periods()
    if len(periods) < 2:
        return styled("one run, so no trend yet", MUTED)
    columns = _buckets(periods, width)
    bars = []
    for tally in (Tally.total(period.tally for period in column) for column in columns):
        height = 0 if tally.rate is None else max(1, round(tally.rate * 8))
        bars.append(styled(_BLOCKS[height], VERDICT_STYLES[tally.verdict]))
    return joined(*bars, styled(f"  pass rate in {count(len(periods), 'run')}", MUTED))


def _flip_plot(flipped: Sequence[bool], columns: int, span: int) -> Content:
    tallies = [Tally(sum(part), part.count(False)) for part in _buckets(flipped, columns)]
    heights = (max(1, math.ceil((each.rate or 0) * 8)) for each in _smoothed(tallies))
    plot = "".join(_BLOCKS[height] * span for height in heights)
    return styled("flips ", MUTED) + styled(plot, WARNING)


def _buckets(items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    """Split the items into at most so many runs of nearly equal length."""
    number = min(most, len(items))
    return [items[i * len(items) // number : (i + 1) * len(items) // number] for i in range(number)]


def _smoothed(tallies: Sequence[Tally]) -> list[Tally]:
    """Widen each column to its neighbours until it has enough trials for a rate."""
    smoothed = []
    for index in range(len(tallies)):
        for reach in range(len(tallies)):
            window = Tally.total(tallies[max(0, index - reach) : index + reach + 1])
            if window.measured >= _TRIALS_IN_A_RATE:
                break
        smoothed.append(window)
    return smoothed


def _strip(tallies: Sequence[Tally], span: int) -> Content:
    """Draw each column's verdict as its sign."""
    signs = (
        styled(phrases.GLYPHS[each.verdict].ljust(span), VERDICT_STYLES[each.verdict])
        for each in tallies
    )
    return joined(" " * _AXIS, *signs)


def _plot(tallies: Sequence[Tally], span: int) -> list[Content]:
    """Draw each column's pass rate as a bar."""
    rows = []
    for row in reversed(range(_PLOT_ROWS)):
        label = {0: "0%", _PLOT_ROWS - 1: "100%"}.get(row, "")
        cells = [joined(styled(f"{label:>4} ", MUTED), styled("│", FAINT))]
        for tally in tallies:
            eighths = 0 if tally.rate is None else max(1, round(tally.rate * _PLOT_ROWS * 8))
            style = VERDICT_STYLES[tally.verdict] if tally.failures else GOOD
            cells.append(styled(_BLOCKS[max(0, min(8, eighths - row * 8))] * span, style))
        rows.append(joined(*cells))
    return rows


def _flip_line(case: CaseVerdict) -> Content:
    rate = flip_rate(case)
    since = " since the change" if case.since else ""
    text = f"{percent(rate)} of neighbouring trials differ{since}." if rate is not None else ""
    return styled(" " * _AXIS + text, MUTED)
