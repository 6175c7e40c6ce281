"""How each metric differs between two versions. The gate and `compare` both ask here."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from statistics import fmean

from msgspec.structs import replace

from flaketui.analysis.comparing.rate_changes import Direction
from flaketui.analysis.metrics import in_order, log_offset, logs
from flaketui.analysis.stats import paired
from flaketui.analysis.stats.intervals import t_quantile
from flaketui.analysis.stats.overdispersion import against_noise, next_run_deviation
from flaketui.analysis.stats.paired import Chances, Interval, Pairs, Values
from flaketui.model.baseline import MetricNoise
from flaketui.model.case_key import CaseKey
from flaketui.model.metrics import DURATION, USAGE
from flaketui.model.policy import MetricRule, Policy
from flaketui.model.run import Run

Measured = Mapping[str, Values]  # one case's values, by metric

_MACHINE_NOISE = "20%"  # what a duration without a rule may differ by, since machines do
_NEGLIGIBLE_SECONDS = 0.05  # a busy machine adds this much to the quickest test


class Shift:
    """One metric in two versions, over the cases that have values in both.

    With `noise`, the later version may differ by as much as the earlier one's runs did.
    """

    def __init__(
        self,
        rule: MetricRule,
        cases: Mapping[CaseKey, tuple[Values, Values]],
        noise: MetricNoise | None = None,
    ) -> None:
        self.rule, self.cases, self.noise = rule, cases, noise
        self._pairs = list(cases.values())
        self.then = statistic_of(rule, [then for then, _ in self._pairs])
        self.now = statistic_of(rule, [now for _, now in self._pairs])
        self._excused = 0.0  # the part of the scaled difference that is put down to the noise
        scaled = self._scaled()
        self._mean, self._mean_interval = paired.mean_difference(scaled)
        if noise or rule.statistic == "mean":
            self._chances = paired.chances_of_mean(scaled)
        if noise:
            side = "rise" if self._mean > 0 else "fall"
            p_value, self._excused = against_noise(self._mean, getattr(self._chances, side), noise)
            self._chances = self._chances._replace(**{side: p_value})
        if rule.statistic == "p95":
            self.difference = self.now - self.then
            self._chances = paired.chances_of_tail(self._scaled() if noise else scaled)
        else:
            self.difference = self._in_own_units(self._mean)

    @cached_property
    def interval(self) -> Interval | None:
        """The difference's 95% interval, or None if there is a single value on each side."""
        margin = 0.0
        if self.noise:
            margin = t_quantile(self.noise.runs - 1) * next_run_deviation(self.noise)
        if self.rule.statistic == "p95":
            bounds = paired.p95_interval(self._pairs)
            return bounds and _widened(bounds, self.difference, self._in_own_units(margin))
        if self._mean_interval is None:
            return None
        low, high = _widened(self._mean_interval, self._mean, margin)
        return self._in_own_units(low), self._in_own_units(high)

    def loss(self, difference: float) -> float:
        """Return how much worse a difference is, or less than 0 if it is better."""
        return difference if self.rule.better == "lower" else -difference

    @property
    def p_of_worse(self) -> float:
        return self._p_of_worse(self._chances)

    @property
    def p_of_better(self) -> float:
        return self._chances.fall if self.rule.better == "lower" else self._chances.rise

    def cases_that_fell(self, level: float) -> Iterator[tuple[CaseKey, float]]:
        """Yield each case that is significantly worse by itself, with its adjusted p-value."""
        for (key, (then, now)), scaled in zip(self.cases.items(), self._scaled(), strict=True):
            if self.loss(fmean(now) - fmean(then)) > self.rule.allowance(fmean(then)):
                p_value = self._p_of_worse(paired.chances_within([scaled])) * len(self.cases)
                if p_value <= level:
                    yield key, p_value

    def _p_of_worse(self, chances: Chances) -> float:
        return chances.rise if self.rule.better == "lower" else chances.fall

    @cached_property
    def _offset(self) -> float:
        return log_offset(list(chain.from_iterable(self._pairs)))

    def _scaled(self) -> Pairs:
        """Durations, tokens and cost are skewed and change by ratios, so they are logarithms."""
        pairs = self._pairs
        if self.rule.name in USAGE:
            pairs = [(logs(then, self._offset), logs(now, self._offset)) for then, now in pairs]
        if self._excused:
            pairs = [(then, [value - self._excused for value in now]) for then, now in pairs]
        return pairs

    def _in_own_units(self, scaled: float) -> float:
        if self.rule.name not in USAGE:
            return scaled
        return (self.then + self._offset) * math.expm1(min(scaled, 100))


