"""A child process that runs the user's code, so that ours never imports it.

There a call that hangs can be ended, and nothing can change our folder, modules or environment.
"""

import asyncio
import contextlib
import io
import pickle
import threading
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, Generic, TypeVar

import msgspec

from flaketui.model.errors import FlaketuiError
from flaketui.runner.executor import Listener
from flaketui.runner.process import kill_group
from flaketui.runner.worker.child import WorkerMessage
from flaketui.runner.worker.spare import worker_process

_SECONDS_PAST_THE_TIMEOUT = 10.0  # of silence, after which the child counts as frozen
_SECONDS_TO_EXIT = 30.0  # the user's exit handlers may have traces to upload
_SECONDS_TO_EXIT_AFTER_A_HANG = 2.0

_Description = TypeVar("_Description")
_Reply = TypeVar("_Reply")
_Request = TypeVar("_Request")


class StoppedByUserCode(FlaketuiError):
    """The user's code raised KeyboardInterrupt."""


class Worker(Generic[_Description, _Reply]):
    """Runs a `child.Service` in a child process, and replaces that process when needed."""

    def __init__(
        self,
        service: str,
        arguments: Sequence[object],
        folders: Sequence[str],
        types: tuple[Any, Any],
        listener: Listener,
    ) -> None:
        """`service` names its class as module:Class, and `types` are those that it returns.

        The user's modules are imported from `folders`. The first is the working directory.
        """
        self.summary: list[str] = []  # from every process that has closed
        self.variables: Mapping[str, str] = {}  # added to the next process's environment
        self._opening = service, arguments, folders
        self._description_type: type[_Description] = types[0]
        self._decode_reply = msgspec.json.Decoder(types[1]).decode
        self._listener = listener
        self._child: _Child | None = None

    async def start(self) -> _Description:
        """Start a process, open the service in it, and return the service's description."""
        self._child = _Child(self._listener, self.variables)
        self._child.send(self._opening)
        message = await self._receive()
        return msgspec.json.decode(message.payload, type=self._description_type)

    async def stop(self) -> None:
        """Let the process clean up, and then kill whatever is left of it and its children."""
        child, self._child = self._child, None
        if child is None:
            return
        try:
            child.send(None)
            with contextlib.suppress(TimeoutError):
                await self._wait_for_exit(child)
        finally:
            child.kill()

    async def map(
        self,
        requests: Iterable[_Request],
        concurrency: int,
        timeout: float,
        allowed: Callable[[int], int] = lambda wanted: wanted,
    ) -> AsyncGenerator[tuple[_Request, _Reply | None], None]:
        """Yield each request with its reply, as the replies come.

        The service applies `timeout` itself. If the whole process froze instead, the reply is
        None. A request is sent only once the caller has taken an earlier reply, so a caller that
        cannot save one pays for no more. `allowed` may lower the concurrency; at 0 the rest of the
        requests are not sent.
        """
        waiting = enumerate(requests)
        running: dict[int, _Request] = {}
        must_replace = False
        while True:
            if must_replace and not running:
                await self.stop()
                must_replace = False
            if not must_replace:
                room = max(0, allowed(concurrency) - len(running))
                for number, request in islice(waiting, room):
                    running[number] = request
                    await self._send((number, request))
            if not running:
                return
            try:
                async with asyncio.timeout(timeout + _SECONDS_PAST_THE_TIMEOUT):
                    message = await self._receive()
            except TimeoutError:
                self._kill()
                for number in list(running):
                    yield running.pop(number), None
                continue
            if message.kind == "retrying":
                self._listener.retrying(msgspec.json.decode(message.payload))
            elif message.kind == "reply":
                must_replace |= message.has_abandoned_calls
                yield running.pop(message.request), self._decode_reply(message.payload)

    async def _send(self, request: object) -> None:
        if self._child is None:
            await self.start()
        assert self._child
        self._child.send(request)

    async def _receive(self) -> WorkerMessage:
        """Return the next message, unless it ends the run."""
        assert self._child
        message = await self._child.messages.get()
        if isinstance(message, int):
            self._kill()
            how = f"was killed by signal {-message}" if message < 0 else f"exited {message}"
            fix = "Look for a crash, os._exit or a lack of memory."
            raise FlaketuiError(f"The process that runs your code {how} before it was done", fix)
        if message.kind == "interrupted":
            raise StoppedByUserCode("Your code raised KeyboardInterrupt")
        if message.kind == "failed":
            error = FlaketuiError("")
            error.args = (msgspec.json.decode(message.payload),)  # it is complete as it stands
            raise error
        return message

    async def _wait_for_exit(self, child: "_Child") -> None:
        """Python waits for ever on a hung thread, so be patient only once none is known of."""
        async with asyncio.timeout(_SECONDS_TO_EXIT_AFTER_A_HANG) as limit:
            while isinstance(message := await child.messages.get(), WorkerMessage):
                if message.kind != "closed":
                    continue
                self.summary += msgspec.json.decode(message.payload)
                if not message.has_abandoned_calls:
                    limit.reschedule(asyncio.get_running_loop().time() + _SECONDS_TO_EXIT)

    def _kill(self) -> None:
        if self._child:
            self._child.kill()
        self._child = None


class _Child:
    """One process. Its messages, and last its exit status, arrive in `messages`."""

    def __init__(self, listener: Listener, variables: Mapping[str, str]) -> None:
        self.messages: asyncio.Queue[WorkerMessage | int] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()
        try:
            self._process: Any = worker_process(variables)
        except OSError as error:
            raise FlaketuiError(f"The run could not start ({error})") from error
        threading.Thread(target=self._read_messages, daemon=True).start()
        self._relay = threading.Thread(target=self._relay_output, args=[listener], daemon=True)
        self._relay.start()

    def send(self, request: object) -> None:
        with contextlib.suppress(OSError):  # it has died, and its exit status is on the way
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()

    def kill(self) -> None:
        kill_group(self._process.pid, is_running=self._process.returncode is None)
        self._process.wait()
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        # A daemon that left the process group may hold the pipe open.
        self._relay.join(_SECONDS_TO_EXIT_AFTER_A_HANG)

    def _read_messages(self) -> None:
        decode = msgspec.json.Decoder(WorkerMessage).decode
        with self._process.stdout as lines, contextlib.suppress(RuntimeError):  # our loop closed
            for line in filter(bytes.strip, lines):
                with contextlib.suppress(ValueError, msgspec.DecodeError):  # not from our code
                    self._loop.call_soon_threadsafe(self.messages.put_nowait, decode(line))
            self._loop.call_soon_threadsafe(self.messages.put_nowait, self._process.wait())

    def _relay_output(self, listener: Listener) -> None:
        """Pass it through our own streams, which keep it from being a command in a CI log."""
        with io.TextIOWrapper(self._process.stderr, errors="replace", newline="") as lines:
            for line in lines:
                with contextlib.suppress(OSError, ValueError):  # or the child would block
                    listener.printed(line)
