"""How often the real gate, and simpler ones, go red on simulated builds.

Run with FLAKETUI_BENCHMARKS=1 and -s to see the table.
"""

import math
import os
import random
from collections import Counter
from functools import cache

import pytest

from flaketui.analysis.stats.exact import p_of_drop
from flaketui.analysis.stats.overdispersion import run_noise
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import Verdicts
from flaketui.experiments.strategies import SoFar, adaptive_design, second_stage
from flaketui.gate.evaluation import evaluate
from flaketui.gate.findings import Circumstances
from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.case_key import CaseKey
from flaketui.model.policy import Policy
from flaketui.model.results import Results
from flaketui.model.run import Run
from flaketui.model.trial import Trial
from tests.support import TODAY

pytestmark = pytest.mark.skipif(not os.environ.get("FLAKETUI_BENCHMARKS"), reason="a benchmark")

BUILDS = int(os.environ.get("FLAKETUI_SIMULATED_BUILDS", "2000"))
CHANGES = {
    "nothing changed": lambda rates: rates,
    "best case falls to 0.3": lambda rates: [0.3 if rate == max(rates) else rate for rate in rates],
    "every rate × 0.97": lambda rates: [rate * 0.97 for rate in rates],
    "every rate × 0.95": lambda rates: [rate * 0.95 for rate in rates],
}
trial = cache(Trial)


def population(draw, cases):
    shapes = draw.choices([(200, 1), (4, 1.5), (1, 30)], [70, 25, 5], k=cases)
    return [draw.betavariate(*shape) for shape in shapes]


class Build:
    def __init__(self, draw, rates, baseline, design=None, false_alarm_rate=0.05):
        self.policy = Policy(false_alarm_rate=false_alarm_rate)
        self.draw, self.rates, self.baseline = draw, rates, baseline
        self.results = Results()
        self.results.start_run(Run(design=design))
        self.calls = 0

    def run(self, case, trials, origin="planned"):
        self.calls += trials
        for _ in range(trials):
            outcome = "pass" if self.draw.random() < self.rates[int(case)] else "fail"
            self.results.add(trial(case, outcome, origin=origin), 0)

    def ruling(self):
        return evaluate(Verdicts(self.results), self.policy, Circumstances(TODAY), self.baseline)

    def look_closer(self):
        batch = second_stage(SoFar((), self.ruling))
        for case, trials in batch.trials.items() if batch else ():
            self.run(case, trials, "adaptive")


def simpler_gates(draw, rates, then, now):
    clean = [rate for rate, tally in zip(rates, then, strict=True) if not tally.failures]
    pairs = list(zip(then, now, strict=True))
    return {
        "one run; red if a clean case fails": any(draw.random() > rate for rate in clean),
        "the same, with two retries": any(draw.random() < (1 - rate) ** 3 for rate in clean),
        "8/10 for each case that had 9/10": any(a.rate >= 0.9 and b.rate < 0.8 for a, b in pairs),
        "suite mean within 0.05": sum(a.rate - b.rate for a, b in pairs) / len(pairs) > 0.05,
        "Fisher with Holm": min(p_of_drop(a, b) for a, b in pairs) * len(pairs) <= 0.05,
    }


def simulate(change, cases=200, baseline_trials=10):
    draw, red, calls = random.Random(f"{change} {cases} {baseline_trials}"), Counter(), 0
    for _ in range(BUILDS):
        rates = population(draw, cases)
        passes = [sum(draw.random() < rate for _ in range(baseline_trials)) for rate in rates]
        baseline = Baseline(
            {CaseKey(str(i)): Accepted(each, baseline_trials) for i, each in enumerate(passes)}
        )
        rates, design = CHANGES[change](rates), adaptive_design(baseline)
        exact, adaptive = Build(draw, rates, baseline), Build(draw, rates, baseline, design)
        for key in baseline.cases:
            exact.run(key.id, 10)
            adaptive.run(key.id, design.first)
        adaptive.look_closer()
        ruling = exact.ruling()
        then = [Tally(each, baseline_trials - each) for each in passes]
        red.update(simpler_gates(draw, rates, then, [case.tally for case in ruling.verdicts]))
        red.update(
            {"flaketui": ruling.colour == "red", "adaptive": adaptive.ruling().colour == "red"}
        )
        calls += adaptive.calls
    shares = {gate: times / BUILDS for gate, times in red.items()} | {
        "calls": calls / BUILDS / cases
    }
    print(f"\n{change}, {cases} cases, {baseline_trials} trials in the baseline: {shares}")
    return shares


