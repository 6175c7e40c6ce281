"""What belongs to one trial while the user's code runs: its clock, its ids and its tool calls.

The user's product imports this, so it needs only the standard library.
"""

import contextlib
import hashlib
import itertools
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flaketui.model.failure import ErrorKind
    from flaketui.runner.replay.recordings import Recordings
    from flaketui.runner.suite.exchange import ToolCall

# In the environment, so that a child process does not call a tool live either. It names the file
# in which a child notes each call that it was refused.
_IN_A_RUN = "FLAKETUI_IN_A_RUN"
_OUTSIDE_A_TRIAL = (
    "{} was called outside the trial's context. Start the thread with asyncio.to_thread or "
    "contextvars.copy_context().run, or set concurrency to 1. Do not call it while its module is "
    "imported"
)
_IN_A_CHILD = (
    "{} was called in a child process, where a recorded tool cannot answer. Call it in the "
    "provider's own process"
)


class NotReplayed(Exception):
    """A tool call could not be answered. Its trial is an error, even if the agent catches this."""

    def __init__(self, reason: str, kind: "ErrorKind" = "provider") -> None:
        super().__init__(reason)
        self.kind = kind


@dataclass(eq=False)
class Scope:
    """The state of one trial, as the user's tools see and change it."""

    case: str
    clock: datetime | None
    recordings: "Recordings"
    is_live: bool = False  # inside a tool that is being recorded
    calls: list["ToolCall"] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)  # its calls that changed state
    error: NotReplayed | None = None  # the first call that could not be answered
    calls_before_error: int | None = None
    ids: Iterator[int] = field(default_factory=itertools.count)
    notes_before: int = 0  # the size of the child processes' notes when the trial began

    def note_calls_in_child_processes(self) -> None:
        """Make the trial an error if any child called a tool: a child cannot name its trial."""
        if _size_of_notes() > self.notes_before:
            with contextlib.suppress(OSError), open(os.environ[_IN_A_RUN], "rb") as notes:
                notes.seek(self.notes_before)
                tool = notes.readline().decode(errors="replace").strip()
                self.record_error(_IN_A_CHILD.format(tool))

    def record_error(self, reason: str, kind: "ErrorKind" = "provider") -> NotReplayed:
        """Make the trial an error, and return the exception to raise in the user's code."""
        error = NotReplayed(reason, kind)
        if self.error is None:
            self.error, self.calls_before_error = error, len(self.calls)
        return error


class _InFlight:
    """The trials in flight, for threads that did not inherit a context."""

    def __init__(self) -> None:
        self.scopes: set[Scope] = set()
        self.is_one_at_a_time = False
        self.process: int | None = None  # a forked child inherits all of this


_CURRENT: ContextVar[Scope | None] = ContextVar("flaketui_trial", default=None)
_IN_FLIGHT = _InFlight()


def now(tz: tzinfo | None = UTC) -> datetime:
    """Return the time or, in a trial, the suite's `clock`. With `tz=None` it has no zone."""
    clocks = {each.clock for each in list(_IN_FLIGHT.scopes)}
    if _CURRENT.get() is None and len(clocks) == 1:  # then it does not matter whose thread this is
        clock = clocks.pop()
    else:
        scope = current("now()", is_needed=False)
        clock = scope.clock if scope else None
    if clock is None:
        return datetime.now(tz)
    return clock.astimezone(tz) if tz else clock.replace(tzinfo=None)


def new_id() -> uuid.UUID:
    """Return a random UUID. In a trial, the nth one of a case is the same every time."""
    scope = current("new_id()", is_needed=False)
    if scope is None or scope.is_live:
        return uuid.uuid4()
    seed = hashlib.sha256(f"{next(scope.ids)} {scope.case}".encode())
    return uuid.UUID(bytes=seed.digest()[:16], version=4)


def current(what: str, *, is_needed: bool) -> Scope | None:
    """Return the trial that the calling code belongs to, or None outside a run.

    Args:
        what: The tool or function that asks, for messages.
        is_needed: Whether it must not run without a trial, as a recorded tool must not.

    Raises:
        NotReplayed: The caller is part of a run, but its trial cannot be told.
    """
    if is_needed and _IN_FLIGHT.process != os.getpid() and (notes := os.environ.get(_IN_A_RUN)):
        _note_refused_call(what, notes)
        raise NotReplayed(_IN_A_CHILD.format(what))
    if scope := _CURRENT.get():
        return scope
    in_flight = list(_IN_FLIGHT.scopes)
    if len(in_flight) == 1 and _IN_FLIGHT.is_one_at_a_time:
        return in_flight[0]
    if not in_flight and not (is_needed and os.environ.get(_IN_A_RUN)):
        return None
    for each in in_flight:  # any of them may be the one that it belongs to
        each.record_error(_OUTSIDE_A_TRIAL.format(what))
    raise NotReplayed(_OUTSIDE_A_TRIAL.format(what))


def _note_refused_call(tool: str, path: str) -> None:
    with contextlib.suppress(OSError), open(path, "ab") as notes:
        notes.write(f"{tool}\n".encode(errors="replace"))


def _size_of_notes() -> int:
    try:
        return os.stat(os.environ[_IN_A_RUN]).st_size
    except (KeyError, OSError):
        return 0


@contextlib.contextmanager
def within(scope: Scope) -> Iterator[None]:
    """Make this the scope of the current context."""
    token = _CURRENT.set(scope)
    try:
        yield
    finally:
        _CURRENT.reset(token)


@contextlib.contextmanager
def trial(scope: Scope, *, is_alone: bool) -> Iterator[None]:
    """Run one trial. If it `is_alone`, threads without a context are taken to be its own."""
    _IN_FLIGHT.is_one_at_a_time = is_alone
    scope.notes_before = _size_of_notes()
    _IN_FLIGHT.scopes.add(scope)
    try:
        with within(scope):
            yield
    finally:
        _IN_FLIGHT.scopes.discard(scope)


@contextlib.contextmanager
def running() -> Iterator[None]:
    """Mark this process and its children as part of a run, in which no recorded tool is live."""
    notes = os.path.join(tempfile.gettempdir(), f"flaketui-{uuid.uuid4().hex}.calls")
    os.environ[_IN_A_RUN], _IN_FLIGHT.process = notes, os.getpid()
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            os.unlink(notes)
