"""What shows while a large input is being read."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Static

from flaketui.tui.content import (
    BLANK,
    joined,
    lines,
    styled,
)
from flaketui.tui.session import Session
from flaketui.tui.styles import (
    KEY,
    MUTED,
)
from flaketui.tui.widgets.bars import hint

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_FRAMES_A_SECOND = 5


@dataclass
class LoadEnded(Message):
    """The reading has ended, with a session or with an error."""

    outcome: Session | BaseException


class LoadingScreen(Screen[None]):
    """A spinner and the progress, while a thread reads the results."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("q", "app.quit", id="quit")]

    def __init__(self, load: Callable[[], Session], progress: Callable[[], str], quit: str) -> None:
        super().__init__()
        self._load, self._progress, self._quit_key = load, progress, quit
        self._started = time.monotonic()
        self._text = Static(id="loading")

    def compose(self) -> ComposeResult:
        yield self._text

    def on_mount(self) -> None:
        self._draw()
        self._spinning = self.set_interval(1 / _FRAMES_A_SECOND, self._draw)
        # Quitting would wait for a Textual worker, so this is a daemon thread.
        self.call_after_refresh(threading.Thread(target=self._work, daemon=True).start)

    def on_load_ended(self) -> None:
        self._spinning.stop()

    def _work(self) -> None:
        try:
            self.post_message(LoadEnded(self._load()))
        except BaseException as error:  # noqa: BLE001 - raised again once the screen is gone
            self.post_message(LoadEnded(error))

    def _draw(self) -> None:
        seconds = time.monotonic() - self._started
        spinner = _SPINNER[int(seconds * _FRAMES_A_SECOND) % len(_SPINNER)]
        elapsed = styled(f"  {seconds:.0f} s", MUTED)
        progress = joined(styled(f"{spinner} ", KEY), self._progress(), elapsed)
        self._text.update(lines([progress, BLANK, hint(self._quit_key, "quit")]))
