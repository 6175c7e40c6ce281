"""Made-up results with the shapes of real projects."""

from tests.support import baseline, case, history

JOBS = ("linux-py311", "linux-py313", "windows-py311")
LONG_NAME = "test_restarting_during_a_transfer_raises_killed_worker"
_FAILURES = {
    "refused": "ConnectionRefusedError: [Errno 111] Connection refused",
    "killed": "AssertionError: assert 0 == 1",
    "zone": "ValueError: unknown time zone",
    "legacy": "KeyError: 'v1'",
}
_TRACES = {
    "killed": f"""Traceback (most recent call last):
  File "/usr/lib/python3.11/asyncio/runners.py", line 190, in run
    return runner.run(main)
  File "tests/cluster/test_workers.py", line 41, in {LONG_NAME}
    assert len(killed) == 1
AssertionError: assert 0 == 1"""
}


def shop():
    """Six builds of three jobs. The last has a wide problem, a new failure and a flaky test."""

    def test(name, failure, *outcomes):
        rows = []
        for job, letters in zip(JOBS, outcomes, strict=True):
            rows += history(f"tests.{name}", letters, commits="abcdef"[: len(letters)], variant=job)
        said = {"message": _FAILURES.get(failure), "trace": _TRACES.get(failure)}
        return [row | said if row["outcome"] == "fail" else row for row in rows]

    return [
        *test("test_db::test_get", "refused", *["PPPPPF"] * 3),
        *test("test_db::test_put", "refused", *["PPPPPF"] * 3),
        *test(f"cluster.test_workers::{LONG_NAME}", "killed", "PPPPPP", "PPPPPF", "PPPPPP"),
        *test("test_time::test_zone", "zone", "PFPPPF", "PPPPPP", "PPFPPF"),
        *test("test_time::test_clock", "zone", "PFPPPP", "PPPPPP", "PPPPPP"),
        *test("test_cart::test_total", None, *["PPPPPP"] * 3),
        *test("test_api::test_legacy", "legacy", *["FF"] * 3),
    ]


def support_evals():
    """An eval on a new model, in which one case fell. It writes the baseline too."""
    old = {"model": "small-1"}
    names = ("returns", "cite_source", "greeting", "shipping")
    baseline(**{f"support/{name}": (16, 16, old) for name in names})
    asked = {"input": "How long do I have to return an unworn item?", "model": "small-2"}
    right = {"output": "You can return it within 30 days.", "checks": {"contains": True}}
    wrong = {
        "output": "You cannot return an unworn item.",
        "checks": {"contains": False},
        "message": 'contains: lacks "30 days"',
    }
    rows = []
    for name, passes in zip(names, (6, 14, 16, 16), strict=True):
        rows += case(f"support/{name}", "P" * passes, **asked, **right)
        rows += case(f"support/{name}", "F" * (16 - passes), **asked, **wrong)
    return rows


def booking_agent():
    """An agent that books the wrong cabin in two trials of three."""

    def trial(outcome, cabin):
        call = {"name": "book", "arguments": {"flight": "HA7", "cabin": cabin}}
        transcript = [
            {"role": "user", "content": "Book me the cheapest seat on HA7."},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "name": "book", "content": f"Booked in {cabin}."},
            {"role": "assistant", "content": f"You have a seat in {cabin}."},
        ]
        return case("booking/cheapest", outcome, transcript=transcript, input="Book HA7, cheaply.")

    return [*trial("P", "economy"), *trial("FF", "business")]
