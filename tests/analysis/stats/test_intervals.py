from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from flaketui.analysis.stats import intervals

samples = st.integers(1, 400).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@given(samples)
def test_wilson_agrees_with_scipy(sample):
    expected = stats.binomtest(*sample).proportion_ci(method="wilson")
    assert intervals.wilson(*sample) == pytest.approx(tuple(expected), abs=1e-12)


@given(samples, st.integers(0, 100))
def test_the_binomial_tail_agrees_with_scipy(sample, hundredths):
    expected = stats.binom.cdf(*sample, hundredths / 100)
    assert intervals.chance_of_at_most(*sample, hundredths / 100) == pytest.approx(expected)


@pytest.mark.parametrize("passes", [0, 899_000, 900_500])
def test_the_binomial_tail_holds_at_a_million_trials(passes):
    expected = stats.binom.cdf(passes, 10**6, 0.9)
    assert intervals.chance_of_at_most(passes, 10**6, 0.9) == pytest.approx(expected)


@given(st.integers(1, 3000), st.floats(0, 4))
def test_the_chi_squared_tail_agrees_with_scipy(degrees, times):
    expected = stats.chi2.sf(times * degrees, degrees)
    assert intervals.chi_squared_tail(times * degrees, degrees) == pytest.approx(expected)


@given(samples, st.floats(0, 1))
def test_the_predicted_tail_agrees_with_scipy(sample, share):
    seen, trials = sample
    passes = int(share * trials)
    expected = stats.betabinom.cdf(passes, trials, seen + 0.5, trials - seen + 0.5)
    assert intervals.predicted_chance_of_at_most(passes, trials, seen) == pytest.approx(expected)


@pytest.mark.parametrize("passes", range(7))
@pytest.mark.parametrize("k", [1, 3, 6])
def test_pass_k_agrees_with_enumeration(passes, k):
    draws = list(combinations([True] * passes + [False] * (6 - passes), k))
    assert intervals.pass_hat_k(passes, 6, k) == pytest.approx(sum(map(all, draws)) / len(draws))
    assert intervals.pass_at_k(passes, 6, k) == pytest.approx(sum(map(any, draws)) / len(draws))


def test_showing_95_percent_takes_73_passes():
    assert intervals.passes_to_show(0.95) == 73
    assert intervals.wilson(72, 72)[0] < 0.95 <= intervals.wilson(73, 73)[0]


@pytest.mark.parametrize(("floor", "failures"), [(0.7, 4), (0.39, 10), (0.04, 113), (1, 1)])
def test_the_failures_that_breach_a_floor(floor, failures):
    assert intervals.failures_to_breach(floor) == failures
    assert intervals.is_under_floor(0, failures, floor)
    assert not intervals.is_under_floor(0, failures - 1, floor)


def test_nothing_breaches_a_floor_of_zero():
    assert intervals.failures_to_breach(0) is None
    assert not intervals.is_under_floor(0, 10_000, 0)


@pytest.mark.parametrize(
    ("rate", "trials", "required"),
    [(0.8, 10, 8), (0.07, 100, 7), (0.75, 10, 8), (0, 5, 0), (1, 3, 3)],
)
def test_required_passes_are_not_thrown_by_floating_point(rate, trials, required):
    assert intervals.passes_required(rate, trials) == required
