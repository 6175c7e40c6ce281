"""How often the real gate finds a lasting fall in simulated nights, and how well it dates one."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.trends.changes import Period, likely_starts, significant_changes
from flaketui.analysis.trends.timeline import Timeline
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.catalogue import RuleId
from flaketui.gate.evaluation import evaluate
from flaketui.gate.findings import Circumstances
from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.case_key import CaseKey
from flaketui.model.policy import Policy
from flaketui.model.results import Results
from flaketui.model.run import Run
from tests.benchmarks.measuring import is_a_benchmark
from tests.benchmarks.test_gate_simulation import BUILDS, in_a_noisy_run, population, trial
from tests.support import TODAY

pytestmark = is_a_benchmark
HISTORIES = BUILDS // 4


def has_a_sustained_drop(draw, nights, trials, deviation):
    """`nights` has each night's rates. The baseline has 30 trials at the first night's."""
    passes = [sum(draw.random() < rate for _ in range(30)) for rate in nights[0]]
    baseline = Baseline({CaseKey(str(at)): Accepted(each, 30) for at, each in enumerate(passes)})
    results = Results()
    for night, rates in enumerate(nights):
        run = results.start_run(Run(time=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(night)))
        for number, rate in enumerate(in_a_noisy_run(draw, rates, deviation)):
            outcomes = draw.choices(("pass", "fail"), (rate, 1 - rate), k=trials)
            results.add_all([trial(str(number), outcome) for outcome in outcomes], run)
    verdicts = Verdicts(results, timeline=Timeline.of(results, [0]))
    ruling = evaluate(verdicts, Policy(), Circumstances(TODAY), baseline)
    return any(finding.rule is RuleId.SUSTAINED_DROP for finding in ruling.findings)


def share_red(fallen_nights, trials, deviation):
    """One case of 25 passes 29 in 30 for 30 nights, and then 21 in 30."""
    draw, red = random.Random(f"{fallen_nights} {trials} {deviation}"), 0
    for _ in range(HISTORIES):
        others = population(draw, 24)
        nights = [[29 / 30, *others]] * 30 + [[21 / 30, *others]] * fallen_nights
        red += has_a_sustained_drop(draw, nights, trials, deviation)
    print(f"\n{fallen_nights} low nights of {trials}, noise {deviation}: {red / HISTORIES:.1%} red")
    return red / HISTORIES


@pytest.mark.parametrize(("trials", "deviation"), [(30, 0), (30, 0.4), (3, 0.4)])
def test_false_alarms(trials, deviation):
    assert share_red(0, trials, deviation) <= 0.01


@pytest.mark.parametrize(
    ("nights", "deviation", "target"), [(12, 0, 0.95), (12, 0.4, 0.85), (3, 0, 0.85)]
)
def test_power(nights, deviation, target):
    assert share_red(nights, 30, deviation) >= target


@pytest.mark.parametrize(
    ("trials", "before", "after"), [(30, 29 / 30, 0.7), (3, 0.97, 0.5), (1, 1, 0.5), (1, 0.9, 0)]
)
def test_the_range_covers_the_change(trials, before, after):
    draw, ranges = random.Random(trials), []
    while len(ranges) < BUILDS:
        rates = [before] * 30 + [after] * 12
        passes = [sum(draw.random() < rate for _ in range(trials)) for rate in rates]
        periods = [Period(at, Tally(each, trials - each)) for at, each in enumerate(passes)]
        if significant_changes(periods):
            ranges.append(likely_starts(periods))
    covered = sum(first <= 30 <= last for first, last in ranges) / BUILDS
    width = sum(last - first + 1 for first, last in ranges) / BUILDS
    print(f"\n{before:.2f} to {after:.2f}, {trials} a run: {covered:.1%} covered, {width:.1f} runs")
    assert covered >= 0.94
