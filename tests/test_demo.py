import asyncio
import json
import os
import re
from pathlib import Path

from flaketui import demo
from tests.support import needs_git
from tests.tui.driver import console_on


@needs_git
async def test_the_tips_lead_through_the_demo_which_then_leaves_nothing():
    scratch = demo.Demo()
    with scratch.entered():
        scratch.build_main()
        workspace = await asyncio.to_thread(scratch.build_branch)
        opening = {"case": demo.FIRST_CASE, "tips": demo.TIPS}
        async with console_on(workspace, size=(140, 40), **opening) as console:
            assert "new" in console.line_with("▶ ✗ test_total")
            assert "Press  i " in console.text()
            await console.press("i")
            # The tutorial's test follows this same search to its end.
            await console.wait_for(lambda: re.search(r"alone +(\d)/\1 passed", console.text()))
            await console.press("i", ".")
            assert "on main" in console.line_with("▶ ▸ KeyError: 'vat' ×4")
            assert "share one problem" in console.text()
            await console.press(".")
            assert "Similar answers are grouped" in console.text()
            assert "2 similar answers" in console.text()
            await console.press("H")
            await console.until("10 of 30")
    assert not scratch.root.parent.exists()
    assert not Path(os.environ["XDG_DATA_HOME"]).exists()


def test_json_is_the_report_of_a_real_run_of_the_evals(flaketui, monkeypatch):
    one = json.loads(flaketui("demo", "--json").stdout)
    monkeypatch.setenv("SIMULATED_MODEL_SEED", "1")
    flaketui("demo", "--json", "report.json")
    other = json.loads(Path("report.json").read_bytes())
    assert one["summary"]["cases"] == 24
    assert one["summary"]["broken"] == other["summary"]["broken"] == 2
    assert [each["passes"] for each in one["cases"]] != [each["passes"] for each in other["cases"]]


def test_the_samples_are_not_copied_over_a_folder(flaketui):
    Path("mine").mkdir()
    result = flaketui("demo", "--samples", "mine")
    assert (result.exit_code, "Name a new folder" in result.stderr) == (2, True)
    assert list(Path("mine").iterdir()) == []
