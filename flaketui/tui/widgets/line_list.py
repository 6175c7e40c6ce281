"""A list that draws only its visible rows, so that its length costs nothing."""

import contextlib
from collections.abc import Sequence
from typing import ClassVar, Generic, Self, TypeVar

from textual import events
from textual.binding import BindingType
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual

from flaketui.tui.content import (
    BLANK,
    fit,
    joined,
    styled,
)
from flaketui.tui.keys import CURSOR_ACTIONS, bindings
from flaketui.tui.styles import (
    KEY,
)

Item = TypeVar("Item")

_MAX_STRIPS_KEPT = 1000


class CursorMoved(Message):
    """The user moved the cursor of a list."""


class RowOpened(Message):
    """The user double-clicked the row under the cursor."""


class LineList(ScrollView, Generic[Item], can_focus=True, inherit_bindings=False):
    """Items on one line each, with a cursor. A subclass says how to draw a `row`."""

    BINDINGS: ClassVar[list[BindingType]] = bindings(CURSOR_ACTIONS)
    COMPONENT_CLASSES: ClassVar[set[str]] = {"line-list--cursor"}
    ALLOW_SELECT = False

    def __init__(self, id: str) -> None:
        self._strips: dict[tuple[int, int], Strip] = {}  # by row and width, so scrolling is cheap
        super().__init__(id=id, classes="line-list")
        self.items: Sequence[Item] = ()
        self.cursor = 0
        self.shows_cursor = True
        self.when_empty = BLANK

    def row(self, item: Item, width: int) -> Content:
        """Draw one item."""
        raise NotImplementedError

    @property
    def current(self) -> Item | None:
        return self.items[self.cursor] if self.items else None

    @property
    def row_width(self) -> int:
        """The same with or without a scroll bar, so that columns align."""
        return self.size.width - 3

    def show(self, items: Sequence[Item], wanted: Item | None = None) -> None:
        """List these items. The cursor goes to `wanted`, else stays on its item or its line."""
        wanted = self.current if wanted is None else wanted
        self.items = items
        self.virtual_size = Size(0, len(items))
        if wanted is not None and wanted not in items[self.cursor : self.cursor + 1]:
            with contextlib.suppress(ValueError):
                self.cursor = items.index(wanted)
        self._place_cursor(self.cursor)
        self.refresh()

    def move_to(self, index: int) -> None:
        self._place_cursor(index)
        self.post_message(CursorMoved())

    def _place_cursor(self, index: int) -> None:
        self.refresh_line(self.cursor)
        self.cursor = max(0, min(index, len(self.items) - 1))
        self._reveal_cursor()
        self.refresh_line(self.cursor)

    def _reveal_cursor(self) -> None:
        if self.size.height:
            row = Region(0, self.cursor, 1, 1)
            self.scroll_to_region(row, animate=False, force=True, immediate=True)

    def refresh(self, *regions: Region, **options: bool) -> Self:
        """Without regions, any row may have changed. Scrolling and the cursor give regions."""
        if not regions or len(self._strips) > _MAX_STRIPS_KEPT:
            self._strips.clear()
        return super().refresh(*regions, **options)

    def render_line(self, y: int) -> Strip:
        place = y + round(self.scroll_y), self.scrollable_content_region.width
        if place[0] == self.cursor:
            return self._draw_line(*place)
        if place not in self._strips:
            self._strips[place] = self._draw_line(*place)
        return self._strips[place]

    def _draw_line(self, index: int, width: int) -> Strip:
        row_width, style = self.row_width, self.visual_style
        if index >= len(self.items):
            content = joined(" ", self.when_empty) if index == 0 else BLANK
        elif index == self.cursor and self.shows_cursor:
            content = joined(styled("▶", KEY), self.row(self.items[index], row_width))
            style = self.get_visual_style("line-list--cursor")
        else:
            content = joined(" ", self.row(self.items[index], row_width))
        strips = Visual.to_strips(self, fit(content, width), max(1, width), 1, style, pad=True)
        return strips[0] if strips else Strip.blank(width)

    def on_resize(self) -> None:
        self.call_after_refresh(self._reveal_cursor)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and offset.y + round(self.scroll_y) < len(self.items):
            self.move_to(offset.y + round(self.scroll_y))
            if event.chain == 2:
                self.post_message(RowOpened())

    def action_down(self) -> None:
        self.move_to(self.cursor + 1)

    def action_up(self) -> None:
        self.move_to(self.cursor - 1)

    def action_top(self) -> None:
        self.move_to(0)

    def action_bottom(self) -> None:
        self.move_to(len(self.items))

    def action_page_down(self) -> None:
        self.move_to(self.cursor + max(1, self.size.height - 1))

    def action_page_up(self) -> None:
        self.move_to(self.cursor - max(1, self.size.height - 1))
