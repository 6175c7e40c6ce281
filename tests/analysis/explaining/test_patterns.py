import random

import pytest

from flaketui.analysis.explaining.patterns import patterns_in
from tests.support import case, history, scored, workspace

NAMES = [f"c{number}" for number in range(20)]


def found(rows):
    patterns = patterns_in(workspace(rows, pooled=False).ruling.verdicts)
    return {pattern.name: [key.id for key in pattern.cases] for pattern in patterns}


def suite(make):
    return [row for number, name in enumerate(NAMES) for row in make(name, number)]


@pytest.mark.parametrize(("failures", "expected"), [(5, {"edge_case": ["c0"]}), (1, {})])
def test_a_rare_failure_on_one_input(failures, expected):
    assert found(suite(lambda name, n: scored(name, 50 - failures * (n == 0), 50))) == expected


@pytest.mark.parametrize(
    ("failures", "is_claimed"), [([2, 3, 1, 2] * 5, True), ([9] * 5 + [0] * 15, False)]
)
def test_one_check_failing_evenly_over_many_cases(failures, is_claimed):
    def make(name, n):
        return case(name, "P" * (10 - failures[n]), checks={"json": True}) + case(
            name, "F" * failures[n], checks={"json": False}
        )

    assert ("under_constrained" in found(suite(make))) == is_claimed


@pytest.mark.parametrize(
    ("name", "passing", "failing"),
    [
        ("slow_answers", {"duration": 1.0}, {"duration": 29.0}),
        ("truncation", {}, {"truncated": True}),
    ],
)
def test_failures_that_go_with_load(name, passing, failing):
    assert name in found(
        suite(lambda each, _: case(each, "PPP", **passing) + case(each, "F", **failing))
    )
    assert name not in found(suite(lambda each, _: case(each, "PPPF", **failing)))


def test_failures_that_go_with_long_inputs():
    assert found(
        suite(lambda name, n: scored(name, 5 if n > 12 else 10, input_tokens=1000 * n + 1))
    ) == {"long_inputs": NAMES[13:]}
    assert (
        found(suite(lambda name, n: scored(name, 5 if n % 3 else 10, input_tokens=1000 * n + 1)))
        == {}
    )


@pytest.mark.parametrize(("spread", "is_claimed"), [(0, True), (1, False)])
def test_many_cases_dropping_on_one_date(spread, is_claimed):
    rows = suite(lambda name, n: history(name, ("P" * (15 + spread * n)).ljust(50, "F")))
    assert ("one_date" in found(rows)) == is_claimed


@pytest.mark.parametrize(
    ("commits", "advice"),
    [
        (
            "a" * 15 + "b" * 35,
            "when the commit aaaaaaaa became bbbbbbbb. Look first at what changed",
        ),
        ("a" * 50, "with no change of commit. Look for a change in a dependency."),
        (None, "Unless a commit of that day affects them all"),
    ],
)
def test_a_day_s_drops_are_put_down_to_a_dependency_only_without_a_new_commit(commits, advice):
    rows = suite(lambda name, _: history(name, "P" * 15 + "F" * 35, commits))
    [pattern] = patterns_in(workspace(rows, pooled=False).ruling.verdicts)
    assert advice in pattern.message


def test_one_run_in_which_much_failed_at_once():
    assert found(suite(lambda name, _: history(name, "PPPPPEPPPP"))) == {"outage": NAMES}
    assert found(suite(lambda name, _: history(name, "PPFPP") * 10)) == {"outage": NAMES}
    assert found(suite(lambda name, n: history(name, ("P" * (n % 10) + "E").ljust(10, "P")))) == {}


def test_plain_noise_shows_no_pattern():
    draw = random.Random(1)

    def noisy(name, _):
        rows = history(name, draw.choices("PF", (7, 3), k=30), input_tokens=draw.randint(10, 5000))
        return [
            row | {"duration": draw.expovariate(1), "truncated": draw.random() < 0.1}
            for row in rows
        ]

    assert [found(suite(noisy)) for _ in range(10)] == [{}] * 10
