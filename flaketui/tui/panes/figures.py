"""The columns at the right of a case's row. They give way to its name, the least useful first."""

from collections.abc import Sequence
from enum import IntEnum

from textual.content import Content

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.grouping.outputs import distinct_outputs
from flaketui.analysis.stats.tally import Tally
from flaketui.gate.ruling import Ruling
from flaketui.model.words import count
from flaketui.reports import phrases
from flaketui.tui.content import joined, styled
from flaketui.tui.styles import FAINT, MUTED, UNKNOWN

_BAR, _LONG_BAR = 10, 20


class Figures(IntEnum):
    """How much a row shows. Each level has all that those before it have."""

    COUNT = 0
    BAR = 1
    INTERVAL = 2
    OUTPUTS = 3
    LONG_BAR = 4


class Columns:
    """Draws the figures of a pane's cases, so that they line up."""

    def __init__(
        self, ruling: Ruling, most_trials: int, sample: Sequence[CaseVerdict], *, has_status: bool
    ) -> None:
        """Outputs are counted where there are some, but not before a status: "3 new" misleads."""
        self._ruling = ruling
        self._counts_outputs = not has_status and any(map(distinct_outputs, sample))
        self._fraction_width = 2 * len(str(most_trials)) + 1
        self._interval_width = 9 if any(case.since for case in sample) else 8

    def legend(self, level: Figures) -> str:
        baseline = "baseline → " if self._ruling.comparison else ""
        names = ["passed", "95% interval"] if level >= Figures.BAR else ["passed"]
        if level >= Figures.OUTPUTS and self._counts_outputs:
            names.append("outputs")
        return baseline + " · ".join(names)

    def draw(self, case: CaseVerdict, style: str, level: Figures) -> Content:
        tally, parts = case.tally, []
        if tally.errors and tally.measured:
            parts.append(styled(f"!{tally.errors} ", UNKNOWN))
        # Beside a count that includes history, the baseline's count would look like a change.
        accepted = self._ruling.accepted(case)
        if accepted and tally.measured == case.build.measured + case.reruns.measured:
            parts.append(styled(f"{accepted.fraction} → ", MUTED))
        parts.append(styled(tally.fraction.rjust(self._fraction_width)))
        if level >= Figures.BAR:
            width = _LONG_BAR if level >= Figures.LONG_BAR else _BAR
            parts += [styled("  "), _bar(tally, style, width)]
        if level >= Figures.INTERVAL:
            parts.append(styled(phrases.case_interval(case).rjust(self._interval_width), MUTED))
        if level >= Figures.OUTPUTS and self._counts_outputs:
            parts.append(styled(f" {distinct_outputs(case) or '–':>2}"))
        return joined(*parts)


def _bar(tally: Tally, style: str, width: int) -> Content:
    """Draw the interval in colour on a faint scale, or count the errors if there is no rate."""
    if not tally.measured:
        return styled(count(tally.errors, "error").ljust(width), style)
    bar = phrases.interval_bar(tally, width)
    start, end = len(bar) - len(bar.lstrip("╌")), len(bar.rstrip("╌"))
    return styled(bar, FAINT).stylize(style, start, max(start, end))
