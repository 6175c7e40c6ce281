import json
import random
import re
import shlex
from pathlib import Path

import pytest

from flaketui.store.baseline_file import parse_baseline
from tests.support import baseline, case, history, records, scored, trials, write

FILE = Path("flaketui-baseline.json")


@pytest.fixture
def accept(flaketui):
    return lambda rows, *options: flaketui("baseline", "accept", records(rows), *options)


def stored():
    return {
        each["id"]: (each["passes"], each["trials"])
        for each in json.loads(FILE.read_bytes())["cases"]
    }


def test_runs_are_pooled_into_a_sorted_file_with_one_case_a_line(flaketui):
    run = case("b", "PF", output="é", hash="h", model="m", commit="c") + case(
        "a", "P", model="m", commit="c"
    )
    flaketui(
        "baseline",
        "accept",
        "--outputs",
        records(run + case("b", "P", origin="retry"), "1.jsonl"),
        records(run, "2.jsonl"),
    )
    assert FILE.read_text("utf-8") == (
        '{\n  "version": 2,\n  "commit": "c",\n  "model": "m",\n  "cases": [\n'
        '    {"id": "a", "passes": 2, "trials": 2},\n'
        '    {"id": "b", "passes": 2, "trials": 4, "hash": "h", "output": "é"}\n  ]\n}\n'
    )
    assert not Path("quarantine.toml").exists()


def test_outputs_can_be_left_out(accept):
    accept(case("a", "P", output="private"), "--no-outputs")
    assert "private" not in FILE.read_text()


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([{"flaketui": 1, "plan": {"cases": ["a"], "runs": 3}}, *trials(a="PP")], "incomplete"),
        (
            [{"flaketui": 1, "shard": {"index": 1, "count": 2, "of": "x"}}, *trials(a="P")],
            "Shard 2/2",
        ),
        (trials(a="PEE"), "errored"),
        (trials(a="S"), "No trial"),
        (trials(a="P") + case("import", "F", not_a_test=True), "outside any test"),
        (case("a", "P", model="m1") + case("a", "P", model="m2"), "several models"),
        (case("a", "P", judge="j1") + case("a", "P", judge="j2"), "several judges"),
        (case("a", "P", hash="1") + case("a", "P", hash="2"), "edited between"),
    ],
)
def test_unsound_evidence_is_refused(accept, rows, said):
    result = accept(rows)
    assert (result.exit_code, FILE.exists()) == (2, False)
    assert said in result.stderr


@pytest.mark.parametrize(
    ("size", "said"),
    [(3, "cannot show a significant drop"), (10, "and 30 are advised")],
)
def test_a_thin_baseline_draws_a_warning(accept, size, said):
    assert said in accept(scored("a", size, size)).stderr
    assert accept(scored("a", 30, 30)).stderr == ""


def test_runs_that_differ_by_more_than_chance_get_a_slack_proposed(accept):
    draw = random.Random(0)

    def is_proposed(*rates):
        rows = [
            row
            for run, rate in enumerate(rates)
            for number in range(30)
            for row in case(f"c{number}", draw.choices("PF", (rate, 1 - rate), k=10), run=str(run))
        ]
        return "Set slack = 0." in accept(rows, "--allow-regression").stderr

    assert sum(is_proposed(0.9, 0.7, 0.8) for _ in range(20)) == 20
    assert sum(is_proposed(0.8, 0.8, 0.8) for _ in range(20)) <= 2  # the test's level is 1%


@pytest.mark.parametrize(
    ("then", "now"),
    [
        ((10, 10), scored("a", 2)),
        ((3, 3), scored("a", 0, 3)),
        ((2, 30), scored("a", 0, 15)),
        ((9, 10, {"hash": "old"}), scored("a", 0, hash="new")),
    ],
)
def test_a_regression_takes_a_deliberate_flag(accept, then, now):
    baseline(a=then)
    refused = accept(now)
    assert (refused.exit_code, stored()) == (2, {"a": then[:2]})
    assert "--allow-regression" in refused.stderr
    assert accept(now, "--allow-regression").exit_code == 0
    assert stored() != {"a": then[:2]}


@pytest.mark.parametrize(
    ("header", "options", "expected"),
    [
        ([], [], {"a": (9, 10), "b": (9, 10)}),
        ([], ["--case", "a*"], {"a": (9, 10), "b": (8, 10), "gone": (1, 1)}),
        ([], ["--partial"], {"a": (9, 10), "b": (9, 10), "gone": (1, 1)}),
        (
            [{"flaketui": 1, "selection": "--set x"}],
            [],
            {"a": (9, 10), "b": (9, 10), "gone": (1, 1)},
        ),
    ],
)
def test_only_a_full_run_drops_absent_cases(accept, header, options, expected):
    baseline(a=(8, 10), b=(8, 10), gone=(1, 1))
    accept(header + scored("a", 9) + scored("b", 9), *options)
    assert stored() == expected


def test_an_id_with_a_star_accepts_that_case_alone(accept):
    accept(scored("t *", 5) + scored("t x", 0), "--case", "t *")
    assert list(stored()) == ["t *"]


def test_pooling_across_a_change_draws_a_warning(accept):
    assert "changed between these runs" in accept(history("a", "P" * 20 + "F" * 10)).stderr


