"""Noise that a whole run shares, and `compare`'s agreement with the gate under it."""

import json
import random
from pathlib import Path

import pytest

from flaketui.analysis.stats.overdispersion import noise_of_values
from flaketui.gate.loosening import worse_metrics
from tests.support import records, workspace, write

RULE = "[policy.metrics.duration]\n"
MACHINES = [0.7, 0.85, 1, 1, 1.2, 1.4]  # how slow each night's was


def run(draw, slower=1.0, rate=1.0, cases=12):
    return [
        {
            "case": f"c{n}",
            "outcome": "pass" if draw.random() < rate else "fail",
            "duration": (1 + n) * draw.lognormvariate(0, 0.1) * slower,
            "scores": {"quality": draw.gauss(rate, 0.2)},
        }
        for n in range(cases)
        for _ in range(4)
    ]


def accept(flaketui, runs):
    for night, rows in enumerate(runs):
        records(rows, f"nights/{night}.jsonl")
    result = flaketui("baseline", "accept", "nights")
    assert result.exit_code == 0, result.output
    return result.stdout


def compared(flaketui, *arguments):
    [difference] = json.loads(flaketui("compare", *arguments, "--json", "-").stdout)["differences"]
    return difference


@pytest.mark.parametrize("statistic", ["mean", "p95"])
@pytest.mark.parametrize(
    ("machines", "slower", "colour"),
    [
        (MACHINES, 1.4, "green"),
        (MACHINES, 4, "red"),
        ([1] * 6, 1.4, "red"),
    ],
)
def test_a_build_may_be_as_slow_as_a_baseline_run(flaketui, statistic, machines, slower, colour):
    draw = random.Random(0)
    accept(flaketui, [run(draw, each) for each in machines])
    policy = f'{RULE}statistic = "{statistic}"'
    assert workspace(run(draw, slower), policy).ruling.colour == colour


def test_an_outage_is_not_counted_as_noise():
    usual = {run: [shift, shift + 0.01] for run, shift in enumerate(MACHINES)}
    assert (
        noise_of_values([usual | {"outage": [100, 101]}]) == noise_of_values([usual]) == (6, 0.25)
    )


def test_the_noise_is_shown_widens_the_interval_and_is_noted_when_it_grows(flaketui):
    draw = random.Random(0)
    said = accept(flaketui, [run(draw, each) for each in MACHINES])
    assert "Metrics shift from run to run: duration by 2" in said
    ruling = workspace(run(draw, 1.4), RULE).ruling
    low, high = compared(flaketui, "results.jsonl")["metrics"]["duration"]["ci95"]
    assert low < 0 < high
    file = Path("flaketui-baseline.json")
    write(file, file.read_text().replace('"deviation": 0.2', '"deviation": 0.9'))
    noisier = workspace(run(draw), RULE).ruling.baseline
    [(_, sentence)] = worse_metrics(ruling.baseline, noisier, ruling.policy)
    assert "differ more in duration" in sentence
    assert not list(worse_metrics(noisier, ruling.baseline, ruling.policy))


@pytest.mark.parametrize(
    "case",
    [
        {run: [0.1] * 3 for run in range(6)},
        {run: [run] for run in range(6)},
        {0: [1, 1], 1: [9, 9]},
    ],
)
def test_a_constant_lone_trials_and_few_runs_show_no_noise(case):
    assert noise_of_values([case]) is None


@pytest.mark.parametrize("seed", range(12))
def test_compare_says_worse_just_when_the_gate_is_red(flaketui, seed):
    draw = random.Random(seed)
    cases, nights = draw.choice([2, 15]), draw.choice([1, 6])

    def any_run(worse):
        slower = draw.lognormvariate(worse, 0.2)
        return run(draw, slower, draw.uniform(0.6, 0.95) - worse / 2, cases)

    accept(flaketui, [any_run(0) for _ in range(nights)])
    statistic = draw.choice(["mean", "p95"])
    policy = f"""{RULE}statistic = "{statistic}"
        [policy.metrics.quality]
        [policy.profiles.pr]
        slack = {draw.choice([0, 0.3])}
        metrics.duration.tolerance = "{draw.choice([0, 60])}%"
    """
    ruling = workspace(any_run(draw.uniform(0, 0.7)), policy, profile="pr").ruling
    reds = [each for each in ruling.findings if each.level == "red"]
    for paths in (["nights", "results.jsonl"], ["results.jsonl"]):
        difference = compared(flaketui, *paths, "--profile", "pr")
        is_red = any(each.rule in ("baseline", "suite") for each in reds)
        assert (difference["verdict"] == "worse") == is_red
        for name, metric in difference["metrics"].items():
            is_red = any(each.rule == "metric" and name in each.detail for each in reds)
            assert (metric["verdict"] == "worse") == is_red
