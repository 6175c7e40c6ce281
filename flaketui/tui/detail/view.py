"""The widget that shows the open tab."""

from functools import partial

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.explaining.contrast import telling_trial
from flaketui.gate.entries import Standing
from flaketui.model.text import one_line
from flaketui.tui.content import (
    BLANK,
    clickable,
    fit,
    joined,
    lines,
    styled,
)
from flaketui.tui.detail import (
    answers,
    checks,
    failures,
    gate,
    history,
    jobs,
    outputs,
    paths,
    scores,
    transcript,
    why,
)
from flaketui.tui.detail.heading import heading, lines_for_a_question, question_lines
from flaketui.tui.detail.summary import page_without_a_case
from flaketui.tui.detail.tab import Layout, PairPicker, Tab
from flaketui.tui.session import Session
from flaketui.tui.styles import (
    FAINT,
    KEY,
    MUTED,
    TITLE,
)
from flaketui.tui.widgets.line_list import CursorMoved, LineList
from flaketui.tui.widgets.page import Page

# In the order of the frame's title. The detail opens on the first that applies to the case.
TABS: tuple[type[Tab], ...] = (
    why.WhyTab,
    answers.AnswersTab,
    failures.FailureTab,
    outputs.OutputsTab,
    transcript.TranscriptTab,
    history.HistoryTab,
    jobs.JobsTab,
    jobs.VariantsTab,
    checks.ChecksTab,
    scores.ScoresTab,
    paths.PathsTab,
    gate.GateTab,
)
_SHORT = 14  # under this height, the summary's lines are cut


class ComparisonList(LineList[int]):
    """The rows of a comparison, with a mark on the pinned one."""

    comparison: PairPicker | None = None

    def row(self, item: int, width: int) -> Content:
        assert self.comparison
        is_pinned = self.comparison.size > 1 and item == self.comparison.old
        return styled("◆ " if is_pinned else "  ", KEY) + self.comparison.row(item, width - 2)


