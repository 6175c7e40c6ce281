"""Cases by versions: which cells differ from the first version by more than noise."""

import math
import operator
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, variance
from typing import Literal, NamedTuple

from flaketui.analysis.drops import accepted_for, tally_of
from flaketui.analysis.grouping.outputs import Group, groups_of
from flaketui.analysis.stats.exact import Family, null_of, p_of_drop
from flaketui.analysis.stats.intervals import t_quantile
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import Observation, Verdicts
from flaketui.model.baseline import Baseline
from flaketui.model.results import PASS, PLANNED, CaseKey, Evidence

Flip = Literal["worse", "better"]
_MAX_COMMITS = 6


class Cell(NamedTuple):
    """One case in one version: its counts, and its outputs."""

    tally: Tally
    groups: Sequence[Group]


class Difference(NamedTuple):
    """A version's mean pass rate minus the first version's, over the cases that both measured."""

    cases: int
    mean: float
    interval: tuple[float, float]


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
    verdicts: Verdicts, baseline: Baseline | None, false_alarm_rate: float
) -> Matrix | None:
    """Compare the labels, else the variants, else the latest commits, else baseline and build."""
    candidates = (split(verdicts) for split in (_by_label, _by_variant, _by_commit))
    columns = next((each for each in candidates if len(each) > 1), None)
    columns = columns or _against_baseline(verdicts, baseline)
    if not columns:
        return None
    columns = _across_suites(columns)
    first, *others = columns.values()
    level = false_alarm_rate / 2 / len(others)
    flips = [{}, *(_flips(first, other, level) for other in others)]
    rows = []
    for key in dict.fromkeys(key for column in columns.values() for key in column):
        cells = [column.get(key) for column in columns.values()]
        rows.append(MatrixRow(key, cells, [each.get(key) for each in flips]))
    rows.sort(key=_row_order)
    return Matrix(list(columns), rows, [_difference(first, other) for other in others])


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


def _cell(trials: Iterable[Observation]) -> Cell:
    planned = [seen for seen in trials if seen.origin == PLANNED]
    return Cell(Tally.of(seen.outcome for seen in planned), groups_of(planned))


def _by_label(verdicts: Verdicts) -> Columns:
    runs = verdicts.results.runs
    columns: Columns = {run.label: {} for run in runs if run.label}
    for case in verdicts if len(columns) > 1 else ():
        if label := runs[case.trials.runs[0]].label:
            variant = case.key.variant.removeprefix(label).removeprefix("/")
            columns[label][case.key._replace(variant=variant)] = _cell(case.observations())
    return columns


def _by_variant(verdicts: Verdicts) -> Columns:
    columns: Columns = {key.variant: {} for key in verdicts.results.cases if key.variant}
    for case in verdicts if len(columns) > 1 else ():
        if case.key.variant:
            columns[case.key.variant][case.key._replace(variant="")] = _cell(case.observations())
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
                column[case.key] = _cell(trials)
    return {commit[:8] if is_distinct else commit: column for commit, column in columns.items()}


def _against_baseline(verdicts: Verdicts, baseline: Baseline | None) -> Columns:
    then = {}
    for case in verdicts:
        if accepted := accepted_for(case, baseline):
            passing = Group(PASS, accepted.passes, Evidence(accepted.output))
            then[case.key] = Cell(tally_of(accepted), [] if accepted.output is None else [passing])
    if not then:
        return {}
    return {"baseline": then, "now": {case.key: _cell(case.in_build()) for case in verdicts}}


def _shared(
    first: Mapping[CaseKey, Cell], other: Mapping[CaseKey, Cell]
) -> dict[CaseKey, tuple[Tally, Tally]]:
    """Return both versions' counts for each case that both measured."""
    pairs = {key: (cell.tally, other[key].tally) for key, cell in first.items() if key in other}
    return {key: pair for key, pair in pairs.items() if all(tally.measured for tally in pair)}


def _flips(
    first: Mapping[CaseKey, Cell], other: Mapping[CaseKey, Cell], level: float
) -> dict[CaseKey, Flip]:
    """Find the cases that got significantly worse or better, correcting for their number."""
    directions: dict[Flip, dict[CaseKey, tuple[Tally, Tally]]] = {
        "worse": _shared(first, other),
        "better": _shared(other, first),
    }
    flips: dict[CaseKey, Flip] = {}
    for direction, pairs in directions.items():
        family = Family(null_of(*pair) for pair in pairs.values())
        for key, pair in pairs.items():
            if family.adjusted(p_of_drop(*pair)) <= level:
                flips[key] = direction
    return flips


def _difference(first: Mapping[CaseKey, Cell], other: Mapping[CaseKey, Cell]) -> Difference | None:
    pairs = list(_shared(first, other).values())
    if not pairs:
        return None
    moves = [(now.rate or 0) - (then.rate or 0) for then, now in pairs]
    # Cases that all moved alike have no spread, but their trials are still a sample.
    weights = [1 / then.measured + 1 / now.measured for then, now in pairs]
    spreads = [_variance_of_a_trial(Tally.total(pair)) for pair in pairs]
    sampling = math.sqrt(sum(map(operator.mul, weights, spreads))) / len(pairs)
    half = t_quantile(math.inf) * sampling + fmean(weights) / 2 / len(pairs)  # for continuity
    if len(pairs) > 1:
        half = max(half, t_quantile(len(pairs) - 1) * math.sqrt(variance(moves) / len(pairs)))
    mean = fmean(moves)
    return Difference(len(pairs), mean, (max(-1, mean - half), min(1, mean + half)))


def _variance_of_a_trial(tally: Tally) -> float:
    rate = (tally.passes + 1) / (tally.measured + 2)
    return rate * (1 - rate)
