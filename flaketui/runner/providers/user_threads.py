"""Calling the user's code away from our own event loop, so that a hang cannot block a timeout.

Plain functions run on daemon threads, which a standard executor does not offer. Calls that never
overlap all get the thread that imported the module, as SQLite and browser drivers demand.
Coroutines share one event loop of their own, since an async client is tied to its first loop.
"""

import asyncio
import contextvars
import inspect
import queue
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

from flaketui.runner.suite.user_code import FunctionName


class CallResult(NamedTuple):
    """What a call returned or raised. As data, a SystemExit cannot stop an event loop."""

    value: Any = None
    error: BaseException | None = None


class Interrupted(Exception):
    """The user's code raised KeyboardInterrupt, which must not be raised inside a task."""


_Inbox = queue.SimpleQueue[tuple[Callable[[], Any], Future[CallResult]]]


class UserThreads:
    """The threads and the event loop on which the user's code runs.

    A thread cannot be stopped, so a cancelled call keeps running and sets `has_abandoned`. Only
    ending the process ends that call.
    """

    def __init__(self) -> None:
        self.has_abandoned = False
        self._idle: list[_Inbox] = []
        self._has_started_thread = False
        self._loop: asyncio.AbstractEventLoop | None = None

    async def load(self, name: FunctionName, role: str) -> Callable[..., Any]:
        """Import a function. `role` says in an error what it was wanted for."""
        function, error = await self._run_on_thread(partial(name.load, role))
        if error is None:
            return function  # type: ignore[no-any-return]
        if isinstance(error.__cause__, ValueError | RuntimeError):
            # Setting a signal handler raises one of these on any thread but the main one.
            return name.load(role)
        raise error

    async def call(self, function: Callable[[], Any]) -> CallResult:
        """Call a plain or async function, which sees the caller's context variables."""
        try:
            in_context = partial(_call_inheriting, contextvars.copy_context(), function)
            result = await self._run_on_thread(in_context)
            if inspect.isawaitable(result.value):
                result = await self._run_on_loop(result.value)
        except asyncio.CancelledError:
            self.has_abandoned = True
            raise
        if isinstance(result.error, KeyboardInterrupt):
            raise Interrupted
        return result

    async def _run_on_thread(self, function: Callable[[], Any]) -> CallResult:
        if self._idle:
            inbox = self._idle.pop()
        else:
            inbox, is_first = _Inbox(), not self._has_started_thread
            threading.Thread(target=_serve, args=[inbox, is_first], daemon=True).start()
            self._has_started_thread = True
        future: Future[CallResult] = Future()
        future.set_running_or_notify_cancel()  # so that it can take a result that comes too late
        inbox.put((function, future))
        result = await asyncio.wrap_future(future)
        self._idle.append(inbox)
        return result

    async def _run_on_loop(self, awaitable: Awaitable[Any]) -> CallResult:
        async def guarded() -> CallResult:
            try:
                return CallResult(await awaitable)
            except BaseException as error:  # noqa: BLE001 - it may raise anything, or exit
                return CallResult(error=error)

        if self._loop is None:
            self._loop = asyncio.new_event_loop()
            threading.Thread(target=self._loop.run_forever, daemon=True).start()
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(guarded(), self._loop))


def _call_inheriting(context: contextvars.Context, function: Callable[[], Any]) -> Any:
    """Call a function with those variables of `context` that this thread has not set itself.

    `context.run` would lose the variables that the user's code sets, at import or in a call.
    """
    own = contextvars.copy_context()
    tokens = [variable.set(value) for variable, value in context.items() if variable not in own]
    try:
        return function()
    finally:
        for token in tokens:
            token.var.reset(token)


def _serve(inbox: _Inbox, is_first: bool) -> None:
    """Make each call that comes to the inbox, for as long as the process lasts."""
    if is_first:  # code that expects the main thread counts on asyncio.get_event_loop()
        asyncio.set_event_loop(asyncio.new_event_loop())
    while True:
        function, future = inbox.get()
        try:
            result = CallResult(function())
        except BaseException as error:  # noqa: BLE001 - it may raise anything, or exit
            result = CallResult(error=error)
        future.set_result(result)
