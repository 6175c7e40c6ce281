"""The Broken, Flaky and Stable panes."""

from textual.content import Content

from flaketui.analysis.grouping.outputs import distinct_outputs, message_groups
from flaketui.analysis.stats.tally import Tally
from flaketui.model.results import CaseKey
from flaketui.model.words import at_least, count
from flaketui.reports import phrases
from flaketui.tui.content import (
    joined,
    styled,
)
from flaketui.tui.panes.pane import Pane
from flaketui.tui.styles import (
    FAINT,
    MUTED,
    UNKNOWN,
    VERDICT_STYLES,
)

_WIDTH_FOR_A_BAR, _WIDTH_FOR_EVERYTHING, _WIDTH_FOR_A_LONG_BAR = 46, 64, 90


class CasePane(Pane):
    """The cases with one verdict, each with its pass rate and interval."""

    _fraction_width = _interval_width = 0

    def reload(self, wanted: CaseKey | None) -> None:
        name, ruling, listing = str(self.id), self.session.ruling, self.session.listing
        index = listing.index(name, ruling)
        keys = listing.matching(listing.rows(name, ruling), ruling)
        self.legend = (
            "baseline → " if ruling.comparison else ""
        ) + "passed · 95% interval · outputs"
        self._interval_width = 9 if index.changed else 8
        most_trials = max((tally.measured for tally in index.tallies), default=0)
        self._fraction_width = 2 * len(str(most_trials)) + 1

        total = len(index.cases) - len(index.unmeasured)
        red = len(index.cases.keys() & ruling.reds.keys())
        remarks = [f"{red:,} red"] if 0 < red < total else []
        listed = len(keys)
        if index.unmeasured:
            remarks.append(f"{len(index.unmeasured):,} unmeasured")
            listed -= len(index.unmeasured.intersection(keys))
        if name == "stable" and index.cases:
            remarks.append(f"{at_least(min(tally.interval[0] for tally in index.tallies))} each")
        self.set_title(name.capitalize(), VERDICT_STYLES[name], listed, total, remarks)
        # The list is copied, because the index changes its own in place.
        self.show(keys.copy(), wanted if wanted in index.cases else None)

    def row(self, item: CaseKey, width: int) -> Content:
        ruling = self.session.ruling
        case = ruling.verdicts[item]
        tally, glyph = case.tally, phrases.glyph(case, ruling)
        style = UNKNOWN if glyph in "Q!" else VERDICT_STYLES[case.verdict]
        figures = []
        if tally.errors and tally.measured:
            figures.append(styled(f"!{tally.errors} ", UNKNOWN))
        # Beside a count that includes history, the baseline's count would look like a change.
        accepted = ruling.accepted(case)
        if accepted and tally.measured == case.build.measured + case.reruns.measured:
            figures.append(styled(f"{accepted.passes}/{accepted.trials} → ", MUTED))
        figures.append(styled(f"{tally.fraction:>{self._fraction_width}}  "))
        if width >= _WIDTH_FOR_A_BAR:
            figures.append(_bar(tally, style, 20 if width >= _WIDTH_FOR_A_LONG_BAR else 10))
        # The bar already shows the interval, so its numbers give way to the baseline's.
        if width >= _WIDTH_FOR_EVERYTHING or not ruling.comparison:
            figures.append(styled(phrases.case_interval(case).rjust(self._interval_width), MUTED))
        outputs = distinct_outputs(case) or len(message_groups(case))
        figures.append(styled(f" {outputs or '–':>2}"))
        return self.line(item, styled(glyph, f"bold {style}"), item, joined(*figures), width)


def _bar(tally: Tally, style: str, width: int) -> Content:
    """Draw the interval in colour on a faint scale, or count the errors if there is no rate."""
    if not tally.measured:
        return styled(count(tally.errors, "error").ljust(width), style)
    bar = phrases.interval_bar(tally, width)
    start, end = len(bar) - len(bar.lstrip("╌")), len(bar.rstrip("╌"))
    return styled(bar, FAINT).stylize(style, start, max(start, end))
