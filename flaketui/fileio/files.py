"""Reading files that people type, and replacing them without losing anything."""

import contextlib
import errno
import os
import re
import shutil
import uuid
from pathlib import Path
from typing import BinaryIO

from flaketui.fileio.decoding import TextFile, decode
from flaketui.model.errors import FlaketuiError, file_error

_CANNOT_REPLACE = (errno.EPERM, errno.EACCES, errno.EINVAL, errno.EROFS, errno.EBUSY)
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |\r?$)", re.MULTILINE)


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


def has_conflict_markers(text: str) -> bool:
    return _CONFLICT.search(text) is not None


def refuse_conflict_markers(text: str, path: Path, other_way: str = "") -> None:
    if conflict := _CONFLICT.search(text):
        line = text.count("\n", 0, conflict.start()) + 1
        fix = f"Resolve the conflict, and delete the marker lines. {other_way}".rstrip()
        raise FlaketuiError("it has merge-conflict markers", fix, file=path, place=f"line {line}")


def write_whole(stream: BinaryIO, data: bytes) -> None:
    """Write to an unbuffered stream. A disk that is filling takes a part before it refuses."""
    while data:
        data = data[stream.write(data) :]


def make_private_folder(path: Path) -> None:
    """Make a folder that only this user can enter, or close an existing one to others."""
    with contextlib.suppress(OSError):  # writing into it will fail, and name the file
        path.mkdir(0o700, parents=True, exist_ok=True)
        path.chmod(0o700)


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a file's content. Its owner, group and permissions stay, and a link stays a link."""
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise PermissionError(errno.EACCES, "it is read-only, or is not an ordinary file")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            _replace(target, data)
        except OSError as error:
            # It is another user's, its folder is read-only, or it is mounted into a container.
            if error.errno not in _CANNOT_REPLACE or not target.exists():
                raise
            _overwrite(target, data)
    except OSError as error:
        raise file_error(error, path, "write") from error


def _replace(target: Path, data: bytes) -> None:
    scratch = target.with_name(f".flaketui-{uuid.uuid4().hex[:12]}.tmp")
    try:
        with scratch.open("xb") as stream:
            if target.exists():
                old, new = target.stat(), scratch.stat()
                if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
                    os.chown(scratch, old.st_uid, old.st_gid)
                shutil.copystat(target, scratch)  # with its access control list
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(scratch, target)
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def _overwrite(target: Path, data: bytes) -> None:
    """Write in place. The file grows first, so that a full disk leaves the old content whole."""
    with target.open("r+b", buffering=0) as stream:
        old_size = stream.seek(0, os.SEEK_END)
        try:
            write_whole(stream, data[old_size:])
        except OSError:
            stream.truncate(old_size)
            raise
        stream.seek(0)
        write_whole(stream, data[:old_size])
        stream.truncate(len(data))
        os.fsync(stream.fileno())
