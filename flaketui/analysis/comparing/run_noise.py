"""What the runs that were pooled into one version show about the noise between whole runs."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from flaketui.analysis.case_verdict import Observation
from flaketui.analysis.metrics import log_offset, logs, samples_in
from flaketui.analysis.stats.overdispersion import FEWEST_RUNS, ByRun, noise_of_values
from flaketui.analysis.stats.paired import Values
from flaketui.analysis.stats.tally import Tally
from flaketui.model.baseline import Accepted, MetricNoise, RunNoise
from flaketui.model.metrics import USAGE
from flaketui.model.results import FAIL, PASS, PLANNED
from flaketui.model.run import Run


class NoiseBetweenRuns(NamedTuple):
    """How much whole runs differ in their pass rates and in their metrics, if they do."""

    of_rates: RunNoise | None = None
    of_metrics: tuple[MetricNoise, ...] = ()


def usual_noise(accepted: Iterable[Accepted]) -> NoiseBetweenRuns:
    """Return the noise that most of these cases were accepted with."""
    noises = Counter(NoiseBetweenRuns(each.run_noise, each.metric_noise) for each in accepted)
    return max(noises, key=noises.__getitem__, default=NoiseBetweenRuns())


def _by_run(
    trials: Iterable[Observation], runs: Sequence[Run]
) -> dict[Hashable, list[Observation]]:
    """Group one case's planned passes and failures. The jobs of one CI run count as one."""
    groups: dict[Hashable, list[Observation]] = defaultdict(list)
    for seen in trials:
        if seen.origin == PLANNED and seen.outcome in (PASS, FAIL):
            groups[runs[seen.run].ci_run or seen.run].append(seen)
    return groups


def tallies_by_run(trials: Iterable[Observation], runs: Sequence[Run]) -> ByRun:
    groups = _by_run(trials, runs).items()
    return {run: Tally.of(seen.outcome for seen in group) for run, group in groups}


def metric_noise(
    cases: Iterable[Iterable[Observation]], runs: Sequence[Run]
) -> tuple[MetricNoise, ...]:
    """Return the noise of each metric whose runs differ as wholes, from each case's trials."""
    metrics: dict[str, list[dict[Hashable, Values]]] = defaultdict(list)
    for trials in cases if len(runs) >= FEWEST_RUNS else ():
        of_case: dict[str, dict[Hashable, Values]] = defaultdict(dict)
        groups = _by_run(trials, runs)
        for run, group in groups.items() if len(groups) >= FEWEST_RUNS else ():
            for name, sample in samples_in(group).items():
                if sample.values:
                    of_case[name][run] = sample.values
        for name, by_run in of_case.items():
            metrics[name].append(by_run)
    noises = ((name, noise_of_values(_scaled(name, metrics[name]))) for name in sorted(metrics))
    return tuple(MetricNoise(name, *noise) for name, noise in noises if noise)


def _scaled(
    name: str, cases: Sequence[Mapping[Hashable, Values]]
) -> Sequence[Mapping[Hashable, Values]]:
    if name not in USAGE:
        return cases
    offset = log_offset([values for case in cases for values in case.values()])
    return [{run: logs(values, offset) for run, values in case.items()} for case in cases]
