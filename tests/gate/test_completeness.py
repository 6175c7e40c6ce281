"""Ways in which a build could pass for green, or be blocked unfairly."""

import json
from pathlib import Path

import pytest

from flaketui.invocation import open_workspace
from flaketui.workspace import GateOptions
from tests.support import baseline, case, entry, records, rule, trials, workspace, write


def rules_of(ruling):
    return ruling.colour, [finding.rule for finding in ruling.findings]


@pytest.mark.parametrize(
    ("outcomes", "colour"),
    [("FFF", "undecided"), ("FFP", "green"), ("F" * 7, "red"), ("FS", "green")],
)
def test_a_run_that_stopped_while_it_tested_a_floor_is_not_excused(outcomes, colour):
    header = {"flaketui": 1, "plan": {"cases": ["a"], "runs": 1, "floors": {"a": 7}}}
    rows = [header, *case("a", outcomes[0]), *case("a", outcomes[1:], origin="retry")]
    assert workspace(rows, entry("a", floor=0.5)).ruling.colour == colour


def shard(index, commit):
    return {"flaketui": 1, "commit": commit, "shard": {"index": index, "count": 2, "of": "x"}}


def test_a_shard_of_another_commit_stands_in_for_none():
    rows = [shard(1, "a" * 40), *case("a", "P"), shard(2, "b" * 40), *case("b", "P")]
    assert rules_of(workspace(rows).ruling)[1][:2] == ["missing_shard"] * 2


def test_another_shard_s_cases_are_not_to_be_forgotten_or_released():
    baseline(a=(3, 3), b=(3, 3))
    ruling = workspace([shard(1, None), *case("a", "PPP")], entry("b")).ruling
    assert rules_of(ruling) == ("undecided", ["missing_shard", "unmatched_entry"])
    assert "remove" not in ruling.findings[1].message


def test_the_ruling_says_that_trials_were_reused():
    rows = case("a", "PP", reused=True, reused_from="r0") + case("a", "P")
    (finding,) = workspace(rows).ruling.findings
    assert finding.message.startswith("2 of 3 trials were reused")


def test_a_reused_trial_counts_once_beside_its_pulled_source():
    pulled = json.loads((Path(__file__).parents[1] / "formats" / "pull-1.json").read_bytes())
    name = next(iter(pulled["artifacts"]))
    artifacts = {name: {"id": 1, "name": "results"}}
    write("old/flaketui-pull.json", json.dumps(pulled | {"artifacts": artifacts}))
    records(case("a", "PP", run="r0"), f"old/{name}")
    new = records(case("a", "PP", run="r1", reused=True, reused_from="r0"))
    (only,) = open_workspace(["old", new], GateOptions()).ruling.verdicts
    assert only.tally.fraction == "2/2"


@pytest.mark.parametrize(("named", "colour"), [("never_call", "undecided"), ("is_json", "green")])
def test_a_mistyped_check_does_not_switch_an_invariant_off(named, colour):
    policy = rule("safe", ["*"], "invariant", [named]) + rule("rest", ["*"], 0.5)
    rows = case("a", "P", checks={"never_calls": True}) + case(
        "a", "F", checks={"never_calls": False}
    )
    assert workspace(rows, policy).ruling.colour == colour


def test_a_renamed_test_under_an_invariant_does_not_block_from_the_history():
    earlier = records(trials(old="P"), "earlier.jsonl")
    ruling = workspace(trials(new="P"), rule("all", ["*"], "invariant"), history=(earlier,)).ruling
    assert rules_of(ruling) == ("green", ["stopped_running"])


def test_a_rare_call_that_has_no_recording_is_undecided():
    rows = case("a", "P" * 29) + case("a", "E", error_kind="unrecorded")
    assert rules_of(workspace(rows).ruling) == ("undecided", ["unrecorded"])


def test_a_judge_that_speaks_of_timeouts_has_still_failed_the_answer():
    rows = case("a", "P" * 19) + case(
        "a", "F", checks={"judge": False}, reasons={"judge": "blames a timeout"}
    )
    assert workspace(rows, '[policy]\ninfrastructure = ["timeout"]\n').ruling.colour == "red"


@pytest.mark.parametrize(
    ("failure", "code"),
    [
        ("<failure>want 2, got 3</failure>", 0),
        ('<failure type="cancelledByParent"/>', 1),
        ("<failure>panic: boom\n\ngoroutine 7 [running]:\ntesting.tRunner.func1.2()</failure>", 3),
        ("""<error message="failed on setup with worker 'gw0' crashed while running 'a'"/>""", 1),
    ],
)
def test_a_quarantine_does_not_excuse_a_crash(flaketui, failure, code):
    write("quarantine.toml", entry("t::a"))
    write("r.xml", f'<testsuite><testcase classname="t" name="a">{failure}</testcase></testsuite>')
    assert flaketui("gate", "r.xml", "--runner-exit=1").exit_code == code
