import json
from pathlib import Path

from tests.support import baseline, case, history, scored, workspace
from tests.tui.driver import console_on, opened

BASELINE = Path("flaketui-baseline.json")
BROKE = [
    row | {"output": "30 days" if row["outcome"] == "pass" else "a month"}
    for row in history("broke", "P" * 20 + "F" * 10, commits="a" * 20 + "b" * 10)
]


def latest(rows, **options):
    return console_on(workspace(rows, pooled=False), **options)


async def test_a_case_that_broke_shows_when_why_and_what_changed():
    async with latest(
        BROKE + history("fixed", "F" * 15 + "P" * 15, commits="a" * 20 + "b" * 10)
    ) as console:
        assert "RED  commit bbbbbbbb: 1 broken" in console.top_line()
        assert "Broken since run r20, 2026-06-21 12:00 UTC, commit bbbbbbbb" in console.text()
        assert "Cause: regression." in console.text()
        assert "[-30 days-]{+a month+}" in console.text()
        await console.press("]")
        assert "✓ " * 20 + "✗ " * 10 in console.text()
        assert "100% │" + "█" * 40 + " " in console.text()
        assert "30 runs, 2026-06-01 to 2026-06-30" in console.text()
        await console.press("3")
        assert "15/15" in console.line_with("✓ fixed")


async def test_quarantining_a_regression_draws_a_warning():
    async with latest(history("a", "P" * 60 + "PF" * 20)) as console:
        await console.press("x")
        assert "Quarantine a regression?" in console.text()
        await console.press("j", "enter")
        assert "This looks like a regression" in console.text()


async def test_the_console_and_the_gate_agree_on_the_build_until_it_is_pooled(flaketui):
    async with latest(history("a", "PFPP")) as console:
        assert "GREEN  nothing failed in the latest build" in console.top_line()
        await console.press("b")
        assert "RED  1 flaky" in console.top_line()
    assert flaketui("gate", "results.jsonl").exit_code == 0


async def test_filtering_by_cause():
    async with latest(BROKE + history("noisy", "PFPPFP") + history("dead", "FFF")) as console:
        await console.press("c")
        assert "3  sampling (1)" in console.text()
        await console.press("3")
        assert "▶ ~ noisy" in console.text()
        assert "Broken (0 of 2)" in console.text()


async def test_the_baseline_stands_beside_the_rate_and_its_output_is_diffed():
    baseline(a=(10, 10), b=(9, 10, {"output": "30 days"}))
    rows = scored("a", 0) + scored("b", 0, output="a month")
    async with opened(rows, case="b") as console:
        assert "9/10 →  0/10" in console.line_with("▶ ✗ b")
        assert "a pass in the baseline → the failure" in console.text()
        assert "[-30 days-]{+a month+}" in console.text()


async def test_a_baseline_is_previewed_staged_and_only_written_by_w(policy_path):
    async with opened(scored("a", 8) + scored("b", 10)) as console:
        await console.press("B")
        assert "2 cases: 2 new" in console.text()
        assert "Afterwards: GREEN" in console.text()
        await console.press("enter")
        assert ("GREEN" in console.top_line(), BASELINE.exists()) == (True, False)
        await console.press("w", "enter")
        assert "Written: flaketui-baseline.json" in console.text()
        assert "git add flaketui-baseline.json &&" in console.app.exit_messages()[-1]
    assert (len(json.loads(BASELINE.read_bytes())["cases"]), policy_path.exists()) == (2, False)


async def test_accepting_a_regression_takes_a_second_step_and_can_be_undone():
    baseline(a=(10, 10))
    async with opened(scored("a", 1)) as console:
        await console.press("B")
        assert "▼ a: 10/10 → 1/10" in console.text()
        await console.press("enter", "enter")
        assert "RED" in console.top_line()
        await console.press("B", "enter", "down", "enter")
        assert "GREEN" in console.top_line()
        await console.press("u")
        assert "RED" in console.top_line()


async def test_the_matrix_leads_to_the_diff_of_a_flipped_case():
    rows = scored("a", 10, variant="old", output="30 days") + scored(
        "a", 0, variant="new", output="a month"
    )
    async with opened(rows + case("b", "PP", variant="old"), size=(80, 24)) as console:
        await console.press("m")
        assert console.line_with("▶ a").split()[2:5] == ["10/10", "0/10", "▼"]
        await console.press("enter")
        assert "[-30 days-]{+a month+}" in console.text()
        await console.press("escape", "escape")
        assert "Broken (1)" in console.text()
