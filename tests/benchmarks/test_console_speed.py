"""Keys at 100,000 cases, and the first frame, in processor time unless it says otherwise."""

import asyncio
import compileall
import gc
import os
import select
import statistics
import subprocess
import sys
import time
from contextlib import closing
from itertools import chain
from pathlib import Path

import pytest

from flaketui.invocation import open_workspace
from flaketui.tui.screens.matrix import MatrixScreen
from flaketui.workspace import GateOptions
from tests.support import ROOT, case, entry, in_subprocess, records, rule, write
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
LIST_APP = """
from textual.app import App
from textual.containers import Horizontal
from textual.widgets import OptionList, Static
class Plain(App):
    CSS = "OptionList, Static { width: 1fr; height: 100%; }"
    def compose(self):
        yield Horizontal(OptionList(*(f"test_case_{n}" for n in range(500))), Static())
    def on_option_list_option_highlighted(self, event):
        self.query_one(Static).update(f"All about {event.option.prompt}.\\n" * 10)
Plain().run()
"""
AS_IN_A_TERMINAL = {"size": (120, 36), "paints_every_frame": True}
DOWN = "\x1b[B"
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
    async with console_on(open_workspace([path], GateOptions()), **AS_IN_A_TERMINAL) as console:
        gc.freeze()  # as the command does
        await console.wait_for(lambda: all(each.group != "ahead" for each in console.app.workers))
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


async def key_waits(console, keys, is_done):
    """Press these keys, then j and k until the work is done. Return the waits, and the whole."""
    started, waits, keys = time.perf_counter(), [], list(keys)
    while keys or not is_done():
        pressed = time.perf_counter()
        console.send(keys.pop(0) if keys else ("down", "up")[len(waits) % 2])
        await asyncio.sleep(0.001)
        await console.app.typed.join()
        waits.append(time.perf_counter() - pressed)
        await asyncio.sleep(0.1)
    return waits, time.perf_counter() - started


def check_waits(name, waits, whole):
    usual, longest = statistics.median(waits) * 1000, max(waits) * 1000
    print(f"{name}: {whole:.1f} s, {len(waits)} keys, median {usual:.0f} ms, most {longest:.0f} ms")
    assert max(waits) <= whole / 5


async def test_no_key_waits_for_a_rule_over_100_000_cases():
    path = monorepo(100_000)
    write("quarantine.toml", rule("most", ["*"], 0.9))
    async with console_on(open_workspace([path], GateOptions()), **AS_IN_A_TERMINAL) as console:
        gc.freeze()
        session = console.app.session
        keys = ["p", "enter", "down", *"0.5", "enter", "escape"]
        waits, whole = await key_waits(console, keys, lambda: session.triage.steps)
    gc.unfreeze()
    check_waits("the rule", waits, whole)


async def test_no_key_waits_for_a_matrix_of_3_000_variants():
    rows = (
        case(f"test_{number}", "PPF" if job % 7 else "PPP", variant=f"ubuntu-latest-job-{job}")
        for job in range(3000)
        for number in range(20)
    )
    loaded = open_workspace([records(chain.from_iterable(rows))], GateOptions())
    async with console_on(loaded, **AS_IN_A_TERMINAL) as console:
        gc.freeze()
        waits, whole = await key_waits(
            console, "m", lambda: isinstance(console.app.screen, MatrixScreen)
        )
        inside, _ = await key_waits(console, "lllllGg", lambda: True)
    gc.unfreeze()
    check_waits("the matrix", waits + inside, whole)


class Terminal:
    """A Python program in a pseudo-terminal of 120×36."""

    def __init__(self, *arguments):
        import pty

        self._ours, self._theirs = pty.openpty()
        environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": "120", "LINES": "36"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self._theirs)
        self._app = subprocess.Popen([sys.executable, "-P", *arguments], env=environment, **streams)

    def close(self):
        self._app.kill()
        self._app.wait()
        os.close(self._ours)
        os.close(self._theirs)

    def read_until(self, text):
        seen = b""
        while text.encode() not in seen:
            assert select.select([self._ours], [], [], 60)[0], seen
            seen += os.read(self._ours, 1 << 16)

    def read_until_quiet(self, seconds):
        while select.select([self._ours], [], [], seconds)[0]:
            os.read(self._ours, 1 << 16)

    def press(self, key):
        os.write(self._ours, key.encode())
        assert select.select([self._ours], [], [], 60)[0]
        self.read_until_quiet(0.05)

    def processor_seconds(self):
        threads = Path(f"/proc/{self._app.pid}/task").glob("*/schedstat")
        return sum(int(each.read_text().split()[0]) for each in threads) / 1e9


def seconds_until(text, *arguments):
    """By the clock, and in processor time."""
    started = time.perf_counter()
    with closing(Terminal(*arguments)) as terminal:
        terminal.read_until(text)
        return time.perf_counter() - started, terminal.processor_seconds()


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs a terminal and /proc")


@on_linux
@pytest.mark.parametrize(("cases", "text"), [(100, "test_case_0"), (300_000, "Reading")])
def test_the_first_frame_is_next_to_an_empty_app_s(cases, text):
    path = monorepo(cases)
    compileall.compile_dir(ROOT / "flaketui", quiet=1)  # as installing does
    pairs = [
        (seconds_until(text, "-m", "flaketui", path), seconds_until("Ready", "-c", EMPTY_APP))
        for _ in range(15)
    ]
    clock, processor = (statistics.median(a[at] / b[at] for a, b in pairs) for at in (0, 1))
    print(f"{cases:,} cases: {clock:.2f} times by the clock, {processor:.2f} in processor time")
    assert clock <= 1.5


@on_linux
def test_a_cursor_move_is_next_to_an_option_list_s():
    failing = (case(f"tests.test_mod::test_case_{n}", "PFP", message=f"e{n}") for n in range(500))
    rows = [row | {"failure_type": row["case"]} for row in chain.from_iterable(failing)]
    with (
        closing(Terminal("-m", "flaketui", records(rows))) as ours,
        closing(Terminal("-c", LIST_APP)) as plain,
    ):
        for terminal in (ours, plain):
            terminal.read_until("test_case_1")
            terminal.read_until_quiet(2)
        before = ours.processor_seconds(), plain.processor_seconds()
        for _ in range(100):
            ours.press(DOWN)
            plain.press(DOWN)
        cost, least = ours.processor_seconds() - before[0], plain.processor_seconds() - before[1]
    print(f"A move: {cost * 10:.1f} ms, {cost / least:.2f} times {least * 10:.1f} ms")
    assert cost <= 1.5 * least
