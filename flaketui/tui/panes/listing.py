"""Which cases each pane lists, and in what order."""

import math
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import Any

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.grouping.outputs import distinct_outputs
from flaketui.analysis.grouping.problems import Problem
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.catalogue import RuleId
from flaketui.gate.ruling import Ruling
from flaketui.model.case_key import CaseKey
from flaketui.model.results import CaseTrials
from flaketui.tui.panes.filters import Filter, cause_of
from flaketui.tui.panes.rows import Grouping

CASE_PANES = ("broken", "flaky", "stable")
PANE_OF = {"broken": "broken", "unmeasured": "broken", "flaky": "flaky", "stable": "stable"}
_WORST_FIRST = "worst first"
_CASES_AT_A_TIME = 1000
_MAX_CASES_TO_UPDATE = 10


def _slowness(case: CaseVerdict) -> float:
    return -max((time for time in case.durations() if not math.isnan(time)), default=0)


_OTHER_RANKS: dict[str, Callable[[CaseVerdict], Any]] = {
    "by id": lambda case: case.key.id.casefold(),
    "most outputs first": lambda case: -distinct_outputs(case),
    "slowest first": _slowness,
}


class PaneIndex:
    """One pane's cases, with their counts, in each order that has been worked out.

    It ranks and groups them by one ruling, so that staging an edit leaves the rows in place.
    """

    def __init__(self, cases: list[CaseVerdict], ruling: Ruling) -> None:
        self.cases = {case.key: case for case in sorted(cases, key=lambda case: case.key)}
        self.gone = {case.key for case in cases if case.is_only_history}
        running = [case for case in cases if case.key not in self.gone] if self.gone else cases
        self.tallies: Counter[Tally] = Counter(case.tally for case in running)
        self.unmeasured = {case.key for case in running if not case.tally.measured}
        self.orders: dict[str, list[CaseKey]] = {}
        self.rank_by(ruling)

    @property
    def grouping(self) -> Grouping:
        return Grouping(self.ruling.reds, self._problems, self.gone)

    def rank_by(self, ruling: Ruling) -> None:
        self.ruling = ruling
        self.orders.pop(_WORST_FIRST, None)
        problems = ruling.build_problems
        troubled = (case.key for case in ruling.verdicts.troubled() if case.key in self.cases)
        self._problems: dict[CaseKey, Problem] = {
            key: found[0] for key in troubled if (found := problems.of(key))
        }

    def urgency(self, case: CaseVerdict) -> tuple[object, ...]:
        """Return a key that sorts the red cases first, and the worst of them before the others.

        That is: against an invariant, not known on the default branch, the clearest drop, never
        passing, and then the problem with the most tests.
        """
        drop, rate = self.ruling.badness(case)
        rule = self.ruling.reds.get(case.key)
        if rule is None:
            return 2, drop, rate
        problem = self._problems.get(case.key)
        is_excusable = rule not in (RuleId.INVARIANT, RuleId.NOT_A_TEST)
        on_main = self.ruling.on_main(case)
        is_known = on_main is not None and on_main.same_problem is True
        tests = len(problem.ids) if problem else 1
        return is_excusable, is_known, drop, bool(case.tally.passes), -tests, rate

    def sort(self, order: str) -> Iterator[None]:
        """Work out one order, yielding between short steps. Give up if anything is updated."""
        cases, ruling, rank = self.cases, self.ruling, self._rank(order)
        keys, ranks = list(cases), []
        for start in range(0, len(keys), _CASES_AT_A_TIME):
            ranks += [rank(cases[key]) for key in keys[start : start + _CASES_AT_A_TIME]]
            yield
        if self.cases is cases and self.ruling is ruling:
            places = sorted(range(len(keys)), key=ranks.__getitem__)
            self.orders.setdefault(order, [keys[place] for place in places])

    def update(self, key: CaseKey, case: CaseVerdict | None) -> None:
        """Take the case out, and put it back in its new place if it still belongs here."""
        if key not in self.cases and case is None:
            return
        cases = self.cases.copy()
        old = cases.pop(key, None)
        if case:
            cases[key] = case
        self.cases = {each: cases[each] for each in sorted(cases)}  # Key order settles ties.
        # The lists are new ones, by which the panes know that their rows are out of date.
        self.orders = {order: keys.copy() for order, keys in self.orders.items()}
        if old:
            self._count(old, -1)
            for keys in self.orders.values():
                keys.remove(key)
        if case:
            self._count(case, 1)
            if found := self.ruling.build_problems.of(key):
                self._problems.setdefault(key, found[0])
            for order, keys in self.orders.items():
                keys.insert(self._place_of(key, keys, order), key)

    def _rank(self, order: str) -> Callable[[CaseVerdict], Any]:
        return _OTHER_RANKS.get(order, self.urgency)

    def _place_of(self, key: CaseKey, keys: list[CaseKey], order: str) -> int:
        def ranked(each: CaseKey) -> tuple[Any, CaseKey]:
            return self._rank(order)(self.cases[each]), each

        return bisect(keys, ranked(key), key=ranked)

    def _count(self, case: CaseVerdict, times: int) -> None:
        if case.key in self.gone:  # It has just been run again.
            self.gone.remove(case.key)
            return
        self.tallies[case.tally] += times
        self.tallies = +self.tallies  # This drops the counts that are 0.
        if not case.tally.measured:
            self.unmeasured ^= {case.key}


