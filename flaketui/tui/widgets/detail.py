"""The right side: the case under the cursor, its outputs or routes, and a diff of two."""

from functools import partial

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from flaketui.analysis.grouping.outputs import Group, default_pair, output_groups
from flaketui.analysis.patterns import Pattern, patterns_in
from flaketui.analysis.routes import Route, has_routes, with_earlier_passes
from flaketui.analysis.verdicts import CaseVerdict, Verdicts
from flaketui.gate.entries import Standing
from flaketui.model.results import ERROR, FAIL, PASS, CaseKey
from flaketui.model.text import one_line
from flaketui.reports.phrases import first_line
from flaketui.triage.staging import Triage
from flaketui.tui import case_content, paths_content
from flaketui.tui.case_content import OUTCOME_SIGNS
from flaketui.tui.content import (
    BLANK,
    FAINT,
    KEY,
    MUTED,
    clickable,
    fitted,
    joined,
    key_fitted,
    lines,
    shown,
)
from flaketui.tui.diff_content import diff_content
from flaketui.tui.history_content import history_page
from flaketui.tui.keys import Keymap
from flaketui.tui.paths_content import RouteGroup
from flaketui.tui.widgets.line_list import CursorMoved, LineList
from flaketui.tui.widgets.page import Page

TABS = ("Outputs", "History", "Checks", "Paths", "Gate")
_ROWS_FOR_A_CALL_A_LINE = 20
_NOUNS = {PASS: "pass", FAIL: "failure", ERROR: "error"}


