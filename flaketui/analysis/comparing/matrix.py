"""Cases by versions: which cells, and which whole versions, differ from the first."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Literal, NamedTuple

from flaketui.analysis.case_verdict import Observation
from flaketui.analysis.comparing.drops import Comparison, accepted_for, plain_pair, tally_of
from flaketui.analysis.comparing.metric_changes import Measured, MetricChange, compare_metrics
from flaketui.analysis.comparing.rate_changes import Direction, RateChange, rate_change
from flaketui.analysis.comparing.run_noise import (
    NoiseBetweenRuns,
    metric_noise,
    tallies_by_run,
    usual_noise,
)
from flaketui.analysis.grouping.outputs import Group, groups_of
from flaketui.analysis.metrics import comparable, samples_in
from flaketui.analysis.stats.overdispersion import run_noise
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import Verdicts
from flaketui.model.baseline import Baseline
from flaketui.model.case_key import CaseKey
from flaketui.model.policy import Policy
from flaketui.model.results import PASS, PLANNED, Evidence
from flaketui.model.run import Run

Flip = Literal["worse", "better"]
_MAX_COMMITS = 6


class Cell(NamedTuple):
    """One case in one version: its counts, its outputs and its metrics."""

    key: CaseKey  # its own, with the variant and the suite that its row may leave out
    tally: Tally
    groups: Sequence[Group]
    metrics: Measured
    judge: str | None
    pooled: Sequence[Observation] = ()  # its trials, if they are of several runs


class Difference(NamedTuple):
    """How a whole version differs from the first, over the cases that both measured."""

    rate: RateChange
    metrics: dict[str, MetricChange]
    other_judge: int  # how many cases no verdict rests on, because another judge graded them
    unmeasured: int  # how many of the first version's cases are absent here, or mostly errored

    def verdict_on(self, change: RateChange | MetricChange) -> Direction:
        """The cases that gave no answer may be the very ones that got worse."""
        return "unclear" if self.unmeasured and change.verdict == "no_worse" else change.verdict


Columns = dict[str, dict[CaseKey, Cell]]


@dataclass(frozen=True)
class MatrixRow:
    """One case, with a cell and a significant flip (or None) for each version."""

    key: CaseKey
    cells: list[Cell | None]
    flips: list[Flip | None]

    @property
    def shift(self) -> float:
        """The largest change in pass rate from the first version, with its sign."""
        first, *others = (cell.tally.rate if cell else None for cell in self.cells)
        moves = [rate - first for rate in others if rate is not None] if first is not None else []
        return max(moves, key=abs, default=0.0)

    @property
    def is_even(self) -> bool:
        """Whether every version has the same pass rate."""
        return len({cell and cell.tally.rate for cell in self.cells}) == 1


@dataclass(frozen=True)
class Matrix:
    """Every case in every version, each version compared with the first."""

    versions: list[str]
    rows: list[MatrixRow]  # flips for the worse, then for the better, then noise, then the rest
    differences: list[Difference | None]  # for each version but the first


def matrix_of(
    verdicts: Verdicts,
    policy: Policy,
    today: date,
    baseline: Baseline | None = None,
    comparison: Comparison | None = None,
    *,
    hides_retired: bool = False,
) -> Matrix | None:
    """Compare the labels, else the variants, else the latest commits, else baseline and build.

    `comparison` is the gate's own test of the build against that baseline. `hides_retired` leaves
    out the variants that no longer run, if at least two others still do.
    """
    by_variant = partial(_by_variant, hides_retired=hides_retired)
    candidates = (split(verdicts) for split in (_by_label, by_variant, _by_commit))
    columns = next((each for each in candidates if len(each) > 1), None)
    gate_test = comparison if not columns and comparison and comparison.pairs else None
    runs = verdicts.results.runs
    if columns:
        noise = _noise_in(next(iter(columns.values())), runs)
    else:
        columns = _against_baseline(verdicts, baseline)
        noise = usual_noise(filter(None, (accepted_for(case, baseline) for case in verdicts)))
    if not columns:
        return None
    columns = _across_suites(columns)
    first, *others = columns.values()
    rate_each = policy.false_alarm_rate / len(others)
    flips = [{}, *(_flips(first, other, rate_each, noise) for other in others)]
    rows = []
    for key in dict.fromkeys(key for column in columns.values() for key in column):
        cells = [column.get(key) for column in columns.values()]
        rows.append(MatrixRow(key, cells, [each.get(key) for each in flips]))
    rows.sort(key=_row_order)
    differences = [
        _difference(first, other, policy, today, runs, noise, gate_test) for other in others
    ]
    return Matrix(list(columns), rows, differences)


def _across_suites(columns: Columns) -> Columns:
    """Put an id's cases in one row whatever their suites, unless one version has it in several.

    The versions that are compared are often suites with different names.
    """
    shared: set[str] = set()
    for column in columns.values():
        cases = Counter(key[:2] for key in column)
        shared.update(case for (case, _), suites in cases.items() if suites > 1)
    return {
        name: {key if key.id in shared else CaseKey(*key[:2]): cell for key, cell in column.items()}
        for name, column in columns.items()
    }


def _row_order(row: MatrixRow) -> tuple[object, ...]:
    is_worse, is_better = "worse" in row.flips, "better" in row.flips
    return not is_worse, not is_better, row.is_even, -abs(row.shift), row.key


def _cell(key: CaseKey, trials: Iterable[Observation]) -> Cell:
    planned = [seen for seen in trials if seen.origin == PLANNED]
    tally = Tally.of(seen.outcome for seen in planned)
    judge = next(filter(None, (seen.evidence.judge for seen in planned)), None)
    pooled = planned if len({seen.run for seen in planned}) > 1 else ()
    return Cell(key, tally, groups_of(planned), comparable(samples_in(planned)), judge, pooled)


def _noise_in(column: Mapping[CaseKey, Cell], runs: Sequence[Run]) -> NoiseBetweenRuns:
    """Measure what `baseline accept` would record of this version."""
    cases = [cell.pooled for cell in column.values() if cell.pooled]
    of_rates = run_noise([tallies_by_run(trials, runs) for trials in cases])
    return NoiseBetweenRuns(of_rates, metric_noise(cases, runs))


def _by_label(verdicts: Verdicts) -> Columns:
    runs = verdicts.results.runs
    columns: Columns = {run.label: {} for run in runs if run.label}
    for case in verdicts if len(columns) > 1 else ():
        if label := runs[case.trials.runs[0]].label:
            variant = case.key.variant.removeprefix(label).removeprefix("/")
            key = case.key._replace(variant=variant)
            columns[label][key] = _cell(key, case.observations())
    return columns


def _by_variant(verdicts: Verdicts, hides_retired: bool) -> Columns:
    columns: Columns = {key.variant: {} for key in verdicts.results.cases if key.variant}
    running = {case.key.variant for case in verdicts if hides_retired and any(case.build)} - {""}
    if len(running) > 1:
        columns = {variant: {} for variant in columns if variant in running}
    for case in verdicts if len(columns) > 1 else ():
        if case.key.variant in columns:
            cell = _cell(case.key, case.observations())
            columns[case.key.variant][case.key._replace(variant="")] = cell
    return columns


def _by_commit(verdicts: Verdicts) -> Columns:
    runs = verdicts.results.runs
    in_order = sorted(runs, key=lambda run: run.time.timestamp() if run.time else math.inf)
    commits = list(dict.fromkeys(run.commit for run in in_order if run.commit))[-_MAX_COMMITS:]
    is_distinct = len({commit[:8] for commit in commits}) == len(commits)
    columns: Columns = {commit: {} for commit in commits}
    for case in verdicts if len(columns) > 1 else ():
        history = case.history()
        for commit, column in columns.items():
            if trials := [seen for seen in history if runs[seen.run].commit == commit]:
                column[case.key] = _cell(case.key, trials)
    return {commit[:8] if is_distinct else commit: column for commit, column in columns.items()}


def _against_baseline(verdicts: Verdicts, baseline: Baseline | None) -> Columns:
    then = {}
    for case in verdicts:
        if accepted := accepted_for(case, baseline):
            passing = Group(PASS, accepted.passes, Evidence(accepted.output))
            groups = [] if accepted.output is None else [passing]
            tally = tally_of(accepted)
            then[case.key] = Cell(case.key, tally, groups, accepted.metrics, accepted.judge)
    if not then:
        return {}
    now = {case.key: _cell(case.key, case.in_build()) for case in verdicts}
    return {"baseline": then, "now": now}


def _shared(
    first: Mapping[CaseKey, Cell], other: Mapping[CaseKey, Cell]
) -> dict[CaseKey, tuple[Tally, Tally]]:
    """Return both versions' counts for each case that both measured."""
    pairs = {key: (cell.tally, other[key].tally) for key, cell in first.items() if key in other}
    return {key: pair for key, pair in pairs.items() if all(tally.measured for tally in pair)}


