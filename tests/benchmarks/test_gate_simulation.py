"""How often the real gate, and simpler ones, go red on simulated builds.

Run with FLAKETUI_BENCHMARKS=1 and -s to see the table.
"""

import os
import random
from collections import Counter
from functools import cache

import pytest

from flaketui.analysis.stats.exact import p_of_drop
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import Verdicts
from flaketui.experiments.strategies import SoFar, adaptive_design, second_stage
from flaketui.gate.findings import Circumstances
from flaketui.gate.ruling import evaluate
from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.policy import Policy
from flaketui.model.results import CaseKey, Results, Run
from flaketui.model.trial import Trial
from tests.support import TODAY

pytestmark = pytest.mark.skipif(not os.environ.get("FLAKETUI_BENCHMARKS"), reason="a benchmark")

BUILDS = 2000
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
    def __init__(self, draw, rates, baseline, design=None):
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
        return evaluate(Verdicts(self.results), Policy(), Circumstances(TODAY), self.baseline)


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
        batch = second_stage(SoFar((), adaptive.ruling))
        for case, trials in batch.trials.items() if batch else ():
            adaptive.run(case, trials, "adaptive")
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