def test_one_variant_can_be_forgotten(flaketui, accept):
    accept(scored("a", 1, variant="win") + scored("a", 9, variant="mac"))
    flaketui("baseline", "forget", "a", "--variant", "win")
    assert stored() == {"a": (9, 10)}


def test_another_suite_s_baseline_is_not_replaced(accept):
    baseline(other=(1, 1))
    assert (accept(scored("a", 9)).exit_code, stored()) == (2, {"other": (1, 1)})


KEPT = scored("kept", 8, hash="k")


@pytest.mark.parametrize(
    ("build", "code", "verb"),
    [
        (scored("it's old", 8, hash="o") + scored("new [1]", 8, hash="n"), 1, "accept"),
        (scored("it's old", 2, hash="edited"), 1, "accept"),
        (scored("renamed", 8, hash="o"), 1, "rename"),
        ([], 3, "forget"),
    ],
    ids=["added", "edited", "renamed", "deleted"],
)
def test_the_command_that_the_gate_prints_is_the_way_forward(flaketui, accept, build, code, verb):
    accept(KEPT + scored("it's old", 8, hash="o"))
    result = flaketui("gate", records(KEPT + build))
    assert result.exit_code == code
    [command] = re.findall(rf"flaketui (baseline {verb} .*)", result.stdout)
    assert flaketui(*shlex.split(command)).exit_code == 0
    assert flaketui("gate", "results.jsonl").exit_code == 0


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"version": 3, "cases": {}}', "Upgrade flaketui"),
        ('{"version": 1,\n<<<<<<< HEAD\n', "line 2: it has merge-conflict markers"),
        ('{"version": 1, "cases": [\n{"id": "a",', "line 2"),
        ('{"version": 1, "cases": [{"id": "a", "passes": 1, "trials": 0}]}', "cases.item 1.trials"),
        (
            '{"version": 1, "cases": [{"id": "a", "passes": 2, "trials": 1}]}',
            "more passes than trials",
        ),
        ("[]", "not a baseline"),
        ("", "not JSON"),
    ],
)
def test_a_bad_baseline_is_exit_2_and_never_overwritten(flaketui, accept, text, said):
    write(FILE, text)
    for result in (accept(scored("a", 9)), flaketui("gate", "results.jsonl")):
        assert result.exit_code == 2
        assert "flaketui-baseline.json" in result.stderr
        assert said in result.stderr
    assert FILE.read_text() == text


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["baseline", "forget", "alpah"], 'Did you mean "alpha"'),
        (["baseline", "rename", "alpha", "beta"], "in the baseline already"),
        (["baseline", "accept", "results.jsonl", "--case", "none"], "matches no case"),
        (["gate", "results.jsonl", "--baseline", "typo.json"], "typo.json: no such file"),
    ],
)
def test_mistakes_change_nothing(flaketui, arguments, said):
    baseline(alpha=(1, 1), beta=(2, 2))
    records(trials(alpha="P"))
    result = flaketui(*arguments)
    assert (result.exit_code, stored()) == (2, {"alpha": (1, 1), "beta": (2, 2)})
    assert said in result.stderr


def test_outputs_are_kept_only_when_asked_for(accept):
    rows = scored("a", 10, output="a customer's address")
    for options, is_kept in (([], False), (["--outputs"], True), (["--no-outputs"], False)):
        assert accept(rows, *options).exit_code == 0
        assert ("address" in FILE.read_text()) == is_kept


@pytest.mark.parametrize(
    ("then", "now", "is_replaced"),
    [
        ((30, 30), scored("a", 14, 14), False),
        ((30, 30), scored("a", 0, 3), False),
        ((30, 30), scored("a", 15, 15), True),
        ((300, 300), scored("a", 30, 30), True),
        ((3, 30), scored("a", 5, 5), True),  # the old counts would excuse a fall
        ((0, 30), scored("a", 1, 3), True),
        ((30, 30, {"hash": "old"}), scored("a", 5, 5, hash="new"), True),
        ((30, 30, {"judge": "old"}), scored("a", 5, 5, judge="new"), True),
    ],
)
def test_a_far_thinner_run_does_not_replace_a_deep_one(accept, then, now, is_replaced):
    baseline(a=then)
    assert accept(now + scored("new", 5, 5), "--allow-regression").exit_code == 0
    assert (stored()["a"] != then[:2], stored()["new"]) == (is_replaced, (5, 5))


def test_a_run_that_is_too_thin_throughout_is_refused(accept):
    baseline(a=(30, 30))
    assert (accept(scored("a", 1, 1)).exit_code, stored()) == (2, {"a": (30, 30)})


def test_a_pattern_or_a_variant_that_matches_nothing_is_refused(accept, flaketui):
    baseline(a=(9, 10))
    assert accept(scored("a", 10), "--case", "a", "--case", "b*").exit_code == 2
    assert flaketui("baseline", "forget", "a", "--variant", "win").exit_code == 2
    assert stored() == {"a": (9, 10)}


def test_a_case_that_never_passed_is_dated_as_in_the_stored_sample(accept):
    accept(scored("greets", 30, 30) + scored("refunds", 0, 30, time="2026-06-02T12:00:00Z"))
    sample = Path(__file__).parents[1] / "formats" / "baseline-1-time.json"
    assert parse_baseline(FILE.read_text(), FILE) == parse_baseline(sample.read_text(), sample)
    assert json.loads(FILE.read_bytes())["cases"] == json.loads(sample.read_bytes())["cases"]