@pytest.mark.parametrize(("cases", "baseline_trials"), [(200, 10), (25, 10), (200, 30)])
def test_false_alarms(cases, baseline_trials):
    red = simulate("nothing changed", cases, baseline_trials)
    assert max(red["flaketui"], red["adaptive"]) <= 0.05
    if baseline_trials == 10:
        assert red["calls"] <= 4


@pytest.mark.parametrize(
    ("change", "targets"),
    [
        ("best case falls to 0.3", {"flaketui": 0.6, "adaptive": 0.8}),
        ("every rate × 0.97", {"flaketui": 0.9}),
        ("every rate × 0.95", {"adaptive": 0.9}),
    ],
)
def test_power(change, targets):
    red = simulate(change)
    assert {gate: red[gate] for gate, target in targets.items() if red[gate] < target} == {}


def in_a_noisy_run(draw, rates, deviation):
    """Shift every rate by the same amount in log odds."""
    factor = math.exp(draw.gauss(0, deviation))
    return [rate * factor / (rate * factor + 1 - rate) for rate in rates]


def deep_baseline(draw, rates, deviation, nights):
    cases, tallies = [{} for _ in rates], [Tally(passes, 3 - passes) for passes in range(4)]
    for night in range(nights):
        for by_run, rate in zip(cases, in_a_noisy_run(draw, rates, deviation), strict=True):
            passes = (draw.random() < rate) + (draw.random() < rate) + (draw.random() < rate)
            by_run[night] = tallies[passes]
    noise, totals = run_noise(cases), [Tally.total(each.values()) for each in cases]
    accepted = [Accepted(each.passes, each.measured, run_noise=noise) for each in totals]
    return Baseline({CaseKey(str(number)): each for number, each in enumerate(accepted)})


def simulate_nights(change, deviation, nights=30):
    """Adaptive builds at a false-alarm rate of 1%, each against a fresh baseline of 3 a night."""
    draw, red, calls = random.Random(f"{change} {deviation} {nights}"), 0, 0
    for _ in range(BUILDS):
        rates = population(draw, 200)
        baseline = deep_baseline(draw, rates, deviation, nights)
        rates = in_a_noisy_run(draw, CHANGES[change](rates), deviation)
        design = adaptive_design(baseline)
        build = Build(draw, rates, baseline, design, false_alarm_rate=0.01)
        for key in baseline.cases:
            build.run(key.id, design.first)
        build.look_closer()
        red += build.ruling().colour == "red"
        calls += build.calls
    red, calls = red / BUILDS, calls / BUILDS / 200
    print(f"\n{change}, {nights} nights with noise {deviation}: {red:.1%} red, {calls:.2f} calls")
    return red, calls


@pytest.mark.parametrize(("deviation", "nights"), [(0, 30), (0.2, 30), (0.4, 30), (0.4, 5)])
def test_false_alarms_with_a_deep_baseline(deviation, nights):
    red, _ = simulate_nights("nothing changed", deviation, nights)
    assert red < 0.04


def test_power_with_a_deep_baseline():
    red, calls = simulate_nights("best case falls to 0.3", 0)
    assert red >= 0.95
    assert calls < 4


def test_noisy_runs_do_not_hide_a_case_that_fell():
    red, _ = simulate_nights("best case falls to 0.3", 0.4)
    assert red >= 0.9
