"""What the gate concluded about a build. `evaluation.evaluate` makes it."""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.comparing.drops import MIN_TRIALS, WARNING_P_VALUE, Comparison, accepted_for
from flaketui.analysis.comparing.what_changed import (
    Change,
    Improvement,
    find_changes,
    find_improvements,
)
from flaketui.analysis.explaining.causes import Cause, cause_of
from flaketui.analysis.grouping.problems import Problems, find_problems
from flaketui.analysis.trends.on_main import MainBranch, OnMain
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.cache import Cache
from flaketui.gate.cases import verdict_on_build
from flaketui.gate.catalogue import Level, RuleId
from flaketui.gate.entries import Standing, notes_on, standing_of
from flaketui.gate.findings import Circumstances, Finding
from flaketui.gate.metrics import Changes, changes_since
from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.case_key import CaseKey
from flaketui.model.history import MainHistory
from flaketui.model.policy import Policy

Colour = Literal["green", "red", "undecided"]

_MANY_FLAKY = 10
_EXCUSES = (RuleId.QUARANTINED, RuleId.INHERITED)


@dataclass(frozen=True)
class Ruling:
    """All that the gate concluded about one build, and what it concluded it from.

    The reports and the console work from this. Users' programs get `api.Ruling`, a small view
    of it that stays the same from release to release.
    """

    verdicts: Verdicts
    policy: Policy
    circumstances: Circumstances
    on_build: list[Finding]
    on_cases: Mapping[CaseKey, list[Finding]]  # only the cases that have findings
    baseline: Baseline | None = None
    comparison: Comparison | None = None  # None too if the baseline is another suite's
    _cache: Cache = field(default_factory=Cache, compare=False, repr=False)

    @cached_property
    def colour(self) -> Colour:
        levels = {
            each.level for found in (self.on_build, *self.on_cases.values()) for each in found
        }
        if "red" in levels:
            return "red"
        return "undecided" if "undecided" in levels else "green"

    @cached_property
    def findings(self) -> list[Finding]:
        """Red findings, then undecided ones, then notes. Within a level, the worst case leads."""
        keys = sorted(self.on_cases, key=self._urgency)
        findings = [
            *self.circumstances.loosened,
            *(finding for finding in self.on_build if finding.level != "red"),
            *self._many_flaky(),
            *(finding for key in keys for finding in self.on_cases[key]),
            *(finding for finding in self.on_build if finding.level == "red"),
            *self._notes_on_entries(),
        ]
        return sorted(findings, key=lambda finding: get_args(Level).index(finding.level))

    def standing(self, case: str) -> Standing:
        """Return where the quarantine entry for this case id stands."""
        entry = self.policy.quarantine[self.policy.entry_id(case)]
        return standing_of(entry, self.verdicts, self.circumstances.today)

    def accepted(self, case: CaseVerdict) -> Accepted | None:
        """Return the case's counts in the baseline, unless it is new or was edited."""
        return accepted_for(case, self.baseline)

    def on_main(self, case: CaseVerdict) -> OnMain | None:
        """Return what the case does on the default branch, if builds of its suite are stored."""
        return self._main_branch.status_of(case)

    @cached_property
    def _main_branch(self) -> MainBranch:
        return self._cache.call(main_branch_of, self.verdicts, self.circumstances.main)

    def cause(self, case: CaseVerdict) -> Cause | None:
        find = self._cache.call(_cause_finder, self.verdicts, self.baseline, self.comparison)
        return find(case.key, len(case.trials))

    @property
    def problems(self) -> Problems:
        """The problems among the trials that the verdicts rest on, which may include history."""
        return self._cache.call(_problems, self.verdicts, self.verdicts.results.trials)

    @property
    def build_problems(self) -> Problems:
        """The problems among the trials that the gate rules on."""
        return self._cache.call(_build_problems, self.verdicts, self.verdicts.results.trials)

    @property
    def changes(self) -> list[Change]:
        """What differs from the baseline or, for cases that it lacks, from the previous build."""
        trials = self.verdicts.results.trials
        return self._cache.call(_changes, self.verdicts, self.baseline, trials)

    @property
    def improvements(self) -> list[Improvement]:
        """The cases that got significantly better since then."""
        trials = self.verdicts.results.trials
        return self._cache.call(_improvements, self.verdicts, self.baseline, trials)

    @property
    def metric_changes(self) -> Changes:
        """How each metric differs from the baseline."""
        return cached_metric_changes(self._cache, self.verdicts, self.policy, self.baseline)

    @cached_property
    def reds(self) -> dict[CaseKey, RuleId]:
        """The cases that are red, each with the first rule that makes it so."""
        pairs = self.on_cases.items()
        return {
            key: each.rule for key, found in pairs for each in found[::-1] if each.level == "red"
        }

    def blames(self, key: CaseKey) -> bool:
        """Say whether this case makes the build red."""
        return key in self.reds

    def excuses(self, key: CaseKey) -> RuleId | None:
        """Return the rule that excused this case's failures, if one did."""
        rules = (finding.rule for finding in self.on_cases.get(key, ()))
        return next((rule for rule in rules if rule in _EXCUSES), None)

    def badness(self, case: CaseVerdict) -> tuple[object, ...]:
        """Return a key that sorts worst first: the clearest drop, then the lowest rate."""
        pair = self.comparison.pairs.get(case.key) if self.comparison else None
        return pair.p_value if pair and pair.p_value <= WARNING_P_VALUE else 1, case.tally.badness

    def _urgency(self, key: CaseKey) -> tuple[object, ...]:
        inexcusable = self.on_cases[key][0].rule in (RuleId.INVARIANT, RuleId.NOT_A_TEST)
        return not inexcusable, self.badness(self.verdicts[key]), key

    def _notes_on_entries(self) -> Iterator[Finding]:
        is_partial = self.circumstances.partial or any(
            run.selection or run.incomplete or run.stopped_early or run.shard
            for run in self.verdicts.results.runs
        )
        for entry in self.policy.quarantine:
            yield from notes_on(
                self.standing(entry), self.circumstances.commands, is_partial=is_partial
            )

    def _many_flaky(self) -> list[Finding]:
        flaky = sum(
            findings[0].rule is RuleId.FAILURE and verdict_on_build(self.verdicts[key]) == "flaky"
            for key, findings in self.on_cases.items()
        )
        if flaky < _MANY_FLAKY or self.comparison:
            return []
        accept = self.circumstances.commands.accept()
        return [Finding.of(RuleId.MANY_FLAKY, cases=flaky, trials=MIN_TRIALS, accept=accept)]


