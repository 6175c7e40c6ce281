import tracemalloc
from datetime import datetime

import msgspec

from flaketui.analysis.verdicts import Verdicts
from flaketui.model.case_key import CaseKey
from flaketui.model.results import Results
from flaketui.model.run import Run
from flaketui.model.trial import Trial


def test_equal_outputs_are_stored_once():
    results = Results()
    run = results.start_run(Run())
    for name, checks in (("a", {"x": True}), ("b", {"y": True})):
        results.add(Trial(name, "pass", output="".join(["long"] * 50), checks=checks), run)
    first, second = (next(trials.evidence()).output for trials in results.cases.values())
    assert first is second


def test_a_verdict_follows_appended_trials_and_is_otherwise_cached():
    results = Results()
    run, verdicts = results.start_run(Run()), Verdicts(results)
    results.add(Trial("a", "pass"), run)
    before = verdicts[CaseKey("a")]
    assert verdicts[CaseKey("a")] is before
    results.add(Trial("a", "fail"), run)
    assert (before.verdict, verdicts[CaseKey("a")].verdict) == ("stable", "flaky")


WHOLE = Trial(
    "a",
    "fail",
    "linux",
    "retry",
    duration=0.25,
    suite="support",
    run="r1",
    time="2026-06-01T12:00:00+00:00",
    commit="abc",
    branch="main",
    file="cases.json",
    hash="h1",
    reused_from="r0",
    output="No.",
    message="It refused.",
    failure_type="AssertionError",
    error_kind="check",
    tools=("search",),
    turns=1,
    model="small-1",
    judge="large-1",
    truncated=True,
    not_a_test=True,
    tolerated=True,
    fingerprint="4be1a0:7f",
    checks={"judge": False, "contains": True},
    reasons={"judge": "It is rude."},
    score=0.1,
    scores={"tone": 0.3},
    input_tokens=12,
    output_tokens=3,
    cost=0.002,
    trace="Traceback \ud800",
    input={"question": "May I?"},
    expected="Yes.",
    context=[{"id": "d1", "text": "You may."}],
    transcript=[{"role": "user", "content": "May I?"}],
    reused=True,
    worker="gw1",
    random_seed=7,
    hash_seed=42,
    reused_index=3,
    answer={"question": "5f"},
    judge_cost=0.25,
)


def start_run(results):
    time = datetime.fromisoformat(WHOLE.time)
    return results.start_run(
        Run(suite="support", name="r1", time=time, commit="abc", branch="main")
    )


def test_every_field_of_a_trial_comes_back():
    assert set(msgspec.to_builtins(WHOLE)) >= set(Trial.__struct_fields__)
    results, bare = Results(), Trial("a", "pass", "linux")
    results.add_all([bare, WHOLE, bare], start_run(results))
    [case] = results.cases.values()
    assert case.trial(1) == WHOLE
    assert case.failure(1) == ("AssertionError", "It refused.", WHOLE.trace)
    for position in (0, 2):
        trial = case.trial(position)
        assert (trial.trace, trial.scores, trial.cost, case.failure(position)) == (None,) * 4


def test_a_dropped_run_leaves_nothing_for_later_trials_to_inherit():
    results, bare = Results(), Trial("a", "pass", "linux")
    results.add(bare, start_run(results))
    results.add(WHOLE, start_run(results))
    results.drop_runs_from(1)
    results.add(bare, 0)
    [case] = results.cases.values()
    assert case.trial(1) == case.trial(0)
    assert not case.not_a_test


def test_bulky_evidence_is_not_held_in_memory():
    results = Results()
    run = results.start_run(Run())
    tracemalloc.start()
    try:
        for number in range(300):
            results.add(Trial("a", "pass", transcript=f"{number:100000}"), run)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    [case] = results.cases.values()
    assert held < 1_000_000
    assert [int(case.trial(position).transcript) for position in (0, 299)] == [0, 299]
