"""What quarantine.toml says: thresholds, rules and quarantine entries."""

import sys
from collections.abc import Iterable, Mapping
from datetime import date
from functools import cached_property
from operator import attrgetter
from typing import Annotated, Literal

from msgspec import Meta, Struct

from flaketui.model.case_key import CaseKey
from flaketui.model.globs import GlobIndex, Globs
from flaketui.model.identity import canonical_id, title_id
from flaketui.model.schema import Coerce, Count, Positive, Share, Text, Texts, as_list

_Chance = Annotated[float, Meta(gt=0, lt=1, description="a number between 0 and 1, such as 0.05")]
_ExitCodes = Annotated[tuple[int, ...], Meta(description="a list of numbers, such as [1, 100]")]
_Variants = Annotated[
    tuple[str, ...], Meta(description='a list of text, such as ["linux"]'), Coerce(as_list)
]
_Issue = Annotated[
    str,
    Meta(description="a link or a number"),
    Coerce(lambda value: str(value) if type(value) is int else value),
]

_LARGEST = sys.float_info.max  # TOML has inf and nan, which these bounds refuse
_Limit = Annotated[float, Meta(ge=-_LARGEST, le=_LARGEST, description="a number, such as 0.8")]
_Tolerance = Annotated[
    Annotated[float, Meta(ge=0, le=_LARGEST)] | Annotated[str, Meta(pattern=r"^\d*\.?\d+ ?%$")],
    Meta(description='a number, 0 or more, or a percentage in quotes: 0.02 or "5%"'),
]
_Better = Annotated[Literal["higher", "lower"], Meta(description='"higher" or "lower"')]
_Statistic = Annotated[Literal["mean", "p95"], Meta(description='"mean" or "p95"')]


class Rule(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """A table under [policy.rules]: what the matching cases must do, whatever their history."""

    name: str
    cases: Texts
    checks: Texts = ()
    invariant: bool = False
    min_pass_rate: Share | None = None  # of each case
    min_mean_pass_rate: Share | None = None  # of the cases together

    def matches(self, case: str) -> bool:
        return self.globs.matches(case)

    @cached_property
    def globs(self) -> Globs:
        return Globs(self.cases)


class MetricRule(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """A table under [policy.metrics]: how bad a score, a duration, tokens or cost may get."""

    name: str
    tolerance: _Tolerance = 0.0
    limit: _Limit | None = None
    better: _Better | None = None  # by default, whichever is usual for the metric
    statistic: _Statistic = "mean"
    cases: Texts = ("*",)

    def matches(self, case: str) -> bool:
        return self._scope.matches(case)

    @cached_property
    def _scope(self) -> Rule:
        return Rule(self.name, self.cases)

    def allowance(self, baseline: float) -> float:
        """Return how much worse than this value is accepted."""
        if isinstance(self.tolerance, str):
            return float(self.tolerance.removesuffix("%")) / 100 * abs(baseline)
        return self.tolerance

    @property
    def tolerance_text(self) -> str:
        return self.tolerance if isinstance(self.tolerance, str) else f"{self.tolerance:g}"


class Entry(Struct, frozen=True):
    """A table under [quarantine]: one case that may fail for a while. Teams may add other keys."""

    case: str
    owner: Text
    reason: Text
    added: date
    expires: date
    floor: Share
    renewed: date | None = None
    passes: Count | None = None
    trials: Count | None = None
    variants: _Variants = ()  # none stands for all, and "" for the trials that have no variant
    suite: Texts = ()
    fails_with: Texts | None = None  # None excuses any failure
    issue: _Issue | None = None

    def covers(self, key: CaseKey) -> bool:
        """Say whether the entry is for this suite and variant of its case."""
        if self.suite and key.suite and key.suite not in self.suite:
            return False
        return not self.variants or key.variant in self.variants

    def days_left(self, today: date) -> int:
        """Return 0 on the last day that the entry counts, and less once it has expired."""
        return (self.expires - today).days


class Policy(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """The keys of [policy], as a profile may have changed them, with the rules and the entries."""

    false_alarm_rate: _Chance = 0.05
    slack: Share = 0.0
    max_error_rate: Share = 0.1
    max_quarantine_days: Positive = 90
    failure_exit_codes: _ExitCodes = (1, 100)
    infrastructure: Texts = ()
    expect: Texts = ()
    excuse_inherited: bool = False
    new_case_runs: Positive = 1
    default_branch: Text | None = None
    set: Text | None = None  # only a profile has these two, which say what to run
    runs: Positive | None = None
    rules: tuple[Rule, ...] = ()
    metrics: tuple[MetricRule, ...] = ()
    quarantine: Mapping[str, Entry] = {}

    def entry_for(self, key: CaseKey) -> Entry | None:
        """Return the entry that covers the case, however its id is written there."""
        entries = self._entries_of(key.id)
        return next((entry for entry in entries if entry.covers(key)), None)

    def entry_id(self, case: str) -> str:
        """Return the id as its entry has it, or as given if it has no entry."""
        entries = self._entries_of(case)
        return entries[0].case if entries and case not in self.quarantine else case

    def _entries_of(self, case: str) -> list[Entry]:
        """Jest's two reports name a test with and without its file. An entry serves both."""
        if not self.quarantine:
            return []
        by_id = self._entries_by_id
        own = by_id.get(canonical_id(case)) or self._entries_by_title_id.get(case)
        return own or by_id.get(title_id(case) or "", [])

    @cached_property
    def _entries_by_title_id(self) -> dict[str | None, list[Entry]]:
        by_id: dict[str | None, list[Entry]] = {}
        for case, entries in self._entries_by_id.items():
            by_id.setdefault(title_id(case), []).extend(entries)
        return by_id

    @cached_property
    def _entries_by_id(self) -> dict[str, list[Entry]]:
        """One id may have an entry for each way to write it. The one that lasts longest leads."""
        by_id: dict[str, list[Entry]] = {}
        for entry in sorted(self.quarantine.values(), key=attrgetter("expires"), reverse=True):
            by_id.setdefault(canonical_id(entry.case), []).append(entry)
        return by_id

    def entry_in_force(self, key: CaseKey, today: date) -> Entry | None:
        entry = self.entry_for(key)
        return entry if entry and entry.days_left(today) >= 0 else None

    def metric_rule(self, name: str) -> MetricRule | None:
        return next((rule for rule in self.metrics if rule.name == name), None)

    def rules_for(self, case: str) -> list[Rule]:
        """Return the rules that match the id, in the file's order."""
        return [self.rules[at] for at in self._rule_index.positions(case)] if self.rules else []

    def keys_by_rule(self, keys: Iterable[CaseKey]) -> dict[str, list[CaseKey]]:
        """Return the cases that each rule matches, by its name."""
        matched: dict[str, list[CaseKey]] = {rule.name: [] for rule in self.rules}
        for key in keys if self.rules else ():
            for rule in self.rules_for(key.id):
                matched[rule.name].append(key)
        return matched

    @cached_property
    def _rule_index(self) -> GlobIndex:
        return GlobIndex([rule.globs for rule in self.rules])
