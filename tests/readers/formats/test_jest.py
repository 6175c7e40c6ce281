import pytest

from tests.readers.samples import jest, jest_test, outcomes, read, trials_of, vitest

BOOM = "TypeError: boom\n    at f (/app/a.test.js:1:1)"


def test_jest_s_invocations_are_attempts_with_their_reasons():
    tests = [
        jest_test("cart/adds", invocations=3, retryReasons=[BOOM]),
        jest_test("same"),
        jest_test("same", "failed", [BOOM]),
        jest_test("later", "todo"),
        jest_test("off", "pending"),
    ]
    loaded = read(jest({"a.test.js": tests}))
    assert outcomes(loaded) == {
        "a.test.js::cart adds": "FFP",
        "a.test.js::same": "P",
        "a.test.js::same #2": "F",
        "a.test.js::later": "S",
        "a.test.js::off": "S",
    }
    first, second, last = trials_of(loaded)[:3]
    assert (first.failure, first.file) == (("TypeError", "boom", BOOM), "a.test.js")
    assert (second.origin, second.message, last.duration) == ("retry", None, 0.005)
    assert loaded.warnings == []


def test_vitest_s_attempts_show_in_the_errors_that_a_test_keeps():
    tests = [
        jest_test("cart/flaky", errors=[BOOM, BOOM]),
        jest_test("broken", "failed", [BOOM, BOOM]),
        jest_test("soft", "failed", [BOOM, "Error: other"]),
    ]
    assert outcomes(read(vitest({"a.test.js": tests}))) == {
        "a.test.js::cart > flaky": "FFP",
        "a.test.js::broken": "FF",
        "a.test.js::soft": "F",
    }


FAILED_TO_RUN = "  ● Test suite failed to run\n\n    TypeError: boom\n\n      at f (a.js:1:1)"
HOOK = "a.js::Test execution failure: could be caused by test hooks like 'afterAll'."
BESIDE_A_FAILURE = {"assertionResults": [jest_test("a", "failed", [BOOM])]}


@pytest.mark.parametrize(
    ("report", "file", "case"),
    [
        (jest, {"message": FAILED_TO_RUN}, "Test suite failed to run::a.js"),
        (jest, {"message": f"● a\n\n{FAILED_TO_RUN}"} | BESIDE_A_FAILURE, HOOK),
        (vitest, {"message": BOOM} | BESIDE_A_FAILURE, "a.js::a.js"),
    ],
)
def test_a_file_s_own_failure_is_outside_any_test(report, file, case):
    [trial] = [each for each in trials_of(read(report({"a.js": file}))) if each.not_a_test]
    assert (trial.case, trial.outcome, str(trial.failure)) == (case, "fail", "TypeError: boom")


PASSED, FAILED = {"a.js": [jest_test("a")]}, {"a.js": [jest_test("d/a", "failed", [BOOM])]}


@pytest.mark.parametrize(
    ("report", "doubt"),
    [
        (jest(PASSED, wasInterrupted=True), "stopped_early"),
        (jest(FAILED, numTotalTestSuites=2), "stopped_early"),
        (vitest({"a.js": [jest_test("a", "pending")]}), "stopped_early"),
        (vitest(FAILED | {"b.js": []}, success=False), "stopped_early"),
        (jest(PASSED, success=False), "incomplete"),
        (jest(PASSED, numTotalTests=2), "incomplete"),
        (vitest(FAILED, numFailedTestSuites=3), "incomplete"),
        (vitest(FAILED, numFailedTestSuites=2, success=False), None),
    ],
)
def test_what_the_totals_show_to_be_missing(report, doubt):
    [run] = read(report).results.runs
    doubts = [key for key in ("stopped_early", "incomplete") if getattr(run, key)]
    assert doubts == [doubt] * bool(doubt)
