import pytest

from flaketui.readers.paths import load
from tests.support import ROOT, records

PLAN = {"cases": ["a"], "runs": 1}
OF_THE_RUNNER = {"flaketui": 1, "setup": "ab12", "plan": PLAN}
OF_THE_PLUGIN = {"flaketui": 1, "plan": {"cases": ["a"], "runs": 0, "other_runs": {"a": 1}}}
CUT = "the answer was cut short by a token limit"


def read_back(header, outcome, message=None, **more):
    row = {"case": "a", "outcome": outcome, "message": message, **more}
    [case] = load([records([header, row])]).results.cases.values()
    return case.trial(0)


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("no recording of refund({}) in suite.recordings.json: run with --record", "unrecorded"),
        ("check judge gave no verdict: HTTP 503", "judge"),
        ("check python gave no verdict: KeyError", "check"),
        ("HTTP 400: there is no recording of that", None),
    ],
)
def test_the_released_runner_s_errors_get_their_kind(message, kind):
    trial = read_back(OF_THE_RUNNER, "error", message)
    assert (trial.error_kind, trial.message) == (kind, message)
    for header in ({"flaketui": 1}, OF_THE_RUNNER | {"flaketui": 2}):
        assert read_back(header, "error", message).error_kind is None


@pytest.mark.parametrize(
    ("written", "left"),
    [("{}", None), ("contains: lacks x; {}", "contains: lacks x"), ("{}; " + CUT, CUT)],
)
def test_the_judge_s_reasoning_leaves_the_message(written, left):
    reason = "scored 0.2, under 0.5: it speaks of a timeout; twice"
    trial = read_back(
        OF_THE_RUNNER, "fail", written.format(f"judge: {reason}"), checks={"judge": False}
    )
    assert (trial.message, trial.reasons) == (left, {"judge": reason})


def test_the_released_plugin_s_message_is_split():
    written = "OSError: full\n\n>   save()\nE   OSError: full\n\ntest_a.py:2: OSError"
    assert read_back(OF_THE_PLUGIN, "fail", written).failure == ("OSError", "full", written)


def test_keys_that_version_1_ignored_may_have_any_type():
    odd = {"trace": [1], "cost": "$0.02", "suite": {}, "scores": [1], "error_kind": "mine"}
    trial = read_back({"flaketui": 1, "branch": ["main"]}, "fail", **odd)
    assert (trial.outcome, trial.trace, trial.cost, trial.branch) == ("fail", None, None, None)


def test_trial_records_version_2():
    loaded = load([str(ROOT / "tests" / "formats" / "trials-2.jsonl")])
    [case] = loaded.results.cases.values()
    answered, raised, errored = map(case.trial, range(3))
    assert (answered.suite, answered.branch, loaded.warnings) == ("support_bot", "main", [])
    assert (answered.input, answered.expected) == ("How long?", {"contains": "30 days"})
    assert (answered.context[0]["id"], answered.transcript[0]["role"]) == ("doc-7", "user")
    assert (answered.scores, answered.cost) == ({"faithfulness": 0.9}, 0.002)
    assert answered.reasons == {"judge": "scored 1: it cites the policy"}
    assert raised.failure == ("KeyError", "'policy'", "Traceback (most recent call last): ...")
    assert errored.error_kind == "timeout"
