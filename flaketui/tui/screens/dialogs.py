"""The three shapes of dialog: a choice, a form and a page to read."""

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
from flaketui.tui.content import BAD, KEY, clickable, fitted, joined, shown
from flaketui.tui.widgets.bars import hint
from flaketui.tui.widgets.line_list import LineList, RowOpened
from flaketui.tui.widgets.page import Page

Values = Mapping[str, str]
_PAUSE_SECONDS = 0.6


class Dialog(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel")]

    def __init__(self, heading: str, *, accept: str | None, cancel: str = "cancel") -> None:
        super().__init__()
        self._heading = heading
        self._hints = [clickable(hint("Enter", accept), "screen.accept")] if accept else []
        self._hints.append(clickable(hint("Esc", cancel), "screen.cancel"))

    def contents(self) -> Sequence[Widget]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        frame = Vertical(*self.contents(), classes="dialog")
        frame.border_title = shown(one_line(self._heading))
        frame.border_subtitle = shown("  ").join(self._hints)
        yield frame

    def on_resize(self) -> None:
        """A page takes what it needs, but leaves room for the rest of the dialog."""
        self.call_after_refresh(self._fit_page)

    def _fit_page(self) -> None:
        for page in self.query(Page):
            others = sum(each.virtual_region_with_margin.height for each in page.siblings)
            page.styles.max_height = max(1, self.size.height - others - 5)

    def close(self) -> bool:
        """False if a second click or key comes after it has closed."""
        if self.app.screen is not self:
            return False
        self.dismiss()
        return True

    def action_cancel(self) -> None:
        self.close()


@dataclass(frozen=True)
class Choice:
    key: str
    label: str
    act: Callable[[], object]


class _Choices(LineList[Choice]):
    def row(self, item: Choice, width: int) -> Content:
        return joined(shown(f" {item.key}  " if item.key else " ", KEY), item.label)


class ChoiceDialog(Dialog):
    """The first choice is the safe one: Enter takes it."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "accept")]

    def __init__(self, heading: str, question: str, choices: Sequence[Choice]) -> None:
        super().__init__(heading, accept="choose")
        self._question = question
        self._choices = choices
        self._list = _Choices("choices")

    def contents(self) -> Sequence[Widget]:
        self._list.styles.height = len(self._choices)
        return Static(shown(self._question), classes="lead"), self._list

    def on_mount(self) -> None:
        self._list.show(self._choices)

    def on_key(self, event: events.Key) -> None:
        for choice in self._choices:
            if choice.key == event.key:
                event.stop()
                self._take(choice)

    def on_row_opened(self, event: RowOpened) -> None:
        self.action_accept()

    def action_accept(self) -> None:
        self._take(self._choices[self._list.cursor])

    def _take(self, choice: Choice) -> None:
        if self.close():
            choice.act()


class PageDialog(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "accept"), Binding("q", "cancel")]

    def __init__(
        self,
        heading: str,
        page: Content,
        *,
        lead: Content | None = None,
        accept: tuple[str, Callable[[], object]] | None = None,
    ) -> None:
        super().__init__(
            heading, accept=accept and accept[0], cancel="cancel" if accept else "close"
        )
        self._page, self._lead, self._accept = page, lead, accept

    def contents(self) -> Sequence[Widget]:
        lead = [Static(self._lead, classes="lead")] if self._lead else []
        return *lead, Page(self._page)

    def action_accept(self) -> None:
        if self.close() and self._accept:
            self._accept[1]()


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    value: str = ""
    placeholder: str = ""


class Form:
    """What a `FormDialog` asks, and what it makes of the answers."""

    heading: str
    fields: Sequence[Field]
    first_focus: str
    preview_rows = 5
    is_slow = False  # then the preview waits for a pause in the typing

    def step(self, changed: Values) -> Step:
        """From the fields that the user changed. Raises if they cannot be used."""
        raise NotImplementedError

    def preview(self, changed: Values, width: int) -> Content:
        raise NotImplementedError


class FormDialog(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
        Binding("pagedown", "scroll_preview(1)"),
        Binding("pageup", "scroll_preview(-1)"),
    ]

    def __init__(
        self, form: Form, stage: Callable[[Step], object], check: Callable[[Step], object]
    ) -> None:
        super().__init__(form.heading, accept="stage")
        self._form, self._stage, self._check = form, stage, check
        self._initial = {field.name: one_line(field.value, 100_000) for field in form.fields}
        self._inputs = {
            field.name: Input(
                self._initial[field.name], one_line(field.placeholder), compact=True, id=field.name
            )
            for field in form.fields
        }
        self._page = Page()
        self._page.can_focus = False
        self._page.styles.height = form.preview_rows  # fixed, so that the fields never jump
        self._previewed: Values | None = None

    def contents(self) -> Sequence[Widget]:
        width = max(len(field.label) for field in self._form.fields) + 2
        rows = [
            Horizontal(
                Static(fitted(shown(field.label), width)), self._inputs[field.name], classes="field"
            )
            for field in self._form.fields
        ]
        return *rows, self._page

    def on_mount(self) -> None:
        self.set_focus(self._inputs[self._form.first_focus])
        self._pause = self.set_interval(_PAUSE_SECONDS, self._preview, pause=not self._form.is_slow)
        if not self._form.is_slow:
            self._preview()

    @property
    def _changed(self) -> Values:
        return {
            name: each.value
            for name, each in self._inputs.items()
            if each.value != self._initial[name]
        }

    def on_input_changed(self, event: Input.Changed) -> None:
        if (value := one_line(event.value, 100_000)) != event.value:  # pasted control characters
            event.input.value = value
        if self._form.is_slow:
            self._pause.reset()
        else:
            self._preview()

    def on_descendant_focus(self) -> None:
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
                return shown(error.advice, "$text-warning")

        self._page.show(draw)

    def action_accept(self) -> None:
        try:
            step = self._form.step(self._changed)
            self._check(step)
        except FlaketuiError as error:
            refusal = shown(f"✗ {error.advice}", f"bold {BAD}")
            self._page.show(lambda _: refusal)
            return
        if self.close():
            self._stage(step)
