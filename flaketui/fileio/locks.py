"""Locks that hold between any two processes that can write a file.

Two users or containers share only the file and its folder, so that is what gets locked. A lock
file in a cache folder would not be seen by both.
"""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from flaketui.model.errors import FlaketuiError, file_error

_EDIT_SECONDS = 20


@contextlib.contextmanager
def editing(*paths: Path) -> Iterator[None]:
    """Keep other flaketui processes from editing these files.

    An edit replaces the file, so the lock is on its folder.
    """
    folders = {Path(os.path.realpath(path)).parent: path for path in paths}
    with contextlib.ExitStack() as held:
        for folder in sorted(folders):  # in one order, so that no two wait for each other
            try:
                folder.mkdir(parents=True, exist_ok=True)
                held.enter_context(locked(folder, _EDIT_SECONDS))
            except TimeoutError as error:
                problem = "another flaketui is editing it"
                raise FlaketuiError(problem, "Try again.", file=folders[folder]) from error
            except OSError as error:
                raise file_error(error, folders[folder], "write") from error
        yield


@contextlib.contextmanager
def locked(path: Path, seconds: float) -> Iterator[None]:
    """Lock a file or a folder that exists. Raise `TimeoutError` if it stays taken that long."""
    with contextlib.ExitStack() as held:
        if sys.platform != "win32":
            descriptor = os.open(path, os.O_RDONLY)
            held.callback(os.close, descriptor)
            if _flock(descriptor, seconds):
                yield
                return
        import filelock

        lock = path / ".flaketui.lock" if path.is_dir() else path.with_name(f".{path.name}.lock")
        with filelock.FileLock(lock, timeout=seconds, mode=0o666):
            yield


def _flock(descriptor: int, seconds: float) -> bool:
    """Return False if this file system cannot lock what is open only for reading, as NFS cannot."""
    import fcntl

    deadline = time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                raise TimeoutError from None
            time.sleep(0.02)
        except OSError:
            return False
        else:
            return True
