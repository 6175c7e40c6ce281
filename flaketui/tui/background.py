"""Work that may take seconds on a large project, done in a thread so that no key waits for it."""

import asyncio
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

from textual.message_pump import MessagePump

Result = TypeVar("Result")

_SECONDS_WORTH_WAITING = 0.05  # what ends so soon is shown at once, with no placeholder
# A key hands the interpreter to the working thread dozens of times, and waits this long each time.
_SECONDS_BETWEEN_SWITCHES = 0.0002
_one_at_a_time = threading.Lock()


class Work(Generic[Result]):
    """Calls `compute`, and then `use` on the owner's own turn.

    `use` is given a function that returns the result, or raises what `compute` raised. Unless
    `is_slow`, both have been called by the time that the constructor returns.
    """

    def __init__(
        self,
        owner: MessagePump,
        compute: Callable[[], Result],
        use: Callable[[Callable[[], Result]], object],
        *,
        is_slow: bool,
    ) -> None:
        self.is_pending = is_slow
        self._use = use
        self._future: Future[Result] = Future()
        if not is_slow:
            use(compute)
            return
        seconds = 0 if _one_at_a_time.locked() else _SECONDS_WORTH_WAITING
        # Quitting would wait for a Textual worker, so this is a daemon thread.
        threading.Thread(target=self._run, args=[compute], daemon=True).start()
        if wait([self._future], seconds).done:
            self.finish()
        else:
            self._future.add_done_callback(lambda _: owner.call_later(self.finish))

    def cancel(self) -> None:
        """Drop the result. Work that has not begun is skipped."""
        self.is_pending = False
        self._future.cancel()

    def finish(self) -> None:
        """Use the result now, waiting for it if need be."""
        if self.is_pending:
            self.is_pending = False
            self._use(self._future.result)

    def _run(self, compute: Callable[[], Result]) -> None:
        with _one_at_a_time:
            usual = sys.getswitchinterval()
            sys.setswitchinterval(_SECONDS_BETWEEN_SWITCHES)
            try:
                _fulfil(self._future, compute)
            finally:
                sys.setswitchinterval(usual)


async def in_thread(compute: Callable[[], Result]) -> Result:
    """Like `asyncio.to_thread`, but in a daemon thread, so that quitting does not wait for it."""
    future: Future[Result] = Future()
    threading.Thread(target=_fulfil, args=[future, compute], daemon=True).start()
    return await asyncio.wrap_future(future)


def _fulfil(future: Future[Result], compute: Callable[[], Result]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(compute())
        except Exception as error:  # noqa: BLE001 - whoever takes the result raises it
            future.set_exception(error)
