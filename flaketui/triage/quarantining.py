"""Adding, changing, renewing and releasing quarantine entries, with what is proposed for each."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import date, timedelta

from flaketui.analysis.causes import LOOKS_LIKE_A_REGRESSION, has_fallen
from flaketui.analysis.stats.intervals import proposed_floor
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import CaseVerdict, worst_first
from flaketui.gate.entries import Standing, what_the_floor_catches
from flaketui.gate.ruling import Ruling
from flaketui.model.errors import FlaketuiError, did_you_mean
from flaketui.model.policy import Entry
from flaketui.model.results import CaseKey
from flaketui.model.text import encodable
from flaketui.model.words import count, some_of
from flaketui.store.toml.edits import Rewrite
from flaketui.store.toml.splice import Table
from flaketui.triage.owners import Owners
from flaketui.triage.staging import Step, Triage
from flaketui.workspace import Workspace

_USUAL_DAYS = 30
_ENOUGH_TO_CALL_BROKEN = 10


@dataclass(frozen=True)
class Terms:
    """What the user chose. None leaves a value as it is, or as proposed."""

    owner: str | None = None
    reason: str | None = None
    expires: date | None = None
    floor: float | None = None
    issue: str | None = None

    def over(self, table: Table) -> Table:
        chosen = {
            key: encodable(value).strip() if isinstance(value, str) else value
            for key, value in asdict(self).items()
            if value is not None
        }
        merged = {key: value for key, value in (table | chosen).items() if chosen.get(key) != ""}
        for key, fix in (("reason", "Say why it is noise."), ("owner", "Name who will fix it.")):
            if not merged.get(key):
                raise FlaketuiError(f"The {key} is missing", fix)
        return merged


@dataclass(frozen=True)
class Target:
    """A case to quarantine: the named variants, or all of them."""

    id: str
    variants: tuple[str, ...]
    cases: list[CaseVerdict]  # worst first

    @property
    def label(self) -> str:
        return CaseKey(self.id, ", ".join(self.variants)).label

    @property
    def evidence(self) -> Tally:
        """That of the worst variant, since the floor has to hold for each."""
        return self.cases[0].tally if self.cases else Tally()

    @property
    def never_passed(self) -> bool:
        return any(case.tally.attempted and not case.tally.passes for case in self.cases)

    @property
    def is_thin(self) -> bool:
        return self.evidence.measured < _ENOUGH_TO_CALL_BROKEN


class Quarantining:
    def __init__(self, triage: Triage) -> None:
        self._triage = triage
        self._owners = Owners(triage.workspace.repo)

    @property
    def today(self) -> date:
        return self._triage.ruling.circumstances.today

    def target(self, case: str, variants: Sequence[str] = ()) -> Target:
        known = self._triage.ruling.verdicts.variants_of(case)
        chosen = (each for each in known if not variants or each.key.variant in variants)
        return Target(case, tuple(variants), worst_first(chosen))

    def typed_target(self, case: str, variants: Sequence[str]) -> Target:
        """Return the target that a user named, or raise if it is unknown or already covered."""
        target, workspace = self.target(case, variants), self._triage.workspace
        entry = self._triage.ruling.policy.quarantine.get(case)
        if entry and all(map(entry.covers, variants or [""])):
            fix = "Use `flaketui quarantine renew` for more time, or remove it first."
            problem = f"{target.label} is already quarantined"
            raise FlaketuiError(problem, fix, file=workspace.policy_path)
        if workspace.paths:
            require_case(case, workspace, variants)
        return target

    def targets(self, keys: Iterable[CaseKey]) -> list[Target]:
        variants: dict[str, list[str]] = {}
        for key in keys:
            variants.setdefault(key.id, []).append(key.variant)
        return [self.target(case, () if "" in each else each) for case, each in variants.items()]

    def obstacle(self, target: Target) -> str | None:
        """Why a quarantine would excuse nothing."""
        if any(case.trials.not_a_test for case in target.cases):
            return f"{target.label} is a collection, build or hook failure, not a test"
        for rule in self._triage.ruling.policy.rules_for(target.id):
            if rule.invariant and not rule.checks:
                return f'{target.label} is under the invariant "{rule.name}", which nothing excuses'
        return None

    def proposal(self, target: Target) -> Table:
        evidence = target.evidence
        if entry := self._triage.ruling.policy.quarantine.get(target.id):
            # An id has one entry. Its floor stays, or joining would loosen it for the others.
            table = dict(self.current(target.id))
            table.pop("variants", None)
            joined = sorted({*entry.variants, *target.variants})
            return table | ({"variants": joined} if entry.variants and target.variants else {})
        return {
            "owner": self._owners.of(target.cases[0].trials if target.cases else None),
            "reason": "",
            "added": self.today,
            "expires": self._usual_expiry(),
            **({"passes": evidence.passes, "trials": evidence.measured} if target.cases else {}),
            "floor": _floor_for(target.cases),
            **({"variants": list(target.variants)} if target.variants else {}),
        }

    def renewal(self, case: str) -> Table:
        """A fresh floor, unless a rate is under the old one: that must not become normal."""
        table = self.current(case) | {"renewed": self.today, "expires": self._usual_expiry()}
        standing = self._triage.ruling.standing(case)
        cases = [each for each in standing.cases if each.tally.measured]
        if cases and all((each.tally.rate or 0) >= standing.entry.floor for each in cases):
            table["floor"] = _floor_for(cases)
        return table

    def add(self, targets: Sequence[Target], terms: Terms) -> Step:
        for target in targets:
            if obstacle := self.obstacle(target):
                raise FlaketuiError(obstacle, "It cannot be quarantined: fix it instead.")
        tables = {target.id: terms.over(self.proposal(target)) for target in targets}
        return self._step("Quarantine", tables)

    def change(self, cases: Sequence[str], terms: Terms) -> Step:
        return self._step(
            "Edit the quarantine of", {case: terms.over(self.current(case)) for case in cases}
        )

    def renew(self, cases: Sequence[str], terms: Terms) -> Step:
        return self._step(
            "Renew the quarantine of", {case: terms.over(self.renewal(case)) for case in cases}
        )

    def release(self, cases: Sequence[str]) -> Step:
        for case in cases:
            self.current(case)
        return self._step("Release", dict.fromkeys(cases))

    def _step(self, verb: str, tables: dict[str, Table] | dict[str, None]) -> Step:
        edits = tuple(
            Rewrite(("quarantine", case), self._triage.table(("quarantine", case)), table)
            for case, table in tables.items()
        )
        return Step(f"{verb} {subject(list(tables))}", edits)

    def current(self, case: str) -> Table:
        table = self._triage.table(("quarantine", case))
        if table is None:
            listing = "`flaketui quarantine list` shows what is."
            fix = did_you_mean(case, self._triage.ruling.policy.quarantine, listing)
            file = self._triage.workspace.policy_path
            raise FlaketuiError(f"{CaseKey(case).label} is not quarantined", fix, file=file)
        return table

    def _usual_expiry(self) -> date:
        longest = self._triage.ruling.policy.max_quarantine_days
        return self.today + timedelta(min(_USUAL_DAYS, longest))


def require_case(case: str, workspace: Workspace, variants: Sequence[str] = ()) -> None:
    """Raise if the results lack a case, or one of these variants of it."""
    label, file = CaseKey(case).label, some_of(workspace.paths)
    known = [each.key.variant for each in workspace.ruling.verdicts.variants_of(case)]
    if not known:
        ids = [key.id for key in workspace.loaded.results.cases]
        same_name = [each for each in ids if each.endswith("::" + case.rpartition("::")[2])]
        fix = did_you_mean(case, ids, "`flaketui report` lists the ids.")
        fix = f'Did you mean "{same_name[0]}"?' if same_name else fix
        raise FlaketuiError(f"there is no case {label}", fix, file=file)
    for variant in variants:
        if variant not in known:
            fix = f"It has: {some_of(known, 10)}." if any(known) else "Leave out --variant."
            raise FlaketuiError(f'{label} has no variant "{variant}"', fix, file=file)


def refuse_broken(targets: Sequence[Target]) -> None:
    """Raise if a case never passed."""
    for target in targets:
        if target.never_passed:
            first = "Run more trials to tell, or" if target.is_thin else "Fix it, or"
            problem = (
                f"{target.label} did not pass ({target.evidence.fraction}), so it may be a bug"
            )
            raise FlaketuiError(
                problem, f"{first} add --broken to quarantine it with a floor of 0."
            )


def _floor_for(cases: Iterable[CaseVerdict]) -> float:
    tallies = [case.tally for case in cases if case.tally.attempted]
    return min((proposed_floor(each.passes, each.measured) for each in tallies), default=0.0)


def subject(cases: Sequence[str]) -> str:
    return CaseKey(cases[0]).label if len(cases) == 1 else count(len(cases), "case")


def cautions(standing: Standing, before: Entry | None, ruling: Ruling) -> list[str]:
    """What to know about an entry that is being made, or changed from `before`."""
    entry, said = standing.entry, []
    for case in standing.cases[:1]:
        cause = ruling.cause(case)
        if cause and (cause.name in LOOKS_LIKE_A_REGRESSION or has_fallen(case)):
            said.append(f"This looks like a regression, not noise. {cause.evidence}")
    if before and before.variants and before.variants != entry.variants:
        others = some_of(before.variants)
        said.append(f"It joins the entry for {others}: they share one owner, reason and floor.")
    if before and before.floor != entry.floor:
        way = "drops" if entry.floor < before.floor else "rises"
        said.append(f"The floor {way} from {before.floor:g} to {entry.floor:g}.")
    tallies = [case.tally for case in standing.cases]
    if tallies and not any(each.failures or each.errors for each in tallies):
        said.append("Nothing failed in these results, so there is nothing to excuse yet.")
    return [*said, what_the_floor_catches(entry.floor)]
