"""A run's results file: made once, appended to as trials end, and reopened to resume."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import filelock
import msgspec
import platformdirs

from flaketui.fileio.files import write_whole
from flaketui.fileio.hashing import path_digest
from flaketui.model.errors import FlaketuiError, file_error
from flaketui.model.trial import RECORD_FORMAT, Header, Trial

_OPENING = b'{"flaketui":'
_START_ANEW = "Start a new run with --reuse, which keeps the trials that still apply."


class RecordFile:
    def __init__(self, path: Path, stream: BinaryIO, header: Header) -> None:
        self.path = path
        self.header = header
        self._stream = stream
        self._encode = msgspec.json.Encoder().encode

    def save(self, record: Header | Trial) -> None:
        line = self._encode(record) + b"\n"
        try:
            write_whole(self._stream, line)
        except OSError as error:
            problem = file_error(error, self.path, "write").problem
            fix = "Make room, and repeat the command with --resume."
            raise FlaketuiError(problem, fix, file=self.path) from error


@contextlib.contextmanager
def open_records(path: Path, header: Header, *, resume: bool) -> Iterator[RecordFile]:
    """When resuming, the file's own header stands, provided that it plans the same."""
    with _held(path):
        is_there = os.path.lexists(path)
        if is_there and not resume:
            fix = "Its trials may have been paid for: add --resume, or name another file."
            raise FlaketuiError("this already exists", fix, file=path)
        found, whole_bytes = _resumable(path, header) if is_there else (None, 0)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if is_there:
                os.truncate(path, whole_bytes)
            stream = path.open("ab" if is_there else "xb", buffering=0)
        except OSError as error:
            raise file_error(error, path, "write") from error
        with stream:
            records = RecordFile(path, stream, found or header)
            if found is None:
                records.save(header)
            yield records


def read_header(path: Path) -> Header | None:
    try:
        with path.open("rb") as stream:
            line = stream.readline()
        header = msgspec.json.decode(line, type=Header)
    except (OSError, ValueError, msgspec.DecodeError):
        return None
    return header if line.endswith(b"\n") and header.flaketui <= RECORD_FORMAT else None


def read_trials(path: Path) -> Iterator[Trial]:
    """Those after the header, but for a last line that was cut short."""
    decode = msgspec.json.Decoder(Trial).decode
    number = 0
    try:
        with path.open("rb") as stream:
            for number, line in enumerate(stream, 1):
                if number > 1 and line.endswith(b"\n") and line.strip():
                    yield decode(line)
    except OSError as error:
        raise file_error(error, path, "read") from error
    except (ValueError, msgspec.DecodeError) as error:
        problem, fix = f"this is not a trial ({error})", "Delete the line, or name another file."
        raise FlaketuiError(problem, fix, file=path, place=f"line {number}") from error


def _resumable(path: Path, wanted: Header) -> tuple[Header | None, int]:
    """The header, and the length of the whole lines."""
    try:
        with path.open("rb") as stream:
            opening = stream.read(len(_OPENING))
            stream.seek(0)
            whole_bytes = sum(len(line) for line in stream if line.endswith(b"\n"))
    except OSError as error:
        raise file_error(error, path, "read") from error
    found = read_header(path)
    if found is None and not whole_bytes and _OPENING.startswith(opening):
        return None, 0  # stopped before its header was written
    if found is None or found.setup is None:
        problem = "this is not a results file that can be resumed"
        raise FlaketuiError(problem, "Name one that `flaketui run` wrote.", file=path)
    if change := _change(found, wanted):
        raise FlaketuiError(f"cannot resume: {change[0]}", change[1], file=path)
    return found, whole_bytes


def _change(found: Header, wanted: Header) -> tuple[str, str] | None:
    if found.plan and wanted.plan and found.plan.runs != wanted.plan.runs:
        return f"it plans {found.plan.runs:,} trials a case", f"Add --runs {found.plan.runs}."
    if _split(found) != _split(wanted):
        return f"it was started with {_split(found)}", "Choose the same cases."
    if found.content != wanted.content:
        return "the suite's cases have changed", _START_ANEW
    if found.design != wanted.design or (
        found.plan and wanted.plan and found.plan.other_runs != wanted.plan.other_runs
    ):
        return "it was started with another choice of --adaptive, baseline or policy", _START_ANEW
    if found.setup != wanted.setup:
        return "the provider, the suite's settings or a watched file has changed", _START_ANEW
    if found.commit not in (None, wanted.commit):
        return (
            f"its trials are of commit {str(found.commit)[:12]}, and this tree is not",
            _START_ANEW,
        )
    return None


def _split(header: Header) -> str:
    shard = f"--shard {header.shard.index}/{header.shard.count}" if header.shard else None
    return " ".join(filter(None, (header.selection, shard))) or "every case"


@contextlib.contextmanager
def _held(path: Path) -> Iterator[None]:
    """Two runs that resumed one file would both pay for what it lacks."""
    lock = platformdirs.user_cache_path("flaketui") / "running" / path_digest(path)
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(filelock.FileLock(lock, timeout=0))
        except filelock.Timeout as error:
            raise FlaketuiError("another run is writing it", "Let that end.", file=path) from error
        except OSError:
            pass  # no writable home
        yield
