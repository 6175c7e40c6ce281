"""Keys at 100,000 cases, and the first frame, in processor time unless it says otherwise."""

import compileall
import gc
import os
import select
import statistics
import subprocess
import sys
import time

import pytest

from flaketui.invocation import open_workspace
from flaketui.workspace import GateOptions
from tests.support import ROOT, case, entry, in_subprocess, records, write
from tests.tui.driver import console_on

pytestmark = pytest.mark.skipif(
    os.environ.get("FLAKETUI_BENCHMARKS") != "1", reason="FLAKETUI_BENCHMARKS is not 1"
)

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("Ready")
Empty().run()
"""
# What is pressed first, what is timed, and what puts things back.
KEYS = {
    "move": (["3"], ["j"], []),
    "change pane": (["2"], ["3"], []),
    "filter": (["3", "/"], ["7"], ["escape"]),
    "clear the filter": (["3", "/", "7"], ["escape"], []),
    "sort by id": (["3"], ["s"], ["s", "s", "s"]),
    "sort by outputs": (["s"], ["s"], ["s", "s"]),
    "sort by time": (["s", "s"], ["s"], ["s"]),
    "sort worst first": (["s", "s", "s"], ["s"], []),
    "open the form": (["2"], ["x"], ["escape"]),
    "stage an edit": (["2", "x", "r"], ["enter"], ["u"]),
    "undo": (["2", "x", "r", "enter"], ["u"], []),
}


def monorepo(cases):
    """One case in 100 is broken and 8 are flaky. Up to 100 are quarantined."""

    def name(number):
        return f"pkg{number % 97}.tests.test_mod{number % 1009}::test_case_{number}"

    def trials(number):
        outcomes = "FFF" if number % 100 == 0 else "PFP" if number % 100 < 9 else "PPP"
        return case(name(number), outcomes, duration=number % 89 / 10, output=f"o{number % 7}")

    write("quarantine.toml", "".join(entry(name(n)) for n in range(1, min(cases, 10_000), 100)))
    return records((row for number in range(cases) for row in trials(number)), f"{cases}.jsonl")


async def costs(cases, has_baseline=False):
    """Each is the median of some rounds, and includes drawing the screen."""
    measured = {}
    path = monorepo(cases)
    if has_baseline:
        assert in_subprocess("baseline", "accept", path).returncode == 0
    async with console_on(open_workspace([path], GateOptions()), size=(120, 36)) as console:
        gc.freeze()  # as the command does
        await console.wait_for(lambda: all(each.group == "keys" for each in console.app.workers))
        for name, (before, timed, after) in KEYS.items():
            rounds = []
            for _ in range(15 if name == "move" else 5):
                await console.press(*before)
                started = time.process_time()
                await console.press(*timed)
                rounds.append(time.process_time() - started)
                await console.press(*after)
            measured[name] = statistics.median(rounds)
    gc.unfreeze()
    return measured


@pytest.mark.parametrize("has_baseline", [False, True])
async def test_keys_at_100_000_cases(has_baseline):
    few, many = await costs(100), await costs(100_000, has_baseline)
    for name in KEYS:
        print(f"{name:18} {few[name] * 1000:4.0f} ms at 100, {many[name] * 1000:4.0f} at 100,000")
    assert many["move"] <= 1.25 * few["move"]
    assert {name: cost for name, cost in many.items() if cost >= 0.2} == {}


def seconds_until(text, *arguments):
    """By the clock, in a pseudo-terminal."""
    import pty

    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": "120", "LINES": "40"}
    started, seen = time.perf_counter(), b""
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([sys.executable, "-P", *arguments], env=environment, **streams) as app:
        try:
            while text.encode() not in seen:
                assert select.select([ours], [], [], 60)[0], seen
                seen += os.read(ours, 1 << 16)
            return time.perf_counter() - started
        finally:
            app.kill()
            os.close(ours)
            os.close(theirs)


@pytest.mark.skipif(os.name == "nt", reason="it needs a pseudo-terminal")
@pytest.mark.parametrize(("cases", "text"), [(100, "test_case_0"), (300_000, "Reading")])
def test_the_first_frame_is_next_to_an_empty_app_s(cases, text):
    path = monorepo(cases)
    compileall.compile_dir(ROOT / "flaketui", quiet=1)  # as installing does
    pairs = [
        (seconds_until(text, "-m", "flaketui", path), seconds_until("Ready", "-c", EMPTY_APP))
        for _ in range(15)
    ]
    ratio = statistics.median(ours / bare for ours, bare in pairs)
    print(
        f"{cases:,} cases: {ratio:.2f} times {statistics.median(bare for _, bare in pairs):.2f} s"
    )
    assert ratio <= 1.8
