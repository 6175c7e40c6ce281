"""A field of a form in which Space ticks some of a few rows."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message

from flaketui.tui.content import fit, joined, styled
from flaketui.tui.styles import KEY, MUTED
from flaketui.tui.widgets.line_list import LineList

_FEWEST_ROWS = 3
_ROWS_FOR_THE_REST = 20  # of a form: its frame, its other fields and some of its preview


class Option(NamedTuple):
    """One row of a checklist, with a note at its right."""

    label: str
    note: str = ""


class TicksChanged(Message):
    """The user ticked a row, or unticked one."""


class Checklist(LineList[int]):
    """Its `value` has an x or a dot for each option. The last means all, and excludes others."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "toggle_row"),
        Binding("enter", "screen.accept"),
    ]

    def __init__(self, id: str, options: Sequence[Option], value: str) -> None:
        super().__init__(id)
        self.value, self._options = value, options
        self.shows_cursor = False

    def on_mount(self) -> None:
        room = (self.app.size.height - _ROWS_FOR_THE_REST) // 2  # A form has up to two lists.
        self.styles.height = min(len(self._options), max(_FEWEST_ROWS, room))
        self.show(range(len(self._options)), self.value.find("x"))

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.shows_cursor = has_focus
        self.refresh()

    def row(self, item: int, width: int) -> Content:
        label, note = self._options[item]
        is_ticked = self.value[item] == "x"
        box = styled("[x] ", KEY) if is_ticked else styled("[ ] ", MUTED)
        name = fit(styled(label, "" if is_ticked else MUTED), width - len(note) - 5)
        return joined(box, name, " ", styled(note, MUTED))

    def action_toggle_row(self) -> None:
        marks, last = list(self.value), len(self.value) - 1
        marks[self.cursor] = "." if marks[self.cursor] == "x" else "x"
        for index in range(last) if self.cursor == last else [last]:
            marks[index] = "."
        self.value = "".join(marks)
        self.refresh()
        self.post_message(TicksChanged())

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        super().on_click(event)
        self.action_toggle_row()

    def action_down(self) -> None:
        if self.cursor == len(self.items) - 1:
            self.screen.focus_next()
        else:
            super().action_down()

    def action_up(self) -> None:
        if self.cursor == 0:
            self.screen.focus_previous()
        else:
            super().action_up()
