"""Which cases each pane lists, and in what order."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import compress
from typing import Any, NamedTuple

from flaketui.analysis.grouping.outputs import distinct_outputs
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import CaseVerdict, Verdicts
from flaketui.gate.ruling import Ruling
from flaketui.model.results import CaseKey

BY_CAUSE = "cause:"
PANE_OF = {"broken": "broken", "unmeasured": "broken", "flaky": "flaky", "stable": "stable"}
_WORST_FIRST = "worst first"
_CASES_AT_A_TIME = 1000
_MOST_TO_REFILE = 10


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
    keys: list[CaseKey]
    texts: list[str]  # what the filter looks in

    @classmethod
    def of(cls, keys: list[CaseKey]) -> "Rows":
        return cls(keys, [f"{case} {variant}".casefold() for case, variant in keys])


class Shelf:
    """One pane's cases, in each order that has been worked out."""

    def __init__(self, cases: list[CaseVerdict]) -> None:
        self.cases = {case.key: case for case in sorted(cases, key=lambda case: case.key)}
        self.tallies: Counter[Tally] = Counter(case.tally for case in cases)
        self.changed = sum(case.since is not None for case in cases)
        self.unmeasured = {case.key for case in cases if not case.tally.measured}
        self.orders: dict[str, Rows] = {}

    def sort(self, order: str, ruling: Ruling) -> Iterator[None]:
        """In short steps. It gives up if a case is refiled meanwhile."""
        held, rank = self.cases, _RANKS[order]
        cases, ranks, texts = list(held.values()), [], []
        for start in range(0, len(cases), _CASES_AT_A_TIME):
            some = cases[start : start + _CASES_AT_A_TIME]
            ranks += [rank(case, ruling) for case in some]
            texts += Rows.of([case.key for case in some]).texts
            yield
        places, keys = sorted(range(len(cases)), key=ranks.__getitem__), list(held)
        if self.cases is held:
            rows = Rows([keys[place] for place in places], [texts[place] for place in places])
            self.orders.setdefault(order, rows)

    def refile(self, key: CaseKey, case: CaseVerdict | None, ruling: Ruling) -> None:
        """Take the case out, and put it back in its new place if it still belongs here."""
        if key not in self.cases and case is None:
            return
        old, others = self.cases.get(key), self.cases | ({key: case} if case else {})
        # In key order, which settles ties.
        self.cases = {each: others[each] for each in sorted(others) if case or each != key}
        if old:
            self._count(old, -1)
            for keys, texts in self.orders.values():
                place = keys.index(key)
                del keys[place], texts[place]
        if case:
            self._count(case, 1)
            for order, (keys, texts) in self.orders.items():
                place = self._place_of(key, keys, _RANKS[order], ruling)
                keys.insert(place, key)
                texts.insert(place, *Rows.of([key]).texts)

    def _place_of(
        self, key: CaseKey, keys: list[CaseKey], rank: Callable[..., Any], ruling: Ruling
    ) -> int:
        def ranked(each: CaseKey) -> tuple[Any, CaseKey]:
            return rank(self.cases[each], ruling), each

        return bisect(keys, ranked(key), key=ranked)

    def _count(self, case: CaseVerdict, times: int) -> None:
        self.tallies[case.tally] += times
        self.tallies = +self.tallies
        self.changed += times * (case.since is not None)
        if not case.tally.measured:
            self.unmeasured ^= {case.key}


class Listing:
    """Staging an edit does not sort again, so that rows stay put under the user's hands."""

    def __init__(self) -> None:
        self.filter = ""
        self._orders = list(_RANKS)
        self._shelves: dict[str, Shelf] = {}
        self._shelved_from: Verdicts | None = None

    @property
    def order(self) -> str:
        return self._orders[0]

    def next_order(self) -> None:
        self._orders.append(self._orders.pop(0))
        for name in ("broken", "flaky"):  # edits since then may have excused some of them
            self._shelves[name].orders.pop(_WORST_FIRST, None)

    def note_new_trials(self, keys: Collection[CaseKey] | None, ruling: Ruling) -> None:
        """None if they may be of any case."""
        if keys is None or len(keys) > _MOST_TO_REFILE or ruling.verdicts is not self._shelved_from:
            self._shelved_from = None
            return
        for key in keys:
            case = ruling.verdicts[key]
            for name, shelf in self._shelves.items():
                shelf.refile(key, case if PANE_OF.get(case.verdict) == name else None, ruling)

    def shelf(self, pane: str, ruling: Ruling) -> Shelf:
        if ruling.verdicts is not self._shelved_from:
            cases: dict[str | None, list[CaseVerdict]] = {None: []}
            cases |= {name: [] for name in PANE_OF.values()}
            for case in ruling.verdicts:
                cases[PANE_OF.get(case.verdict)].append(case)
            self._shelves = {name: Shelf(each) for name, each in cases.items() if name}
            self._shelved_from = ruling.verdicts
        return self._shelves[pane]

    def rows(self, pane: str, ruling: Ruling) -> Rows:
        shelf = self.shelf(pane, ruling)
        if self.order not in shelf.orders:
            for _ in shelf.sort(self.order, ruling):
                pass
        return shelf.orders[self.order]

    def work_ahead(self, ruling: Ruling) -> Iterator[None]:
        """In short steps, what sorting and filtering by cause will need."""
        shelves = [self.shelf(pane, ruling) for pane in dict.fromkeys(PANE_OF.values())]
        for order in list(self._orders):
            for shelf in shelves:
                if order not in shelf.orders:
                    yield from shelf.sort(order, ruling)
                    yield
        for number, key in enumerate(self._troubled(ruling)):
            _cause_of(key, ruling)
            if number % 100 == 0:
                yield

    def causes(self, ruling: Ruling) -> Counter[str]:
        return Counter(_cause_of(key, ruling) for key in self._troubled(ruling))

    def matching(self, rows: Rows, ruling: Ruling) -> list[CaseKey]:
        """Those whose id or variant holds every word of the filter, or whose cause is named."""
        keys, texts = rows
        for word in self.filter.casefold().split():
            if word.startswith(BY_CAUSE):
                troubled, name = set(self._troubled(ruling)), word.removeprefix(BY_CAUSE)
                kept = [key in troubled and _cause_of(key, ruling).startswith(name) for key in keys]
            else:
                kept = [word in text for text in texts]
            keys, texts = list(compress(keys, kept)), list(compress(texts, kept))
        return keys

    def _troubled(self, ruling: Ruling) -> list[CaseKey]:
        return [*self.shelf("broken", ruling).cases, *self.shelf("flaky", ruling).cases]
