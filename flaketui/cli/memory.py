"""Stopping just short of a limit on memory, such as `ulimit -v`."""

import contextlib
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from flaketui.fileio.limits import MIB

_RESERVE = 8 * MIB
_CHECK_SECONDS = 0.005
_SIZES = Path("/proc/self/statm")  # it starts with the address space in use, in pages


@contextlib.contextmanager
def memory_reserve() -> Iterator[None]:
    """Raise `MemoryError` while there is still room to handle it.

    With no memory at all, Python can loop for ever in a `with` block that it cannot leave.
    """
    if sys.platform != "linux" or not _SIZES.exists():
        yield
        return
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY:
        yield
        return
    allowed = limit - _RESERVE

    def check(*_: object) -> None:
        nonlocal allowed
        used = int(_SIZES.read_bytes().split()[0]) * resource.getpagesize()
        if used > allowed:
            allowed = used + 2 * MIB  # for whoever handles it
            raise MemoryError

    signal.signal(signal.SIGVTALRM, check)
    signal.setitimer(signal.ITIMER_VIRTUAL, _CHECK_SECONDS, _CHECK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
