"""Text that scrolls with the same keys as a list."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from flaketui.tui.background import Work
from flaketui.tui.content import BLANK, styled
from flaketui.tui.keys import CURSOR_ACTIONS, bindings
from flaketui.tui.styles import MUTED

WORKING = styled("Working it out…", MUTED)


class Page(VerticalScroll, inherit_bindings=False):
    """Scrolling text that is drawn again for each new width."""

    BINDINGS: ClassVar[list[BindingType]] = bindings(CURSOR_ACTIONS)

    def __init__(self, content: Content = BLANK, id: str | None = None) -> None:
        super().__init__(id=id)
        self.is_slow = False  # then it is drawn in the background
        self._drawing: Work[Content] | None = None
        self._text = Static(content)
        self._draw: Callable[[int], Content] | None = None
        self._drawn_width = 0

    def compose(self) -> ComposeResult:
        yield self._text

    def show(self, draw: Callable[[int], Content], *, from_top: bool = True) -> None:
        """Show what `draw` returns. It is given the width, and called again when that changes."""
        self._draw = draw
        self._redraw()
        if from_top:
            self.action_top()

    def show_at_once(self, content: Content) -> None:
        """Show text that is ready, without waiting for what is being worked out."""
        self._stop_drawing()
        self._draw = None
        self._text.update(content)
        self.action_top()

    def _redraw(self) -> None:
        if self._draw is None or (self.is_slow and not self.size.width):  # A resize is to come.
            return
        self._stop_drawing()
        self._drawn_width = self.size.width
        draw = partial(self._draw, max(10, self.size.width - 1))  # less the scroll bar
        self._drawing = Work(
            self, draw, lambda drawn: self._text.update(drawn()), is_slow=self.is_slow
        )
        if self._drawing.is_pending:
            self._text.update(WORKING)

    def _stop_drawing(self) -> None:
        if self._drawing:
            self._drawing.cancel()

    def on_unmount(self) -> None:
        self._stop_drawing()

    def on_resize(self) -> None:
        if self.size.width != self._drawn_width:
            self._redraw()

    def scroll_by(self, rows: int) -> None:
        self.scroll_relative(y=rows, animate=False, immediate=True)

    def action_down(self) -> None:
        self.scroll_by(1)

    def action_up(self) -> None:
        self.scroll_by(-1)

    def action_top(self) -> None:
        self.scroll_by(-self.virtual_size.height)

    def action_bottom(self) -> None:
        self.scroll_by(self.virtual_size.height)

    def action_page_down(self) -> None:
        self.scroll_by(self.size.height)

    def action_page_up(self) -> None:
        self.scroll_by(-self.size.height)
