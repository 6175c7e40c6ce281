import json
import random
from pathlib import Path

import pytest

from tests.history.builds import add, build, commit_of, daily, run
from tests.support import baseline, records


def accept(*options, code=0):
    return run("baseline", "accept", "--from-history", *options, code=code).output


def accepted():
    cases = json.loads(Path("flaketui-baseline.json").read_text("utf-8"))["cases"]
    return {each["id"]: (each["passes"], each["trials"]) for each in cases}


def test_it_pools_the_latest_thirty_builds_of_the_default_branch():
    add(daily(a="PF" * 20, new="S" * 35 + "P" * 5) + build(41, "fix", a="F", other="P"))
    assert f"From 30 stored builds, up to commit {commit_of(39)[:8]}" in accept()
    assert accepted() == {"a": (15, 30), "new": (5, 5)}


def test_it_leaves_out_what_no_longer_holds():
    old, new = (
        [row | {"model": model} for day in days for row in build(day, moved="P")]
        for model, days in (("old", range(26)), ("new", range(26, 30)))
    )
    add([*daily(fixed="F" * 10 + "P" * 20, deleted="P" * 10 + "S" * 20), *old, *new])
    assert "no longer runs: deleted" in accept()
    assert accepted() == {"fixed": (20, 20), "moved": (4, 4)}


def test_an_outage_is_left_out():
    add(daily(**dict.fromkeys("abcdefgh", "P" * 9 + "F" + "P" * 10)))
    assert "far below the rest: main-9" in accept()
    assert set(accepted().values()) == {(19, 19)}


def test_a_drop_needs_allow_regression():
    baseline(a=(30, 30), b=(30, 30))
    add(daily(a="P" * 15 + "F" * 15, b="P" * 30))
    assert "a fell from 30/30 to 0/15" in accept(code=2)
    accept("--case", "b")
    assert accepted()["a"] == (30, 30)
    assert "The rate of a fell" in accept("--allow-regression")
    assert accepted()["a"] == (0, 15)


def test_another_suite_is_left_for_a_baseline_of_its_own():
    add([row | {"suite": "sales"} for row in daily(quote="PPP")])
    add([row | {"suite": "support"} for day in (4, 5, 6) for row in build(day, returns="P")])
    assert "Left out other suites: sales" in accept()
    assert list(accepted()) == ["returns"]


def test_a_build_as_low_as_a_noisy_night_is_green_and_a_broken_case_is_red():
    draw = random.Random(1)

    def night(day, rate, **others):
        outcomes = ("".join(draw.choices("PF", (rate, 1 - rate), k=5)) for _ in range(40))
        return build(day, **{f"c{at}": each for at, each in enumerate(outcomes)}, **others)

    add([row for day in range(10) for row in night(day, (0.7, 0.9)[day % 2], sure="PPPPP")])
    assert "The 10 runs differ as wholes" in accept()
    run("gate", records(night(11, 0.68, sure="PPPPP")))
    run("gate", records(night(11, 0.68, sure="FFFFF")), code=1)


@pytest.mark.parametrize(
    ("options", "said"),
    [((), "No build of main is stored"), (("x.xml",), "no PATH"), (("--outputs",), "no outputs")],
)
def test_what_cannot_work_is_refused(options, said):
    assert said in accept(*options, code=2)
    assert not Path("flaketui-baseline.json").exists()


@pytest.mark.parametrize(
    ("header", "kept"),
    [
        ({}, "abc"),
        ({"plan": {"cases": list("abcd"), "runs": 1}}, "abcd"),
        ({"shard": {"index": 1, "count": 2, "of": "suite"}}, "abcd"),
        ({"selection": "--set smoke"}, "abcd"),
    ],
)
def test_only_a_whole_build_shows_that_a_case_no_longer_runs(header, kept):
    add(daily(**dict.fromkeys("abcd", "PPP")))
    add([{"flaketui": 2, **header}, *build(3, **dict.fromkeys("abc", "P"))])
    accept()
    assert "".join(accepted()) == kept