class Listing:
    """The order and the filter, which all the panes share."""

    def __init__(self, owner_of: Callable[[CaseTrials], str | None]) -> None:
        self.filter = Filter(owner_of)
        self._orders = [_WORST_FIRST, *_OTHER_RANKS]
        self._indexes: dict[str, PaneIndex] = {}
        self._indexed_verdicts: Verdicts | None = None

    @property
    def order(self) -> str:
        return self._orders[0]

    def next_order(self, ruling: Ruling) -> None:
        self._orders.append(self._orders.pop(0))
        for name in ("broken", "flaky"):  # edits since then may have excused some of them
            if self._indexes[name].ruling is not ruling:
                self._indexes[name].rank_by(ruling)

    def note_new_trials(self, keys: Collection[CaseKey] | None, ruling: Ruling) -> None:
        """Move these cases to their new places. None means that any case may have changed."""
        if (
            keys is None
            or len(keys) > _MAX_CASES_TO_UPDATE
            or ruling.verdicts is not self._indexed_verdicts
        ):
            self._indexed_verdicts = None
            return
        for key in keys:
            case = ruling.verdicts[key]
            self.filter.texts.pop(key, None)
            for name, index in self._indexes.items():
                index.update(key, case if PANE_OF.get(case.verdict) == name else None)

    def index(self, pane: str, ruling: Ruling) -> PaneIndex:
        """Return a pane's index. All are built again when the verdicts have changed."""
        if ruling.verdicts is not self._indexed_verdicts:
            cases: defaultdict[str | None, list[CaseVerdict]] = defaultdict(list)
            for case in ruling.verdicts:
                cases[PANE_OF.get(case.verdict)].append(case)
            self._indexes = {name: PaneIndex(cases[name], ruling) for name in CASE_PANES}
            self._indexed_verdicts = ruling.verdicts
            self.filter.texts.clear()
        return self._indexes[pane]

    def keys(self, pane: str, ruling: Ruling) -> list[CaseKey]:
        """Return a pane's cases in the present order, unfiltered. The list is never changed."""
        index = self.index(pane, ruling)
        newly_red = ruling.reds.keys() - index.ruling.reds.keys()
        if not index.cases.keys().isdisjoint(newly_red):  # They must not stay inside other folds.
            index.rank_by(ruling)
        if self.order not in index.orders:
            for _ in index.sort(self.order):
                pass
        return index.orders[self.order]

    def work_ahead(self, ruling: Ruling) -> Iterator[None]:
        """Prepare the filter, every order and every cause, yielding between short steps."""
        indexes = [self.index(pane, ruling) for pane in CASE_PANES]
        for index in indexes:
            for key in index.cases:
                if ruling.verdicts is not self._indexed_verdicts:
                    return
                self.filter.text_of(key, ruling)
                cause_of(key, ruling)
                yield
        for order in list(self._orders):
            for index in indexes:
                if order not in index.orders:
                    yield from index.sort(order)
                    yield

    def causes(self, ruling: Ruling) -> Counter[str]:
        """Count the cases that have each cause."""
        failing = [*self.index("broken", ruling).cases, *self.index("flaky", ruling).cases]
        return Counter(cause_of(key, ruling) for key in failing)
