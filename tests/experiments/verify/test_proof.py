"""The arithmetic and the stages, with nothing run."""

import random

import pytest

from flaketui.analysis.fixes import passes_to_show_a_fix, while_it_failed
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.trends.changes import Period
from flaketui.experiments.verify.proof import from_reproduction, from_results
from flaketui.experiments.why.remembered import Reproduction
from flaketui.runner.conditions import Conditions


@pytest.mark.parametrize(
    ("passes", "failures", "needed"),
    [(0, 10, 3), (10, 10, 9), (95, 5, 138), (196, 4, 383), (0, 1, None), (9, 0, None)],
)
def test_the_passes_needed(passes, failures, needed):
    assert passes_to_show_a_fix(Tally(passes, failures)) == needed


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.3, 0.6])
@pytest.mark.parametrize("trials", [10, 50])
def test_an_unchanged_test_seldom_gets_enough_passes(rate, trials):
    dice = random.Random(0)
    counts = (sum(dice.random() < rate for _ in range(trials)) for _ in range(2000))
    needs = [passes_to_show_a_fix(Tally(trials - each, each)) for each in counts]
    assert sum((1 - rate) ** needed for needed in needs if needed) / len(needs) < 0.05


def test_the_old_rate_leaves_out_the_stable_times_before_and_after():
    tallies = [Tally(50)] * 4 + [Tally(25, 25)] * 2 + [Tally(50)] * 4
    assert while_it_failed([Period(*each) for each in enumerate(tallies)]) == Tally(50, 50)


def test_a_failure_that_followed_a_seed_must_be_gone_under_other_seeds_too():
    failing = Conditions(hash_seed=3, random_seed=4)
    same, others = from_reproduction(Reproduction(failing, 5, 0, "random_seed"), Tally(9, 1)).stages
    assert same.runs == [failing] * 4
    assert len({run.random_seed for run in others.runs} - {4}) == 29


def test_old_code_that_always_failed_says_nothing_of_a_build_that_also_passed():
    always = Reproduction(Conditions(), 10, 0, "always")
    assert len(from_reproduction(always, Tally(0, 1)).stages[0].runs) == 3
    assert len(from_reproduction(always, Tally(95, 5)).stages[0].runs) == 138


def test_results_are_repeated_with_their_seeds_and_with_their_repeats_in_one_process():
    recorded = Conditions(before=("t",), hash_seed=3)
    stages = from_results(Tally(10, 10), recorded, ("case",), is_paid=False).stages
    assert [stage.runs for stage in stages] == [
        [recorded] * 9,
        [Conditions(before=("t", "case"))] * 9,
    ]


def test_results_with_no_pass_may_have_shared_a_seed_or_a_time_zone():
    _, others = from_results(Tally(0, 10), Conditions(), (), is_paid=True).stages
    assert len({run.hash_seed for run in others.runs}) == 29
    assert "Asia/Kolkata" in {run.time_zone for run in others.runs}
