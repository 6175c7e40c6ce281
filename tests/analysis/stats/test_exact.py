import math
from collections import Counter
from functools import cache
from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from flaketui.analysis.stats import exact
from flaketui.analysis.stats.tally import Tally


def tallies(most):
    return st.integers(1, most).flatmap(lambda n: st.integers(0, n).map(lambda c: Tally(c, n - c)))


small_suites = st.lists(st.tuples(tallies(4), tallies(4)), min_size=1, max_size=4)


@given(tallies(60), tallies(60))
def test_fisher_agrees_with_scipy(then, now):
    table = [now[:2], then[:2]]
    assert exact.p_of_drop(then, now) == pytest.approx(stats.fisher_exact(table, "less").pvalue)
    assert exact.p_of_change(then, now) == pytest.approx(stats.fisher_exact(table).pvalue)


@given(tallies(2000), tallies(2000), st.floats(0, 1))
def test_fisher_agrees_on_long_histories_and_stops_only_when_it_has_enough(then, now, enough):
    expected = min(enough, stats.fisher_exact([now[:2], then[:2]]).pvalue)
    assert exact.p_of_change(then, now, enough) == pytest.approx(expected, rel=1e-6, abs=1e-290)


@given(tallies(60), tallies(60))
def test_the_bound_on_a_split_is_the_chance_of_its_table(then, now):
    whole = Tally.total([then, now])
    [bound] = exact.log_chances_of_splits(
        [then.passes, whole.passes], [then.measured, whole.measured]
    )
    expected = stats.hypergeom.logpmf(then.passes, whole.measured, whole.passes, then.measured)
    assert bound == pytest.approx(expected, abs=1e-9)


def every_deal(then, now):
    """Each way to deal a case's passes over its trials, as the passes that fall to `now`."""
    places = range(then.measured + now.measured)
    deals = combinations(places, then.passes + now.passes)
    return Counter(sum(place < now.measured for place in deal) for deal in deals)


def worlds(suite):
    deals = [every_deal(*pair) for pair in suite]
    total = math.prod(each.total() for each in deals)
    for world in product(*deals):
        yield (
            world,
            math.prod(each[passes] for each, passes in zip(deals, world, strict=True)) / total,
        )


@given(small_suites)
def test_the_family_test_agrees_with_enumeration(suite):
    nulls = [exact.null_of(*pair) for pair in suite]

    def smallest(world):
        return min(null.p_value(passes) for null, passes in zip(nulls, world, strict=True))

    seen = smallest([now.passes for _, now in suite])
    expected = sum(chance for world, chance in worlds(suite) if smallest(world) <= seen + 1e-12)
    assert exact.Family(nulls).adjusted(seen) == pytest.approx(expected)


@given(small_suites)
def test_the_suite_test_agrees_with_enumeration(suite):
    seen = sum(now.passes for _, now in suite)
    expected = sum(chance for world, chance in worlds(suite) if sum(world) <= seen)
    assert exact.p_of_total([exact.null_of(*pair) for pair in suite], seen) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("cases", [50, 5000])
def test_a_large_suite_agrees_with_the_binomial(cases):
    """A case with one failure in all has it on either side with equal chance."""
    nulls = [exact.null_of(Tally(10), Tally(9, 1))] * cases
    lucky = int(cases * 0.48)
    assert exact.p_of_total(nulls, 9 * cases + lucky) == pytest.approx(
        stats.binom.cdf(lucky, cases, 0.5)
    )


@pytest.mark.parametrize("total", range(3, 10))
def test_the_adaptive_null_agrees_with_enumeration(total):
    then, first, later = 5, 3, 4
    counts = Counter()
    for deal in combinations(range(then + first + later), total):
        before, early = (
            sum(place < then for place in deal),
            sum(then <= place < then + first for place in deal),
        )
        if fisher((early, first - early), (before, then - before)) <= 0.3:
            counts[total - before] += 1
    null = exact.null_given_it_went_on(total, then, first, later, 0.3)
    for passes in counts:
        expected = sum(ways for fewer, ways in counts.items() if fewer <= passes) / counts.total()
        assert null.p_value(passes) == pytest.approx(expected)
    assert counts


@cache
def fisher(*table):
    return stats.fisher_exact(table, "less").pvalue
