import random

import pytest

from tests.support import baseline, case, history, records, scored


@pytest.fixture
def only(report):
    def read(rows, *options):
        [one] = report(records(rows), *options)["cases"]
        return one

    return read


@pytest.mark.parametrize(
    ("outcomes", "verdict", "counts", "cause", "since"),
    [
        ("P" * 20 + "F" * 10, "broken", (0, 10), "regression", "r20"),
        ("F" * 10 + "P" * 20, "stable", (20, 0), None, "r10"),
        ("P" * 30 + "F" * 30 + "P" * 30, "stable", (30, 0), None, "r60"),
        ("P" * 90 + "F" * 6 + "P" * 90, "stable", (90, 0), None, "r96"),
        ("P" * 90 + "FF" + "P" * 90, "flaky", (180, 2), "sampling", None),
        ("P" * 60 + "FP" * 30, "flaky", (30, 30), "regression", "r60"),
        ("PPFPPPFPPPPFPPP", "flaky", (12, 3), "sampling", None),
        ("PPPPPF", "broken", (0, 1), "unknown", "r5"),
        ("PPPPPFEF", "broken", (0, 2), "unknown", "r5"),
        ("PPPFPPFPPPFPPFPPFPPFP" + "F" * 9, "flaky", (15, 15), "unknown", None),
        ("F" * 28 + "PP", "flaky", (2, 28), "unknown", None),
        ("PFPPPF", "flaky", (4, 2), "sampling", None),
        ("FFPP", "flaky", (2, 2), "sampling", None),
        ("FFFF", "broken", (0, 4), "defect", None),
        ("F", "broken", (0, 1), "unknown", None),
        ("PPEP", "flaky", (3, 0), "infrastructure", None),
    ],
)
def test_a_verdict_rests_on_the_trials_since_the_last_change(
    only, outcomes, verdict, counts, cause, since
):
    rows = history("a", outcomes)
    random.Random(0).shuffle(rows)
    found = only(rows)
    assert (found["verdict"], (found["passes"], found["failures"]), found["cause"]) == (
        verdict,
        counts,
        cause,
    )
    assert (found["since"] and found["since"]["run"]) == since


def test_a_change_is_told_with_its_run_date_and_commit(flaketui, only):
    rows = history("a", "P" * 20 + "F" * 10, commits="a" * 20 + "b" * 10)
    assert only(rows)["since"] == {
        "run": "r20",
        "time": "2026-06-21T12:00:00+00:00",
        "commit": "bbbbbbbb",
        "range": ["bbbbbbbb", "bbbbbbbb"],
        "before": {"passes": 20, "failures": 0, "errored": 0},
        "significant": True,
    }
    printed = flaketui("report", records(rows + history("b", "F" * 20 + "P" * 10))).stdout
    assert "broken since run r20, 2026-06-21 12:00 UTC, commit bbbbbbbb (before: 20/20)" in printed
    assert "recovered since run r20" in printed
    assert "≈0–28%" in printed


def test_pooled_or_without_times_there_is_no_history(only):
    outcomes = "P" * 20 + "F" * 10
    assert only(history("a", outcomes), "--pooled")["verdict"] == "flaky"
    assert only(case("a", outcomes))["verdict"] == "flaky"


def test_a_new_failure_that_also_passed_on_its_commit_or_on_retry_is_flaky(only):
    assert only(history("a", "PPPPF", commits="abcde"))["verdict"] == "broken"
    assert only(history("a", "PPPPF", commits="abcdd"))["verdict"] == "flaky"
    rows = history("a", "PPPPF")
    assert only([*rows, rows[-1] | {"outcome": "pass", "origin": "retry"}])["verdict"] == "flaky"


def test_retries_cannot_make_a_change_significant(only):
    rows = history("a", "P" * 20 + "F")
    found = only(rows + [rows[-1] | {"origin": "retry"}] * 9)
    assert (found["cause"], found["since"]["significant"]) == ("unknown", False)
    assert "A rerun of 3 trials should tell" in found["explanation"]


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ({"model": "m-1", "commit": "a"}, {"model": "m-2", "commit": "b"}, "provider"),
        ({"judge": "j-1", "commit": "a"}, {"judge": "j-2", "commit": "a"}, "judge"),
        ({"model": "m-1", "commit": "a"}, {"model": "m-1", "commit": "a"}, "environment"),
        ({"commit": "a"}, {"commit": "b"}, "regression"),
        ({}, {"model": "m-2"}, "regression"),
    ],
)
def test_a_drop_is_put_down_to_what_changed_with_it(only, before, after, cause):
    rows = history("a", "P" * 15 + "F" * 15)
    assert (
        only([row | (before if row["outcome"] == "pass" else after) for row in rows])["cause"]
        == cause
    )
    baseline(a=(30, 30, before))
    assert only(scored("a", 0, **after))["cause"] == cause


def test_a_judge_that_gives_one_output_both_verdicts_is_the_cause(only):
    assert only(case("a", "PPF", output="same", judge="j"))["cause"] == "judge"
    assert only(case("a", "PPF", output="same"))["cause"] == "sampling"
    other_path = case("a", "PP", output="same", judge="j", tools=["x"]) + case(
        "a", "F", output="same", judge="j"
    )
    assert only(other_path)["cause"] == "sampling"


def test_one_broken_run_of_many_trials_and_then_a_fix_is_a_recovery(only):
    found = only([row for row in history("a", "PFP") for _ in range(10)])
    assert (found["verdict"], found["passes"], found["since"]["before"]["failures"]) == (
        "stable",
        10,
        10,
    )


def test_reruns_settle_a_new_failure(only):
    rows = history("a", "P" * 10 + "F")
    assert only(rows + case("a", "FFFF", origin="manual"))["cause"] == "regression"
    assert only(rows + case("a", "PPFP", origin="manual"))["cause"] == "sampling"


def test_an_edited_case_starts_its_history_anew(only):
    rows = [row | {"hash": row["outcome"]} for row in history("a", "P" * 20 + "FFF")]
    found = only(rows[::-1])
    assert (found["passes"], found["failures"], found["cause"], found["since"]) == (
        0,
        3,
        "defect",
        None,
    )


def test_a_short_hash_is_the_same_commit_as_the_long_one(only):
    rows = history("a", "PPF")
    commits = "0" * 40, "abcdef12" * 5, "abcdef1"
    assert (
        only([row | {"commit": each} for row, each in zip(rows, commits, strict=True)])["verdict"]
        == "flaky"
    )
