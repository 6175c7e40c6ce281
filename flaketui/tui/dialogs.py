"""The three kinds of dialog: a choice, a form and a page to read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Static

from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line
from flaketui.triage.staging import Step
from flaketui.tui.content import (
    clickable,
    fit,
    joined,
    styled,
)
from flaketui.tui.styles import (
    BAD,
    KEY,
    WARNING,
)
from flaketui.tui.widgets.bars import hint
from flaketui.tui.widgets.checklist import Checklist, Option
from flaketui.tui.widgets.line_list import LineList
from flaketui.tui.widgets.page import Page

Values = Mapping[str, str]
_MAX_FIELD = 100_000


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


@dataclass(frozen=True)
class Field:
    """One field of a form, with the value that it starts with."""

    name: str
    label: str
    value: str = ""
    placeholder: str = ""
    options: Sequence[Option] = ()  # With these, it is a checklist.


class Form:
    """What a `FormDialog` asks, and what it makes of the answers."""

    heading: str
    fields: Sequence[Field]
    first_focus: str
    preview_rows = 5

    def step(self, changed: Values) -> Step:
        """Make the edit from the fields that the user changed, or raise if they are unusable."""
        raise NotImplementedError

    def preview(self, changed: Values, width: int) -> Content:
        """Show what the edit would do."""
        raise NotImplementedError


def _widget(field: Field, value: str) -> Input | Checklist:
    if field.options:
        return Checklist(field.name, field.options, value)
    return Input(value, one_line(field.placeholder), compact=True, id=field.name)


class FormDialog(Dialog):
    """Fields above a live preview. Enter stages the edit, if `check` does not raise."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
        Binding("pagedown", "scroll_preview(1)"),
        Binding("pageup", "scroll_preview(-1)"),
    ]

    def __init__(
        self,
        form: Form,
        stage: Callable[[Step], object],
        check: Callable[[Step], object],
        *,
        is_slow: bool,
    ) -> None:
        """If `is_slow`, the preview is worked out in the background."""
        super().__init__(form.heading, accept="stage")
        self._form, self._stage, self._check = form, stage, check
        self._initial = {field.name: one_line(field.value, _MAX_FIELD) for field in form.fields}
        self._inputs = {each.name: _widget(each, self._initial[each.name]) for each in form.fields}
        self._page = Page()
        self._page.can_focus, self._page.is_slow = False, is_slow
        self._page.styles.height = form.preview_rows  # fixed, so that the fields never jump
        self._previewed: Values | None = None

    def contents(self) -> Sequence[Widget]:
        width = max(len(field.label) for field in self._form.fields) + 2
        rows = []
        for field in self._form.fields:
            label = Static(fit(styled(field.label), width))
            rows.append(Horizontal(label, self._inputs[field.name], classes="field"))
        return *rows, self._page

    def on_mount(self) -> None:
        self.set_focus(self._inputs[self._form.first_focus])
        self._preview()

    @property
    def _changed(self) -> Values:
        values = {name: each.value for name, each in self._inputs.items()}
        return {name: value for name, value in values.items() if value != self._initial[name]}

    def on_input_changed(self, event: Input.Changed) -> None:
        value = one_line(event.value, _MAX_FIELD)
        if value != event.value:  # Control characters were pasted.
            event.input.value = value
        self._preview()

    def on_ticks_changed(self) -> None:
        self._preview()

    def on_descendant_focus(self) -> None:
        self.show_hints([hint("Space", "tick")] if isinstance(self.focused, Checklist) else [])
        for each in self._inputs.values():
            each.siblings[0].set_class(each is self.focused, "-current")

    def on_input_submitted(self) -> None:
        self.action_accept()

    def action_scroll_preview(self, pages: int) -> None:
        self._page.scroll_by(pages * self._page.size.height)

    def _preview(self) -> None:
        changed = self._changed
        if changed == self._previewed:
            return
        self._previewed = changed

        def draw(width: int) -> Content:
            try:
                return self._form.preview(changed, width)
            except FlaketuiError as error:
                return styled(error.advice, WARNING)

        self._page.show(draw)

    def action_accept(self) -> None:
        try:
            step = self._form.step(self._changed)
            self._check(step)
        except FlaketuiError as error:
            self._page.show_at_once(styled(f"✗ {error.advice}", f"bold {BAD}"))
            return
        if self.close():
            self._stage(step)
