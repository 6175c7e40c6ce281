import json
from collections import defaultdict
from itertools import combinations

import pytest

from flaketui.analysis.grouping.clues import same_problem
from flaketui.model.failure import Failure
from tests.support import REAL_DATA, case, history, needs_real_data, workspace


def failed(name, message=None, at=None, **fields):
    trace = at and f'  File "{at[0]}", line {at[1]}, in work'
    return {"case": name, "outcome": "fail", "message": message, "trace": trace, **fields}


def groups(rows):
    return [problem.ids for problem in workspace(rows).ruling.problems]


def test_an_outage_is_one_problem_beside_the_real_bugs():
    refused = "ConnectionRefusedError: cannot reach 127.0.0.1:{}"
    rows = [failed(f"t{n}::a", refused.format(5000 + n), (f"t{n}.py", n)) for n in range(150)]
    rows += [failed("t1::total", "assert 3 == 4"), failed("t1::tax", "assert 7 == 8")]
    assert [len(ids) for ids in groups(rows)] == [150, 1, 1]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            failed("a::x", "KeyError: 'hat'", ("db.py", 4)),
            failed("b::y", "KeyError: 'cap'", ("db.py", 4)),
        ),
        (failed("a::x[1]", "assert 1 == 2"), failed("a::x[2]", "assert 3 == 4")),
        (
            failed("CartTest::x", "java.lang.AssertionError: expected:<1> but was:<2>"),
            failed("CartTest::y", "java.lang.AssertionError: expected:<3> but was:<4>"),
        ),
        (
            failed("a::x", "a_test.go:3: dial: refused"),
            failed("b::y", "b_test.go:9: dial: refused"),
        ),
        (
            failed("a::x", "create user: dial tcp 10.0.0.1:5432: connect: connection refused"),
            failed("b::y", "list orders: dial tcp 10.0.0.2:5432: connect: connection refused"),
        ),
        (
            failed("a::x", "SetupError: no user\nCaused by: java.net.ConnectException: no route"),
            failed("b::y", "java.net.ConnectException: no route"),
        ),
        (
            failed("a::x", "ImportError: no 'split' (/home/ci/lib/core.py)"),
            failed("b::y", "ImportError: no 'split' (C:\\Users\\ci\\Lib\\core.py)"),
        ),
        (
            failed("a::x", "TimeoutError: the test hit its limit\nStack for worker"),
            failed("a::x", "TimeoutError: the test hit its limit\nStack for client", variant="mac"),
        ),
        (failed("a::x", "TimeoutError"), failed("b::y", "asyncio.exceptions.TimeoutError")),
        (failed("a", checks={"cites": False}), failed("b", checks={"cites": False, "x": True})),
        (
            failed("a::x", 'Expected: "1 hat in dollars"\nReceived: "1 hat in pounds"'),
            failed("b::y", 'Expected: "dollars due"\nReceived: "pounds due"'),
        ),
    ],
)
def test_failures_with_one_cause_are_joined(one, other):
    assert len(workspace([one, other]).ruling.problems) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (failed("a"), failed("b")),
        (failed("a::x", "assert False"), failed("b::x", "assert False")),
        (failed("a::x", "got 1, want 2"), failed("b::y", "got 1, want 2")),
        (failed("a::x", "HTTP 404 from the shop"), failed("b::y", "HTTP 500 from the shop")),
        (failed("a::x", "KeyError: 'hat'"), failed("a::y", "KeyError: 'cap'")),
        (
            failed("a::x", f"SetupError: {'long ' * 500}\nCaused by: OSError: disk full"),
            failed("b::y", f"SetupError: {'long ' * 500}\nCaused by: ValueError: bad port"),
        ),
        (failed("a::x", "no route /api/users/1"), failed("b::y", "no route /api/carts/1")),
        (failed("a::x", "open a.txt: no such file"), failed("b::y", "open b.db: no such file")),
        (failed("TestCart::x", "assert 1 == 2"), failed("TestCart::y", "assert 3 == 4")),
        (failed("a::x", "assert False", ("a.py", 4)), failed("a::y", "assert False", ("a.py", 9))),
        (failed("a", "down"), failed("b", "down", outcome="error")),
        (failed("a", checks={"cites": False}), failed("b", checks={"polite": False})),
        (
            failed("a::x", "IndexError: list index out of range", ("cart.py", 4)),
            failed("b::y", "IndexError: list index out of range", ("tax.py", 4)),
        ),
    ],
)
def test_failures_that_only_look_alike_are_kept_apart(one, other):
    first, second = workspace([one, other]).ruling.problems
    assert first.signature != second.signature


