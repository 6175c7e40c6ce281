"""Adding, changing, renewing and releasing quarantine entries, with what is proposed for each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.stats.intervals import proposed_floor
from flaketui.gate.entries import NO_MESSAGE, unlisted_failures
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError, did_you_mean
from flaketui.model.policy import Entry
from flaketui.model.text import encodable
from flaketui.model.words import count
from flaketui.store.policy_file import FORMAT, needs_version_2, upgraded_entry
from flaketui.store.toml.edits import Rewrite
from flaketui.store.toml.splice import Table
from flaketui.triage.coverage import Ticks
from flaketui.triage.owners import Owners
from flaketui.triage.staging import Step, Triage
from flaketui.triage.targets import Target, named_target, obstacle, require_case

_DEFAULT_DAYS = 30


@dataclass(frozen=True)
class Terms:
    """What the user chose. None leaves a value as it is, or as proposed."""

    owner: str | None = None
    reason: str | None = None
    expires: date | None = None
    floor: float | None = None
    issue: str | None = None
    ticks: tuple[Ticks, ...] = ()

    def applied_to(self, table: Table) -> Table:
        """Return the table with these terms. An empty text removes its key."""
        table = dict(table)
        for ticks in self.ticks:
            table = ticks.applied_to(table)
        for key in ("owner", "reason", "expires", "floor", "issue"):
            value = getattr(self, key)
            if isinstance(value, str):
                value = encodable(value).strip()
            if value == "":
                table.pop(key, None)
            elif value is not None:
                table[key] = value
        for key, fix in (("reason", "Say why it is noise."), ("owner", "Name who will fix it.")):
            if not table.get(key):
                raise FlaketuiError(f"The {key} is missing", fix)
        return table


class Quarantining:
    """Proposes entries from the evidence, and makes the steps that write them."""

    def __init__(self, triage: Triage) -> None:
        self._triage = triage
        self._owners = Owners(triage.workspace.repo)

    @property
    def today(self) -> date:
        return self._triage.ruling.circumstances.today

    def target(self, case: str, variants: Sequence[str] = ()) -> Target:
        """Return the target that a user named, or raise if it is unknown or already covered."""
        workspace = self._triage.workspace
        target = named_target(self._triage.ruling, case, variants)
        if self.is_covered(target):
            fix = "Use `flaketui quarantine renew` for more time, or remove it first."
            problem = f"{target.label} is already quarantined"
            raise FlaketuiError(problem, fix, file=workspace.policy_path)
        if workspace.paths:
            require_case(case, workspace, variants)
        return target

    def is_covered(self, target: Target) -> bool:
        """Say whether an entry already covers these suites, variants and failures."""
        has_entry = target.id in self._triage.ruling.policy.quarantine
        return has_entry and self.proposal(target) == self.current(target.id)

    def current(self, case: str) -> Table:
        """Return the entry's table, with the staged edits, or raise if there is none."""
        table = self._triage.table(("quarantine", self._triage.ruling.policy.entry_id(case)))
        if table is None:
            listing = "`flaketui quarantine list` shows what is."
            fix = did_you_mean(case, self._triage.ruling.policy.quarantine, listing)
            file = self._triage.workspace.policy_path
            raise FlaketuiError(f"{CaseKey(case).label} is not quarantined", fix, file=file)
        return upgraded_entry(table, self._version or FORMAT)

    def proposal(self, target: Target) -> Table:
        """Propose an entry that excuses the failures that were seen, where they were seen."""
        if entry := self._triage.ruling.policy.quarantine.get(target.id):
            return self._widened(entry, target)
        table: Table = {
            "owner": self._owners.of(target.cases[0].trials if target.cases else None),
            "reason": "",
            "added": self.today,
            "expires": self._default_expiry(),
        }
        if target.cases:
            table |= {"passes": target.evidence.passes, "trials": target.evidence.measured}
        table["floor"] = _floor_for(target.cases)
        if target.variants:
            table["variants"] = list(target.variants)
        if target.suites:
            table["suite"] = _one_or_list(target.suites)
        return table | _fails_with(target.cases)

    def renewal(self, case: str) -> Table:
        """Propose more time. The evidence may raise the floor and narrow the entry, no more."""
        table = self.current(case) | {"renewed": self.today, "expires": self._default_expiry()}
        standing = self._triage.ruling.standing(case)
        table["floor"] = max(table["floor"], _floor_for(standing.cases))
        return _fails_with(standing.cases) | table

    def add(self, targets: Sequence[Target], terms: Terms) -> Step:
        for target in targets:
            if reason := obstacle(target, self._triage.ruling):
                raise FlaketuiError(reason, "It cannot be quarantined: fix it instead.")
        tables = {target.id: terms.applied_to(self.proposal(target)) for target in targets}
        # Of a problem's cases, those whose jobs or failures were all unticked are left out.
        covering = {case: table for case, table in tables.items() if [] not in _lists(table)}
        for target in targets:
            if terms.ticks and target.id not in self._triage.ruling.policy.quarantine:
                tables[target.id].update(_evidence(target, tables[target.id].get("variants")))
        return self._step("Quarantine", covering or tables)

    def change(self, cases: Sequence[str], terms: Terms) -> Step:
        tables = {case: terms.applied_to(self.current(case)) for case in cases}
        return self._step("Edit the quarantine of", tables)

    def renew(self, cases: Sequence[str], terms: Terms) -> Step:
        tables = {case: terms.applied_to(self.renewal(case)) for case in cases}
        return self._step("Renew the quarantine of", tables)

    def release(self, cases: Sequence[str]) -> Step:
        for case in cases:
            self.current(case)
        return self._step("Release", dict.fromkeys(cases))

    def _widened(self, entry: Entry, target: Target) -> Table:
        """Extend an id's one entry to the target. A lower floor would loosen it for the rest."""
        table = dict(self.current(target.id))
        variants = {*target.variants, *(case.key.variant for case in target.cases)}
        if not variants:
            table.pop("variants", None)
        elif entry.variants and not variants.issubset(entry.variants):
            table["variants"] = sorted(variants.union(entry.variants))
        if entry.suite and not set(target.suites).issubset(entry.suite):
            table["suite"] = sorted({*entry.suite, *target.suites})
        if unlisted := _unlisted(target.cases, entry.fails_with):
            table["fails_with"] = [*(entry.fails_with or ()), *unlisted]
        return table

    def _step(self, verb: str, tables: Mapping[str, Table | None]) -> Step:
        if any([] in _lists(table) for table in tables.values() if table):
            fix = "With Space, tick at least one of its jobs and one of its failures."
            raise FlaketuiError("An entry would cover nothing", fix)
        description, edits = f"{verb} {subject(list(tables))}", []
        if self._version != FORMAT and any(map(needs_version_2, filter(None, tables.values()))):
            # An older flaketui must refuse the file, or it would excuse more than the entry says.
            edits.append(Rewrite((), {"version": self._version}, {"version": FORMAT}))
            entries = self._triage.ruling.policy.quarantine
            tables = {**{case: self.current(case) for case in entries}, **tables}
        entry_id = self._triage.ruling.policy.entry_id
        for case, table in {entry_id(case): table for case, table in tables.items()}.items():
            before = self._triage.table(("quarantine", case))
            if table != before:
                edits.append(Rewrite(("quarantine", case), before, table))
        return Step(description, tuple(edits))

    @property
    def _version(self) -> int | None:
        return (self._triage.table(()) or {}).get("version")

    def _default_expiry(self) -> date:
        longest = self._triage.ruling.policy.max_quarantine_days
        return self.today + timedelta(min(_DEFAULT_DAYS, longest))


