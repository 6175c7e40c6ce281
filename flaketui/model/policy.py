"""What quarantine.toml says: thresholds, rules and quarantine entries."""

import fnmatch
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from flaketui.model.results import CaseKey


@dataclass(frozen=True)
class Rule:
    name: str
    cases: tuple[str, ...]
    checks: tuple[str, ...] = ()
    invariant: bool = False
    min_pass_rate: float | None = None

    def matches(self, case: str) -> bool:
        return self._pattern.match(case) is not None

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        # Only * is special: brackets and question marks are common in test ids.
        literal = (re.sub(r"[\[?]", r"[\g<0>]", pattern) for pattern in self.cases)
        return re.compile("|".join(map(fnmatch.translate, literal)))


@dataclass(frozen=True)
class Entry:
    case: str
    owner: str
    reason: str
    added: date
    expires: date
    floor: float
    renewed: date | None = None
    passes: int | None = None
    trials: int | None = None
    variants: tuple[str, ...] = ()
    issue: str | None = None

    def covers(self, variant: str) -> bool:
        return not self.variants or variant in self.variants

    def days_left(self, today: date) -> int:
        """0 on the last day that it counts, negative once it has expired."""
        return (self.expires - today).days


@dataclass(frozen=True)
class Policy:
    false_alarm_rate: float = 0.05
    slack: float = 0.0
    max_error_rate: float = 0.1
    max_quarantine_days: int = 90
    failure_exit_codes: tuple[int, ...] = (1, 100)
    infrastructure: tuple[str, ...] = ()
    expect: tuple[str, ...] = ()
    set: str | None = None  # these two come from a profile, and say what to run
    runs: int | None = None
    rules: tuple[Rule, ...] = ()
    quarantine: Mapping[str, Entry] = field(default_factory=dict)

    def entry_for(self, key: CaseKey) -> Entry | None:
        entry = self.quarantine.get(key.id)
        return entry if entry and entry.covers(key.variant) else None

    def entry_in_force(self, key: CaseKey, today: date) -> Entry | None:
        entry = self.entry_for(key)
        return entry if entry and entry.days_left(today) >= 0 else None

    def rules_for(self, case: str) -> list[Rule]:
        return [rule for rule in self.rules if rule.matches(case)]
