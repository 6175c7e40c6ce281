"""The main screen: panes of cases, and the detail of the one under the cursor."""

import asyncio
import time
from collections.abc import Sequence
from itertools import chain, islice
from typing import ClassVar, cast

from textual.binding import BindingType
from textual.containers import Horizontal
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input, Static

from flaketui.analysis.case_verdict import worst_first
from flaketui.model.case_key import CaseKey
from flaketui.model.text import one_line
from flaketui.tui.content import (
    styled,
)
from flaketui.tui.detail.view import Detail
from flaketui.tui.key_order import AppWithOrderedKeys
from flaketui.tui.keys import CASES_SCOPES, bindings_for, textual_action
from flaketui.tui.panes.names import split_name
from flaketui.tui.panes.stack import PanesAndDetail, PaneStack
from flaketui.tui.screens.base import FullScreen
from flaketui.tui.screens.pane_hints import EDITOR_HINT, pane_hints
from flaketui.tui.session import Session
from flaketui.tui.styles import (
    KEY,
    WARNING,
)
from flaketui.tui.widgets.bars import Hint
from flaketui.tui.widgets.tips import TipLine

_LONGEST_SHORT_ID, _LONGEST_USUAL_NAME = 32, 52
_KEYS_MEASURED = 60
_SECONDS_OF_WORK_AHEAD = 0.004
_MORE_IN_THE_GATE_TAB = " The Gate tab has more."
_FILTER_PLACEHOLDER = "words  is:red  is:quarantined  @owner  check:NAME  variant:NAME"


class CasesShown(Message):
    """The first frame with results has been drawn."""


