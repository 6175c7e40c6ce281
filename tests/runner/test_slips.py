"""Slips and mishaps that would else pass for good results, or cost money."""

import json
from pathlib import Path

import pytest

from tests.runner.model_server import refuses, says, sends
from tests.runner.suites import RUN, a_case, saved, suite
from tests.support import entry, write


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (
            {
                "cases": [
                    {"id": "a", "prompt": "Ask {q}", "vars": {"q": 1}, "checks": {"contains": "y"}}
                ]
            },
            "{q} would be sent as it is. Write {{q}}.",
        ),
        ({"checks": {"json_schema": {"type": "object", "require": ["a"]}}}, 'mean "required"'),
        ({"checks": {"json_schema": {"properties": {"a": {"minimun": 1}}}}}, 'mean "minimum"'),
        ({"http": {"headers": {"x-key": "Bearer $OPENAI_API_KEY"}}}, "Write ${OPENAI_API_KEY}."),
        ({"cases_file": "cases.csv"}, "line 2: a cell is one text, not a list"),
    ],
)
def test_a_slip_is_refused_before_the_first_call(flaketui, server, settings, said):
    write("cases.csv", 'id,prompt,not_contains\nb,hi,"[""Paris"", ""Lyon""]"\n')
    suite(**settings)
    done = flaketui(*RUN)
    assert (done.exit_code, said in done.stderr, server.seen) == (2, True, []), done.stderr


def test_a_schema_may_have_remarks_and_properties_of_any_name(flaketui):
    schema = {"title": "T", "x-note": 1, "properties": {"require": {"description": "d"}}}
    suite(a_case(json_schema=schema))
    assert flaketui(*RUN).exit_code == 1


def test_yaml_is_named_as_the_trouble(flaketui):
    assert "cannot be YAML" in flaketui("run", write("suite.yaml", "cases: []")).stderr


def test_a_malformed_key_is_not_blamed_on_the_suite(flaketui, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-é")
    suite()
    assert flaketui(*RUN).stderr.startswith("Error: the API key")


def test_an_answer_that_a_filter_emptied_is_no_pass(flaketui, server):
    choice = {"message": {"content": ""}, "finish_reason": "content_filter"}
    server.plays(sends(200, {"choices": [choice]}))
    suite(a_case(not_contains="secret"))
    assert flaketui(*RUN).exit_code == 3
    assert "content_filter" in saved()[0]["message"]


def test_a_path_to_the_answer_that_never_fits_stops_the_run(flaketui, server):
    suite(provider=server.url, runs=100, concurrency=1, http={"answer": "reply.text"})
    done = flaketui(*RUN)
    assert (done.exit_code, len(server.seen), "http.answer" in done.stderr) == (2, 5, True)


def test_an_outage_that_spares_a_trial_leaves_the_run_undecided(flaketui, server):
    server.plays(*[refuses(503)] * 3, says())
    suite(runs=4, retries=0, concurrency=1)
    done = flaketui(*RUN)
    assert done.exit_code == 3
    assert [record["outcome"] for record in saved()] == ["error", "error", "error", "pass"]


@pytest.mark.parametrize("other", [{"system": "Be rude."}, {"provider": "openai/big"}, {"runs": 2}])
def test_shards_of_different_set_ups_are_no_whole_build(flaketui, other):
    for index, settings in ((1, {}), (2, other)):
        suite("a", "b", **settings)
        flaketui("run", "suite.json", f"--shard={index}/2", f"--results=out/{index}.jsonl")
    assert flaketui("gate", "out").exit_code == 3


def test_resume_finds_its_run_behind_one_of_other_cases_and_says_if_it_was_complete(
    flaketui, server
):
    suite("a", "b")
    flaketui("run", "suite.json")
    flaketui("run", "suite.json", "--case=a")
    done = flaketui("run", "suite.json", "--resume")
    assert (done.exit_code, len(server.seen), "was complete" in done.stderr) == (0, 3, True)


def test_a_provider_that_changes_folder_moves_neither_the_policy_nor_the_report(flaketui):
    write("bot.py", "import os\ndef answer(prompt):\n    os.chdir('..')\n    return 'yes'\n")
    write("quarantine.toml", '[policy]\nexpect = ["windows"]\n')
    suite(provider="bot:answer")
    here = Path.cwd()
    flaketui(*RUN, "--gate", "--json=report.json")
    assert json.loads((here / "report.json").read_bytes())["gate"]["ruling"] == "undecided"


def test_resuming_a_run_that_was_testing_a_floor_settles_it(flaketui):
    write("quarantine.toml", entry("a", floor=0.5))
    suite()
    flaketui(*RUN, "--gate")
    path = Path("r.jsonl")
    path.write_bytes(path.read_bytes().replace(b'"outcome":"pass"', b'"outcome":"fail"'))
    ungated = flaketui(*RUN, "--resume")
    assert (ungated.exit_code, "started with --gate" in ungated.stderr) == (3, True)
    done = flaketui(*RUN, "--gate", "--resume")
    assert (done.exit_code, "was complete" in done.stderr) == (0, False)