def _floor_for(cases: Iterable[CaseVerdict]) -> float:
    tallies = [case.tally for case in cases if case.tally.attempted]
    return min((proposed_floor(each.passes, each.measured) for each in tallies), default=0.0)


def _lists(table: Table) -> list[object]:
    return [table.get("variants"), table.get("fails_with")]


def _evidence(target: Target, variants: list[str] | None) -> Table:
    """Return the counts of the worst of the target's variants that is still covered."""
    tallies = [case.tally for case in target.cases if not variants or case.key.variant in variants]
    return {"passes": tallies[0].passes, "trials": tallies[0].measured} if tallies else {}


def _one_or_list(names: list[str]) -> str | list[str]:
    return names[0] if len(names) == 1 else names


def _unlisted(cases: Iterable[CaseVerdict], listed: tuple[str, ...] | None) -> list[str]:
    return unlisted_failures((trial for case in cases for trial in case.observations()), listed)


def _fails_with(cases: Iterable[CaseVerdict]) -> Table:
    """Return the key that lists the cases' failures, or no key if none of them said anything."""
    seen = _unlisted(cases, ())
    return {} if seen in ([], [NO_MESSAGE]) else {"fails_with": seen}


def subject(cases: Sequence[str]) -> str:
    """Name one case, or count several."""
    return CaseKey(cases[0]).label if len(cases) == 1 else count(len(cases), "case")