class OutputList(LineList[Group]):
    """The diff runs from the pinned output to the one under the cursor."""

    pinned = 0

    def row(self, item: Group, width: int) -> Content:
        sign, style = OUTCOME_SIGNS[item.outcome]
        is_pinned = len(self.items) > 1 and item is self.items[self.pinned]
        pin = shown("◆ " if is_pinned else "  ", KEY)
        if isinstance(item, RouteGroup):
            return pin + paths_content.route_row(item, width - pin.cell_length)
        times = "" if item.source else f"×{item.count}"
        lead = joined(
            pin,
            shown(f"{sign} {times:<{len(str(self.items[0].count)) + 1}}  ", f"bold {style}"),
        )
        failed = one_line(", ".join(item.example.failed_checks), max(8, width // 3))
        score = item.first.score if item.first and item.example.judge else None
        if score is not None and failed in ("", "judge"):
            failed = f"judge {score:.2g}"
        remark = item.source or failed
        checks = shown(f"  {remark}" if remark else "", style)
        if not item.text:
            text = shown("(no output)" if item.example.output is None else "(empty)", MUTED)
        else:
            text = shown(
                first_line(item.text, 300)
                if item.example.output is None
                else one_line(item.text, 300)
            )
        return joined(lead, fitted(text, width - lead.cell_length - checks.cell_length), checks)


class Detail(Vertical):
    def __init__(self, triage: Triage, keys: Keymap) -> None:
        super().__init__(id="detail")
        self.outputs = OutputList("outputs")
        self.page = Page(id="page")
        self.tab = TABS[0]
        self.side_by_side = False
        self._triage = triage
        self._keys = keys
        self._summary = Static(id="summary")
        self._caption = Static(id="caption")
        self._case: CaseVerdict | None = None
        self._orphan: Standing | None = None
        self._routes: list[Route] = []
        self._knows_paths = False  # for good, so that the tab does not come and go with the cursor
        self._patterns: tuple[Verdicts, list[Pattern]] | None = None

    def compose(self) -> ComposeResult:
        yield from (self._summary, self.outputs, self._caption, self.page)

    @property
    def entrance(self) -> Widget:
        """What takes the focus when the user comes in."""
        return self.outputs if self.outputs.display and len(self.outputs.items) > 1 else self.page

    @property
    def patterns(self) -> list[Pattern]:
        verdicts = self._triage.ruling.verdicts
        if self._patterns is None or self._patterns[0] is not verdicts:
            self._patterns = verdicts, patterns_in(verdicts)
        return self._patterns[1]

    @property
    def has_diff(self) -> bool:
        """Two outputs can be compared, or two messages, but not one with the other."""
        if self.outputs.cursor == self.outputs.pinned:
            return False
        pair = [self.outputs.items[index] for index in (self.outputs.pinned, self.outputs.cursor)]
        outputs = sum(group.example.output is not None for group in pair)
        return outputs == 2 or (outputs == 0 and all(group.text for group in pair))

    def show(self, case: CaseVerdict | None, orphan: Standing | None = None) -> None:
        """`orphan` is an entry that matches no case."""
        is_new = case is not self._case
        self._case, self._orphan = case, orphan
        if is_new:
            self._routes = with_earlier_passes(case) if case and has_routes(case) else []
            self._knows_paths |= bool(self._routes)
            self._fill_list()
        self._draw(from_top=is_new and self.tab != "Gate")

    def _fill_list(self) -> None:
        case = self._case
        if self.tab == "Paths":
            groups = paths_content.route_groups(self._routes)
            self.outputs.pinned, cursor = 0, min(1, len(groups) - 1)
        else:
            accepted = self._triage.ruling.accepted(case) if case else None
            groups = output_groups(case, accepted.output if accepted else None) if case else []
            self.outputs.pinned, cursor = default_pair(groups)
        self.outputs.scroll_to(y=0, animate=False, immediate=True)
        self.outputs.show(groups, groups[cursor] if groups else None)

    def forget_patterns(self) -> None:
        self._patterns = None

    def open_tab(self, index: int) -> None:
        before, self.tab = self.tab, TABS[index % len(TABS)]
        if self.tab == "Paths" and not self._knows_paths:  # on past it, whichever way that is
            self.tab = "Checks" if before == "Gate" else "Gate"
        if (before == "Paths") != (self.tab == "Paths"):
            self._fill_list()
        self._draw(from_top=True)

    def pin(self) -> None:
        self.outputs.pinned = self.outputs.cursor
        self.outputs.refresh()
        self._draw_diff()

    def toggle_side_by_side(self) -> None:
        self.side_by_side = not self.side_by_side
        self.open_tab(TABS.index("Paths" if self.tab == "Paths" else "Outputs"))

    def on_cursor_moved(self, event: CursorMoved) -> None:
        event.stop()
        self._draw_diff()

    def on_resize(self) -> None:
        self._draw_frame()

    def _draw(self, *, from_top: bool) -> None:
        case, ruling = self._case, self._triage.ruling
        has_outputs = self.tab in ("Outputs", "Paths") and bool(self.outputs.items)
        self.outputs.display = self._caption.display = has_outputs
        self._summary.display = case is not None and self.tab != "Gate"
        if case and self.tab == "Paths" and self._routes:
            self._summary.update(paths_content.paths_summary(case, self._routes))
        elif case:
            self._summary.update(case_content.case_summary(case, ruling, self._keys, self.patterns))
        self._draw_frame()
        if has_outputs:
            self._draw_diff(from_top=from_top)
        elif case and self.tab == "History":
            self.page.show(
                partial(history_page, case, ruling.verdicts.results.runs), from_top=from_top
            )
        else:
            content = self._page_content()
            self.page.show(lambda _: content, from_top=from_top)

    def _page_content(self) -> Content:
        ruling, workspace = self._triage.ruling, self._triage.workspace
        if self.tab == "Gate":
            return case_content.gate_page(ruling, workspace.warnings, self.patterns)
        if self._case and self.tab == "Paths":
            return shown("No tool calls were recorded for this case.", MUTED)
        if self._case:
            return case_content.checks_page(self._case, ruling)
        if self._orphan:
            advice = (
                f"No case in these results has this id. {self._keys['release']} releases the entry."
            )
            below = advice if self._orphan.is_unmatched else case_content.welcome()
            return lines([case_content.entry_summary(self._orphan), BLANK, below])
        return (
            shown("No case is selected.", MUTED)
            if workspace.loaded.results.runs
            else case_content.welcome()
        )

    def _draw_frame(self) -> None:
        tabs = shown(" · ", MUTED).join(
            clickable(
                shown(f"[{tab}]", KEY) if tab == self.tab else shown(tab, MUTED),
                f"screen.tab({index})",
            )
            for index, tab in enumerate(TABS)
            if tab != "Paths" or self._knows_paths
        )
        key = (
            self._case.key
            if self._case
            else CaseKey(self._orphan.entry.case if self._orphan else "")
        )
        label = key.label
        room = max(4, min(cell_len(label), self.size.width - tabs.cell_length - 8))
        name = joined(shown(key_fitted(key, room), "bold $foreground"), " ── ") if label else BLANK
        self.border_title = name + tabs
        self.outputs.styles.height = min(len(self.outputs.items), max(3, self.size.height // 3))

    def _draw_diff(self, *, from_top: bool = True) -> None:
        new = self.outputs.current
        if new is None:
            return
        old = self.outputs.items[self.outputs.pinned]
        if isinstance(old, RouteGroup) and isinstance(new, RouteGroup):
            caption = paths_content.caption(old, new)
            self.page.show(partial(self._route_page, old, new), from_top=from_top)
        elif not self.has_diff:
            caption = f"{self._described(new)}, in full"
            self.page.show(lambda _: _with_message(shown(new.text), new), from_top=from_top)
        else:
            caption = f"{self._described(old, new)} → {self._described(new, old)}"

            def draw(width: int) -> Content:
                diff = diff_content(old, new, width, side_by_side=self.side_by_side)
                return (
                    _with_message(diff, new)
                    if old.text != new.text
                    else _alike(diff, old, new, width)
                )

            self.page.show(draw, from_top=from_top)
        self._caption.update(
            joined(
                shown("─ ", FAINT),
                shown(caption, MUTED),
                shown(" " + "─" * 400, FAINT),
            )
        )

    def _route_page(self, old: RouteGroup, new: RouteGroup, width: int) -> Content:
        groups = [each for each in self.outputs.items if isinstance(each, RouteGroup)]
        return lines([self._route_diff(old, new, width), *paths_content.every_route(groups, width)])

    def _route_diff(self, old: RouteGroup, new: RouteGroup, width: int) -> Content:
        is_tall = self.size.height >= _ROWS_FOR_A_CALL_A_LINE
        return paths_content.route_diff_page(
            old, new, width, side_by_side=self.side_by_side, is_tall=is_tall
        )

    def _described(self, group: Group, other: Group | None = None) -> str:
        alike = [each for each in self.outputs.items if each.outcome == group.outcome]
        noun = _NOUNS[group.outcome]
        if group.source:
            return f"a {noun} {group.source}"
        if len(alike) == 1:
            return f"the {noun}"
        # Of equally common ones, only one can go by that name in a caption.
        if group.count == alike[0].count > 1 and (group is alike[0] or other not in alike):
            return f"most common {noun}"
        return f"{noun} {alike.index(group) + 1} of {len(alike)}"


def _alike(diff: Content, old: Group, new: Group, width: int) -> Content:
    """Equal texts tell nothing, so what else differs comes first: the route, and the verdicts."""
    said = [_message(group) for group in (old, new) if group.example.message]
    if old.example.tools != new.example.tools:
        said.insert(0, paths_content.calls_diff(old, new, width))
    return lines([*said, BLANK, diff]) if said and new.example.output is not None else diff


def _message(group: Group) -> Content:
    sign, style = OUTCOME_SIGNS[group.outcome]
    return shown(f"{sign} {first_line(group.example.message or '', 2000)}", style)


def _with_message(content: Content, group: Group) -> Content:
    message = group.example.message
    if group.example.output is None or not message:
        lack = "No output was recorded." if group.example.output is None else "The output is empty."
        return content or shown(lack, MUTED)
    return lines([content, BLANK, _message(group)])