def _widened(interval: Interval, centre: float, margin: float) -> Interval:
    """Add an independent error to each side of an interval."""
    if not margin:
        return interval
    below, above = (math.hypot(end - centre, margin) for end in interval)
    return centre - below, centre + above


def statistic_of(rule: MetricRule, cases: Collection[Values]) -> float:
    """Return the rule's statistic: the mean of the cases' means, or the p95 of all values."""
    return paired.p95_of(cases) if rule.statistic == "p95" else fmean(map(fmean, cases))


@dataclass(frozen=True)
class MetricChange:
    """A shift, and what may be said of it given the other metrics that were tested beside it."""

    shift: Shift
    p_of_worse: float
    p_of_better: float
    level: float
    negligible: float = 0.0  # a difference this small is neither worse nor better

    @property
    def is_significantly_worse(self) -> bool:
        return self.p_of_worse <= self.level and self.shift.loss(self.shift.difference) > 0

    @property
    def is_worse(self) -> bool:
        """Whether it is significantly worse, and by more than the tolerance."""
        return self.is_significantly_worse and not self._is_tolerated(self.shift.difference)

    @property
    def verdict(self) -> Direction:
        shift = self.shift
        if self.is_worse:
            return "worse"
        if self.p_of_better <= self.level and shift.loss(shift.difference) < -self.negligible:
            return "better"
        is_within = shift.interval and all(map(self._is_tolerated, shift.interval))
        return "no_worse" if is_within else "unclear"

    def _is_tolerated(self, difference: float) -> bool:
        allowance = max(self.shift.rule.allowance(self.shift.then), self.negligible)
        return self.shift.loss(difference) <= allowance * (1 + 1e-9)


def rule_for(name: str, policy: Policy, runs: Iterable[Run]) -> MetricRule:
    """Return the metric's rule, or what stands in for one, with `better` filled in."""
    tolerance = _MACHINE_NOISE if name == DURATION else 0.0
    rule = policy.metric_rule(name) or MetricRule(name, tolerance)
    is_lower = name in USAGE or any(name in run.lower_is_better for run in runs)
    return replace(rule, better=rule.better or ("lower" if is_lower else "higher"))


def compare_metrics(
    cases: Iterable[tuple[CaseKey, Measured, Measured]],
    policy: Policy,
    runs: Collection[Run],
    noises: Iterable[MetricNoise] = (),
) -> dict[str, MetricChange]:
    """Compare every metric that some case has in both versions.

    The metrics that have a rule share one false-alarm rate, and the rest share another. Each
    direction gets half of it.
    """
    pairs: dict[str, dict[CaseKey, tuple[Values, Values]]] = {}
    for key, then, now in cases:
        for name in then.keys() & now.keys():
            rule = policy.metric_rule(name)
            if rule is None or rule.matches(key.id):
                pairs.setdefault(name, {})[key] = then[name], now[name]
    noise = {each.metric: each for each in noises}
    shifts = {
        name: Shift(rule_for(name, policy, runs), pairs[name], noise.get(name))
        for name in in_order(pairs)
    }
    ruled = {name for name in shifts if policy.metric_rule(name)}
    worse: dict[str, float] = {}
    better: dict[str, float] = {}
    for family in (ruled, shifts.keys() - ruled):
        worse |= paired.holm({name: shifts[name].p_of_worse for name in family})
        better |= paired.holm({name: shifts[name].p_of_better for name in family})
    level = policy.false_alarm_rate / 2
    negligible = {} if DURATION in ruled else {DURATION: _NEGLIGIBLE_SECONDS}
    return {
        name: MetricChange(shift, worse[name], better[name], level, negligible.get(name, 0.0))
        for name, shift in shifts.items()
    }
