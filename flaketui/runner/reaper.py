"""A small process that cleans up after flaketui, even if that is killed.

It is told of each process group and temporary folder when that starts and when it ends. Its
standard input closes when flaketui has gone, and it then removes whatever is left.
"""

import contextlib
import functools
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

_PROGRAM = """
import contextlib, json, os, shutil, signal, sys, time
left = set()
for line in sys.stdin.buffer:
    left ^= {json.loads(line)}
groups = [each for each in left if isinstance(each, int) and os.name == "posix"]
for name in ("SIGTERM", "SIGKILL") if groups else ():
    for group in groups:
        with contextlib.suppress(OSError):
            os.killpg(group, getattr(signal, name))
    time.sleep(0.5)
for folder in left:
    if isinstance(folder, str):
        shutil.rmtree(folder, ignore_errors=True)
"""


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a temporary folder that does not outlive this process."""
    folder = tempfile.TemporaryDirectory(prefix="flaketui-", ignore_cleanup_errors=True)
    with reaped(folder.name), folder:
        yield Path(folder.name)


@contextlib.contextmanager
def reaped(group_or_folder: int | str) -> Iterator[None]:
    """Have a process group ended, or a folder removed, if this process dies during the block."""
    _tell(group_or_folder)
    try:
        yield
    finally:
        _tell(group_or_folder)


def _tell(group_or_folder: int | str) -> None:
    with contextlib.suppress(OSError):  # A run is worth making without its reaper too.
        pipe = _reaper().stdin
        assert pipe
        pipe.write(json.dumps(group_or_folder).encode() + b"\n")


@functools.cache
def _reaper() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-IS", "-c", _PROGRAM],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # so that a kill of our whole group spares it
    )
