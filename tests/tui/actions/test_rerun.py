import json
import os
import shlex
from pathlib import Path

import pytest

from flaketui.invocation import open_workspace
from flaketui.store.runs import Recipe
from flaketui.workspace import GateOptions
from tests.history.builds import add, build, daily
from tests.support import case, in_subprocess, trials, workspace, write
from tests.tui.driver import console_on, opened

SETTINGS = '[run]\nsuite = "cases.json"\nprovider = "bot:answer"\n'


def suite(body='print("\\x1b[2J"); return "yes"', wanted="yes"):
    write("cases.json", json.dumps([{"id": "a", "prompt": "hi", "checks": {"contains": wanted}}]))
    write("bot.py", f"import os, time\ndef answer(prompt):\n    {body}\n")


async def test_reruns_move_the_verdict_and_the_cursor_but_never_the_ruling():
    suite()
    write("flaketui.toml", SETTINGS)
    async with opened(trials(a="F")) as console:
        await console.press("x")
        assert "▶ Run more trials first" in console.text()
        await console.press("enter")
        await console.until("The reruns passed 10/10")
        await console.settle()
        assert "10/11" in console.line_with("▶ ~ a")
        assert "Reruns: 10/10 (72–100%). The ruling rests on the build's 0/1." in console.text()
        assert "RED" in console.top_line()


async def test_a_fixed_case_is_not_put_down_to_chance_and_its_reruns_can_be_opened_again():
    suite()
    write("flaketui.toml", SETTINGS)
    async with opened(trials(a="F" * 10)) as console:
        await console.press("r")
        await console.until("The reruns passed 10/10")
        await console.until("Cause: unknown. It passed 0/10 in the build and 10/10 in reruns")
        paths = shlex.split(console.app.exit_messages()[1])[1:]
    (again,) = open_workspace(paths, GateOptions(pooled=False)).ruling.verdicts
    assert (again.build.fraction, again.reruns.fraction) == ("0/10", "10/10")


async def test_a_provider_that_ends_its_process_quietly_leaves_the_run_unfinished():
    suite("os._exit(0)")
    write("flaketui.toml", SETTINGS)
    async with console_on(open_workspace([], GateOptions())) as console:
        await console.press("r", "enter")
        await console.until("exited 0 before it was done")
        assert "UNDECIDED" in console.top_line()


async def test_the_arguments_say_how_to_run():
    suite()
    recipe = Recipe(str(Path("cases.json").absolute()), "bot:answer", os.getcwd())
    async with opened(case("a", "F", variant="win"), recipe=recipe, runs=3) as console:
        await console.press("r")
        assert "▶ Run 10 trials: enough to settle it" in console.text()
        await console.press("down", "enter")
        await console.until("▶ ~ a (win)")
        await console.until("The reruns passed 3/3")


async def test_a_run_started_here_says_how_to_run_and_an_edited_case_is_a_new_sample():
    suite()
    in_subprocess("run", "cases.json", "--provider", "bot:answer", "--results", "r.jsonl")
    async with console_on(open_workspace(["r.jsonl"], GateOptions())) as console:
        await console.press("r")
        await console.until("The reruns passed 10/10")
        suite(wanted="other")
        await console.press("r")
        await console.until("Since the edit, the reruns passed 0/10")
        (verdict,) = console.app.session.ruling.verdicts
        assert (verdict.tally.fraction, verdict.edit.before.fraction) == ("0/10", "20/20")
        assert verdict.edit.files == ("cases.json",)
        assert "GREEN" in console.top_line()


async def test_trials_after_a_fix_are_a_new_sample_and_their_output_is_shown():
    suite('return "no"')
    write("flaketui.toml", SETTINGS)
    add(daily(a="PPPPP"))  # What main knows of the failure must not take the place of the edit.
    async with console_on(workspace(build(9, "fix", a="F" * 11))) as console:
        suite('print("[b]thinking"); return "yes"')
        await console.press("r")
        await console.until("Passed 10 of 10 since the edit to bot.py")
        assert "10/21" not in console.text()
        assert "failed before the edit" in console.text()
        assert "RED" in console.top_line()
        await console.until("o shows their output")
        await console.press("o")
        assert "[b]thinking" in console.text()


async def test_a_loaded_file_never_says_how_to_run():
    suite()
    named = {"suite": "cases.json", "provider": "bot:answer"}
    async with opened(
        [{"flaketui": 1, **named}, *case("a", "F", file="cases.json", **named)]
    ) as console:
        await console.press("r")
        assert "No known suite or pytest module has a" in console.text()


@pytest.mark.parametrize(("body", "said"), [("os._exit(7)", "exited 7"), ("oops(", "SyntaxError")])
async def test_a_provider_that_breaks_is_reported(body, said):
    suite(body)
    write("flaketui.toml", SETTINGS)
    async with opened(trials(a="F")) as console:
        await console.press("r")
        await console.until(said)
        assert "running" not in console.top_line()


@pytest.mark.skipif(os.name == "nt", reason="signal 0 is POSIX's")
async def test_a_hanging_run_can_be_stopped_and_its_process_ends():
    suite(
        'open("pid.tmp", "w").write(str(os.getpid())); os.rename("pid.tmp", "pid"); time.sleep(600)'
    )
    write("flaketui.toml", SETTINGS)
    async with opened(trials(a="F")) as console:
        await console.press("r", "q")
        assert "Trials are still being run" in console.text()
        await console.wait_for(Path("pid").exists)
        await console.press("escape", "r")
        assert "Stopped" in console.text()
        await console.wait_for(lambda: has_ended(int(Path("pid").read_text())))


def has_ended(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


TURN_BY_TURN = """while len(os.listdir("turns")) <= len(done):
        time.sleep(0.01)
    done.append(prompt)
    return "yes"
done = []"""


async def test_a_run_started_here_fills_the_panes_and_is_undecided_until_it_ends():
    suite(TURN_BY_TURN)
    write("flaketui.toml", SETTINGS)
    for turn in range(4):
        write(f"turns/{turn}", "")
    async with console_on(open_workspace([], GateOptions())) as console:
        await console.press("r")
        assert "10 calls to bot:answer" in console.text()
        await console.press("enter")
        await console.until("51–100%")
        assert "UNDECIDED" in console.top_line()
        assert "running 4/10" in console.top_line()
        for turn in range(4, 10):
            write(f"turns/{turn}", "")
        await console.until("GREEN")
        assert "72–100%" in console.line_with("▶ ✓ a")
