"""Calling the user's code where a hang can be left behind.

Plain functions run on daemon threads, which a standard executor does not offer. Calls that never
overlap all get the thread that imported the module, as SQLite and browser drivers demand.
Coroutines share one event loop that is not ours, since an async client is tied to its first loop.
"""

import asyncio
import contextlib
import inspect
import queue
import threading
import warnings
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple

from flaketui.model.errors import FlaketuiError
from flaketui.runner.replay.scope import Scope, bound, within
from flaketui.runner.suite.user_code import FunctionName

_SECONDS_TO_UNBLOCK = 1


class Ending(NamedTuple):
    """What a call returned or raised. As data, a SystemExit cannot stop an event loop."""

    value: Any = None
    error: BaseException | None = None


_Inbox = queue.SimpleQueue[tuple[Callable[[], Any], "asyncio.Future[Ending]"] | None]


class UserThreads:
    def __init__(self) -> None:
        self.has_abandoned = False
        self._idle: list[_Inbox] = []
        self._serving = 0
        self._loop: asyncio.AbstractEventLoop | None = None
        self._is_loop_suspect = False

    async def load(self, name: FunctionName, role: str) -> Callable[..., Any]:
        function, error = await self._on_a_thread(partial(name.load, role))
        if isinstance(error, FlaketuiError) and "main thread" in error.problem:
            return name.load(role)  # it sets a signal handler
        if error:
            raise error
        return function  # type: ignore[no-any-return]

    async def call(self, function: Callable[[], Any]) -> Ending:
        """As part of the caller's trial."""
        ending = await self._on_a_thread(partial(_in_trial, bound(), function))
        if inspect.isawaitable(ending.value):
            ending = await self._on_the_loop(ending.value)
        if isinstance(ending.error, KeyboardInterrupt):
            raise Interrupted
        return ending

    def close(self) -> None:
        while self._idle:
            self._idle.pop().put(None)
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)

    async def _on_a_thread(self, function: Callable[[], Any]) -> Ending:
        if self._idle:
            inbox = self._idle.pop()
        else:
            inbox = _Inbox()
            threading.Thread(target=_serve, args=[inbox, not self._serving], daemon=True).start()
            self._serving += 1
        done: asyncio.Future[Ending] = asyncio.get_running_loop().create_future()
        inbox.put((function, done))
        try:
            ending = await done
        except asyncio.CancelledError:
            self.has_abandoned = True
            self._serving -= 1
            inbox.put(None)
            raise
        self._idle.append(inbox)
        return ending

    async def _on_the_loop(self, awaitable: Awaitable[Any]) -> Ending:
        if self._loop is None:
            self._loop = _started_loop()
        if self._is_loop_suspect:
            await self._replace_if_blocked(self._loop)
        try:
            return await _submit(awaitable, self._loop)
        except asyncio.CancelledError:
            self.has_abandoned = self._is_loop_suspect = True
            # Calls that queue on a blocked loop never start; their trials say so.
            warnings.filterwarnings("ignore", "coroutine .* was never awaited", RuntimeWarning)
            raise

    async def _replace_if_blocked(self, loop: asyncio.AbstractEventLoop) -> None:
        """A coroutine that hangs without awaiting would otherwise time out every later trial."""
        is_blocked = True
        try:
            await asyncio.wait_for(_submit(asyncio.sleep(0), loop), _SECONDS_TO_UNBLOCK)
            is_blocked = False
        except TimeoutError:
            pass
        finally:
            if self._loop is loop:
                self._loop = _started_loop() if is_blocked else loop
                self._is_loop_suspect = False


class Interrupted(Exception):
    """The user's code raised KeyboardInterrupt, which must not be raised inside a task."""


def _in_trial(scope: Scope | None, function: Callable[[], Any]) -> Any:
    """Not in a copied context: the user's own context variables last from call to call."""
    with within(scope):
        return function()


def _serve(inbox: _Inbox, stands_for_main: bool) -> None:
    with contextlib.ExitStack() as stack:
        if stands_for_main:  # older code counts on asyncio.get_event_loop() there
            loop = stack.enter_context(contextlib.closing(asyncio.new_event_loop()))
            asyncio.set_event_loop(loop)
        while work := inbox.get():
            function, done = work
            try:
                ending = Ending(function())
            except BaseException as error:  # noqa: BLE001 - it may raise anything, or exit
                ending = Ending(error=error)
            with contextlib.suppress(RuntimeError):  # the run is over
                done.get_loop().call_soon_threadsafe(_deliver, done, ending)


def _deliver(done: "asyncio.Future[Ending]", ending: Ending) -> None:
    if not done.cancelled():
        done.set_result(ending)


def _started_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _submit(awaitable: Awaitable[Any], loop: asyncio.AbstractEventLoop) -> Awaitable[Ending]:
    async def guarded() -> Ending:
        try:
            return Ending(await awaitable)
        except BaseException as error:  # noqa: BLE001 - it may raise anything, or exit
            return Ending(error=error)

    return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(guarded(), loop))
