"""Starting a worker's interpreter, early if possible, so that its imports overlap with ours."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping

_spares: list["subprocess.Popen[bytes]"] = []


def worker_process(variables: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    """Return a process that waits to be told which service to open, and where."""
    if _spares and not variables:
        return _spares.pop()
    return subprocess.Popen(
        # -P: a module in the user's folder must not stand in for one of ours.
        [sys.executable, "-P", "-m", "flaketui.runner.worker.child"],
        env={**os.environ, **variables},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )


@contextlib.contextmanager
def spare_process() -> Iterator[None]:
    """Start the next worker's process now, and end it with the block if nobody has taken it."""
    _spares.append(worker_process({}))
    try:
        yield
    finally:
        while _spares:
            with _spares.pop() as unused:
                unused.kill()
