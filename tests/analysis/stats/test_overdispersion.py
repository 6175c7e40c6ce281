import math
import random

import pytest
from scipy.stats import nchypergeom_fisher

from flaketui.analysis.stats.exact import null_of
from flaketui.analysis.stats.overdispersion import outlying_runs, run_noise
from flaketui.analysis.stats.tally import Tally


def runs_at(shifts, cases=40, trials=20):
    """Each case passes 80% of its trials, but for each run's shift in log odds."""
    draw = random.Random(1)

    def tally(shift):
        passes = sum(draw.random() < 1 / (1 + math.exp(-shift) / 4) for _ in range(trials))
        return Tally(passes, trials - passes)

    return [dict(enumerate(map(tally, shifts))) for _ in range(cases)]


def test_a_shifted_null_is_fishers_noncentral_distribution():
    shifted = null_of(Tally(20, 10), Tally(5, 5)).shifted(-0.7)
    expected = nchypergeom_fisher(40, 25, 10, math.exp(-0.7))
    assert shifted.p_value(4) == pytest.approx(expected.cdf(4))
    assert shifted.mean == pytest.approx(expected.mean())


def test_noise_is_measured_without_an_outage():
    cases = runs_at([0.4, -0.4] * 10 + [-9])
    noise = run_noise(cases)
    assert outlying_runs(cases) == {20}
    assert (noise.runs, noise.deviation) == (20, pytest.approx(0.4, abs=0.05))


def test_no_noise_is_claimed_from_equal_runs_few_runs_or_a_few_failures():
    rare = [{run: Tally(2, 1) if run == 0 else Tally(3) for run in range(30)}] * 2
    equal = [dict.fromkeys(range(10), Tally(8, 2))] * 40
    assert [run_noise(each) for each in (equal, runs_at([1, -1] * 2), rare)] == [None] * 3