def logged_by_testify(name, error):
    place = f"\tError Trace:\t/src/{name}_test.go:9"
    log = f"{name}_test.go:9: \n    {place}\n    \tError:      \t{error}"
    return failed(f"shop::{name}", log, trace=log)


@pytest.mark.parametrize(
    "message",
    [
        "assert [1] == []\nLeft contains one more item: 1",
        "AssertionError: Expected 'mock' to have been called once. Called 0 times.",
        "AssertionError: expected [] to have a length of 1 but got +0",
        "AssertionError: expected [Function] to throw an error",
        "AssertionError: Expected values to be strictly deep-equal:\n+ undefined\n- {}",
        "Error: expect(received).toEqual(expected)\nExpected: []\nReceived: undefined",
        "Error: expect(jest.fn()).toHaveBeenCalled()\nExpected number of calls: >= 1",
        "TypeError: expect(received).toHaveLength(expected)\nReceived has value: undefined",
    ],
)
def test_the_words_of_an_assertion_library_join_nothing(message):
    assert len(groups([failed("a::x", message), failed("b::y", message)])) == 2


@pytest.mark.parametrize(
    ("error", "problems"),
    [
        ("Should be true", 2),
        ('"[]" should have 1 item(s), but has 0', 2),
        ('"guest cart" does not contain "red hat"', 1),
        ("Received unexpected error:\n\tEOF", 1),
    ],
)
def test_testify_joins_failures_only_by_words_of_their_own(error, problems):
    rows = [logged_by_testify(name, error) for name in ("cart", "tax")]
    assert len(groups(rows)) == problems


def test_a_problem_spans_variants_and_a_case_may_have_several():
    rows = case("a", "FFP", variant="linux", message="OSError: disk full")
    rows += case("a", "F", variant="mac", message="OSError: disk full")
    rows += case("a", "F", variant="linux", message="KeyError: 'hat'")
    ruling = workspace(rows).ruling
    found = ruling.problems.of(next(iter(ruling.verdicts)).key)
    assert [(each.title, each.failures, len(each.cases)) for each in found] == [
        ("OSError: disk full", 3, 2),
        ("KeyError: 'hat'", 1, 1),
    ]


def test_the_builds_problems_leave_out_history():
    ruling = workspace(history("a", "FPFP", "abcd") + history("b", "PFPF", "abcd")).ruling
    assert [each.ids for each in ruling.build_problems] == [["b"]]
    assert len(ruling.problems) == 2


def test_two_failures_of_one_case_are_compared():
    timeout = Failure("TimeoutError", "no answer in 3.1 s")
    assert same_problem(timeout, Failure("TimeoutError", "no answer in 4 s"))
    moved = (Failure("IndexError", "out of range", f"a.py:{line}: IndexError") for line in (4, 9))
    assert same_problem(*moved)
    assert not same_problem(timeout, Failure("KeyError", "'hat'"))


@needs_real_data
def test_real_java_bugs_are_grouped_with_high_precision_and_recall():
    builds = defaultdict(list)
    for line in (REAL_DATA / "failures" / "defects4j.jsonl").read_text().splitlines():
        row = json.loads(line)
        builds[row["run"]].append(row)
    right = grouped = alike = 0
    for rows in builds.values():
        rows = [row | {"variant": str(number)} for number, row in enumerate(rows)]
        problems = workspace(rows).ruling.problems
        found = [(each, rows[int(key.variant)]["label"]) for each in problems for key in each.cases]
        for (problem, bug), (other_problem, other_bug) in combinations(found, 2):
            grouped += problem is other_problem
            alike += bug == other_bug
            right += problem is other_problem and bug == other_bug
    assert right / grouped >= 0.90
    assert right / alike >= 0.70
