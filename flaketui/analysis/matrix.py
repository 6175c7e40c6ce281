"""Cases by versions: which cells differ from the first version by more than noise."""

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, variance
from typing import Literal, NamedTuple

from flaketui.analysis.drops import accepted_for, tally_of
from flaketui.analysis.grouping.outputs import Group, groups_of
from flaketui.analysis.stats.exact import Family, null_of, p_of_drop
from flaketui.analysis.stats.intervals import t_quantile
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import CaseVerdict, Observation, Verdicts
from flaketui.model.baseline import Baseline
from flaketui.model.results import PASS, PLANNED, CaseKey, Evidence

Flip = Literal["worse", "better"]
_MOST_COMMITS = 6


class Cell(NamedTuple):
    tally: Tally
    groups: Sequence[Group]


class Difference(NamedTuple):
    """A version's mean rate less the first's, over the cases that both measured."""

    cases: int
    mean: float
    interval: tuple[float, float]


Columns = dict[str, dict[CaseKey, Cell]]


@dataclass(frozen=True)
class MatrixRow:
    key: CaseKey
    cells: list[Cell | None]
    flips: list[Flip | None]

    @property
    def shift(self) -> float:
        """The move from the first version that is furthest, with its sign."""
        first, *others = (cell.tally.rate if cell else None for cell in self.cells)
        moves = [rate - first for rate in others if rate is not None] if first is not None else []
        return max(moves, key=abs, default=0.0)

    @property
    def is_even(self) -> bool:
        return len({cell and cell.tally.rate for cell in self.cells}) == 1


@dataclass(frozen=True)
class Matrix:
    versions: list[str]
    rows: list[MatrixRow]  # flips for the worse, then for the better, then noise, then the rest
    differences: list[Difference | None]  # for each version but the first


def matrix_of(
    verdicts: Verdicts, baseline: Baseline | None, false_alarm_rate: float
) -> Matrix | None:
    """Versions are the labels, else the variants, else the latest commits, else the baseline."""
    sources = (_by_label, _by_variant, _by_commit)
    columns = next((found for each in sources if len(found := each(verdicts)) > 1), None)
    columns = columns or _against_baseline(verdicts, baseline)
    if not columns:
        return None
    first, *others = columns.values()
    level = false_alarm_rate / 2 / len(others)
    flips = [{}, *(_flips(first, other, level) for other in others)]
    rows = [
        MatrixRow(
            key, [column.get(key) for column in columns.values()], [each.get(key) for each in flips]
        )
        for key in dict.fromkeys(key for column in columns.values() for key in column)
    ]
    rows.sort(
        key=lambda row: (
            "worse" not in row.flips,
            "better" not in row.flips,
            row.is_even,
            -abs(row.shift),
            row.key,
        )
    )
    return Matrix(list(columns), rows, [_difference(first, other) for other in others])


def _cell(trials: Iterable[Observation]) -> Cell:
    planned = [seen for seen in trials if seen.origin == PLANNED]
    return Cell(Tally.of(seen.outcome for seen in planned), groups_of(planned))


def _by_label(verdicts: Verdicts) -> Columns:
    runs = verdicts.results.runs
    columns: Columns = {run.label: {} for run in runs if run.label}
    for case in verdicts if len(columns) > 1 else ():
        if label := runs[case.trials.runs[0]].label:
            variant = case.key.variant.removeprefix(label).removeprefix("/")
            columns[label][CaseKey(case.key.id, variant)] = _cell(case.observations())
    return columns


def _by_variant(verdicts: Verdicts) -> Columns:
    columns: Columns = {key.variant: {} for key in verdicts.results.cases if key.variant}
    for case in verdicts if len(columns) > 1 else ():
        if case.key.variant:
            columns[case.key.variant][CaseKey(case.key.id)] = _cell(case.observations())
    return columns


def _by_commit(verdicts: Verdicts) -> Columns:
    runs = verdicts.results.runs
    in_order = sorted(runs, key=lambda run: run.time.timestamp() if run.time else math.inf)
    commits = list(dict.fromkeys(run.commit for run in in_order if run.commit))[-_MOST_COMMITS:]
    is_distinct = len({commit[:8] for commit in commits}) == len(commits)
    columns: Columns = {commit: {} for commit in commits}
    for case in verdicts if len(columns) > 1 else ():
        history = case.history()
        for commit, column in columns.items():
            if trials := [seen for seen in history if runs[seen.run].commit == commit]:
                column[case.key] = _cell(trials)
    return {commit[:8] if is_distinct else commit: column for commit, column in columns.items()}


def _against_baseline(verdicts: Verdicts, baseline: Baseline | None) -> Columns:
    then = {case.key: cell for case in verdicts if (cell := _accepted_cell(case, baseline))}
    return (
        {"baseline": then, "now": {case.key: _cell(case.in_build()) for case in verdicts}}
        if then
        else {}
    )


def _accepted_cell(case: CaseVerdict, baseline: Baseline | None) -> Cell | None:
    accepted = accepted_for(case, baseline)
    if accepted is None:
        return None
    groups = (
        [] if accepted.output is None else [Group(PASS, accepted.passes, Evidence(accepted.output))]
    )
    return Cell(tally_of(accepted), groups)


def _shared(
    first: Mapping[CaseKey, Cell], other: Mapping[CaseKey, Cell]
) -> dict[CaseKey, tuple[Tally, Tally]]:
    pairs = {key: (cell.tally, other[key].tally) for key, cell in first.items() if key in other}
    return {key: pair for key, pair in pairs.items() if all(tally.measured for tally in pair)}


def _flips(
    first: Mapping[CaseKey, Cell], other: Mapping[CaseKey, Cell], level: float
) -> dict[CaseKey, Flip]:
    worse = _shared(first, other)
    ways: dict[Flip, dict[CaseKey, tuple[Tally, Tally]]] = {
        "worse": worse,
        "better": _shared(other, first),
    }
    flips: dict[CaseKey, Flip] = {}
    for way, pairs in ways.items():
        family = Family(null_of(*pair) for pair in pairs.values())
        flips |= {
            key: way for key, pair in pairs.items() if family.adjusted(p_of_drop(*pair)) <= level
        }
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
