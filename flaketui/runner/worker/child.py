"""The child's side of a `Worker`: it opens a service, and answers the parent's requests.

Requests arrive pickled on standard input. Replies leave as JSON lines, so that reading one can
never import the user's code into the parent. Secrets are hidden here, since the parent does not
know those that the user's code loads.
"""

import asyncio
import contextlib
import gc
import importlib
import os
import pickle
import pkgutil
import sys
import threading
from collections.abc import Callable
from typing import Any, Literal, Protocol

import msgspec

from flaketui.fileio.redaction import hide, hide_in_trials
from flaketui.fileio.streams import guard_standard_streams
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import encodable
from flaketui.model.trial import Trial
from flaketui.runner.process import kill_group
from flaketui.runner.providers.user_threads import Interrupted

_SECONDS_BETWEEN_HEARTBEATS = 1

Kind = Literal["opened", "reply", "retrying", "heartbeat", "failed", "interrupted", "closed"]


class Service(Protocol):
    """What runs the user's code in the child. A `FlaketuiError` from it stops the run."""

    async def open(self, stack: contextlib.AsyncExitStack) -> object:
        """Load what is needed, put its clean-up on the stack, and return a description."""

    async def handle(self, request: Any, on_retry: Callable[[str], None]) -> object:
        """Return the reply to one request. Several may be handled at once."""

    @property
    def has_abandoned_calls(self) -> bool:
        """Whether a call timed out and may still be running. The process is then replaced."""

    def summary(self) -> list[str]:
        """Return sentences on what this process did, such as the tokens that a judge used."""


class WorkerMessage(msgspec.Struct, array_like=True):
    """One line from the child to the parent."""

    kind: Kind
    payload: msgspec.Raw  # JSON, of a type that the parent knows
    request: int = 0  # the number of the request that a reply answers
    has_abandoned_calls: bool = False


class _Server:
    def __init__(self) -> None:
        """Take over standard input and output, so that the user's code cannot disturb them."""
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        guard_standard_streams()
        if sys.platform != "win32":
            # A fork that kept this pipe open would hide our death from the parent.
            os.register_at_fork(after_in_child=lambda: os.dup2(2, self._output.fileno()))
        self._has_failed = False

    async def serve(self) -> None:
        inbox: asyncio.Queue[Any] = asyncio.Queue()
        loop = asyncio.get_running_loop()
        threading.Thread(target=self._read, args=(loop, inbox), daemon=True).start()
        name, arguments, folders = await inbox.get()
        service_class = pkgutil.resolve_name(name)
        os.chdir(folders[0])
        sys.path[:0] = folders
        gc.freeze()  # what we have imported need not be scanned again, nor at exit
        gc.enable()
        async with contextlib.AsyncExitStack() as stack:
            try:
                service: Service = service_class(*arguments)
                self._send("opened", await service.open(stack))
            except FlaketuiError as error:
                self._fail(error)
                return
            async with asyncio.TaskGroup() as group:
                tasks = {group.create_task(self._beat())}
                while request := await inbox.get():
                    task = group.create_task(self._handle(service, *request))
                    tasks.add(task)
                    task.add_done_callback(tasks.discard)
                for task in tasks:
                    task.cancel()
            summary = list(map(encodable, service.summary()))
            self._send("closed", summary, has_abandoned_calls=service.has_abandoned_calls)

    async def _handle(self, service: Service, number: int, request: object) -> None:
        if self._has_failed:
            return  # the parent sent it before it knew, and the call might be paid for
        try:
            reply = await service.handle(request, self._on_retry)
        except FlaketuiError as error:
            self._fail(error)
        except Interrupted:
            self._has_failed = True
            self._send("interrupted")
        else:
            if isinstance(reply, Trial):
                (reply,) = hide_in_trials([reply])
            self._send("reply", reply, number, service.has_abandoned_calls)

    def _fail(self, error: FlaketuiError) -> None:
        self._has_failed = True
        self._send("failed", encodable(hide(str(error))))

    def _on_retry(self, reason: str) -> None:
        self._send("retrying", encodable(hide(reason)))

    async def _beat(self) -> None:
        """Show that timeouts still work here. They do not while a call holds the interpreter."""
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_HEARTBEATS)
            self._send("heartbeat")

    def _read(self, loop: asyncio.AbstractEventLoop, inbox: asyncio.Queue[Any]) -> None:
        """Pass on each request, up to the None that asks us to close."""
        try:
            while True:
                request = pickle.load(self._input)
                loop.call_soon_threadsafe(inbox.put_nowait, request)
                if request is None:
                    return
        except (EOFError, pickle.UnpicklingError):  # the parent was killed
            kill_group(os.getpid(), is_running=True)
        except RuntimeError:  # the service did not open, and the loop has closed
            return

    def _send(
        self,
        kind: Kind,
        payload: object = None,
        request: int = 0,
        has_abandoned_calls: bool = False,
    ) -> None:
        encoded = msgspec.Raw(msgspec.json.encode(payload))
        line = msgspec.json.encode(WorkerMessage(kind, encoded, request, has_abandoned_calls))
        # The first line break ends anything that was printed while the interpreter started.
        self._output.write(b"\n" + line + b"\n")
        self._output.flush()


if __name__ == "__main__":
    gc.disable()
    # httpx would spend as long on importing its command line as on all the rest.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    # This import overlaps with the parent's own start.
    importlib.import_module("flaketui.runner.worker.suite_service")
    asyncio.run(_Server().serve())
