"""Which cases each pane lists, and in what order."""

import math
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from itertools import compress
from typing import Any, NamedTuple

from flaketui.analysis.grouping.outputs import distinct_outputs
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import CaseVerdict, Verdicts
from flaketui.gate.ruling import Ruling
from flaketui.model.results import CaseKey

BY_CAUSE = "cause:"
CASE_PANES = ("broken", "flaky", "stable")
PANE_OF = {"broken": "broken", "unmeasured": "broken", "flaky": "flaky", "stable": "stable"}
_WORST_FIRST = "worst first"
_CASES_AT_A_TIME = 1000
_MAX_CASES_TO_UPDATE = 10


def _slowness(case: CaseVerdict, ruling: Ruling) -> float:
    return -max((time for time in case.durations() if not math.isnan(time)), default=0)


_RANKS: dict[str, Callable[[CaseVerdict, Ruling], Any]] = {
    _WORST_FIRST: lambda case, ruling: (not ruling.blames(case.key), ruling.badness(case)),
    "by id": lambda case, _: case.key.id.casefold(),
    "most outputs first": lambda case, _: -distinct_outputs(case),
    "slowest first": _slowness,
}


def _cause_of(key: CaseKey, ruling: Ruling) -> str:
    cause = ruling.cause(ruling.verdicts[key])
    return cause.name if cause else ""


class Rows(NamedTuple):
    """Cases in one order, each with the text that the filter searches."""

    keys: list[CaseKey]
    texts: list[str]  # what the filter looks in

    @classmethod
    def of(cls, keys: list[CaseKey]) -> "Rows":
        return cls(keys, [" ".join(key).casefold() for key in keys])


class PaneIndex:
    """One pane's cases, with their counts, in each order that has been worked out."""

    def __init__(self, cases: list[CaseVerdict]) -> None:
        self.cases = {case.key: case for case in sorted(cases, key=lambda case: case.key)}
        self.tallies: Counter[Tally] = Counter(case.tally for case in cases)
        self.changed = sum(case.since is not None for case in cases)
        self.unmeasured = {case.key for case in cases if not case.tally.measured}
        self.orders: dict[str, Rows] = {}

    def sort(self, order: str, ruling: Ruling) -> Iterator[None]:
        """Work out one order, yielding between short steps. Give up if a case is updated."""
        cases_at_start, rank = self.cases, _RANKS[order]
        keys, ranks, texts = list(self.cases), [], []
        for start in range(0, len(keys), _CASES_AT_A_TIME):
            batch = keys[start : start + _CASES_AT_A_TIME]
            ranks += [rank(cases_at_start[key], ruling) for key in batch]
            texts += Rows.of(batch).texts
            yield
        if self.cases is cases_at_start:
            places = sorted(range(len(keys)), key=ranks.__getitem__)
            rows = Rows([keys[place] for place in places], [texts[place] for place in places])
            self.orders.setdefault(order, rows)

    def update(self, key: CaseKey, case: CaseVerdict | None, ruling: Ruling) -> None:
        """Take the case out, and put it back in its new place if it still belongs here."""
        if key not in self.cases and case is None:
            return
        cases = self.cases.copy()
        old = cases.pop(key, None)
        if case:
            cases[key] = case
        self.cases = {each: cases[each] for each in sorted(cases)}  # Key order settles ties.
        if old:
            self._count(old, -1)
            for keys, texts in self.orders.values():
                place = keys.index(key)
                del keys[place], texts[place]
        if case:
            self._count(case, 1)
            for order, (keys, texts) in self.orders.items():
                place = self._place_of(key, keys, order, ruling)
                keys.insert(place, key)
                texts.insert(place, *Rows.of([key]).texts)

    def _place_of(self, key: CaseKey, keys: list[CaseKey], order: str, ruling: Ruling) -> int:
        def ranked(each: CaseKey) -> tuple[Any, CaseKey]:
            return _RANKS[order](self.cases[each], ruling), each

        return bisect(keys, ranked(key), key=ranked)

    def _count(self, case: CaseVerdict, times: int) -> None:
        self.tallies[case.tally] += times
        self.tallies = +self.tallies  # This drops the counts that are 0.
        self.changed += times * (case.since is not None)
        if not case.tally.measured:
            self.unmeasured ^= {case.key}


class Listing:
    """The order and the filter. Staging an edit does not sort again, so rows stay in place."""

    def __init__(self) -> None:
        self.filter = ""
        self._orders = list(_RANKS)
        self._indexes: dict[str, PaneIndex] = {}
        self._indexed_verdicts: Verdicts | None = None

    @property
    def order(self) -> str:
        return self._orders[0]

    def next_order(self) -> None:
        self._orders.append(self._orders.pop(0))
        for name in ("broken", "flaky"):  # edits since then may have excused some of them
            self._indexes[name].orders.pop(_WORST_FIRST, None)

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
            for name, index in self._indexes.items():
                index.update(key, case if PANE_OF.get(case.verdict) == name else None, ruling)

    def index(self, pane: str, ruling: Ruling) -> PaneIndex:
        """Return a pane's index. All are built again when the verdicts have changed."""
        if ruling.verdicts is not self._indexed_verdicts:
            cases: defaultdict[str | None, list[CaseVerdict]] = defaultdict(list)
            for case in ruling.verdicts:
                cases[PANE_OF.get(case.verdict)].append(case)
            self._indexes = {name: PaneIndex(cases[name]) for name in CASE_PANES}
            self._indexed_verdicts = ruling.verdicts
        return self._indexes[pane]

    def rows(self, pane: str, ruling: Ruling) -> Rows:
        """Return a pane's cases in the present order, unfiltered."""
        index = self.index(pane, ruling)
        if self.order not in index.orders:
            for _ in index.sort(self.order, ruling):
                pass
        return index.orders[self.order]

    def work_ahead(self, ruling: Ruling) -> Iterator[None]:
        """Prepare every order and every cause, yielding between short steps."""
        indexes = [self.index(pane, ruling) for pane in CASE_PANES]
        for order in list(self._orders):
            for index in indexes:
                if order not in index.orders:
                    yield from index.sort(order, ruling)
                    yield
        for number, key in enumerate(self._failing(ruling)):
            _cause_of(key, ruling)
            if number % 100 == 0:
                yield

    def causes(self, ruling: Ruling) -> Counter[str]:
        """Count the cases that have each cause."""
        return Counter(_cause_of(key, ruling) for key in self._failing(ruling))

    def matching(self, rows: Rows, ruling: Ruling) -> list[CaseKey]:
        """Keep the cases that match every word of the filter, by their name or their cause."""
        keys, texts = rows
        for word in self.filter.casefold().split():
            if word.startswith(BY_CAUSE):
                failing, name = set(self._failing(ruling)), word.removeprefix(BY_CAUSE)
                kept = [key in failing and _cause_of(key, ruling).startswith(name) for key in keys]
            else:
                kept = [word in text for text in texts]
            keys, texts = list(compress(keys, kept)), list(compress(texts, kept))
        return keys

    def _failing(self, ruling: Ruling) -> list[CaseKey]:
        return [*self.index("broken", ruling).cases, *self.index("flaky", ruling).cases]
