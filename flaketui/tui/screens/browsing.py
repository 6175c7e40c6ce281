"""Looking around the main screen: panes of cases, and the detail of the one under the cursor."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import cast, get_args

from textual import events
from textual.containers import Container, Horizontal
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input, Static

from flaketui.analysis.causes import CauseName
from flaketui.analysis.verdicts import worst_first
from flaketui.model.results import CaseKey
from flaketui.model.text import one_line
from flaketui.model.words import count
from flaketui.tui.content import KEY, shown
from flaketui.tui.key_order import AppWithOrderedKeys
from flaketui.tui.listing import BY_CAUSE, PANE_OF
from flaketui.tui.screens.base import FullScreen
from flaketui.tui.screens.dialogs import Choice, ChoiceDialog
from flaketui.tui.session import Session
from flaketui.tui.widgets.bars import Hint
from flaketui.tui.widgets.detail import TABS, Detail
from flaketui.tui.widgets.line_list import RowOpened
from flaketui.tui.widgets.pane_stack import PaneStack

_SHORT_ID = 32


class CasesShown(Message):
    """The first frame with results is up."""


class BrowsingScreen(FullScreen, inherit_bindings=False):
    AUTO_FOCUS = ""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._listing = session.listing
        self._panes = PaneStack(self.triage, self.keys)
        self._detail = Detail(self.triage, self.keys)
        self._filter = Input(
            placeholder="Words in an id or a variant, or cause:NAME",
            compact=True,
            select_on_focus=False,
        )
        self._filter_line = Horizontal(
            Static(shown("Filter ", KEY)), self._filter, id="filter", classes="field"
        )

    def body(self) -> Sequence[Widget]:
        return Container(self._panes, self._detail, id="body"), self._filter_line

    def on_mount(self) -> None:
        self.redraw()
        leading = (key for pane in self._panes.panes.values() for key in pane.items[:20])
        self.set_class(any(len(key.label) > _SHORT_ID for key in leading), "-long-ids")
        opening, verdicts = self.session.opening, self.triage.ruling.verdicts
        wanted = worst_first(verdicts.variants_of(opening.case)) if opening.case is not None else []
        if wanted and (home := PANE_OF.get(wanted[0].verdict)):
            pane = self._panes.panes[home]
            pane.show(pane.items, wanted[0].key)
            self._enter_pane(home)
        else:
            self._enter_pane(self._panes.first_with_rows())
        if news := self._first_news():
            self.refuse(news)
        if opening.action:
            self.call_later(self.run_action, opening.action)
        self.call_after_refresh(self.run_worker, self._work_ahead, group="ahead")

    async def _work_ahead(self) -> None:
        self.post_message(CasesShown())
        for _ in self._listing.work_ahead(self.triage.ruling):
            await asyncio.sleep(0)
            await cast(AppWithOrderedKeys, self.app).typed.join()  # keys go first

    def _first_news(self) -> str | None:
        ruling, workspace = self.triage.ruling, self.triage.workspace
        said = list(workspace.warnings)
        if ruling.colour == "undecided" and workspace.paths and not said:
            said.append(f"Undecided: {ruling.findings[0].summary}")
        if ruling.is_red_if_pooled:
            said.append(
                "`flaketui gate` takes all these runs as one build, and would be red. "
                f"{self.keys['pooled']} does the same here."
            )
        said += [f"Pattern: {pattern.message}" for pattern in self._detail.patterns]
        more = f" {self.keys['previous_tab']} opens the Gate tab, which has more."
        return said[0] + (more if said[1:] else "") if said else None

    # Drawing

    def redraw(self) -> None:
        if self._panes.list_from(self._listing) and self.focused in self._panes.panes.values():
            self.set_focus(self._panes.active)
        self._follow_cursor()

    def staged(self) -> None:
        self._panes.clear_marks()
        self.redraw()

    def _follow_cursor(self) -> None:
        key, ruling = self._panes.active.current, self.triage.ruling
        if key and self._panes.on_entries:
            standing = ruling.standing(key.id)
            self._detail.show(standing.cases[0] if standing.cases else None, standing)
        else:
            self._detail.show(ruling.verdicts[key] if key else None)
        if self._in_detail and not (self.focused and self.focused.display):
            self.set_focus(self._detail.entrance)
        self.redraw_bars()

    def status(self) -> list[str]:
        marked = len(self._panes.active.marks)
        return [*([f"{marked:,} marked"] if marked else []), *super().status()]

    def hints(self) -> Sequence[Hint]:
        if self.focused is self._filter:
            return [("open", "keep the filter"), ("back", "clear it")]
        if self._in_detail:
            layout = "inline" if self._detail.side_by_side else "side by side"
            diff = (
                [("mark", "diff from here"), ("side_by_side", layout)]
                if self._detail.outputs.display
                else []
            )
            return [
                ("back", "back"),
                *diff,
                ("zoom", "zoom"),
                ("next_tab", "tab"),
                ("copy", "copy"),
            ]
        return self._hints_for_a_pane()

    def _hints_for_a_pane(self) -> Sequence[Hint]:
        raise NotImplementedError

    # Focus and the cursor

    @property
    def _in_detail(self) -> bool:
        return self.focused in (self._detail.outputs, self._detail.page)

    def _enter_pane(self, name: str) -> None:
        self.remove_class("-in-detail")
        self._panes.activate(name)
        self.set_focus(self._panes.active)
        self._follow_cursor()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        """The mouse moves the focus too."""
        focused = self.focused
        self.set_class(self._in_detail, "-in-detail")
        if focused and focused.id in self._panes.panes and focused is not self._panes.active:
            self._enter_pane(focused.id)
        self.redraw_bars()

    def on_cursor_moved(self) -> None:
        self._follow_cursor()

    def on_row_opened(self, event: RowOpened) -> None:
        self.action_open()

    def action_broken(self) -> None:
        self._enter_pane("broken")

    def action_flaky(self) -> None:
        self._enter_pane("flaky")

    def action_stable(self) -> None:
        self._enter_pane("stable")

    def action_entries(self) -> None:
        self._enter_pane("entries")

    def action_next_pane(self) -> None:
        self._enter_pane(self._panes.neighbour(1))

    def action_previous_pane(self) -> None:
        self._enter_pane(self._panes.neighbour(-1))

    def action_open(self) -> None:
        if self.focused is self._filter:
            self.on_input_submitted()
            return
        self.add_class("-in-detail")
        self.set_focus(
            self._detail.page if self.focused is self._detail.outputs else self._detail.entrance
        )

    def action_back(self) -> None:
        if self.focused is self._filter:
            self._clear_filter()
        elif self.focused is self._detail.page and self._detail.entrance is not self._detail.page:
            self.set_focus(self._detail.entrance)
            return
        elif self._in_detail:
            pass
        elif self.has_class("-zoomed"):
            self.action_zoom()
        elif self._panes.active.marks:
            self._panes.clear_marks()
        else:
            self._clear_filter()
        self._enter_pane(self._panes.active_name)

    # The detail

    def action_tab(self, index: int) -> None:
        self._detail.open_tab(index)
        if self._in_detail:
            self.set_focus(self._detail.entrance)
        self.redraw_bars()

    def action_next_tab(self) -> None:
        self.action_tab(TABS.index(self._detail.tab) + 1)

    def action_previous_tab(self) -> None:
        self.action_tab(TABS.index(self._detail.tab) - 1)

    def action_explain_ruling(self) -> None:
        self.action_tab(TABS.index("Gate"))

    def action_scroll_detail_down(self) -> None:
        self._detail.page.scroll_by(3)

    def action_scroll_detail_up(self) -> None:
        self._detail.page.scroll_by(-3)

    def action_side_by_side(self) -> None:
        self._detail.toggle_side_by_side()
        self.redraw_bars()
        if not self._detail.has_diff:
            self.refuse("There is no diff here: that takes two outputs, or two messages.")

    def action_zoom(self) -> None:
        self.toggle_class("-zoomed")
        self._panes.zoom(self.has_class("-zoomed"))

    def action_copy(self) -> None:
        group = self._detail.outputs.current
        if self._in_detail and group:
            text, what = group.text, f"the output ({count(len(group.text), 'character')})"
        elif keys := self._chosen("copy"):
            text, what = "\n".join(key.id for key in keys), count(len(keys), "id")
        else:
            return
        self.app.copy_to_clipboard(text)
        self.say(f"Copied {what}, if this terminal lets programs copy.")

    # Filtering, sorting and marking

    def action_filter(self) -> None:
        self._filter_line.display = True
        self.set_focus(self._filter)

    def on_input_changed(self, event: Input.Changed) -> None:
        if (typed := one_line(event.value)) != event.value:  # pasted control characters
            self._filter.value = typed
        self._listing.filter = typed
        self.redraw()
        if not self._panes.active.items:
            self._panes.activate(self._panes.first_with_rows())
            self._follow_cursor()
            if self.focused is not self._filter:
                self.set_focus(self._panes.active)

    def on_input_submitted(self) -> None:
        self._filter_line.display = bool(self._filter.value)
        self._enter_pane(self._panes.active_name)

    def _clear_filter(self) -> None:
        with self._filter.prevent(Input.Changed):
            self._filter.value = self._listing.filter = ""
        self._filter_line.display = False
        self.redraw()

    def action_cause(self) -> None:
        ruling = self.triage.ruling
        causes = self._listing.causes(ruling)
        choices = [
            Choice(
                str(number), f"{name} ({causes[name]:,})", partial(self._filter_by, BY_CAUSE + name)
            )
            for number, name in enumerate(filter(causes.get, get_args(CauseName)), 1)
        ]
        if choices:
            self.app.push_screen(
                ChoiceDialog("Filter by cause", "Show only the cases with this cause.", choices)
            )
        else:
            self.refuse("Nothing failed or errored, so there are no causes.")

    def _filter_by(self, words: str) -> None:
        self._filter_line.display = True
        self._filter.value = words

    def action_sort(self) -> None:
        self._listing.next_order()
        self.redraw()
        self.say(f"Sorted: {self._listing.order}.")

    def action_mark(self) -> None:
        if self._in_detail and self._detail.outputs.display:
            self._detail.pin()
        elif self._chosen("mark"):
            self._panes.active.toggle_mark()

    def action_mark_all(self) -> None:
        if self._chosen("mark"):
            self._panes.toggle_all_marks()
            self.redraw_bars()

    def _chosen(self, verb: str) -> list[CaseKey]:
        if not (keys := self._panes.active.chosen):
            self.refuse(f"This pane is empty, so there is nothing to {verb}.")
        return keys