def _flips(
    first: Mapping[CaseKey, Cell],
    other: Mapping[CaseKey, Cell],
    false_alarm_rate: float,
    noise: NoiseBetweenRuns,
) -> dict[CaseKey, Flip]:
    """Find the cases that got significantly worse or better, correcting for their number."""
    directions: dict[Flip, dict[CaseKey, tuple[Tally, Tally]]] = {
        "worse": _shared(first, other),
        "better": _shared(other, first),
    }
    flips: dict[CaseKey, Flip] = {}
    for direction, shared in directions.items():
        pairs = [plain_pair(key, *tallies, noise.of_rates) for key, tallies in shared.items()]
        comparison = Comparison(pairs, false_alarm_rate)
        flips |= {pair.key: direction for pair in pairs if comparison.has_dropped(pair)}
    return flips


def _difference(
    first: Mapping[CaseKey, Cell],
    other: Mapping[CaseKey, Cell],
    policy: Policy,
    today: date,
    runs: Sequence[Run],
    noise: NoiseBetweenRuns,
    gate_test: Comparison | None,
) -> Difference | None:
    """The verdicts leave out the cases that the gate would, so that the two never disagree."""
    shared = _shared(first, other)
    if not shared:
        return None
    same_judge = [key for key in shared if len({first[key].judge, other[key].judge} - {None}) < 2]
    tested = (key for key in same_judge if not policy.entry_in_force(other[key].key, today))
    pairs = (plain_pair(key, *shared[key], noise.of_rates) for key in tested)
    comparison = gate_test or Comparison(pairs, policy.false_alarm_rate)
    measured = ((key, first[key].metrics, other[key].metrics) for key in same_judge)
    return Difference(
        rate_change(list(shared.values()), comparison, policy),
        compare_metrics(measured, policy, runs, noise.of_metrics),
        len(shared) - len(same_judge),
        sum(_is_measured(cell) and not _is_measured(other.get(key)) for key, cell in first.items()),
    )


def _is_measured(cell: Cell | None) -> bool:
    return cell is not None and cell.tally.measured >= max(1, cell.tally.errors)
