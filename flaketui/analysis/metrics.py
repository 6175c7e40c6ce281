"""The numbers that trials measure besides their outcomes: scores, duration, tokens and cost."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from statistics import fmean
from typing import NamedTuple

from flaketui.analysis.case_verdict import CaseVerdict, Observation
from flaketui.analysis.stats.intervals import percentile
from flaketui.analysis.stats.paired import FEW_CASES, Interval, Values, interval_within, t_interval
from flaketui.model.metrics import DURATION, LARGEST_VALUE, USAGE
from flaketui.model.results import ERROR, FAIL, PASS, PLANNED, CaseTrials

_MOST_VALUES_TO_SORT = 50_000


class MetricSample(NamedTuple):
    """One case's values of one metric, and how many of its trials gave no usable one."""

    values: Values
    left_out: int


class MetricSummary(NamedTuple):
    """One metric over one case or many. Without values, it has only its counts."""

    mean: float | None  # of the cases' means
    ci95: Interval | None
    p50: float | None  # of all the trials
    p95: float | None
    trials: int
    left_out: int


def _columns(trials: CaseTrials) -> dict[str, Values]:
    # promptfoo has a pass/fail score named "cost", which must not pass for an amount.
    scores = (trials.scores or {}).items()
    columns: dict[str, Values] = {f"{n}.score" if n in USAGE else n: each for n, each in scores}
    return columns | {DURATION: trials.durations} | (trials.usage or {})


def samples_of(case: CaseVerdict, only: str | None = None) -> dict[str, MetricSample]:
    """Return the metrics of the build's planned trials, or `only` one.

    Retries are left out, because how many there are depends on how the first trials went.
    """
    trials, size = case.trials, len(case.outcomes)
    if case.build.measured == size == trials.origins.count(PLANNED):
        return _samples(trials, None, 0, only)
    return samples_in(case.in_build(), only)


def samples_in(
    observations: Sequence[Observation], only: str | None = None
) -> dict[str, MetricSample]:
    """Return the metrics of the planned ones among these trials of one case."""
    planned = [seen for seen in observations if seen.origin == PLANNED]
    positions = [seen.position for seen in planned if seen.outcome in (PASS, FAIL)]
    errors = sum(seen.outcome == ERROR for seen in planned)
    return _samples(planned[0].trials, positions, errors, only) if positions or errors else {}


def _samples(
    trials: CaseTrials, positions: Sequence[int] | None, errors: int, only: str | None
) -> dict[str, MetricSample]:
    """`positions` are those of the passes and failures that count, or None for every trial."""
    size = len(trials) if positions is None else len(positions)
    samples = {}
    for name, column in _columns(trials).items():
        if only not in (None, name):
            continue
        if positions is not None:
            column = array("d", [column[at] for at in positions if at < len(column)])
        lowest = 0 if name in USAGE else -LARGEST_VALUE
        values = [value for value in column if lowest <= value < LARGEST_VALUE]  # false for NaN
        if values or name not in USAGE:
            # A whole column is shared, since copies would double the memory of a large build.
            kept = column if len(values) == len(column) else array("d", values)
            samples[name] = MetricSample(kept, size - len(values) + errors)
    return samples


def summary_of(sample: MetricSample) -> MetricSummary:
    """Sum up one case's values. The interval is that of their mean."""
    values = sorted(sample.values)
    if not values:
        return MetricSummary(None, None, None, None, 0, sample.left_out)
    p50, p95 = percentile(values, 0.5), percentile(values, 0.95)
    return MetricSummary(fmean(values), t_interval(values), p50, p95, len(values), sample.left_out)


def _total_of(samples: Sequence[MetricSample]) -> MetricSummary:
    """The interval is over the cases. With few, it is no narrower than their trials allow."""
    cases = [sample.values for sample in samples if sample.values]
    left_out = sum(sample.left_out for sample in samples)
    if not cases:
        return summary_of(MetricSample((), left_out))
    means = list(map(fmean, cases))
    mean, intervals = fmean(means), [t_interval(means)]
    if len(cases) < FEW_CASES:
        intervals.append(interval_within(mean, cases, len(cases)))
    widest = min(filter(None, intervals), default=None)
    trials = sum(map(len, cases))
    p50, p95 = _percentiles(cases, trials)
    return MetricSummary(mean, widest, p50, p95, trials, left_out)


def _percentiles(cases: Iterable[Values], size: int) -> list[float]:
    """Return the p50 and the p95. They are sorted in pieces, as a list takes 32 bytes a value."""
    values = chain.from_iterable(cases)
    starts = range(0, size, _MOST_VALUES_TO_SORT)
    pieces = [array("d", sorted(islice(values, _MOST_VALUES_TO_SORT))) for _ in starts]
    found = []
    for share in (0.5, 0.95):
        rank, fraction = divmod(share * (size - 1), 1)
        neighbours = [_at_rank(pieces, min(rank + step, size - 1)) for step in (0, 1)]
        found.append(percentile(neighbours, fraction))
    return found


def _at_rank(pieces: Sequence[Values], rank: float) -> float:
    """Return the value that has this place, from 0, among all those of the sorted pieces."""

    def reaches(value: float) -> bool:
        return sum(bisect_right(piece, value) for piece in pieces) > rank

    firsts = ((piece, bisect_left(piece, True, key=reaches)) for piece in pieces)
    return min(piece[at] for piece, at in firsts if at < len(piece))


def summarise_metrics(cases: Iterable[CaseVerdict]) -> dict[str, MetricSummary]:
    """Sum up each metric of the build: the scores by name, then duration, tokens and cost."""
    samples: dict[str, list[MetricSample]] = {}
    for case in cases:
        for name, sample in samples_of(case).items():
            samples.setdefault(name, []).append(sample)
    return {name: _total_of(samples.pop(name)) for name in in_order(samples)}


def in_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (USAGE.index(name) if name in USAGE else -1, name))


def comparable(samples: Mapping[str, MetricSample]) -> dict[str, Values]:
    """Return the values as a baseline keeps them, so that rounding is never taken for a change."""
    return {name: _rounded(name, each.values) for name, each in samples.items() if each.values}


def _rounded(name: str, values: Values) -> Values:
    digits = "%.4g" if name == DURATION else "%.7g"
    return array("d", [float(digits % value) for value in values])


def log_offset(samples: Sequence[Values]) -> float:
    """Return what to add before taking logarithms, so that a zero has one."""
    if all(map(all, samples)):
        return 0.0
    return min(filter(None, chain.from_iterable(samples)), default=1.0)


def logs(values: Values, offset: float) -> Values:
    return array("d", [math.log(value + offset) for value in values])


def thinned(values: Values, most: int) -> Values:
    """Return the values in order or, if there are too many, evenly spaced ones among them."""
    ordered, kept = sorted(values), min(most, len(values))
    return array("d", [ordered[math.floor((n + 0.5) * len(values) / kept)] for n in range(kept)])
