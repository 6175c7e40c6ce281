"""Which jobs and which failures some entries could cover, and the user's changes to that."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from flaketui.analysis.case_verdict import worst_first
from flaketui.analysis.stats.tally import Tally
from flaketui.gate.entries import unlisted_failures
from flaketui.gate.ruling import Ruling
from flaketui.model.case_key import CaseKey
from flaketui.model.schema import Table
from flaketui.model.words import count

ListKey = Literal["variants", "fails_with"]  # An entry without the key covers everything.


@dataclass(frozen=True)
class Ticks:
    """How the user changed one of the lists. What was left alone stays as each entry has it."""

    key: ListKey
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    covers_all: bool | None = None

    def applied_to(self, table: Table) -> Table:
        """Return the table with this change. An empty list means that it covers nothing."""
        if self.covers_all:
            return {key: value for key, value in table.items() if key != self.key}
        if self.key not in table and self.covers_all is None:
            return table
        kept = [name for name in _listed(table, self.key) if name not in self.removed]
        return table | {self.key: list(dict.fromkeys([*kept, *self.added]))}

    def new_jobs(self, tables: Mapping[str, Table], ruling: Ruling) -> list[CaseKey]:
        """Return the jobs that this change brings under these entries."""

        def covers(table: Table, key: CaseKey) -> bool:
            return "variants" not in table or key.variant in _listed(table, "variants")

        return [
            case.key
            for id, table in tables.items()
            for case in ruling.verdicts.of_entry(id)
            if covers(self.applied_to(table), case.key) and not covers(table, case.key)
        ]


class Coverage(NamedTuple):
    """The jobs, or the failures, that there are to choose from."""

    key: ListKey
    notes: dict[str, str]  # for each name, what the results say of it
    ticked: frozenset[str]  # those that some entry lists; none if all cover everything

    def ticks(self, chosen: Collection[str], *, covers_all: bool) -> Ticks:
        added = tuple(name for name in self.notes if name in chosen and name not in self.ticked)
        removed = tuple(self.ticked.difference(chosen))
        is_changed = covers_all == bool(self.ticked)
        return Ticks(self.key, added, removed, covers_all if is_changed else None)


def jobs_of(tables: Mapping[str, Table], ruling: Ruling) -> Coverage:
    tallies: defaultdict[str, list[Tally]] = defaultdict(list)
    for case in worst_first(each for id in tables for each in ruling.verdicts.of_entry(id)):
        tallies[case.key.variant].append(case.tally)
    notes = {name: f"{Tally.total(each).fraction} passed" for name, each in tallies.items()}
    return _coverage("variants", tables, notes)


def failures_seen(tables: Mapping[str, Table], ruling: Ruling) -> Coverage:
    seen: Counter[str] = Counter()
    for case in (each for id in tables for each in ruling.verdicts.of_entry(id)):
        for trial in case.observations():
            seen.update(unlisted_failures([trial], ()))
    notes = {name: count(times, "failure") for name, times in seen.most_common()}
    return _coverage("fails_with", tables, notes)


def _coverage(key: ListKey, tables: Mapping[str, Table], notes: dict[str, str]) -> Coverage:
    """Put those that are ticked first."""
    ticked = frozenset(name for table in tables.values() for name in _listed(table, key))
    notes = notes | dict.fromkeys(sorted(ticked - notes.keys()), "not seen")
    return Coverage(key, dict(sorted(notes.items(), key=lambda row: row[0] not in ticked)), ticked)


def _listed(table: Table, key: ListKey) -> list[str]:
    names = table.get(key, [])
    return [names] if isinstance(names, str) else names
