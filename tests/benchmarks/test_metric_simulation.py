"""How often the real gate goes red on a metric, in simulated builds, and the memory it takes.

Run with FLAKETUI_BENCHMARKS=1 and -s to see the table.
"""

import json
import os
import random
from pathlib import Path

import pytest

from flaketui.analysis.metrics import thinned
from flaketui.analysis.stats.overdispersion import FEWEST_RUNS
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.evaluation import evaluate
from flaketui.gate.findings import Circumstances
from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.case_key import CaseKey
from flaketui.model.policy import MetricRule, Policy
from flaketui.model.results import Results
from flaketui.model.run import Run
from flaketui.model.trial import Trial
from flaketui.triage.accepting import accept
from tests.benchmarks.measuring import cost_of, is_a_benchmark, ours
from tests.support import TODAY

pytestmark = is_a_benchmark

BUILDS = int(os.environ.get("FLAKETUI_SIMULATED_BUILDS", "1000"))
QUALITY, DURATION = MetricRule("quality"), MetricRule("duration")
P95 = MetricRule("duration", statistic="p95")
RULES = {
    "score": (QUALITY,),
    "rare zeros": (MetricRule("safe"),),
    "duration": (DURATION,),
    "p95": (P95,),
    "all three": (QUALITY, MetricRule("safe"), P95),
}


def measured(draw, level, worse_by=0.0, slower=1.0):
    """A judge's score of 1 to 5, a score that is seldom 0, and a latency that at times stalls."""
    stall = 20 if draw.random() < 0.05 else 1
    return {
        "quality": min(5, max(1, round(draw.gauss(level - worse_by, 0.7)))),
        "safe": draw.random() > 0.05,
        "duration": level * draw.lognormvariate(0, 0.8) * stall * slower,
    }


def red_rates(cases, then, now, rules, **change):
    draw, reds = random.Random(0), dict.fromkeys(rules, 0)
    for _ in range(BUILDS):
        accepted, results = {}, Results()
        results.start_run(Run())
        for case in map(str, range(cases)):
            level = draw.uniform(2, 5)
            old = [measured(draw, level) for _ in range(then)]
            metrics = {name: thinned([each[name] for each in old], 100) for name in old[0]}
            accepted[CaseKey(case)] = Accepted(then, then, metrics=metrics)
            for scores in (measured(draw, level, **change) for _ in range(now)):
                results.add(Trial(case, "pass", duration=scores.pop("duration"), scores=scores), 0)
        verdicts, baseline = Verdicts(results), Baseline(accepted)
        for name in rules:
            ruling = evaluate(verdicts, Policy(metrics=RULES[name]), Circumstances(TODAY), baseline)
            reds[name] += ruling.colour == "red"
    rates = {name: red / BUILDS for name, red in reds.items()}
    shown = ", ".join(f"{name} {rate:.1%}" for name, rate in rates.items())
    print(f"\n{cases} cases, {then} trials then and {now} now, {change or 'unchanged'}: {shown}")
    return rates


@pytest.mark.parametrize(
    ("cases", "then", "now"),
    [(1, 10, 10), (1, 100, 5), (3, 10, 10), (3, 100, 3), (8, 1, 1), (12, 30, 3), (50, 3, 3)],
)
def test_unchanged_builds_keep_the_false_alarm_rate(cases, then, now):
    assert max(red_rates(cases, then, now, RULES).values()) <= Policy().false_alarm_rate


@pytest.mark.parametrize(
    ("cases", "trials", "change"),
    [(3, 10, {"worse_by": 0.8, "slower": 4}), (50, 3, {"worse_by": 0.3, "slower": 1.5})],
)
def test_a_real_change_is_found(cases, trials, change):
    rates = red_rates(cases, trials, trials, ["score", "duration", "p95"], **change)
    assert min(rates["score"], rates["duration"]) > 0.8


def noisy_runs(draw, levels, runs, deviation, worse_by=0.0, slower=1.0):
    """Each run moves every score by one normal draw, and every duration's logarithm by another."""
    results = Results()
    for run in range(runs):
        results.start_run(Run())
        change = worse_by + draw.gauss(0, deviation), slower * draw.lognormvariate(0, deviation)
        for case, level in [*enumerate(levels)] * 3:
            scores = measured(draw, level, *change)
            trial = Trial(str(case), "pass", duration=scores.pop("duration"), scores=scores)
            results.add(trial, run)
    return Verdicts(results)


@pytest.mark.parametrize(
    ("runs", "deviation", "change"),
    [
        (4, 0.3, {}),
        (5, 0.1, {}),
        (5, 0.3, {}),
        (10, 0.3, {}),
        (10, 0.3, {"worse_by": 1, "slower": 4}),
    ],
)
def test_noise_that_a_whole_run_shares_is_allowed_for(runs, deviation, change):
    draw, reds = random.Random(0), dict.fromkeys(["score", "duration", "p95"], 0)
    for _ in range(BUILDS):
        levels = [draw.uniform(2, 5) for _ in range(30)]
        pooled = noisy_runs(draw, levels, runs, deviation)
        baseline = accept(evaluate(pooled, Policy(), Circumstances(TODAY))).after
        build = noisy_runs(draw, levels, 1, deviation, **change)
        for name in reds:
            ruling = evaluate(build, Policy(metrics=RULES[name]), Circumstances(TODAY), baseline)
            reds[name] += ruling.colour == "red"
    rates = {name: red / BUILDS for name, red in reds.items()}
    print(f"\n{runs} runs that differ by {deviation}, {change or 'unchanged'}: {rates}")
    if change:
        assert min(rates["score"], rates["duration"]) > 0.7
    else:
        assert (max(rates.values()) <= Policy().false_alarm_rate) == (runs >= FEWEST_RUNS)


@pytest.mark.parametrize("cases", [1000, 10_000])
def test_a_million_scored_trials_report_within_150_megabytes(cases):
    draw = random.Random(0)
    with Path("r.jsonl").open("w") as file:
        for number in range(1_000_000):
            record = {
                "case": f"case_{number % cases}",
                "outcome": "pass" if draw.random() < 0.95 else "fail",
                "duration": draw.lognormvariate(0, 1),
                "scores": {"faithfulness": draw.random(), "relevance": draw.random()},
                "input_tokens": draw.randrange(100, 900),
                "output_tokens": draw.randrange(10, 400),
                "cost": draw.random() / 100,
            }
            file.write(json.dumps(record) + "\n")
    cost = cost_of(ours("report", "r.jsonl", "--json", "report.json"))
    print(f"\n{cases} cases: {cost.megabytes:.0f} MB")
    assert cost.megabytes <= 150
