"""Sharing the terminal: lending it to another program, and giving it back on a signal."""

import contextlib
import signal
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from textual.app import App

Result = TypeVar("Result")

ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


@contextlib.contextmanager
def handling(signals: Iterable[int], handler: Callable[[int], object]) -> Iterator[None]:
    """Call `handler` with each of these signals that arrives during the block."""
    before = {each: signal.signal(each, lambda number, _: handler(number)) for each in signals}
    try:
        yield
    finally:
        for number, usual in before.items():
            signal.signal(number, usual)


def with_the_terminal(app: App[None], run: Callable[[], Result]) -> Result:
    """Leave the screen while `run` runs a program. Ctrl+C then reaches only that program."""
    away = contextlib.nullcontext() if app.is_headless else app.suspend()
    with away, handling([signal.SIGINT], lambda _: None):
        try:
            return run()
        except Exception as error:  # noqa: BLE001 - Textual would not bring the screen back
            failure = error
    raise failure