class CasesScreen(FullScreen, inherit_bindings=False):
    """Moves the focus, the cursor and the filter. Other keys are handled in `actions/`."""

    AUTO_FOCUS = ""
    SCOPES = CASES_SCOPES
    BINDINGS: ClassVar[list[BindingType]] = bindings_for(CASES_SCOPES)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.panes = PaneStack(session)
        self.detail = Detail(session)
        self._filter = Input(placeholder=_FILTER_PLACEHOLDER, compact=True, select_on_focus=False)
        label = Static(styled("Filter ", KEY))
        self._filter_line = Horizontal(label, self._filter, id="filter", classes="field")
        self._tip = TipLine(session.opening.tips, session.keys)
        self._widen_for_long_names()

    def _widen_for_long_names(self) -> None:
        ruling = self.triage.ruling
        keys = list(islice(chain(ruling.reds, ruling.verdicts.results.cases), _KEYS_MEASURED))
        names = (split_name(key)[1] for key in keys)
        self.set_class(any(len(key.label) > _LONGEST_SHORT_ID for key in keys), "-long-ids")
        self.set_class(any(len(name) > _LONGEST_USUAL_NAME for name in names), "-long-names")

    def body(self) -> Sequence[Widget]:
        return PanesAndDetail(self.panes, self.detail, id="body"), self._filter_line, self._tip

    def on_mount(self) -> None:
        self.redraw()
        self._go_to_first_case()
        opening = self.session.opening
        if not opening.tips:
            self._show_first_warning()
        if opening.action:
            self.call_later(self.run_action, textual_action(opening.action))
        if opening.job:
            from flaketui.tui.actions.rerun import watch_job  # The runner is slow to import.

            self.call_later(watch_job, self, opening.job)
        self.call_after_refresh(self.run_worker, self._work_ahead, group="ahead")

    def _go_to_first_case(self) -> None:
        wanted = self.session.opening.case
        cases = worst_first(self.triage.ruling.verdicts.variants_of(wanted)) if wanted else []
        cases.sort(key=lambda case: (not self.triage.ruling.blames(case.key), case.is_only_history))
        is_found = cases and self.panes.go_to(cases[0].key)
        self.enter_pane(self.panes.active_name if is_found else self.panes.first_with_rows())

    def _show_first_warning(self) -> None:
        ruling = self.triage.ruling
        warnings = list(self.triage.workspace.warnings)
        if ruling.colour == "undecided" and self.triage.workspace.paths and not warnings:
            warnings.append(f"Undecided: {ruling.findings[0].summary}")
        patterns = [each.message for each in self.session.patterns if not each.is_past]
        if warnings:
            has_more = len(warnings) > 1 or patterns
            self.say(warnings[0] + (_MORE_IN_THE_GATE_TAB if has_more else ""), WARNING)
        elif patterns:  # It is only a lead, so only its first sentence takes room from the cases.
            lead = patterns[0].partition(". ")[0].removesuffix(".")
            self.say(f"Pattern: {lead}.{_MORE_IN_THE_GATE_TAB}", WARNING)

    async def _work_ahead(self) -> None:
        self.post_message(CasesShown())
        paused = time.monotonic()
        for _ in self.session.listing.work_ahead(self.triage.ruling):
            if time.monotonic() - paused > _SECONDS_OF_WORK_AHEAD:
                await asyncio.sleep(0)
                await cast(AppWithOrderedKeys, self.app).typed.join()  # Keys go first.
                paused = time.monotonic()

    # What actions use

    @property
    def in_detail(self) -> bool:
        return self.focused in (self.detail.rows, self.detail.page)

    def chosen(self, verb: str) -> list[CaseKey]:
        """Return the cases that a key acts on. If there are none, say so."""
        keys = self.panes.active.chosen
        if not keys and self.panes.active.items:
            self.refuse(f"These no longer run. {self.session.keys['right']} lists them.")
        elif not keys:
            self.refuse(f"This pane is empty, so there is nothing to {verb}.")
        return keys

    def enter_pane(self, name: str) -> None:
        self.remove_class("-in-detail")
        self.panes.activate(name)
        self.set_focus(self.panes.active)
        self.on_cursor_moved()

    def follow_panes(self) -> None:
        """Show the case that the panes have gone to. The detail keeps the focus, if it has it."""
        if self.in_detail:
            self.on_cursor_moved()
        else:
            self.enter_pane(self.panes.active_name)

    def filter_by(self, words: str) -> None:
        self._filter_line.display = True
        self._filter.value = words

    # Drawing

    def redraw(self) -> None:
        has_moved = self.panes.reload()
        if has_moved and self.focused in self.panes.by_name.values():
            self.set_focus(self.panes.active)
        self.on_cursor_moved()

    def after_staging(self) -> None:
        self.panes.clear_marks()
        self.redraw()

    def on_cursor_moved(self) -> None:
        key, ruling = self.panes.active.case, self.triage.ruling
        if key and self.panes.on_entries:
            standing = ruling.standing(key.id)
            self.detail.show(standing.cases[0] if standing.cases else None, standing)
        else:
            self.detail.show(ruling.verdicts[key] if key else None)
        self._tip.show(key.id if key else "")
        if self.in_detail and not (self.focused and self.focused.display):
            self.set_focus(self.detail.entrance)
        self.redraw_bars()

    def redraw_bars(self) -> None:
        self.place = "In the detail" if self.in_detail else f"In the {self.panes.active.title} pane"
        self.set_class(self.detail.shows_two_columns, "-two-columns")
        super().redraw_bars()

    def status(self) -> list[str]:
        marked = len(self.panes.active.marks)
        return [f"{marked:,} marked", *super().status()] if marked else super().status()

    def hints(self) -> Sequence[Hint]:
        if self.focused is self._filter:
            return [("open", "keep the filter"), ("back", "clear it")]
        if self.in_detail:
            hints = [("back", "back")]
            if self.detail.comparison and self.detail.comparison.size > 1:
                other_layout = "inline" if self.detail.side_by_side else "side by side"
                hints += [("mark", "diff from here"), ("side_by_side", other_layout)]
            return [*hints, ("zoom", "zoom"), ("next_tab", "tab"), ("copy", "copy"), EDITOR_HINT]
        return pane_hints(self.session, self.panes)

    # The focus

    def on_descendant_focus(self) -> None:
        """Follow the focus when the mouse moves it."""
        focused = self.focused
        self.set_class(self.in_detail, "-in-detail")
        if focused and focused.id in self.panes.by_name and focused is not self.panes.active:
            self.enter_pane(focused.id)
        self.redraw_bars()

    def action_broken(self) -> None:
        self.enter_pane("broken")

    def action_flaky(self) -> None:
        self.enter_pane("flaky")

    def action_stable(self) -> None:
        self.enter_pane("stable")

    def action_entries(self) -> None:
        self.enter_pane("entries")

    def action_next_pane(self) -> None:
        self.enter_pane(self.panes.neighbour(1))

    def action_previous_pane(self) -> None:
        self.enter_pane(self.panes.neighbour(-1))

    def action_open(self) -> None:
        if self.focused is self._filter:
            self.on_input_submitted()
        elif self.in_detail or self.panes.active.under_cursor or not self.panes.active.items:
            self.add_class("-in-detail")
            self.set_focus(self.detail.page if self.in_detail else self.detail.entrance)
        else:  # It is the count of the cases that no longer run.
            self.action_right()

    def action_right(self) -> None:
        if not self.in_detail and not self.panes.active.set_unfolded(True):
            self.action_open()

    def action_left(self) -> None:
        if self.in_detail:
            self.enter_pane(self.panes.active_name)
        elif not self.panes.active.set_unfolded(False):
            self.refuse("This row has nothing to fold.")

    def action_back(self) -> None:
        """Take one step back: out of the detail, then the zoom, then the marks, then the filter."""
        if self.in_detail:
            if self.focused is not self.detail.entrance:
                self.set_focus(self.detail.entrance)
                return
        elif self.focused is self._filter:
            self._clear_filter()
        elif self.has_class("-zoomed"):
            self.action_zoom()
        elif self.panes.active.marks:
            self.panes.clear_marks()
        else:
            self._clear_filter()
        self.enter_pane(self.panes.active_name)

    def action_zoom(self) -> None:
        self.toggle_class("-zoomed")
        self.panes.share_height()

    def action_policy(self) -> None:
        from flaketui.tui.screens.policy import PolicyScreen  # The first frame does not need it.

        editor = PolicyScreen(self.session, self.panes.active.case)
        self.app.push_screen(editor, lambda _: self.redraw())

    # The detail

    def action_tab(self, title: str) -> None:
        self.detail.open_tab(title)
        if self.in_detail:
            self.set_focus(self.detail.entrance)
        self.redraw_bars()

    def action_next_tab(self) -> None:
        self.action_tab(self.detail.neighbouring_tab(1))

    def action_previous_tab(self) -> None:
        self.action_tab(self.detail.neighbouring_tab(-1))

    def action_explain_ruling(self) -> None:
        self.action_tab("Gate")

    def action_scroll_detail_down(self) -> None:
        self.detail.page.scroll_by(3)

    def action_scroll_detail_up(self) -> None:
        self.detail.page.scroll_by(-3)

    # The filter

    def action_filter(self) -> None:
        self._filter_line.display = True
        self.set_focus(self._filter)

    def on_input_changed(self, event: Input.Changed) -> None:
        typed = one_line(event.value)
        if typed != event.value:  # Control characters were pasted.
            self._filter.value = typed
        self.session.listing.filter.typed = typed
        self.redraw()
        if not self.panes.active.listed:
            self.panes.activate(self.panes.first_with_rows())
            self.on_cursor_moved()
            if self.focused is not self._filter:
                self.set_focus(self.panes.active)

    def on_input_submitted(self) -> None:
        self._filter_line.display = bool(self._filter.value)
        self.enter_pane(self.panes.active_name)

    def _clear_filter(self) -> None:
        with self._filter.prevent(Input.Changed):
            self._filter.value = self.session.listing.filter.typed = ""
        self._filter_line.display = False
        self.redraw()
