import pytest

from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.trends.changes import Period, likely_starts
from flaketui.analysis.trends.falls import sustained_fall


def nights(passes, trials=30):
    return [Period(step, Tally(each, trials - each)) for step, each in enumerate(passes)]


def test_a_lasting_fall_is_counted_and_dated():
    fall = sustained_fall(nights([29] * 20 + [21] * 12), Tally(29, 1), 0.001)
    assert fall == (Tally(580, 20), Tally(252, 108), 12, (20, 20))


@pytest.mark.parametrize(
    ("latest", "accepted", "has_fallen"),
    [
        ([29] * 12, 29, False),
        ([21] * 3, 29, True),
        ([0, 0], 29, False),  # too short
        ([0, 29, 29], 29, False),  # one bad night
        ([21] * 12 + [30], 29, False),  # fixed
        ([21] * 12 + [25], 29, True),  # one lucky night
        ([5] * 6 + [21] * 8, 29, True),  # better, and still below
        ([21] * 12, 22, False),  # accepted since
        ([21] * 12 + [29] * 3, 29, False),
    ],
)
def test_what_is_a_lasting_fall(latest, accepted, has_fallen):
    fall = sustained_fall(nights([29] * 20 + latest), Tally(accepted, 30 - accepted), 0.001)
    assert bool(fall) == has_fallen


def test_nights_that_always_differed_widely_need_a_larger_fall():
    steady, wild = [25] * 20, [30, 20] * 10
    found = [
        sustained_fall(nights(each + [17] * 4), Tally(25, 5), 0.001) for each in (steady, wild)
    ]
    assert [bool(fall) for fall in found] == [True, False]


def test_a_clean_break_has_one_start_and_a_flaky_one_has_several():
    assert likely_starts(nights([1] * 20 + [0] * 12, trials=1)) == (20, 20)
    assert likely_starts(nights([1] * 20 + [0, 1] * 6, trials=1)) == (11, 20)
