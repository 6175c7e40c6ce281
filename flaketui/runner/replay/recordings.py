"""Answering a tool call from its recording, and with --record making the ones that are missing."""

import asyncio
import contextlib
import json
import re
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from flaketui.analysis.routes import NO_RECORDING
from flaketui.fileio.files import editing
from flaketui.fileio.redaction import Secrets
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import clip, encodable, short_path
from flaketui.model.words import count, some_of
from flaketui.runner.replay.recordings_file import (
    InnerCall,
    Key,
    Recording,
    read_recordings,
    write_recordings,
)
from flaketui.runner.replay.scope import NotReplayed, Scope, within
from flaketui.runner.suite.exchange import ToolCall
from flaketui.runner.suite.user_code import described

# By name, since each HTTP or database client has classes of its own.
_PASSING_TROUBLE = re.compile(r"Connect(ion)?Error$|Timeout(Error|Exception)?$|RateLimitError$")


class Recordings:
    """Safe to use from any thread."""

    def __init__(self, path: Path, secrets: Secrets, *, is_recording: bool) -> None:
        self.path = path
        self.is_recording = is_recording
        self.failure: FlaketuiError | None = None  # to save one; the user's code may catch it
        self._secrets = secrets
        self._known = read_recordings(path)
        self._new: list[Recording] = []
        self._being_made: dict[Key, Future[None]] = {}
        self._lock = threading.Lock()

    def find(self, wanted: Recording) -> Recording | None:
        key = wanted.key
        return self._known.get(key) or self._known.get((None, *key[1:]))

    def claim(self, wanted: Recording) -> Future[None] | None:
        """None if the caller is to make the call. Otherwise, what to wait for."""
        with self._lock:
            if wanted.key in self._being_made:
                return self._being_made[wanted.key]
            made = self._being_made[wanted.key] = Future()
            made.set_running_or_notify_cancel()  # so that one who gives up cannot cancel it
            return None

    def release(self, wanted: Recording) -> None:
        self._being_made[wanted.key].set_result(None)

    def keep(self, recording: Recording) -> None:
        """Saved at once: a live call may be one that must not be made again."""
        with self._lock:
            self._known[recording.key] = recording
            self._new.append(recording)
            try:
                with editing(self.path):  # another shard may be recording too
                    merged = read_recordings(self.path) | {recording.key: recording}
                    write_recordings(self.path, merged.values())
            except FlaketuiError as error:
                self.failure = error

    def without_keys(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.without_keys(key): self.without_keys(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(self.without_keys, value))
        return encodable(self._secrets.hide(value)) if isinstance(value, str) else value

    def summary(self) -> str | None:
        if not self.is_recording:
            return None
        said = f"Recorded {count(len(self._new), 'new tool call')} in {short_path(self.path)}"
        raised = [f"{each.call} with {each.raises}" for each in self._new if each.raises]
        if not raised:
            return f"{said}."
        return (
            f"{said}; {len(raised):,} raised, and will at every replay unless you delete that "
            f"line: {some_of(raised)}."
        )


class Call:
    """One call of one tool, in a trial."""

    def __init__(
        self, scope: Scope, tool: str, arguments: dict[str, Any], *, changes_state: bool
    ) -> None:
        self._scope, self._recordings = scope, scope.recordings
        self._wanted = Recording(
            case=scope.case,
            tool=tool,
            arguments=self._recordings.without_keys(arguments),
            after=tuple(scope.changes),
        )
        self._changes_state = changes_state
        self._inner: list[ToolCall] = []

    def must_be_made(self) -> bool:
        """Waits while another trial makes the same call, which is made only once."""
        if self._is_to_record():
            if (made := self._recordings.claim(self._wanted)) is None:
                return True
            made.result()
        return False

    async def must_be_made_async(self) -> bool:
        if self._is_to_record():
            if (made := self._recordings.claim(self._wanted)) is None:
                return True
            await asyncio.wrap_future(made)
        return False

    @contextlib.contextmanager
    def live(self) -> Iterator[None]:
        """Around the real call, which is to `keep` its result. An exception is kept too."""
        try:
            with within(replace(self._scope, is_live=True, calls=self._inner)):
                yield
        except NotReplayed as error:
            raise self._scope.spoil(str(error)) from None
        except Exception as error:  # noqa: BLE001 - whatever a tool raises is its response
            module = type(error).__module__
            name = described(error) if module == "builtins" else f"{module}.{described(error)}"
            if any(_PASSING_TROUBLE.search(kind.__name__) for kind in type(error).__mro__):
                raise self._scope.spoil(
                    f"{self._wanted.tool} raised {clip(name, 300)}, which may pass, so it is not "
                    f"recorded: record again, or write it in {self._recordings.path.name} yourself"
                ) from None
            self._keep(raises=name)
        finally:
            self._recordings.release(self._wanted)

    def keep(self, result: object) -> None:
        self._keep(result=as_json_value(result, f"what {self._wanted.tool} returned"))

    def response(self, *, can_be_made: bool = True) -> Recording:
        found = self._recordings.find(self._wanted)
        if found is None:
            raise self._scope.spoil(self._lack(can_be_made))
        if found.raises is None:
            self.count_as_made()
        return found

    def count_as_made(self) -> None:
        if self._changes_state:
            self._scope.changes.append(self._wanted.call)

    def _is_to_record(self) -> bool:
        return self._recordings.is_recording and not self._recordings.find(self._wanted)

    def _keep(self, **response: Any) -> None:
        hide, inner = self._recordings.without_keys, self._inner
        if inner and inner[0].name == self._wanted.tool:  # a declared tool's function, marked too
            inner = inner[1:]
        calls = tuple(InnerCall(each.name, hide(each.arguments)) for each in inner)
        self._recordings.keep(msgspec.structs.replace(self._wanted, calls=calls, **hide(response)))

    def _lack(self, can_be_made: bool) -> str:
        wanted, recordings = self._wanted, self._recordings
        after = f" after {clip(', '.join(wanted.after), 300)}" if wanted.after else ""
        if not can_be_made:
            fix = "write it there, or give the tool a function and run with --record"
        elif recordings.is_recording:
            fix = "its one live call gave nothing to record"
        else:
            fix = "run with --record to make it"
        return f"{NO_RECORDING}{clip(wanted.call, 500)}{after} in {recordings.path.name}: {fix}"


def as_json_value(value: object, what: str, fix: str = "") -> Any:
    def dumped(other: Any) -> Any:
        if hasattr(other, "model_dump"):  # pydantic
            return other.model_dump(mode="json", by_alias=True)
        raise TypeError(f"it holds a {type(other).__name__}")

    try:
        return json.loads(json.dumps(msgspec.to_builtins(value, enc_hook=dumped), allow_nan=False))
    except (TypeError, ValueError, RecursionError) as error:
        raise NotReplayed(f"{what} cannot be saved as JSON ({error}){fix}") from None
