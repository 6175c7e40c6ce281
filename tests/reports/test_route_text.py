from pathlib import Path

from tests.support import case, records


def test_a_rare_failing_route_is_shown_and_the_ruling_names_its_step(flaketui):
    rows = [row for n in range(7) for row in case("a", "PPP", tools=["check", f"t{n}", "pay"])]
    rows += case("a", "F", tools=["t0", "pay"]) + case("a", "F", tools=["t1", "pay"])
    said = flaketui("report", records(rows)).stdout
    assert all(row in said for row in ("✗1           t0 › pay", "t1 › pay", "5 more passing"))
    assert "Every failure skipped `check`" in flaketui("gate", "results.jsonl").stdout


def test_a_long_diff_is_wrapped_between_calls(flaketui):
    rows = case("a", "P", tools=[f"look_up_{n}" for n in range(12)])
    rows += case("a", "F", tools=[f"change_{n}" for n in range(12)])
    section = flaketui("report", records(rows)).stdout.partition("pass → fail")[2].split("\n\n")[0]
    assert ("{+change_11+}" in section, max(map(len, section.splitlines())) <= 100) == (True, True)


def test_long_routes_and_awkward_names_stay_short_and_inert(flaketui):
    loop = [f"step{n % 40}" for n in range(3000)]
    rows = case("a", "PPP", tools=["\x1b[2J::x", *loop, "<b>|`", *loop])
    rows += case("a", "FFF", tools=["\x1b[2J::x", *loop, *loop])
    said = flaketui("report", records(rows), "--out", "r.md").stdout
    assert ("\x1b" in said, max(map(len, said.splitlines())) < 700) == (False, True)
    assert "<b>" not in Path("r.md").read_text()
