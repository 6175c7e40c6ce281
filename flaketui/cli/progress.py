"""Progress of a run: a bar in a terminal, and a line now and then in a log."""

import contextlib
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import timedelta

from flaketui.cli.output import tell
from flaketui.model.text import one_line
from flaketui.model.trial import Trial
from flaketui.model.words import count
from flaketui.runner.executor import Listener

_SECONDS_BETWEEN_LINES = 15.0
_SECONDS_BETWEEN_FRAMES = 0.1
_TROUBLES_TOLD = 3


class Progress(Listener):
    """Shows a run on standard error. Another thread draws the counts, so it slows no trial."""

    def __init__(self, noun: str = "trial") -> None:
        self._noun = noun
        self._display = contextlib.ExitStack()
        self._troubles: set[str] = set()

    def say(self, line: str) -> None:
        tell(line)

    def printed(self, text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)

    def calls_started(self, total: int) -> None:
        self.total, self.done, self._retries = total, 0, 0
        self._outcomes: Counter[str] = Counter()
        self._started = time.monotonic()
        self._display.enter_context(_bar(self) if sys.stderr.isatty() else _lines(self))

    def calls_ended(self) -> None:
        self._display.close()

    def trial_ended(self, trial: Trial) -> None:
        self.done += 1
        self._outcomes[trial.outcome] += 1
        if trial.outcome == "error":
            self._tell_once(f"A {self._noun} errored: {trial.message}")

    def retrying(self, reason: str) -> None:
        self._retries += 1
        self._tell_once(f"Retrying: {reason}")

    def __str__(self) -> str:
        parts = [
            f"{self.done:,}/{self.total:,} {self._noun}s",
            f"{self._outcomes['fail']:,} failed",
            f"{self._outcomes['error']:,} errored",
            count(self._retries, "retry", "retries"),
        ]
        if done := self.done:
            left = (time.monotonic() - self._started) * (self.total - done) / done
            parts.append(f"{timedelta(seconds=round(left))} left")
        return ", ".join(parts)

    def _tell_once(self, trouble: str) -> None:
        """Print it at once, so that nobody waits out a run to learn that the server is down."""
        if len(self._troubles) < _TROUBLES_TOLD and trouble not in self._troubles:
            self._troubles.add(trouble)
            # Not `tell`: click would write past the bar's stream, into the middle of its line.
            self.printed(one_line(trouble, 400) + "\n")


@contextlib.contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """Yield a function that shows each step in a terminal, and one now and then in a log."""
    from rich.console import Console
    from rich.text import Text

    told = time.monotonic()

    def show(line: str) -> None:
        nonlocal told
        status.update(Text(line, no_wrap=True))
        if not sys.stderr.isatty() and time.monotonic() - told > _SECONDS_BETWEEN_LINES:
            tell(line)
            told = time.monotonic()

    with Console(stderr=True).status("") as status:
        yield show


@contextlib.contextmanager
def _bar(state: Progress) -> Iterator[None]:
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def frame() -> Table:
        row = Table.grid(padding=(0, 1))
        row.add_row(ProgressBar(state.total, state.done, width=14), Text(str(state)))
        return row

    with Live(
        console=Console(stderr=True),
        get_renderable=frame,
        refresh_per_second=1 / _SECONDS_BETWEEN_FRAMES,
        transient=True,
    ):
        yield


@contextlib.contextmanager
def _lines(state: Progress) -> Iterator[None]:
    """Print by the clock: CI ends a job that stays silent, as it would during an outage."""
    ended = threading.Event()

    def keep_telling() -> None:
        while not ended.wait(_SECONDS_BETWEEN_LINES):
            tell(str(state))

    teller = threading.Thread(target=keep_telling, daemon=True)
    teller.start()
    try:
        yield
    finally:
        ended.set()
        teller.join()
