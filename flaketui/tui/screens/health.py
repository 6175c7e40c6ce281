"""What flakiness costs: a plot of the weeks, and the tests to fix first."""

import asyncio
from collections.abc import Sequence
from typing import ClassVar

from rich.cells import cell_len
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from flaketui.analysis.trends.health import Week
from flaketui.history.project_history import USUAL_DAYS, ProjectHealth, ProjectHistory
from flaketui.model.errors import FlaketuiError
from flaketui.model.words import percent
from flaketui.reports.commands.health_report import LEGEND, bar_of, rows_of_tests, summary
from flaketui.tui.content import BLANK, fit, fit_tail, joined, lines, styled
from flaketui.tui.keys import MATRIX_SCOPES, bindings_for
from flaketui.tui.screens.base import FullScreen
from flaketui.tui.session import Session
from flaketui.tui.styles import BAD, FAINT, MUTED, TITLE, WARNING
from flaketui.tui.widgets.bars import Hint
from flaketui.tui.widgets.line_list import LineList

_SPANS = (7, USUAL_DAYS, 90, 365)
_STYLES = WARNING, BAD, FAINT  # in the order of `LEGEND`
_WIDEST_COLUMN = 9
_WIDEST_OWNER = 20


def plot(weeks: Sequence[Week], width: int, height: int) -> list[Content]:
    """Draw a column for each week, in which its builds are stacked as shares of the whole."""
    weeks = weeks[-width:]
    step = min(_WIDEST_COLUMN, width // len(weeks))
    thickness = max(1, step - 1 - step // 4)
    columns = [
        [
            styled((sign * thickness).ljust(step), style)
            for part, style in zip(bar_of(week, height), _STYLES, strict=True)
            for sign in part
        ]
        or [styled(" " * step)] * height
        for week in weeks
    ]
    rows = [joined(*cells) for cells in zip(*columns, strict=True)][::-1]
    every = -(-len("Jan 01 ") // step)  # so many columns share a date
    dates = "".join(f"{week.start:%b %d}".ljust(step * every) for week in weeks[::every])
    if step > len("100%"):
        shares = (percent(w.flaky_red_builds / w.builds) if w.builds else "" for w in weeks)
        rows.append(styled("".join(share.ljust(step) for share in shares), WARNING))
    return [*rows, styled(dates.rstrip(), MUTED)]


class FlakyList(LineList[int]):
    """A row for each flaky test. Its items are numbers in `Health.tests`."""

    def __init__(self) -> None:
        super().__init__("health-tests")
        self._rows: list[list[str]] = []
        self._widths: list[int] = []

    def show_tests(self, found: ProjectHealth) -> None:
        self._rows = rows_of_tests(found)
        self._widths = [max(map(cell_len, column)) for column in zip(*self._rows, strict=True)]
        self._widths[-1] = min(self._widths[-1], _WIDEST_OWNER) if any(found.owners) else 0
        self.when_empty = styled("No test was seen to be flaky.", MUTED)
        self.show(range(len(found.health.tests)), 0)

    def heading(self, width: int) -> Content:
        return styled(self.row(-1, width).plain, MUTED) if self.items else BLANK

    def row(self, item: int, width: int) -> Content:
        reddened, by_week, last, test, owner = self._rows[item + 1]
        widths = self._widths
        start = joined(reddened.rjust(widths[0]), "  ", styled(by_week.ljust(widths[1]), WARNING))
        end = joined("  ", fit(styled(owner), widths[4])) if widths[4] else BLANK
        room = width - start.cell_length - end.cell_length - 2
        if room - widths[3] >= widths[2] + 2:  # The date is shown only if no name is cut for it.
            end = joined("  ", styled(last.ljust(widths[2]), MUTED), end)
        return joined(start, "  ", fit_tail(test, max(8, min(room, widths[3]))), end)


class HealthScreen(FullScreen, inherit_bindings=False):
    """The stored builds' health or, if none are stored, that of the results that are open."""

    SCOPES = MATRIX_SCOPES
    BINDINGS: ClassVar[list[BindingType]] = bindings_for(MATRIX_SCOPES)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.chosen_test: str | None = None  # the id of the one that the user opened
        self._days = USUAL_DAYS
        self._found: ProjectHealth | None = None
        self._weeks = Static(styled("Reading the builds…", MUTED), id="health-weeks")
        self._heading, self._list = Static(id="health-heading"), FlakyList()

    def body(self) -> Sequence[Widget]:
        frame = Vertical(self._heading, self._list, id="health")
        frame.border_title = styled("Fix these first", TITLE)
        legend = zip(LEGEND, _STYLES, strict=True)
        self._weeks.border_subtitle = styled("  ").join(
            joined(styled(sign, style), f" {meaning}") for (sign, meaning), style in legend
        )
        return [self._weeks, frame]

    def hints(self) -> Sequence[Hint]:
        spans = [("left", "fewer days"), ("right", "more days")]
        return [
            ("back", "back"),
            *([("open", "go to the test")] if self._list.items else []),
            *spans,
        ]

    def on_mount(self) -> None:
        self._show_span(self._days)
        self.redraw()

    def on_resize(self) -> None:
        if self._found is None:
            return
        width, weeks = max(10, self.size.width - 4), self._found.health.weeks
        sentences = [
            *map(styled, summary(self._found)),
            *(styled(each, WARNING) for each in self._found.lacks[:2]),
        ]
        plotted = plot(weeks, width, max(3, min(12, self.size.height // 4))) if weeks else []
        self._weeks.update(lines([*sentences, *plotted]))
        self._heading.update(joined(" ", self._list.heading(self.size.width - 5)))

    def action_left(self) -> None:
        self._change_span(-1)

    def action_right(self) -> None:
        self._change_span(1)

    def action_open(self) -> None:
        if self._found and self._list.current is not None:
            test = self._found.health.tests[self._list.current].id
            if self.triage.ruling.verdicts.results.keys_of(test):
                self.chosen_test = test
                self.action_back()
            else:
                self.refuse("The results that are open do not have this test.")

    def _change_span(self, step: int) -> None:
        index = _SPANS.index(self._days) + step
        if 0 <= index < len(_SPANS):
            self._show_span(_SPANS[index])
        else:
            self.refuse("For another span, use `flaketui health --days N`.")

    def _show_span(self, days: int) -> None:
        self._days = days
        self.run_worker(self._load(), group="health", exclusive=True)

    async def _load(self) -> None:
        self._weeks.border_title = styled(f"Builds by week · {self._days} days …", TITLE)
        try:
            self._found = await asyncio.to_thread(self._read, self._days)
        except FlaketuiError as error:
            self._weeks.update(styled(str(error), WARNING))
            return
        self._weeks.border_title = styled(f"Builds by week · {self._days} days", TITLE)
        self._list.show_tests(self._found)
        self.on_resize()
        self.redraw()

    def _read(self, days: int) -> ProjectHealth:
        workspace = self.triage.workspace
        history = ProjectHistory(workspace.repo, self.triage.ruling.policy, workspace.ci)
        found = history.health(days)
        return found if found.health.builds else history.health(days, workspace.loaded.results)
