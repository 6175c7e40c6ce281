"""Seeded random keys, clicks and resizes on awkward data. FLAKETUI_KEY_SEEDS=50 tries more."""

import os
import random
from pathlib import Path

import pytest

from flaketui.invocation import open_workspace
from flaketui.tui.keys import ACTIONS
from flaketui.workspace import GateOptions
from tests.support import AWKWARD_TEXTS, baseline, case, entry, history, records, rule, write
from tests.tui.driver import console_on

SIZES = [(80, 24), (160, 48), (40, 12), (111, 19), (12, 4), (250, 70)]
# Without those that write or leave. The palette can do both.
KEYS = [
    key
    for name, action in ACTIONS.items()
    if name not in ("write", "quit", "palette")
    for key in action.keys
] + ["enter", "escape", "x", "tab", "9", "é"] * 4


def awkward_results(dice):
    rows = []
    for name in [*AWKWARD_TEXTS, "日本語" * 40, "plain"]:
        for outcomes in dice.sample(["PPPPPPFFFFFF", "PFPFPF", "FFF", "PP", "EEP", "E", "S"], 2):
            for row in history(name, outcomes, variant=dice.choice(["", "win[0]"])):
                said = dice.choice([*AWKWARD_TEXTS, "", '{"a": [1, 2]}', "word " * 2000])
                tools = dice.choices(AWKWARD_TEXTS, k=dice.randrange(4))
                checks = {dice.choice(AWKWARD_TEXTS): row["outcome"] == "pass"}
                judged = {"judge": dice.choice(AWKWARD_TEXTS), "score": dice.random()}
                told = {"output": said, "message": said, "tools": tools, "checks": checks}
                rows.append(row | told | judged)
    return records(rows + case("no time", "PF"))


@pytest.mark.parametrize("seed", range(int(os.environ.get("FLAKETUI_KEY_SEEDS", 2))))
async def test_nothing_crashes_and_nothing_is_written_without_w(seed):
    dice = random.Random(seed)
    results = awkward_results(dice)
    write("quarantine.toml", rule("all", ["p*"], 0.5) + entry("plain") + entry("gone"))
    if seed % 2:
        baseline(plain=(9, 10), gone=(3, 3))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    loaded = open_workspace([results], GateOptions(pooled=False))
    async with console_on(loaded, size=dice.choice(SIZES)) as console:
        for _ in range(12):
            await console.press(*dice.choices(KEYS, k=8))
            if dice.random() < 0.3:
                await console.resize(*dice.choice(SIZES))
            width, height = console.app.size
            # Not on the last line, whose hints include write and quit.
            await console.click_at(dice.randrange(width), dice.randrange(height - 1))
            assert not console.has_quit
            assert "\x1b" not in console.text()
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
