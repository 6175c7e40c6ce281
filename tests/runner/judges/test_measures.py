import csv
import json
import shutil
from pathlib import Path

import pytest

from tests.runner.model_server import refuses
from tests.runner.suites import a_case, suite
from tests.runner.tool_turns import scores
from tests.support import AWKWARD_TEXTS, ROOT, case, records, write

JUDGE = {"provider": "openai/judge-2026-01-01", "concurrency": 1}


@pytest.fixture
def judged(flaketui):
    def as_json(*arguments):
        result = flaketui("judge", *arguments, "--json", "-")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return as_json


def stored(outputs, outcome="P"):
    suite(a_case(judge="It is polite"), judge=JUDGE, retries=0)
    checks = {"judge": outcome == "P"}
    return records(
        [
            row
            for each in outputs
            for row in case("a", outcome, output=each, judge="old", checks=checks)
        ]
    )


def test_the_retrieval_sample_s_planted_causes_are_named(flaketui, report, judged):
    shutil.copytree(ROOT / "sample_suites" / "judged_retrieval", ".", dirs_exist_ok=True)
    flaketui("run", "suite.toml", "--results", "r.jsonl")
    causes = {each["id"]: each["cause"] for each in report("r.jsonl")["cases"] if each["cause"]}
    assert causes == {"warranty": "judge", "shipping": "sampling"}
    Path("simulated_search.py").unlink()
    sources = {each["id"]: each["source"] for each in judged("noise")["cases"] if each["source"]}
    assert sources == {"warranty": "judge", "shipping": "product"}
    flips = judged("compare", "--judge", "simulated_judges:strict")["flips"]
    assert {each["id"].partition("#")[0] for each in flips} == {"warranty"}


def test_noise_is_found_in_outputs_that_never_repeated(flaketui, server):
    server.plays(*[scores(1), scores(1), scores(0), scores(0)] * 2)
    said = flaketui("judge", "noise", stored("xy"), "--suite", "suite.json", "--runs", "4").stdout
    assert ("2 of 2" in said, "Mostly the judge's (a)" in said, len(server.seen)) == (True, True, 8)


def test_noise_says_that_the_stored_judge_was_another(flaketui, server):
    server.plays(scores(0))
    said = flaketui("judge", "noise", stored("xy"), "--suite", "suite.json").stdout
    assert ("0/2 (stored: 2/2)" in said, "by another judge, old (a)" in said) == (True, True)


def test_a_judge_held_against_itself_is_pointed_out(judged, server):
    server.plays(scores(1, model="old"))
    [warning] = judged("compare", stored("x"), "--suite", "suite.json")["warnings"]
    assert warning.startswith("The same judge")


def test_a_mistyped_case_draws_a_warning(judged, server):
    suite(a_case("returns", judge="It is kind"), judge=JUDGE, checks={"judge": "It is good"})
    server.plays(scores(1))
    rows = records([{"id": "x", "case": "retruns", "output": "Hi", "human": True}])
    [warning] = judged("calibrate", rows, "--suite", "suite.json")["warnings"]
    assert warning.endswith('1 row got the suite-wide rubric. Did you mean "returns"?')


def test_a_stricter_judge_is_shown_on_each_distinct_output_once(flaketui, judged, server):
    arguments = "compare", stored("abcdefgaaa"), "--suite", "suite.json"
    server.plays(scores(1), scores(0, "Curt."))
    found = judged(*arguments)
    assert (found["items"], len(found["flips"]), len(server.seen)) == (7, 6, 7)
    assert found["p_value"] == pytest.approx(2 / 2**6)
    assert found["judges"] == {"a": "old, as stored", "b": "judge-1"}
    assert "B is stricter by 100.0 points" in flaketui("judge", *arguments).stdout


def test_two_named_judges_both_judge_now(judged, server):
    server.plays(scores(0, model="one"), scores(1, model="two"))
    names = "--judge", "openai/one", "--judge", "anthropic/two"
    found = judged("compare", stored("x"), "--suite", "suite.json", *names)
    assert (found["judges"], found["confusion"]["only_b_passes"]) == ({"a": "one", "b": "two"}, 1)


@pytest.mark.parametrize("answered", [0, 1])
def test_an_outage_flips_nothing_and_is_undecided(flaketui, server, answered):
    server.plays(*[scores(1)] * answered, refuses(503))
    result = flaketui("judge", "compare", stored("xyz"), "--suite", "suite.json")
    assert (result.exit_code, "Flipped" in result.stdout) == (3, False)
    assert f"no verdict in {3 - answered} of 3 calls" in result.stderr


def test_outputs_are_exported_labelled_and_judged_as_they_were(flaketui, judged, server):
    outputs = ["=1+1", "'=quoted", 'two\nlines, "é"', *AWKWARD_TEXTS[:3]]
    export = "judge", "export", stored(outputs), "--suite", "suite.json", "--out", "labels.csv"
    flaketui(*export)
    with open("labels.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert (list(rows[0])[1], list(rows[0])[-1]) == ("human", "judge")
    assert not any(row["output"].startswith("=") or row["human"] for row in rows)
    with open("labels.csv", "w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, rows[0], delimiter=";")
        table.writeheader()
        table.writerows(row | {"human": "fail"} for row in rows)
    assert (judged("calibrate", "labels.csv")["agreement"], server.seen) == (0, [])
    assert "\x1b" not in flaketui("judge", "calibrate", "labels.csv").stdout
    server.plays(scores(0))
    assert judged("calibrate", "labels.csv", "--judge", "openai/new")["agreement"] == 1
    sent = [json.loads(each.body["messages"][1]["content"])["output"] for each in server.seen]
    assert sorted(sent) == sorted(outputs)
    assert "may hold labels" in flaketui(*export).stderr


def test_an_edited_rubric_is_tried_on_old_labels(judged, server):
    suite(a_case(judge={"rubric": "It is kind", "threshold": 0.9}), judge=JUDGE)
    row = {"id": "x", "case": "a", "rubric": "Old", "output": "Hi", "human": True, "judge": True}
    server.plays(scores(0.8))
    assert judged("calibrate", records([row]), "--suite", "suite.json")["agreement"] == 0
    assert "It is kind" in server.seen[0].body["messages"][0]["content"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["noise"], "no stored run"),
        (["noise", "results.jsonl"], "Give --suite"),
        (["compare", "results.jsonl", "--case", "b*"], "no case matches"),
        (["compare", "results.jsonl", "--json", "results.jsonl"], "would overwrite"),
        (["compare", "results.jsonl", "--suite", "suite.json", "--judge", "j-1"], "openai/j-1"),
        (
            ["noise", "results.jsonl", "--suite", "suite.json", "--judge", "m:f#12ab34"],
            "write m:f,",
        ),
        (["export", "results.jsonl", "--out", "l.xlsx"], "Name a .csv"),
        (["calibrate", "labels.jsonl"], "line 1: it has no verdict"),
        (["calibrate", "labels.jsonl", "--judge", "openai/m"], "line 1: there is no rubric"),
    ],
)
def test_what_is_lacking_is_named(flaketui, server, arguments, said):
    stored("x")
    write("labels.jsonl", '{"id": "x", "human": true, "output": "Hi"}')
    result = flaketui("judge", *arguments)
    assert (result.exit_code, said in result.stderr, server.seen) == (2, True, [])
