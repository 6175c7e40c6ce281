import contextlib
import json
import os
from pathlib import Path

import pytest

from flaketui.experiments.jobs import Job
from flaketui.experiments.suite_run import SuiteRun
from flaketui.model.errors import FlaketuiError
from flaketui.runner.suite.loading import load_suite
from flaketui.runner.suite.selection import CaseChoice
from flaketui.store.runs import Recipe
from tests.runner.model_server import refuses, says
from tests.runner.suites import RUN, a_case, saved, suite
from tests.support import write

CASES = [a_case("a/1") | {"sets": ["smoke"]}, a_case("a/[2]"), a_case("b") | {"sets": "smoke"}]


def job(runs, **more):
    recipe = Recipe(str(Path("suite.json").absolute()), "", os.getcwd())
    return Job("name", recipe, runs, Path("r.jsonl"), **more)


def header(name="r.jsonl"):
    return json.loads(Path(name).read_bytes().splitlines()[0])


@pytest.mark.parametrize(
    ("options", "cases", "selection"),
    [
        (["--set", "smoke"], ["a/1", "b"], "--set smoke"),
        (["--case", "a/[2]", "--case", "b"], ["a/[2]", "b"], "--case 'a/[2]' --case b"),
        (["--set", "smoke", "--case", "a/*"], ["a/1"], "--set smoke --case 'a/*'"),
        (["--case", "*"], ["a/1", "a/[2]", "b"], None),
    ],
)
def test_choosing_cases(flaketui, options, cases, selection):
    suite(*CASES)
    flaketui(*RUN, *options)
    assert sorted(trial["case"] for trial in saved()) == cases
    assert header().get("selection") == selection


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--set", "smok"], 'Did you mean "smoke"'),
        (["--case", "b", "--case", "c*"], '"c*" matches no case'),
        (["--shard", "0/2"], "from 1 to N"),
        (["--shard", "1/4"], "3 cases cannot fill 4 shards"),
        (["--timeout", "nan"], "number above 0"),
    ],
)
def test_an_unusable_choice_is_exit_2(flaketui, server, options, said):
    suite(*CASES)
    result = flaketui(*RUN, *options)
    assert (result.exit_code, server.seen) == (2, [])
    assert said in result.stderr


def test_shards_are_one_run_and_undecided_until_all_are_there(flaketui, report):
    suite(*"abcde", runs=2)
    exits = []
    for index in (3, 1, 2):
        flaketui("run", "suite.json", "--shard", f"{index}/3", "--results", f"out/{index}.jsonl")
        exits.append(flaketui("gate", "out").exit_code)
    assert exits == [3, 3, 0]
    assert (report("out")["summary"]["cases"], report("out")["runs_per_case"]) == (5, 2)


def test_the_provider_is_the_option_s_else_the_suite_s_else_the_repo_s(flaketui, server):
    listed = write("cases.json", json.dumps([a_case()]))
    assert "Add --provider" in flaketui("run", listed).stderr
    write("flaketui.toml", '[run]\nsuite = "cases.json"\nprovider = "openai/repo"\n')
    flaketui("run", suite(provider="openai/own"), "--provider", "openai/option")
    flaketui("run", "suite.json")
    flaketui("run", listed, "--runs", "1")
    assert [seen.body["model"] for seen in server.seen] == ["option", "own", "repo"]


async def test_a_child_runs_a_whole_plan_and_resumes_it(server):
    suite(*CASES, concurrency=1)
    server.plays(says(), refuses(401), says())
    planned = job(2, choice=CaseChoice(sets=("smoke",)), resume=True)
    with pytest.raises(FlaketuiError, match="refused the key"):
        _ = [trial async for trial in SuiteRun(planned, load_suite(Path("suite.json"))).trials()]
    async with contextlib.aclosing(
        SuiteRun(planned, load_suite(Path("suite.json"))).trials()
    ) as trials:
        assert [trial.case async for trial in trials] == ["a/1", "a/1", "b", "b"]
    assert (header()["selection"], header()["plan"]["runs"], len(saved())) == ("--set smoke", 2, 4)