def main_branch_of(_verdicts: Verdicts, history: MainHistory) -> MainBranch:
    return MainBranch(history)


def cached_metric_changes(
    cache: Cache, verdicts: Verdicts, policy: Policy, baseline: Baseline | None
) -> Changes:
    """It is cached on the parts of the policy that it reads, so that other edits stay quick."""
    read = Policy(false_alarm_rate=policy.false_alarm_rate, metrics=policy.metrics)
    return cache.call(_changes_since, baseline, verdicts, read, verdicts.results.trials)


def _changes_since(
    baseline: Baseline | None, verdicts: Verdicts, policy: Policy, _trials: int
) -> Changes:
    return changes_since(baseline, verdicts, verdicts, policy) if baseline else {}


def _problems(verdicts: Verdicts, _trials: int) -> Problems:
    return find_problems(case for case in verdicts if case.tally.failures or case.tally.errors)


def _build_problems(verdicts: Verdicts, _trials: int) -> Problems:
    return find_problems(verdicts.troubled(), CaseVerdict.in_build)


def _changes(verdicts: Verdicts, baseline: Baseline | None, _trials: int) -> list[Change]:
    return find_changes(verdicts, baseline)


def _improvements(verdicts: Verdicts, baseline: Baseline | None, _trials: int) -> list[Improvement]:
    return find_improvements(verdicts, baseline)


def _cause_finder(
    verdicts: Verdicts, baseline: Baseline | None, comparison: Comparison | None
) -> Callable[[CaseKey, int], Cause | None]:
    """Return a function that finds a case's cause once for each number of its trials."""
    runs = verdicts.results.runs
    return functools.cache(lambda key, _: cause_of(verdicts[key], runs, baseline, comparison))
