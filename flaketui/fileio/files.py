"""Reading files that people type, and replacing them without a moment of half a file."""

import contextlib
import errno
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import platformdirs

from flaketui.fileio.decoding import TextFile as TextFile
from flaketui.fileio.decoding import decode
from flaketui.fileio.hashing import path_digest
from flaketui.model.errors import FlaketuiError, file_error

_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |\r?$)", re.MULTILINE)
_LOCK_SECONDS = 20


def read_text(path: Path) -> TextFile:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise file_error(error, path, "read") from error


def read_if_there(path: Path) -> TextFile | None:
    """Return None only if nothing has that name. A link to nothing is an error."""
    if os.path.islink(path) and not os.path.exists(path):
        problem = f"it is a link to {os.readlink(path)}, which is not there"
        raise FlaketuiError(problem, "Restore that file, or delete the link.", file=path)
    return read_text(path) if os.path.exists(path) else None


def refuse_conflict_markers(text: str, path: Path) -> None:
    if conflict := _CONFLICT.search(text):
        line = text.count("\n", 0, conflict.start()) + 1
        fix = "Resolve the conflict, and delete the marker lines."
        raise FlaketuiError("it has merge-conflict markers", fix, file=path, place=f"line {line}")


def write_whole(stream: BinaryIO, data: bytes) -> None:
    """For an unbuffered stream: a filling disk takes a part before it refuses."""
    while data:
        data = data[stream.write(data) :]


def write_atomically(path: Path, data: bytes) -> None:
    target = Path(os.path.realpath(path))  # a link stays a link
    scratch = target.with_name(f".flaketui-{uuid.uuid4().hex[:12]}.tmp")
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise PermissionError(errno.EACCES, "it is read-only, or no ordinary file")
        target.parent.mkdir(parents=True, exist_ok=True)
        with scratch.open("xb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        os.replace(scratch, target)
    except OSError as error:
        raise file_error(error, path, "write") from error
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


@contextlib.contextmanager
def editing(path: Path) -> Iterator[None]:
    """Keep other flaketui processes from editing `path`. The lock lives outside the repo."""
    import filelock

    lock = platformdirs.user_cache_path("flaketui") / "locks" / path_digest(path)
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(filelock.FileLock(lock, timeout=_LOCK_SECONDS))
        except filelock.Timeout as error:
            raise FlaketuiError(
                "another flaketui is editing it", "Try again.", file=path
            ) from error
        except OSError:
            pass  # no writable home: the caller's last look at the file has to do
        yield
