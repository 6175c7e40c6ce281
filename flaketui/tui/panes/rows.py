"""Folding a pane's cases into rows: by their problem, and then by their test."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from flaketui.analysis.grouping.problems import Problem
from flaketui.model.case_key import CaseKey

_GONE = "gone"


@dataclass(frozen=True, slots=True)
class Fold:
    """A row for several cases: a problem's, a test's variants, or those that no longer run."""

    name: Hashable  # stays the same when the rows are listed again
    cases: list[CaseKey] = field(compare=False)
    problem: Problem | None = field(default=None, compare=False)

    @property
    def is_gone(self) -> bool:
        return self.name == _GONE


Row = CaseKey | Fold


def cases_of(row: Row) -> list[CaseKey]:
    return row.cases if isinstance(row, Fold) else [row]


class Grouping(NamedTuple):
    """What decides which cases share a row. Red cases never share one with the others."""

    reds: Collection[CaseKey]
    problems: Mapping[CaseKey, Problem]
    gone: Collection[CaseKey]  # the cases that no longer run


class Outline:
    """The rows for some cases. A fold stands where its first case would."""

    def __init__(self, keys: list[CaseKey], grouping: Grouping, unfolded: set[Fold]) -> None:
        self.rows: list[Row] = []
        self.parents: dict[Row, Fold] = {}  # of the rows that are inside a fold
        self._grouping, self._unfolded = grouping, unfolded
        self.gone = [key for key in keys if key in grouping.gone] if grouping.gone else []
        self.running = [key for key in keys if key not in grouping.gone] if self.gone else keys
        self._top = self._by_problem(self.running)
        if self.gone:
            self._top.append(Fold(_GONE, self.gone))
        self._list_rows()

    def depth(self, row: Row) -> int:
        return 1 + self.depth(self.parents[row]) if row in self.parents else 0

    def set_unfolded(self, fold: Fold, is_unfolded: bool) -> None:
        if is_unfolded:
            self._unfolded.add(fold)
        else:
            self._unfolded.discard(fold)
        self._list_rows()

    def row_of(self, key: CaseKey) -> Row | None:
        """Return the case's own row, or else the innermost fold that hides it."""
        if key in self.rows:
            return key
        folds = (row for row in reversed(self.rows) if isinstance(row, Fold))
        return next((fold for fold in folds if key in fold.cases), None)

    def reveal(self, key: CaseKey) -> None:
        """Unfold whatever hides the case."""
        while isinstance(row := self.row_of(key), Fold):
            self.set_unfolded(row, True)

    def _list_rows(self) -> None:
        self.parents = {}
        self.rows = list(self._opened(self._top)) if self._unfolded else self._top

    def _opened(self, rows: list[Row]) -> Iterator[Row]:
        for row in rows:
            yield row
            if isinstance(row, Fold) and row in self._unfolded:
                inside = list[Row](row.cases)
                if row.problem or row.is_gone:
                    inside = self._by_test(row.cases, {}, within=row.name)
                self.parents.update(dict.fromkeys(inside, row))
                yield from self._opened(inside)

    def _by_problem(self, keys: list[CaseKey]) -> list[Row]:
        """Fold the problems that several of these tests share, and the other tests' variants."""
        reds, problems, _ = self._grouping
        groups: defaultdict[tuple[Problem, bool], list[CaseKey]] = defaultdict(list)
        for key in filter(problems.__contains__, keys) if problems else ():
            groups[problems[key], key in reds].append(key)
        folds: dict[CaseKey, Fold] = {}
        for (problem, is_red), cases in groups.items():
            if len({key.id for key in cases}) > 1:
                # Two problems may have one signature, but then their first tests differ.
                name = problem.signature, min(problem.ids), is_red
                folds |= dict.fromkeys(cases, Fold(name, cases, problem))
        return self._by_test(keys, folds)

    def _by_test(
        self, keys: list[CaseKey], folds: dict[CaseKey, Fold], within: Hashable = None
    ) -> list[Row]:
        """Fold each test's variants, apart from the cases that have one of `folds` already."""
        groups: defaultdict[Hashable, list[CaseKey]] = defaultdict(list)
        for key in filter(attrgetter("variant"), keys):
            if key not in folds:
                groups[within, key.id, key.suite, key in self._grouping.reds].append(key)
        for name, cases in groups.items():
            if len(cases) > 1:
                folds |= dict.fromkeys(cases, Fold(name, cases))
        if not folds:
            return list(keys)
        firsts = (key for key in keys if key not in folds or folds[key].cases[0] is key)
        return [folds.get(key, key) for key in firsts]
