"""Whole processes, measured side by side. Run them on a machine that does nothing else."""

import os
import subprocess
import sys
from typing import NamedTuple

import pytest

is_a_benchmark = pytest.mark.skipif(
    os.environ.get("FLAKETUI_BENCHMARKS") != "1" or not hasattr(os, "wait4"),
    reason="FLAKETUI_BENCHMARKS is not 1, or this is Windows",
)

# A child's peak memory starts at its parent's, so the parent is a small process.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - start, usage.ru_maxrss)
"""
_BYTES_IN_RSS = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    """Wall time, and the peak memory of the largest process."""

    seconds: float
    megabytes: float


def python(code):
    return sys.executable, "-P", "-c", code


def ours(*arguments):
    return sys.executable, "-P", "-m", "flaketui", *arguments


def cost_of(command):
    environment = os.environ.copy()
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled
    said = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *command],
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    exit_code, seconds, rss = said.stdout.split()
    assert exit_code in ("0", "1"), said.stderr
    assert "Traceback" not in said.stderr
    return Cost(float(seconds), int(rss) * _BYTES_IN_RSS / 1e6)


def side_by_side(rounds=5, **commands):
    """The least cost of each, over rounds in which they take turns: other work only ever adds."""
    every = [[cost_of(command) for command in commands.values()] for _ in range(rounds)]
    costs = [Cost(*map(min, zip(*own, strict=True))) for own in zip(*every, strict=True)]
    print()
    for name, cost in zip(commands, costs, strict=True):
        ratio = cost.seconds / costs[0].seconds
        print(f"{name:>12} {cost.seconds:6.2f} s {ratio:6.2f}× {cost.megabytes:5.0f} MB")
    return costs
