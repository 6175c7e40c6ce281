"""Answering a tool call from its recording, and with --record making the ones that are missing."""

import asyncio
import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from flaketui.fileio.locks import editing
from flaketui.fileio.redaction import hide, hide_in
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import clip, encodable, short_path
from flaketui.model.words import count, some_of
from flaketui.runner.providers.transient import is_transient
from flaketui.runner.replay.recordings_file import (
    InnerCall,
    Key,
    Recording,
    read_recordings,
    write_recordings,
)
from flaketui.runner.replay.scope import NotReplayed, Scope, within
from flaketui.runner.suite.exchange import ToolCall
from flaketui.runner.suite.json_values import as_json_value
from flaketui.runner.suite.user_code import describe_error


class Recordings:
    """A suite's recorded tool responses. Any thread may use them."""

    def __init__(self, path: Path, *, is_recording: bool) -> None:
        self.path = path
        self.is_recording = is_recording
        self.failure: FlaketuiError | None = None  # to save; the user's code could catch a raise
        self._known = read_recordings(path)
        self._new: list[Recording] = []
        self._being_made: dict[Key, Future[None]] = {}
        self._lock = threading.Lock()

    def find(self, wanted: Recording) -> Recording | None:
        """Return the case's own recording of this call, or else the one for every case."""
        key = wanted.key
        return self._known.get(key) or self._known.get((None, *key[1:]))

    def claim(self, wanted: Recording) -> Future[None] | None:
        """Return None if the caller is to make the call, or else a future to wait for."""
        with self._lock:
            if wanted.key in self._being_made:
                return self._being_made[wanted.key]
            made = self._being_made[wanted.key] = Future()
            made.set_running_or_notify_cancel()  # so that one who gives up cannot cancel it
            return None

    def release(self, wanted: Recording) -> None:
        """Wake those who wait for a call that the caller had claimed."""
        self._being_made[wanted.key].set_result(None)

    def save(self, recording: Recording) -> None:
        """Write a recording at once, since its call may be one that must not be made again."""
        with self._lock:
            self._known[recording.key] = recording
            self._new.append(recording)
            try:
                with editing(self.path):  # another shard may be recording too
                    merged = read_recordings(self.path) | {recording.key: recording}
                    write_recordings(self.path, merged.values())
            except FlaketuiError as error:
                self.failure = error

    def redacted(self, value: Any) -> Any:
        """Return a copy of JSON data in which secrets are hidden."""
        return hide_in(value, lambda text: encodable(hide(text)))

    def summary(self) -> str | None:
        """Say what the run has recorded, if it records."""
        if not self.is_recording:
            return None
        summary = f"Recorded {count(len(self._new), 'new tool call')} in {short_path(self.path)}"
        raised = [f"{each.call} with {each.raises}" for each in self._new if each.raises]
        if not raised:
            return f"{summary}."
        return (
            f"{summary}; {len(raised):,} raised, and will at every replay unless you delete that "
            f"line: {some_of(raised)}."
        )


class RecordedCall:
    """One call of one tool, in a trial."""

    def __init__(
        self, scope: Scope, tool: str, arguments: dict[str, Any], *, changes_state: bool
    ) -> None:
        self._scope, self._recordings = scope, scope.recordings
        self._wanted = Recording(
            case=scope.case,
            tool=tool,
            arguments=self._recordings.redacted(arguments),
            after=tuple(scope.changes),
        )
        self._changes_state = changes_state
        self._inner: list[ToolCall] = []

    def must_be_made(self) -> bool:
        """Tell whether the caller is to make the call live. If another trial is, wait for it."""
        if self._needs_recording():
            if (made := self._recordings.claim(self._wanted)) is None:
                return True
            made.result()
        return False

    async def must_be_made_async(self) -> bool:
        """Do as `must_be_made` does, without blocking the event loop."""
        if self._needs_recording():
            if (made := self._recordings.claim(self._wanted)) is None:
                return True
            await asyncio.wrap_future(made)
        return False

    @contextlib.contextmanager
    def live(self) -> Iterator[None]:
        """Surround the real call and its `save_result`. An exception is recorded as a response."""
        try:
            with within(replace(self._scope, is_live=True, calls=self._inner)):
                yield
        except NotReplayed as error:
            raise self._scope.record_error(str(error), error.kind) from None
        except Exception as error:  # noqa: BLE001 - whatever a tool raises is its response
            module = type(error).__module__
            name = (
                describe_error(error)
                if module == "builtins"
                else f"{module}.{describe_error(error)}"
            )
            if is_transient(error):
                raise self._scope.record_error(
                    f"{self._wanted.tool} raised {clip(name, 300)}, which is transient, so it is "
                    f"not recorded: record again, or write it in {self._recordings.path.name}"
                ) from None
            self._save(raises=name)
        finally:
            self._recordings.release(self._wanted)

    def save_result(self, result: object) -> None:
        self._save(result=recordable(result, f"what {self._wanted.tool} returned"))

    def response(self, *, can_be_recorded: bool = True) -> Recording:
        """Return the call's recording. Without one, the trial is an error."""
        found = self._recordings.find(self._wanted)
        if found is None:
            raise self._scope.record_error(self._describe_missing(can_be_recorded), "unrecorded")
        if found.raises is None:
            self.note_state_change()
        return found

    def note_state_change(self) -> None:
        """Give the trial's later calls recordings of their own, if this one changes state."""
        if self._changes_state:
            self._scope.changes.append(self._wanted.call)

    def _needs_recording(self) -> bool:
        return self._recordings.is_recording and not self._recordings.find(self._wanted)

    def _save(self, **response: Any) -> None:
        redacted, inner = self._recordings.redacted, self._inner
        if inner and inner[0].name == self._wanted.tool:  # a declared tool's function, marked too
            inner = inner[1:]
        calls = tuple(InnerCall(each.name, redacted(each.arguments)) for each in inner)
        recording = msgspec.structs.replace(self._wanted, calls=calls, **redacted(response))
        self._recordings.save(recording)

    def _describe_missing(self, can_be_recorded: bool) -> str:
        wanted, recordings = self._wanted, self._recordings
        after = f" after {clip(', '.join(wanted.after), 300)}" if wanted.after else ""
        if not can_be_recorded:
            fix = "write it there, or give the tool a function and run with --record"
        elif recordings.is_recording:
            fix = "its one live call gave nothing to record"
        else:
            fix = "run with --record to make it"
        return f"no recording of {clip(wanted.call, 500)}{after} in {recordings.path.name}: {fix}"


def recordable(value: object, what: str, fix: str = "") -> Any:
    """Return the value as JSON data, or raise `NotReplayed` with `what` it is and the `fix`."""
    try:
        return as_json_value(value)
    except ValueError as error:
        raise NotReplayed(f"{what} cannot be saved as JSON ({error}){fix}") from None
