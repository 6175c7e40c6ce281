"""What all dialogs share, and two kinds: a choice, and a page to read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Static

from flaketui.model.text import one_line
from flaketui.tui.content import (
    clickable,
    joined,
    styled,
)
from flaketui.tui.styles import (
    KEY,
)
from flaketui.tui.widgets.bars import hint
from flaketui.tui.widgets.line_list import LineList
from flaketui.tui.widgets.page import Page


class Dialog(ModalScreen[None]):
    """A framed box over the screen, with the hints for Enter and Esc in its border."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel")]

    def __init__(self, heading: str, *, accept: str | None, cancel: str = "cancel") -> None:
        super().__init__()
        self._heading = heading
        self._hints = [clickable(hint("Enter", accept), "screen.accept")] if accept else []
        self._hints.append(clickable(hint("Esc", cancel), "screen.cancel"))

    def contents(self) -> Sequence[Widget]:
        """Return the widgets inside the frame."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        frame = Vertical(*self.contents(), classes="dialog")
        frame.border_title = styled(one_line(self._heading))
        frame.border_subtitle = styled("  ").join(self._hints)
        yield frame

    def show_hints(self, more: Sequence[Content]) -> None:
        """Put these before the dialog's own hints."""
        self.query_one(".dialog").border_subtitle = styled("  ").join([*more, *self._hints])

    def on_resize(self) -> None:
        """Let a page take what it needs, but leave room for the rest of the dialog."""
        self.call_after_refresh(self._fit_page)

    def _fit_page(self) -> None:
        for page in self.query(Page):
            others = sum(each.virtual_region_with_margin.height for each in page.siblings)
            page.styles.max_height = max(1, self.size.height - others - 5)

    def close(self) -> bool:
        """Close the dialog. Return False if a second click or key came after it had closed."""
        if self.app.screen is not self:
            return False
        self.dismiss()
        return True

    def action_cancel(self) -> None:
        self.close()


@dataclass(frozen=True)
class Choice:
    """One answer to a dialog, and what it does."""

    label: str
    act: Callable[[], object] = lambda: None
    key: str = ""  # chooses it at once


class _Choices(LineList[Choice]):
    def row(self, item: Choice, width: int) -> Content:
        return joined(styled(f" {item.key}  " if item.key else " ", KEY), item.label)


class ChoiceDialog(Dialog):
    """A question with a list of answers. Put the safe one first, since Enter takes it."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "accept")]

    def __init__(self, heading: str, question: str | Content, choices: Sequence[Choice]) -> None:
        super().__init__(heading, accept="choose")
        self._question = question
        self._choices = choices
        self._list = _Choices("choices")

    def contents(self) -> Sequence[Widget]:
        self._list.styles.height = len(self._choices)
        return Static(joined(self._question), classes="intro"), self._list

    def on_mount(self) -> None:
        self._list.show(self._choices)

    def on_key(self, event: events.Key) -> None:
        for choice in self._choices:
            if choice.key == event.key:
                event.stop()
                self._take(choice)

    def on_row_opened(self) -> None:
        self.action_accept()

    def action_accept(self) -> None:
        self._take(self._choices[self._list.cursor])

    def _take(self, choice: Choice) -> None:
        if self.close():
            choice.act()


class PageDialog(Dialog):
    """Text to read, under an intro that does not scroll. Enter takes `accept`, if given."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "accept"), Binding("q", "cancel")]

    def __init__(
        self,
        heading: str,
        page: Content,
        intro: Content | None = None,
        accept: Choice | None = None,
        *,
        is_log: bool = False,
    ) -> None:
        """A log takes the whole width, and opens at its end."""
        label = accept.label if accept else None
        super().__init__(heading, accept=label, cancel="cancel" if accept else "close")
        self._page, self._intro, self._accept = page, intro, accept
        self._is_log = is_log

    def on_mount(self) -> None:
        if self._is_log:
            self.query_one(".dialog").styles.width = "100%"
            self.query_one(Page).anchor()

    def contents(self) -> Sequence[Widget]:
        intro = [Static(self._intro, classes="intro")] if self._intro else []
        return *intro, Page(self._page)

    def action_accept(self) -> None:
        if self.close() and self._accept:
            self._accept.act()
