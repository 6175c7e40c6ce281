import random
from statistics import fmean

import pytest

from flaketui.analysis.explaining.judging import Judged, JudgeNoise
from tests.support import case, records


def measured(draws, chances):
    """Ten distinct outputs, each of a kind that the judge passes with one of these chances."""
    kinds = draws.choices(chances, k=10)
    return JudgeNoise(
        [Judged(1, sum(draws.random() < kind for _ in range(6)), 6) for kind in kinds]
    )


@pytest.mark.parametrize(
    ("chances", "source", "share"),
    [([0.6], "judge", 1), ([0, 1], "product", 0), ([0.15, 0.85], "both", 0.51)],
)
def test_the_planted_source_of_flakiness_is_named(chances, source, share):
    draws = random.Random(7)
    found = [measured(draws, chances) for _ in range(300)]
    assert fmean(each.source == source for each in found) >= (0.7 if source == "both" else 0.98)
    shares = [each.judge_share for each in found if each.judge_share is not None]
    assert fmean(shares) == pytest.approx(share, abs=0.05)


def test_failures_of_other_checks_are_the_product_s():
    noise = JudgeNoise([Judged(5, 6, 6)], failed_anyway=5)
    assert (noise.in_all, noise.source) == (pytest.approx(50 / 90), "product")


def judged(outcome, output="same", judge="j", **checks):
    return case("a", outcome, output=output, judge=judge, checks=checks)


@pytest.mark.parametrize(
    ("rows", "cause", "said"),
    [
        (judged("PP", judge="j") + judged("F"), "judge", "Sharpen the rubric"),
        (judged("PP", judge="j") + judged("F", judge="k"), "sampling", ""),
        (judged("PP", "x") + judged("F", "y"), "sampling", "flaketui judge noise"),
        (judged("PP", "x") + judged("FF", "y"), "sampling", "flaketui show"),
    ],
)
def test_the_judge_is_the_cause_only_when_one_judge_is_in_two_minds(report, rows, cause, said):
    [found] = report(records(rows))["cases"]
    assert (found["cause"], said in found["explanation"]) == (cause, True)


def test_a_wrong_argument_is_not_blamed_on_the_judge(report):
    rows = case("a", "PP", output="x", judge="j", checks={"tool_args": True, "judge": True})
    rows += case("a", "F", output="x", judge="j", checks={"tool_args": False, "judge": True})
    assert report(records(rows))["cases"][0]["cause"] == "sampling"


def test_one_flip_does_not_hide_that_the_flakiness_is_the_product_s(report):
    [found] = report(records(judged("P" * 14 + "F", "good") + judged("F" * 15, "bad")))["cases"]
    assert found["cause"] == "judge"
    assert found["explanation"].startswith(
        "In this sample, 87% of its flakiness comes from the product, and 13%"
    )
    assert "Start with the product" in found["explanation"]


def test_a_judge_s_outage_is_not_laid_on_the_provider(report):
    rows = case("a", "EE", output="x", error_kind="judge", message="HTTP 503")
    [found] = report(records(rows))["cases"]
    assert (found["cause"], "a check gave no" in found["explanation"]) == ("infrastructure", True)
