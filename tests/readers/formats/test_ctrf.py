import pytest

from tests.readers.formats.junit.samples import origins
from tests.readers.samples import ctrf, evidence, outcomes, read

FAILED, PASSED = {"status": "failed"}, {"status": "passed"}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"retries": 2, "retryAttempts": [FAILED, FAILED, PASSED]}, "FFP"),
        ({"retries": 2, "retryAttempts": [FAILED, FAILED]}, "FFP"),
        ({"retryAttempts": [FAILED, PASSED]}, "FP"),
        ({"retries": 2}, "FFP"),
        ({"flaky": True}, "FP"),
        ({"status": "pending"}, "S"),
        ({"status": "other"}, "E"),
    ],
)
def test_ctrf_s_attempts_are_trials(fields, expected):
    loaded = read(ctrf({"name": "t", "suite": ["a", "b"], "status": "passed"} | fields))
    assert outcomes(loaded) == {"a > b::t": expected}
    assert origins(loaded) == ["p".ljust(len(expected), "r")]


def test_ctrf_gives_playwright_its_junit_ids_and_the_run_its_facts():
    test = {"name": "t", "suite": "webkit > a.spec.ts > shop", "status": "passed"}
    facts = {"summary": {"start": 1798187960648}, "environment": {"commit": "abc"}}
    loaded = read(ctrf(test, tool="playwright", **facts))
    [run] = loaded.results.runs
    assert outcomes(loaded) == {"a.spec.ts::shop › t (webkit)": "P"}
    assert (run.time.year, run.commit) == (2026, "abc")


def test_ctrf_s_messages_lose_their_colours():
    test = {"name": "t", "message": "\x1b[31mno\x1b[39m", "trace": "no\nat a.js"} | FAILED
    assert evidence(read(ctrf(test)))[0].message == "no\nat a.js"


TIMED_OUT = FAILED | {"message": "Test timeout of 100ms exceeded."}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"rawStatus": "failed"}, "P"),
        ({"rawStatus": "passed"}, "F"),
        ({"rawStatus": "passed", "retries": 1, "flaky": True, "retryAttempts": [PASSED]}, "FF"),
        ({"rawStatus": "failed", "retries": 1, "retryAttempts": [PASSED]}, "FP"),
        ({"rawStatus": "timedOut", "retries": 1, "retryAttempts": [TIMED_OUT]} | TIMED_OUT, "FF"),
        ({"rawStatus": "skipped", "status": "skipped"}, "S"),
    ],
)
def test_playwright_s_expected_failure_passes_only_by_failing(fields, expected):
    test = {"name": "t", "extra": {"annotations": [{"type": "fail"}]}} | PASSED | fields
    assert outcomes(read(ctrf(test, tool="playwright"))) == {"t": expected}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"parameters": {"n": 1}}, {"parameters": {"n": 2}}, {"t [n=1]": "P", "t [n=2]": "F"}),
        ({"testId": "a"}, {"testId": "b"}, {"t [a]": "P", "t [b]": "F"}),
        (
            {"testId": "a", "parameters": {"n": 1}},
            {"testId": "a", "parameters": {"n": 1}},
            {"t": "PF"},
        ),
    ],
)
def test_tests_of_one_name_are_told_apart(first, second, expected):
    tests = {"name": "t"} | PASSED | first, {"name": "t"} | FAILED | second
    assert outcomes(read(ctrf(*tests))) == expected


@pytest.mark.parametrize(("annotations", "stopped"), [([], True), ([{"type": "fixme"}], False)])
def test_a_playwright_skip_that_nobody_asked_for_never_ran(annotations, stopped):
    test = {"name": "t", "status": "skipped", "extra": {"annotations": annotations}}
    [run] = read(ctrf(test, tool="playwright")).results.runs
    assert bool(run.stopped_early) == stopped
