"""The main screens as text, at two sizes. FLAKETUI_RENEW_SNAPSHOTS=1 writes them anew."""

import os
from pathlib import Path

import pytest

from tests.support import git, needs_git, records
from tests.tui.driver import opened
from tests.tui.projects import booking_agent, shop, support_evals

SNAPSHOTS = Path(__file__).with_name("snapshots")
pytestmark = pytest.mark.parametrize("size", [(80, 24), (120, 36)], ids=["80x24", "120x36"])


def check(console, name):
    width, height = console.app.size
    path = SNAPSHOTS / f"{name}-{width}x{height}.txt"
    screen = "".join(line.rstrip() + "\n" for line in console.lines())
    if os.environ.get("FLAKETUI_RENEW_SNAPSHOTS") == "1":
        path.write_text(screen, encoding="utf-8", newline="\n")
    assert screen == path.read_text(encoding="utf-8"), (
        "If the change is meant: FLAKETUI_RENEW_SNAPSHOTS=1 pytest tests/tui/test_snapshots.py"
    )


@needs_git
async def test_a_red_test_build_beside_main(size, flaketui):
    rows = shop()
    git("init", "-q", "-b", "main")
    earlier = records([row for row in rows if row["run"] != "r5"], "main.jsonl")
    assert flaketui("history", "add", earlier, "--branch", "main").exit_code == 0
    async with opened([row for row in rows if row["run"] == "r5"], size=size) as console:
        check(console, "tests")
        await console.press("/", *"killed", "enter", "enter")
        check(console, "traceback")


async def test_an_eval_that_fell(size):
    async with opened(support_evals(), size=size) as console:
        check(console, "evals")
        await console.press("m")
        check(console, "matrix")


async def test_an_agent_s_pass_beside_its_failure(size):
    async with opened(booking_agent(), size=size) as console:
        await console.press("enter", "v")
        check(console, "transcripts")
