"""What may be varied around a test, to find out what its failure depends on."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator

import msgspec

BUSY_PROCESSES = 3 * (os.cpu_count() or 1)
# It ends when its standard input closes, so it cannot outlive us even if we are killed.
_BUSY_LOOP = """
import os, threading
threading.Thread(target=lambda: (os.read(0, 1), os._exit(0))).start()
while True: pass
"""


class Conditions(msgspec.Struct, frozen=True, omit_defaults=True):
    """How to run a batch. Each default leaves that setting as the user has it."""

    hash_seed: int | None = None
    time_zone: str | None = None
    load: bool = False  # other processes compete for every core
    at_base: bool = False  # for an executor that has a checkout of the base besides the user's tree
    in_a_copy: bool = False  # likewise for a checkout with the user's changes

    # Only pytest can be told these.
    random_seed: int | None = None  # of pytest-randomly, or else of the `random` module
    before: tuple[str, ...] = ()  # tests to run first in the same process, in this order
    workers: int = 0  # of pytest-xdist, among which those tests and the chosen ones are shared

    @property
    def is_in_the_tree(self) -> bool:
        return not (self.at_base or self.in_a_copy)

    @property
    def variables(self) -> dict[str, str]:
        """The environment variables that bring these conditions about."""
        settings = {"PYTHONHASHSEED": self.hash_seed, "TZ": self.time_zone}
        return {name: str(value) for name, value in settings.items() if value is not None}


@contextlib.contextmanager
def cpu_load(conditions: Conditions) -> Iterator[None]:
    """Keep every core busy during the block, if the conditions ask for that."""
    with contextlib.ExitStack() as stack:
        for _ in range(BUSY_PROCESSES if conditions.load else 0):
            # Linux shares the cores between sessions first, and a test has a session of its own.
            busy = subprocess.Popen(
                [sys.executable, "-IS", "-c", _BUSY_LOOP],
                stdin=subprocess.PIPE,
                start_new_session=True,
            )
            stack.enter_context(busy)
            stack.callback(busy.kill)
        yield
