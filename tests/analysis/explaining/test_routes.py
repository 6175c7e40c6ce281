import json
import random
import shutil
from pathlib import Path

import pytest

from flaketui.analysis.explaining.routes import Route, explain_routes, suspect_in, unrecorded_trials
from flaketui.analysis.stats.tally import Tally
from tests.support import (
    REAL_DATA,
    ROOT,
    baseline,
    case,
    history,
    in_subprocess,
    needs_real_data,
    records,
    rule,
    workspace,
    write,
)


def routes(**outcomes):
    """One letter a tool: routes(abc="PPF")."""
    return [Route(tuple(tools), Tally.of(each.encode())) for tools, each in outcomes.items()]


@pytest.mark.parametrize(
    ("taken", "said"),
    [
        (routes(abc="PP", bac="P", abbc="P"), "3 paths, and all of them passed."),
        (routes(ab="P", ba="E"), "1 path passed. Others only errored"),
        (
            routes(abc="P" * 5, bac="P" * 5, ac="FFF", ca="FF"),
            "Every failure skipped `b`, and no pass did.",
        ),
        (routes(ab="P" * 7, axb="FFF"), "Every failure called `x`, and no pass did."),
        (routes(ab="P" * 7, ba="FFF"), "Every failure called `b` before `a`"),
        (routes(ab="P" * 7, abb="FF", abbb="FF"), "Every failure called `b` more than once"),
        (routes(ab="P" * 12 + "F", a="F" * 6), "6 of 7 failures skipped `b`, and no pass did."),
        (routes(ab="PPP", a="F"), "The one failure skipped `b`, and no pass did; on so few trials"),
        (routes(ab="PPF", a="PF"), "Every failure took a path that also passed"),
        (routes(ab="FF", a="F"), "2 paths, and all of them failed."),
    ],
)
def test_the_reading_says_whether_the_route_matters(taken, said):
    assert explain_routes(taken).startswith(said)


def test_a_route_is_seldom_blamed_for_failures_that_have_nothing_to_do_with_it():
    draws, blamed = random.Random(1), 0
    for _ in range(400):
        outcomes = {}
        for _ in range(12):
            tools = "".join(draws.sample("abcde", draws.randint(3, 5)))
            outcomes[tools] = outcomes.get(tools, "") + draws.choice("PPF")
        suspect = suspect_in(routes(**outcomes))
        blamed += bool(suspect and suspect.is_significant)
    assert blamed <= 0.05 * 400


def test_the_json_gives_each_path_the_turns_and_each_check(report):
    rows = case("a", "PP", tools=["x", "y"], turns=2, checks={"calls": True})
    rows += case("a", "F", tools=[], turns=12, checks={"calls": False}) + case("b", "P")
    a, b = report(records(rows))["cases"]
    assert a["paths"] == [
        {"tools": ["x", "y"], "passes": 2, "failures": 0, "errored": 0},
        {"tools": [], "passes": 0, "failures": 1, "errored": 0},
    ]
    assert (a["turns"], a["checks"]) == (
        {"p50": 2, "p95": 11},
        {"calls": {"passes": 2, "failures": 1}},
    )
    assert (b["paths"], b["turns"]) == ([], None)


def test_a_case_that_broke_is_held_against_the_route_that_passed(flaketui):
    rows = history("a", "P" * 12 + "F" * 12)
    rows = [row | {"tools": ["check"] * (row["outcome"] == "pass") + ["pay"]} for row in rows]
    said = flaketui("report", records(rows)).stdout
    assert ("Every failure skipped `check`" in said, "[-check-] › pay" in said) == (True, True)


def test_a_call_with_no_recording_is_the_agent_s_doing_and_its_path_is_shown(flaketui):
    rows = case("a", "PPP", tools=["find"])
    rows += case("a", "E", tools=["find", "pay"], error_kind="unrecorded")
    said = flaketui("report", records(rows + case("a", "E", message="HTTP 503"))).stdout
    assert "infrastructure (a): The agent did something new in 1 of 5 trials" in said
    assert ("1 other trial errored" in said, "--record" in said) == (True, True)
    assert ("!1  find › pay" in said, "not the case" in said) == (True, False)


def test_only_the_build_s_unrecorded_calls_are_counted():
    rows = history("a", "EPE", commits="abb", error_kind="unrecorded")
    rows += history("b", "EEE", commits="abb", message="HTTP 503")
    earlier = records([row for row in rows if row["commit"] < "b"], "earlier.jsonl")
    build = workspace([row for row in rows if row["commit"] > "b"], history=(earlier,))
    assert list(map(unrecorded_trials, build.ruling.verdicts)) == [1, 0]


def test_failures_on_turns_alone_do_not_point_at_the_arguments(flaketui):
    rows = case("a", "PP", tools=["x"]) + case("a", "F", tools=["x"], checks={"max_turns": False})
    said = flaketui("report", records(rows)).stdout
    assert ("failed only `max_turns`" in said, "the arguments" in said) == (True, False)


def test_each_check_has_its_previous_figure_beside_it(flaketui):
    def run(day, slow):
        fields = {"time": f"2026-06-0{day}T12:00:00Z", "turns": 3}
        fast = case("a", "P" * (10 - slow), checks={"max_turns": True}, **fields)
        return fast + case("a", "F" * slow, checks={"max_turns": False}, **fields)

    assert (
        "a 7/10 (was 9/10)" in flaketui("report", records(run(1, 2) + run(2, 1) + run(3, 3))).stdout
    )
    baseline(a=(30, 30))
    assert "a 7/10 (was 30/30)" in flaketui("report", records(run(3, 3))).stdout


def test_a_missed_rule_on_a_check_gives_the_baseline_s_figure_for_it(flaketui):
    def run(slow, wrong):
        rows = case("a", "P" * (10 - slow - wrong), checks={"max_turns": True, "calls": True})
        rows += case("a", "F" * slow, checks={"max_turns": False, "calls": True})
        return records(rows + case("a", "F" * wrong, checks={"max_turns": True, "calls": False}))

    flaketui("baseline", "accept", run(slow=1, wrong=2))
    write("quarantine.toml", rule("brevity", ["*"], 0.8, ["max_turns"]))
    assert "8/10 required, got 7/10 (was 9/10)" in flaketui("gate", run(3, 0)).stdout


@needs_real_data
def test_eight_of_tau_bench_s_ten_stable_cases_take_several_paths(flaketui, report):
    path = REAL_DATA / "trials" / "tau_airline_gpt-4o.jsonl"
    stable = [each for each in report(path)["cases"] if each["verdict"] == "stable"]
    assert (len(stable), sum(len(each["paths"]) > 1 for each in stable)) == (10, 8)
    said = flaketui("report", str(path), "--all").stdout
    assert "8 cases took several paths and passed on all" in said


def test_the_refund_sample_s_skipped_check_is_named_among_harmless_reorderings():
    shutil.copytree(ROOT / "sample_suites" / "refund_agent", ".", dirs_exist_ok=True)
    result = in_subprocess("run", "suite.toml", "--gate", "--json", "-", "--out", "r.md")
    found = json.loads(result.stdout)
    [flaky] = [each for each in found["cases"] if each["verdict"] != "stable"]
    assert (result.returncode, flaky["id"]) == (1, "refund/in_a_hurry")
    assert flaky["explanation"].startswith("Every failure skipped `check_policy`, and no pass did.")
    assert [each["rule"] for each in found["gate"]["findings"]] == ["invariant"]
    assert sum(len(each["paths"]) > 1 for each in found["cases"]) == 4
    assert "`find_order › [-check_policy-] › refund`" in Path("r.md").read_text()
