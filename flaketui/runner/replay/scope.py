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
    from flaketui.runner.replay.recordings import Recordings
    from flaketui.runner.suite.exchange import ToolCall

# In the environment, so that a child process does not call a tool live either. It names the file
# in which a child notes each call that it was refused.
_IN_A_RUN = "FLAKETUI_IN_A_RUN"
_STRAY = (
    "{} was called outside the trial's context. Start the thread with asyncio.to_thread or "
    "contextvars.copy_context().run, or set concurrency to 1. Import time belongs to no trial"
)
_IN_A_CHILD = (
    "{} was called in a child process, where a recorded tool cannot answer. Call it in the "
    "provider's own process"
)


class NotReplayed(Exception):
    """Its trial is an error, even if the user's code catches this."""


@dataclass(eq=False)
class Scope:
    case: str
    clock: datetime | None
    recordings: "Recordings"
    is_live: bool = False  # inside a tool that is being recorded
    calls: list["ToolCall"] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)  # its calls that changed state
    trouble: str | None = None
    calls_until_trouble: int | None = None
    ids: Iterator[int] = field(default_factory=itertools.count)
    notes_before: int = 0  # how much other processes had noted when it began

    def note_other_processes(self) -> None:
        """A child cannot say whose it is, so its call spoils every trial that was in flight."""
        if _size_of_notes() > self.notes_before:
            with contextlib.suppress(OSError), open(os.environ[_IN_A_RUN], "rb") as notes:
                notes.seek(self.notes_before)
                self.spoil(_IN_A_CHILD.format(notes.readline().decode(errors="replace").strip()))

    def spoil(self, reason: str) -> NotReplayed:
        if self.trouble is None:
            self.trouble, self.calls_until_trouble = reason, len(self.calls)
        return NotReplayed(reason)


class _Stage:
    """The trials in flight, for threads that did not inherit a context."""

    def __init__(self) -> None:
        self.scopes: set[Scope] = set()
        self.is_one_at_a_time = False
        self.process: int | None = None  # a forked child inherits all of this


_CURRENT: ContextVar[Scope | None] = ContextVar("flaketui_trial", default=None)
_STAGE = _Stage()


def now(tz: tzinfo | None = UTC) -> datetime:
    """The time, or in a trial the suite's `clock`. With `tz=None`, without a zone."""
    clocks = {each.clock for each in list(_STAGE.scopes)}
    if bound() is None and len(clocks) == 1:  # then it does not matter whose thread this is
        clock = clocks.pop()
    else:
        clock = scope.clock if (scope := current("now()", is_needed=False)) else None
    if clock is None:
        return datetime.now(tz)
    return clock.astimezone(tz) if tz else clock.replace(tzinfo=None)


def new_id() -> uuid.UUID:
    """A random UUID. In a trial, the nth of a case is the same every time."""
    scope = current("new_id()", is_needed=False)
    if scope is None or scope.is_live:
        return uuid.uuid4()
    seed = hashlib.sha256(f"{next(scope.ids)} {scope.case}".encode())
    return uuid.UUID(bytes=seed.digest()[:16], version=4)


def bound() -> Scope | None:
    return _CURRENT.get()


def current(what: str, *, is_needed: bool) -> Scope | None:
    """None outside a run. Between trials too, unless one `is_needed`."""
    if is_needed and _STAGE.process != os.getpid() and (notes := os.environ.get(_IN_A_RUN)):
        _note(what, notes)
        raise NotReplayed(_IN_A_CHILD.format(what))
    if scope := bound():
        return scope
    in_flight = list(_STAGE.scopes)
    if len(in_flight) == 1 and _STAGE.is_one_at_a_time:
        return in_flight[0]
    if not in_flight and not (is_needed and os.environ.get(_IN_A_RUN)):
        return None
    for each in in_flight:  # any of them may be the one that it belongs to
        each.spoil(_STRAY.format(what))
    raise NotReplayed(_STRAY.format(what))


def _note(tool: str, path: str) -> None:
    with contextlib.suppress(OSError), open(path, "ab") as notes:
        notes.write(f"{tool}\n".encode(errors="replace"))


def _size_of_notes() -> int:
    try:
        return os.stat(os.environ[_IN_A_RUN]).st_size
    except (KeyError, OSError):
        return 0


@contextlib.contextmanager
def within(scope: Scope | None) -> Iterator[None]:
    token = _CURRENT.set(scope)
    try:
        yield
    finally:
        _CURRENT.reset(token)


@contextlib.contextmanager
def trial(scope: Scope, *, is_alone: bool) -> Iterator[None]:
    _STAGE.is_one_at_a_time = is_alone
    scope.notes_before = _size_of_notes()
    _STAGE.scopes.add(scope)
    try:
        with within(scope):
            yield
    finally:
        _STAGE.scopes.discard(scope)


@contextlib.contextmanager
def running() -> Iterator[None]:
    outer = os.environ.get(_IN_A_RUN)
    notes = os.path.join(tempfile.gettempdir(), f"flaketui-{uuid.uuid4().hex}.calls")
    os.environ[_IN_A_RUN], _STAGE.process = notes, os.getpid()
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            os.unlink(notes)
        if outer is None:
            os.environ.pop(_IN_A_RUN, None)
        else:
            os.environ[_IN_A_RUN] = outer
