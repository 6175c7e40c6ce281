"""The one gate function, and the ruling that it gives."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from flaketui.analysis.causes import Cause, cause_of
from flaketui.analysis.drops import MIN_TRIALS, WARNING_P_VALUE, Comparison, accepted_for
from flaketui.analysis.verdicts import CaseVerdict, Verdicts
from flaketui.gate.build import rule_on_build
from flaketui.gate.cases import rule_on_case, verdict_on_build
from flaketui.gate.entries import Standing, notes_on, standing_of
from flaketui.gate.findings import Circumstances, Finding
from flaketui.gate.regressions import BaselineRule
from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.policy import Policy
from flaketui.model.results import CaseKey

Colour = Literal["green", "red", "undecided"]

_MANY_FLAKY = 10
_OF_THE_COMPARISON = ("suite", "early_warning", "never_passed")
_LEVELS = ("red", "undecided", "note")


@dataclass(frozen=True)
class Ruling:
    verdicts: Verdicts
    policy: Policy
    circumstances: Circumstances
    on_build: list[Finding]
    on_cases: Mapping[CaseKey, list[Finding]]  # only the cases that have findings
    baseline: Baseline | None = None
    comparison: Comparison | None = None  # None too if the baseline is another suite's
    _causes: dict[CaseKey, tuple[CaseVerdict, Cause | None]] = field(
        default_factory=dict, compare=False, repr=False
    )
    # The latest ruling on all runs as one. Successive rulings share it, to spare each other work.
    _pooled: list["Ruling"] = field(default_factory=list, compare=False, repr=False)

    @cached_property
    def colour(self) -> Colour:
        if self.reds:
            return "red"
        levels = {
            each.level for found in (self.on_build, *self.on_cases.values()) for each in found
        }
        if "red" in levels:
            return "red"
        return "undecided" if "undecided" in levels else "green"

    @cached_property
    def findings(self) -> list[Finding]:
        """Red, undecided, then notes. The worst case leads the red, and the build the others."""
        keys = sorted(self.on_cases, key=self._urgency)
        findings = [
            *self.circumstances.loosened,
            *(finding for finding in self.on_build if finding.level != "red"),
            *self._advice(),
            *(finding for key in keys for finding in self.on_cases[key]),
            *(finding for finding in self.on_build if finding.level == "red"),
            *self._notes_on_entries(),
        ]
        return sorted(findings, key=lambda finding: _LEVELS.index(finding.level))

    @cached_property
    def is_red_if_pooled(self) -> bool:
        """Whether `gate`, which takes all its paths as one build, would be red where this is not.

        Without commits, nothing shows that the earlier runs were not of this very build.
        """
        verdicts = self.verdicts
        if (
            self.colour == "red"
            or verdicts.timeline.build_from is not None
            or not verdicts.has_history
        ):
            return False
        last = self._pooled[0] if self._pooled else None
        pooled = last.verdicts if last else Verdicts(verdicts.results)
        self._pooled[:] = [rule_on(pooled, self.policy, self.circumstances, self.baseline, last)]
        return self._pooled[0].colour == "red"

    def standing(self, case: str) -> Standing:
        return standing_of(self.policy.quarantine[case], self.verdicts, self.circumstances.today)

    def accepted(self, case: CaseVerdict) -> Accepted | None:
        return accepted_for(case, self.baseline)

    def cause(self, case: CaseVerdict) -> Cause | None:
        known = self._causes.get(case.key)
        if known is None or known[0] is not case:
            cause = cause_of(case, self.verdicts.results.runs, self.baseline, self.comparison)
            known = self._causes[case.key] = case, cause
        return known[1]

    @cached_property
    def reds(self) -> dict[CaseKey, str]:
        """The cases that are red, each with the first rule that makes it so."""
        pairs = self.on_cases.items()
        return {
            key: each.rule for key, found in pairs for each in found[::-1] if each.level == "red"
        }

    def blames(self, key: CaseKey) -> bool:
        return key in self.reds

    def excuses(self, key: CaseKey) -> bool:
        return any(finding.rule == "quarantined" for finding in self.on_cases.get(key, ()))

    def badness(self, case: CaseVerdict) -> tuple[object, ...]:
        """Sorts worst first: the clearest drop from the baseline, then the lowest rate."""
        pair = self.comparison.pairs.get(case.key) if self.comparison else None
        return pair.p_value if pair and pair.p_value <= WARNING_P_VALUE else 1, case.tally.badness

    def _urgency(self, key: CaseKey) -> tuple[object, ...]:
        inexcusable = self.on_cases[key][0].rule in ("invariant", "not_a_test")
        return not inexcusable, self.badness(self.verdicts[key]), key

    def _notes_on_entries(self) -> Iterator[Finding]:
        is_partial = self.circumstances.partial or any(
            run.selection or run.incomplete or run.shard for run in self.verdicts.results.runs
        )
        for entry in self.policy.quarantine:
            yield from notes_on(self.standing(entry), is_partial=is_partial)

    def _advice(self) -> list[Finding]:
        flaky = sum(
            findings[0].rule == "failure" and verdict_on_build(self.verdicts[key]) == "flaky"
            for key, findings in self.on_cases.items()
        )
        if flaky < _MANY_FLAKY or self.comparison:
            return []
        detail = (
            f"{flaky:,} flaky cases are red. Quarantining that many one by one never ends: "
            "accept a baseline first, so that only a drop is red. That takes "
            f"{MIN_TRIALS} trials of each in every build: "
            f"{self.circumstances.commands.accept()}"
        )
        return [Finding("note", "many_flaky", detail)]


def rule_on(
    verdicts: Verdicts,
    policy: Policy,
    circumstances: Circumstances,
    baseline: Baseline | None = None,
    previous: Ruling | None = None,
) -> Ruling:
    """Given the `previous` ruling on this build, only what its entries touch is ruled again."""
    if verdicts.infrastructure != policy.infrastructure:
        verdicts = Verdicts(verdicts.results, policy.infrastructure, verdicts.timeline)
    if previous and _differs_only_in_entries(previous, policy, circumstances, baseline):
        return _amended(previous, policy, circumstances)
    on_build, against = list(rule_on_build(verdicts, policy, circumstances)), None
    if baseline and any(verdicts.variants_of(key.id) for key in baseline.cases):
        against = BaselineRule(verdicts, policy, baseline, circumstances)
        on_build += [*against.on_build(), *against.on_comparison()]
    elif baseline and verdicts.results.cases:
        detail = (
            "The baseline shares no case with this build, so it is left out as another suite's."
        )
        on_build.append(Finding("note", "other_baseline", detail))
    on_cases = _on_cases({}, verdicts, policy, circumstances, against)
    comparison = against.comparison if against else None
    return Ruling(verdicts, policy, circumstances, on_build, on_cases, baseline, comparison)


def _amended(previous: Ruling, policy: Policy, circumstances: Circumstances) -> Ruling:
    verdicts, on_build, against = previous.verdicts, previous.on_build, None
    before, after = previous.policy.quarantine, policy.quarantine
    touched = [case for case in {*before, *after} if before.get(case) != after.get(case)]
    cases = [variant for case in sorted(touched) for variant in verdicts.variants_of(case)]
    if previous.baseline and previous.comparison:
        against = BaselineRule(
            verdicts, policy, previous.baseline, circumstances, previous.comparison, cases
        )
        on_build = [each for each in on_build if each.rule not in _OF_THE_COMPARISON]
        on_build += against.on_comparison()
        cases += map(verdicts.__getitem__, against.comparison.suspects)
    return replace(
        previous,
        policy=policy,
        circumstances=circumstances,
        on_build=on_build,
        on_cases=_on_cases(dict(previous.on_cases), cases, policy, circumstances, against),
        comparison=against.comparison if against else None,
        _causes={} if against else previous._causes,
    )


def _on_cases(
    found: dict[CaseKey, list[Finding]],
    cases: Iterable[CaseVerdict],
    policy: Policy,
    circumstances: Circumstances,
    against: BaselineRule | None,
) -> dict[CaseKey, list[Finding]]:
    for case in cases:
        if findings := rule_on_case(case, policy, circumstances.today, against):
            found[case.key] = findings
        else:
            found.pop(case.key, None)
    return found


def _differs_only_in_entries(
    previous: Ruling, policy: Policy, circumstances: Circumstances, baseline: Baseline | None
) -> bool:
    return (
        baseline is previous.baseline
        and replace(previous.policy, quarantine={}) == replace(policy, quarantine={})
        and previous.circumstances == circumstances
    )
