"""`new_case_runs`, in each way of running."""

import json
from pathlib import Path

import pytest

from flaketui.experiments.strategies import SoFar, new_cases
from flaketui.store.git.repo import Repo
from flaketui.store.runs import Recipe, RunStore
from tests.experiments.test_command_run import words
from tests.history.builds import add, build, daily, run
from tests.runner.suites import RUN, suite
from tests.support import (
    SCRIPTED,
    case,
    records,
    rule,
    run_pytest,
    saved_outcomes,
    trials,
    workspace,
    write,
)

INVARIANT = rule("safe", ["t::a"], "invariant")


@pytest.fixture(autouse=True)
def policy(own_folders):
    write("quarantine.toml", "[policy]\nnew_case_runs = 3\n")


def repeats(rows):
    batch = new_cases(SoFar((), lambda: workspace(rows).ruling))
    return batch.trials if batch else {}


@pytest.mark.parametrize(
    ("stored", "rows", "expected"),
    [
        (daily(old="P"), trials(old="P", new="P", twice="PF", skipped="S"), {"new": 2, "twice": 1}),
        (daily(old="P"), trials(new="P"), {"new": 2}),
        (daily(old="P", revived="S"), trials(revived="P"), {"revived": 2}),
        (daily(old="P"), case("old", "P", variant="windows"), {}),
        (build(1, "fix", old="P"), trials(new="P"), {}),
        ([daily(old="P")[0] | {"suite": "sales"}], case("new", "P", suite="support"), {}),
        ([daily(old="P")[0] | {"suite": "sales"}], trials(new="P"), {}),
        (daily(old="P"), case("new", "P", suite="support"), {}),
        ([daily(old="P")[0] | {"suite": "sales"}], trials(old="P", new="P"), {"new": 2}),
    ],
)
def test_which_cases_are_new(stored, rows, expected):
    add(stored)
    assert repeats(rows) == expected


@pytest.mark.parametrize(("facts", "expected"), [({}, {"b": 2}), ({"selection": "-k"}, {})])
def test_a_partial_run_made_here_does_not_make_the_rest_new(facts, expected):
    header = {"flaketui": 2} | build(1, a="P")[0] | facts
    del header["case"], header["outcome"]
    path = Path(records([header, *trials(a="P")], "earlier.jsonl")).resolve()
    RunStore(Repo.around(Path.cwd())).remember("1", Recipe("s", "", ".", str(path)))
    assert repeats(trials(a="P", b="P")) == expected


def test_the_plugin_repeats_only_the_new_test():
    add(daily(**{"test_it::test_old": "P"}))
    write("scripted.py", SCRIPTED)
    tests = "def test_old(): pass\ndef test_new(): assert passes('new', 'PPF')\n"
    write("test_it.py", f"from scripted import passes\n{tests}")
    assert run_pytest("--flaketui", "--flaketui-results=results.jsonl").returncode == 1
    assert saved_outcomes() == {"test_it::test_old": "P", "test_it::test_new": "PPF"}


@pytest.mark.parametrize(("script", "outcomes", "code"), [("PP", "PPP", 0), ("PP PF", "PFF", 1)])
def test_a_command_is_run_again(script, outcomes, code):
    add(daily(**{"t::a": "P"}))
    options = "--runs=1", "--gate", "--results=results.jsonl"
    run("run", *options, "--", *words(*script.split()), code=code)
    assert saved_outcomes()["t::b"] == outcomes


@pytest.mark.parametrize(("rules", "outcomes", "code"), [("", "P", 0), (INVARIANT, "PFF", 1)])
def test_the_rounds_for_a_new_test_count_against_no_old_one_but_an_invariant(rules, outcomes, code):
    write("quarantine.toml", f"[policy]\nnew_case_runs = 3\n{rules}")
    add(daily(**{"t::a": "P"}))
    options = "--runs=1", "--gate", "--results=results.jsonl"
    run("run", *options, "--", *words("PP", "FP"), code=code)
    assert saved_outcomes() == {"t::a": outcomes, "t::b": "PPP"}


def test_a_suite_repeats_only_the_new_case():
    write("bot.py", "def answer(prompt):\n    return 'yes'\n")
    suite("old", "new", provider="bot:answer")
    add(daily(old="P"))
    report = json.loads(run(*RUN, "--gate", "--json", "-").stdout)
    assert report["gate"]["ruling"] == "green"
    assert saved_outcomes("r.jsonl") == {"old": "P", "new": "PPP"}
