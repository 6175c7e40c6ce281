import json

import pytest

from flaketui.readers.paths import load
from tests.readers.samples import outcomes, playwright, read, trials_of
from tests.readers.samples import playwright_spec as spec
from tests.support import write


def test_attempts_are_held_against_what_the_test_expects():
    nameless = {"title": "", "specs": [spec("flaky", "failed", "timedOut", "passed")]}
    loaded = read(
        playwright(
            spec("known", "failed", expected="failed"),
            spec("known", "passed", expected="failed", project="phone"),
            spec("off", "skipped", expected="skipped"),
            spec("serial", "skipped", "passed"),
            suites=[{"title": "cart", "suites": [nameless]}],
        )
    )
    assert outcomes(loaded) == {
        "a.spec.ts::known (web)": "P",
        "a.spec.ts::known (phone)": "F",
        "a.spec.ts::off (web)": "S",
        "a.spec.ts::serial (web)": "P",
        "a.spec.ts::cart › flaky (web)": "FFP",
    }
    first, _, last = trials_of(loaded)[-3:]
    assert (str(first.failure), first.file, last.origin) == ("TypeError: bad", "a.spec.ts", "retry")
    assert "boom()" in first.trace
    assert loaded.warnings == []


@pytest.mark.parametrize(
    ("other", "error", "exit_code"),
    [
        (spec("b"), None, 3),
        (spec("b", "skipped"), None, 3),
        (spec("b", "interrupted"), None, 3),
        (spec("b", "passed"), "Timed out waiting 5s for the test suite to run", 3),
        (spec("b", "passed"), "Error: the global teardown failed", 1),
    ],
)
def test_a_stop_is_undecided_and_an_error_outside_tests_is_red(flaketui, other, error, exit_code):
    report = playwright(spec("a", "passed"), other, errors=[{"message": error}] * bool(error))
    assert flaketui("gate", write("report.json", json.dumps(report))).exit_code == exit_code


def test_a_timeout_has_the_type_that_junit_gives_it():
    slow = spec("slow", "timedOut")
    slow["tests"][0]["results"][0]["errors"] = [{"message": "Test timeout of 9ms exceeded."}]
    assert trials_of(read(playwright(slow)))[0].failure_type == "Error"


def test_nesting_is_limited():
    suite = {"title": "s"}
    for _ in range(201):
        suite = {"title": "s", "suites": [suite]}
    [error] = load([write("report.json", json.dumps(playwright(suites=[suite])))]).unreadable
    assert "limit of 200" in str(error)


def test_a_missing_shard_is_undecided_unless_the_build_is_partial(flaketui):
    def add_shard(number):
        config = {"shard": {"current": number, "total": 2}}
        report = playwright(spec(f"t{number}", "passed")) | {"config": config}
        write(f"results/{number}.json", json.dumps(report))

    add_shard(1)
    assert flaketui("gate", "results").exit_code == 3
    assert flaketui("gate", "results", "--partial").exit_code == 0
    add_shard(2)
    assert flaketui("gate", "results").exit_code == 0
