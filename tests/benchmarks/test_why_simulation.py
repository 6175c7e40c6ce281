"""How often `why` names a trigger or a blame that is not there, and finds one that is."""

import random
from collections import Counter

import pytest

from tests.benchmarks.measuring import is_a_benchmark
from tests.experiments.why.simulated import explain, leads_among

pytestmark = is_a_benchmark
SEARCHES = 1000


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9])
def test_a_test_that_fails_at_random_gets_no_trigger(rate):
    chance = random.Random(rate)
    found = [explain(lambda _: chance.random() < rate) for _ in range(SEARCHES)]
    triggers = Counter(each.trigger for each in found)
    false = SEARCHES - triggers["chance"] - triggers["not_reproduced"]
    blamed = sum(each.blame == "this_change" for each in found)
    runs = sum(each.runs for each in found) / SEARCHES
    print(f"\n{rate}: {false} false triggers, {blamed} false blames, {runs:.0f} runs, {triggers}")
    assert max(false, blamed) <= SEARCHES / 100


@pytest.mark.parametrize("noise", [0, 0.02, 0.1])
def test_a_polluter_is_found_among_failures_by_chance(noise):
    chance, leads, right, wrong = random.Random(noise), leads_among(499), 0, 0
    for number in range(499):
        culprit = f"t{number}"
        found = explain(lambda c, t=culprit: t in c.before or chance.random() < noise, leads)
        right += found.culprits == (culprit,)
        wrong += found.culprits != (culprit,) and found.trigger != "chance"
    print(f"\n{noise}: {right} of 499 found, {wrong} wrong")
    assert right >= 499 * (1 - 3 * noise)
    assert wrong <= 5


@pytest.mark.parametrize("rate", [0.3, 0.6, 0.9])
def test_load_and_a_change_are_found_when_they_only_raise_the_rate(rate):
    chance = random.Random(rate)
    found = [
        explain(lambda c: c.load and not c.at_base and chance.random() < rate) for _ in range(500)
    ]
    loads = sum(each.trigger == "load" for each in found)
    blamed = sum(each.blame == "this_change" for each in found)
    print(f"\n{rate}: load in {loads} of 500, blamed in {blamed}")
    assert loads >= 500 * (rate - 0.1)
