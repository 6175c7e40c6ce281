import json

import pytest

from tests.readers.samples import go, outcomes, read, trials_of
from tests.support import write

PASSING = go("start", "run TestA", "pass TestA", "run BenchmarkB", "pass")


def test_interleaved_tests_keep_their_logs_and_a_parent_is_ruled_by_its_subtest():
    events = go(
        *("run TestA", "run TestA/x", "run TestB", "output TestA/x:=== RUN   TestA/x"),
        *("output TestB:fine", "output TestA/x:  a_test.go:3: got 1", "fail TestA/x"),
        *("fail TestA", "skip TestB", "fail"),
    )
    loaded = read(f"go: downloading a module\n{events}", "test.log")
    assert [(t.case, t.outcome, t.message, t.tolerated) for t in trials_of(loaded)] == [
        ("shop/cart::TestA/x", "fail", "a_test.go:3: got 1", False),
        ("shop/cart::TestA", "fail", None, True),
        ("shop/cart::TestB", "skip", None, False),
    ]
    assert loaded.warnings == []


def test_the_keys_may_be_in_any_order():
    events = [dict(reversed(json.loads(line).items())) for line in PASSING.splitlines()]
    assert outcomes(read("\n".join(map(json.dumps, events)))) == {"shop/cart::TestA": "P"}


def test_a_rerun_of_the_failures_is_a_retry():
    loaded = read(go("pass TestB", "fail TestA", "fail") + PASSING)
    assert outcomes(loaded) == {"shop/cart::TestB": "P", "shop/cart::TestA": "FP"}
    assert trials_of(loaded)[-1].origin == "retry"


BUILD = {"ImportPath": "p [p.test]", "Action": "build-output", "Output": "undefined: x\n"}
UNBUILT = {"Action": "fail", "Package": "p", "FailedBuild": "p [p.test]"}


@pytest.mark.parametrize(
    "events",
    [
        "".join(json.dumps(e) + "\n" for e in (BUILD, BUILD | {"Action": "build-fail"}, UNBUILT)),
        "undefined: x\nFAIL\tp [build failed]\n",
        go("pass TestA", "output:undefined: x", "fail", package="p"),
    ],
)
def test_a_package_that_fails_without_a_test_is_a_failure(events):
    [trial] = [each for each in trials_of(read(events + PASSING)) if each.outcome == "fail"]
    assert (trial.case, trial.not_a_test) == ("p::TestMain", True)
    assert "undefined: x" in trial.message


def test_a_crash_fails_the_running_test_and_stops_the_run():
    loaded = read(go("run TestA", "pause TestA", "run TestB", "output TestB:panic: slow", "fail"))
    assert outcomes(loaded) == {"shop/cart::TestA": "S", "shop/cart::TestB": "F"}
    assert loaded.results.runs[0].stopped_early


def test_a_cut_or_cached_run_is_never_green(flaketui):
    assert flaketui("gate", write("out/go.jsonl", PASSING)).exit_code == 0
    line_ends = [at + 1 for at, letter in enumerate(PASSING[:-1]) if letter == "\n"]
    cached = go("pass TestA", "output:ok  \tshop/cart\t(cached)", "pass")
    for events in (*(PASSING[:end] for end in (*line_ends, -5)), cached):
        write("out/go.jsonl", events)
        assert flaketui("gate", "out").exit_code in (2, 3), events


@pytest.mark.parametrize(
    "before", ["# ex.com/b\n", "go: downloading ex.com/a v1.0.0\n" * 3000], ids=len
)
def test_it_is_known_by_go_s_own_text_where_no_event_comes_first(before):
    loaded = read(f"{before}FAIL\tex.com/b [build failed]\n", "go.jsonl")
    assert outcomes(loaded) == {"ex.com/b::TestMain": "F"}


def test_a_file_that_ends_among_the_downloads_is_incomplete():
    assert read("go: downloading ex.com/a v1.0.0\n", "go.jsonl").results.runs[0].incomplete