class Detail(Vertical):
    """The selected case, in a frame whose title lists the tabs."""

    def __init__(self, session: Session) -> None:
        super().__init__(id="detail")
        self.rows = ComparisonList("outputs")
        self.page = Page(id="page")
        self.side_by_side = False
        self._session = session
        self._tabs = [tab(session) for tab in TABS]
        self._offered = [tab for tab in self._tabs if tab.applies_to(None)]
        self._tab = self._offered[0]
        self._chosen: Tab | None = None  # by the user; it is open wherever it applies
        self._summary = Static(id="summary")
        self._caption = Static(id="caption")
        self._case: CaseVerdict | None = None
        self._standing: Standing | None = None
        self._comparisons: dict[Tab, PairPicker | None] = {}  # of the selected case

    def compose(self) -> ComposeResult:
        yield from (self._summary, self.rows, self._caption, self.page)

    @property
    def comparison(self) -> PairPicker | None:
        """What the open tab compares, if anything."""
        if self._case and self._tab not in self._comparisons:
            self._comparisons[self._tab] = self._tab.comparison(self._case)
        return self._comparisons.get(self._tab)

    @property
    def command(self) -> str | None:
        """The shell line that the open tab offers, if any."""
        return self._tab.command(self._case) if self._case else None

    @property
    def shows_two_columns(self) -> bool:
        """Whether a diff is side by side. In the detail, it then takes the verdict's room."""
        return self.side_by_side and self.comparison is not None and self.comparison.size > 1

    @property
    def entrance(self) -> Widget:
        """The widget that takes the focus when the user enters the detail."""
        return self.rows if self.comparison and self.comparison.size > 1 else self.page

    def show(self, case: CaseVerdict | None, standing: Standing | None = None) -> None:
        """Show a case or, if there is none, the quarantine entry that is selected."""
        is_new = case is not self._case
        self._case, self._standing = case, standing
        if is_new:
            self._comparisons.clear()
        self._choose_tab()
        self._draw(is_new_case=is_new)

    def _choose_tab(self) -> None:
        case = self._case
        self._offered = [tab for tab in self._tabs if tab.applies_to(case)]
        if self._chosen and self._chosen in self._offered:
            self._tab = self._chosen
        else:
            telling = (tab for tab in self._offered if case and tab.is_most_telling(case))
            self._tab = next(telling, self._offered[0])

    def open_tab(self, title: str) -> None:
        self._chosen = next(tab for tab in self._tabs if tab.title == title)
        self._choose_tab()
        self._draw()
        self.page.action_top()

    def neighbouring_tab(self, step: int) -> str:
        """Return the title of the next tab for 1, and of the previous one for -1."""
        return self._offered[(self._offered.index(self._tab) + step) % len(self._offered)].title

    def pin(self) -> None:
        """Diff from the row under the cursor from now on."""
        if self.comparison:
            self.comparison.old = self.comparison.new
            self.rows.refresh()
            self._draw_comparison(self.comparison)

    def toggle_side_by_side(self) -> None:
        self.side_by_side = not self.side_by_side
        if self.comparison is None:
            self._chosen = None
        self._choose_tab()
        self._draw()
        self.page.action_top()

    def on_cursor_moved(self, event: CursorMoved) -> None:
        event.stop()
        if self.comparison:
            self.comparison.new = self.rows.cursor
            self._draw_comparison(self.comparison)

    def on_resize(self) -> None:
        self._draw_frame()
        self._draw_summary()

    def _draw(self, *, is_new_case: bool = False) -> None:
        case, comparison, build_page = self._case, self.comparison, self._tab.build_page()
        if comparison is not self.rows.comparison:
            self.rows.comparison = comparison
            self.rows.scroll_to(y=0, animate=False, immediate=True)
            self.rows.show(
                range(comparison.size if comparison else 0), comparison.new if comparison else 0
            )
        self.rows.display = comparison is not None and comparison.is_listed
        self._summary.display = case is not None and build_page is None
        self._draw_frame()
        if build_page or case is None:
            page = build_page or page_without_a_case(self._standing, self._session)
            self.page.show(lambda _: page, from_top=is_new_case and not build_page)
            return
        self._draw_summary()
        if comparison:
            self._draw_comparison(comparison, from_top=is_new_case)
        else:
            self.page.show(partial(self._tab.page, case), from_top=is_new_case)

    def _draw_summary(self) -> None:
        case, (width, height) = self._case, self.size
        if case is None or not self._summary.display or not width:
            return
        width = max(10, width - 2)  # less its padding
        owner = self._session.owners.known(case.trials, self._session.ruling.policy) or ""
        question = question_lines(telling_trial(case), width, lines_for_a_question(height))
        gives_way = self.shows_two_columns and self.screen.has_class("-in-detail")
        summary = BLANK if gives_way else self._tab.summary(case)
        if summary and height < _SHORT:
            # The first line is the verdict, which the case's own row shows too.
            rows = summary.split("\n")[bool(question) :]
            summary = lines(fit(row, width) for row in rows)
        self._summary.update(lines(filter(None, [heading(case, owner, width), *question, summary])))

    def _draw_comparison(self, comparison: PairPicker, *, from_top: bool = True) -> None:
        def draw(width: int) -> Content:
            return comparison.page(Layout(width, self.size.height, self.side_by_side))

        self.page.show(draw, from_top=from_top)
        caption = styled(comparison.caption(), MUTED)
        self._caption.update(joined(styled("─ ", FAINT), caption, styled(" " + "─" * 400, FAINT)))

    def _draw_frame(self) -> None:
        if self._standing and not self._case:
            self.border_title = styled(one_line(self._standing.entry.case), TITLE)
        else:
            self.border_title = self._tab_bar(self.size.width - 4)
        self._caption.display = self.rows.display and self.size.height >= _SHORT
        self.rows.styles.height = min(len(self.rows.items), max(3, self.size.height // 3))

    def _tab_bar(self, width: int) -> Content:
        """List the tabs. If they do not fit, those farthest from the open one are left out."""
        labels, at = list(map(self._tab_label, self._offered)), self._offered.index(self._tab)
        start, end, more = 0, len(labels), styled("…", MUTED)
        while True:
            shown = [more] * (start > 0) + labels[start:end] + [more] * (end < len(labels))
            bar = styled(" · ", MUTED).join(shown)
            if bar.cell_length <= width or end - start == 1:
                return bar
            if at - start >= end - 1 - at:
                start += 1
            else:
                end -= 1

    def _tab_label(self, tab: Tab) -> Content:
        label = styled(f"[{tab.title}]", KEY) if tab is self._tab else styled(tab.title, MUTED)
        return clickable(label, f"screen.tab({tab.title!r})")
