"""The History tab: a strip of runs, and plots of the pass rate and the flip rate."""

import math
from collections.abc import Sequence
from typing import TypeVar

from textual.content import Content

from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.trends.changes import Period
from flaketui.analysis.trends.flips import flip_rate, flips
from flaketui.analysis.verdicts import CaseVerdict
from flaketui.model.results import MANUAL, Run
from flaketui.model.words import count, percent
from flaketui.reports import phrases
from flaketui.tui.content import (
    BAD,
    BLANK,
    FAINT,
    GOOD,
    KEY,
    MUTED,
    VERDICT_STYLES,
    WARY,
    joined,
    lines,
    shown,
)

Item = TypeVar("Item")

_BLOCKS = " ▁▂▃▄▅▆▇█"
_PLOT_ROWS = 4
_AXIS = 6
_TRIALS_IN_A_RATE = 7
_WIDEST_COLUMN = 3


def history_page(case: CaseVerdict, runs: Sequence[Run], width: int) -> Content:
    trials = [seen for seen in case.history() if seen.origin != MANUAL]
    periods = case.periods()
    is_dated = len(periods) > 1
    if not is_dated:
        periods = [Period(index, Tally.of([seen.outcome])) for index, seen in enumerate(trials)]
    room = max(4, width - _AXIS)
    columns = _buckets(periods, room)
    span = max(1, min(_WIDEST_COLUMN, room // max(1, len(columns))))
    tallies = [Tally.total(period.tally for period in column) for column in columns]
    if not is_dated:
        why = "One run, in the order of its trials. Runs that carry a time form a history."
        return lines([_strip(tallies, span), _flip_line(case), BLANK, shown(why, MUTED)])

    starts = (
        i for i, bucket in enumerate(columns) if case.since and bucket[-1].step >= case.since.step
    )
    change = next(starts, 0)
    said = [
        *_plot([*_smoothed(tallies[:change]), *_smoothed(tallies[change:])], span),
        _strip(tallies, span),
    ]
    if case.since:
        said.append(shown(" " * (_AXIS + change * span) + "▲", KEY))
    first, last = (runs[seen.run].time for seen in (trials[0], trials[-1]))
    dates = f", {first:%Y-%m-%d} to {last:%Y-%m-%d}" if first and last else ""
    said.append(shown(f"{'':{_AXIS}}{count(len(periods), 'run')}{dates}", MUTED))
    flipped = [
        Tally(sum(part), part.count(False)) for part in _buckets(flips(trials), len(columns))
    ]
    heights = (max(1, math.ceil((each.rate or 0) * 8)) for each in _smoothed(flipped))
    spark = "".join(_BLOCKS[height] * span for height in heights)
    return lines(
        [*said, BLANK, joined(shown("flips ", MUTED), shown(spark, WARY)), _flip_line(case)]
    )


def _buckets(items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    number = min(most, len(items))
    return [items[i * len(items) // number : (i + 1) * len(items) // number] for i in range(number)]


def _smoothed(tallies: Sequence[Tally]) -> list[Tally]:
    """One trial has no rate, so a column takes in its neighbours until it has enough."""
    smoothed = []
    for index in range(len(tallies)):
        windows = (
            Tally.total(tallies[max(0, index - reach) : index + reach + 1])
            for reach in range(len(tallies))
        )
        smoothed.append(
            next(
                (each for each in windows if each.measured >= _TRIALS_IN_A_RATE),
                Tally.total(tallies),
            )
        )
    return smoothed


def _strip(tallies: Sequence[Tally], span: int) -> Content:
    signs = (
        shown(phrases.GLYPHS[each.verdict].ljust(span), VERDICT_STYLES[each.verdict])
        for each in tallies
    )
    return joined(" " * _AXIS, *signs)


def _plot(tallies: Sequence[Tally], span: int) -> list[Content]:
    rows = []
    for row in reversed(range(_PLOT_ROWS)):
        label = "100%" if row == _PLOT_ROWS - 1 else "" if row else "0%"
        cells = [joined(shown(f"{label:>4} ", MUTED), shown("│", FAINT))]
        for tally in tallies:
            eighths = 0 if tally.rate is None else max(1, round(tally.rate * _PLOT_ROWS * 8))
            style = GOOD if not tally.failures else WARY if tally.passes else BAD
            cells.append(shown(_BLOCKS[max(0, min(8, eighths - row * 8))] * span, style))
        rows.append(joined(*cells))
    return rows


def _flip_line(case: CaseVerdict) -> Content:
    rate = flip_rate(case)
    since = " since the change" if case.since else ""
    said = f"{percent(rate)} of neighbouring trials differ{since}." if rate is not None else ""
    return shown(" " * _AXIS + said, MUTED)
