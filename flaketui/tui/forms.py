"""Forms: fields above a live preview of the edit that they make."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, Static

from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line
from flaketui.triage.staging import Step
from flaketui.tui.content import (
    fit,
    styled,
)
from flaketui.tui.dialogs import Dialog
from flaketui.tui.styles import (
    BAD,
    WARNING,
)
from flaketui.tui.widgets.bars import hint
from flaketui.tui.widgets.checklist import Checklist, Option
from flaketui.tui.widgets.page import Page

Values = Mapping[str, str]
_MAX_FIELD = 100_000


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

    def step(self, changed: Values) -> Step:
        """Make the edit from the fields that the user changed, or raise if they are unusable."""
        raise NotImplementedError

    def preview(self, changed: Values, width: int) -> Content:
        """Show what the edit would do."""
        raise NotImplementedError

    def question(self, changed: Values, accept: Callable[[], None]) -> Dialog | None:
        """Return a last question, if these changes call for one. Consent calls `accept`."""
        return None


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

        def accept() -> None:
            if self.close():
                self._stage(step)

        if question := self._form.question(self._changed, accept):
            self.app.push_screen(question)
        else:
            accept()
