"""Which trials a gated run still needs, once it has seen its first ones."""

from collections.abc import Mapping
from datetime import date

from flaketui.analysis.drops import MIN_TRIALS
from flaketui.analysis.stats.intervals import failures_to_breach
from flaketui.gate.ruling import Ruling
from flaketui.model.baseline import Baseline
from flaketui.model.policy import Policy
from flaketui.model.results import CaseKey
from flaketui.model.trial import MOST_TRIALS_FOR_A_FLOOR, Design

_TRIALS_OF_A_SUSPECT = 20
_SUSPECT = 0.3  # the p-value of the first stage at which a case goes on


def adaptive_design(baseline: Baseline) -> Design:
    return Design(MIN_TRIALS, _TRIALS_OF_A_SUSPECT, _SUSPECT, baseline.digest)


def first_stage(
    hashes: Mapping[str, str], policy: Policy, baseline: Baseline, today: date
) -> dict[str, int]:
    """Only a case that the baseline alone rules on can make do with few trials."""

    def is_adaptive(case: str) -> bool:
        accepted = baseline.cases.get(CaseKey(case))
        has_other_rule = policy.rules_for(case) or policy.entry_in_force(CaseKey(case), today)
        return bool(accepted and accepted.describes(hashes[case]) and not has_other_rule)

    return dict.fromkeys(filter(is_adaptive, hashes), MIN_TRIALS)


def second_stage(ruling: Ruling) -> dict[str, int]:
    pairs = ruling.comparison.pairs.values() if ruling.comparison else ()
    return {
        pair.key.id: _TRIALS_OF_A_SUSPECT - pair.now.attempted
        for pair in pairs
        if pair.lacks_second_stage
    }


def floor_trials(policy: Policy, variant: str, today: date) -> dict[str, int]:
    """For each excused case, the straight failures that would show it under its floor, or 0."""
    needs = {
        case: _floor_trials_of(CaseKey(case, variant), policy, today) for case in policy.quarantine
    }
    return {case: needed for case, needed in needs.items() if needed is not None}


def unsettled_in_quarantine(ruling: Ruling) -> list[str]:
    """Cases that have not passed, and that more failures would show to be under their floor."""
    policy, today = ruling.policy, ruling.circumstances.today
    return [
        case.key.id
        for name in policy.quarantine
        for case in ruling.verdicts.variants_of(name)
        if not case.build.passes
        and case.build.attempted < MOST_TRIALS_FOR_A_FLOOR
        and 0
        < case.build.failures + case.infrastructure_failures
        < (_floor_trials_of(case.key, policy, today) or 0)
    ]


def _floor_trials_of(key: CaseKey, policy: Policy, today: date) -> int | None:
    entry = policy.entry_in_force(key, today)
    if not entry or any(rule.invariant and not rule.checks for rule in policy.rules_for(key.id)):
        return None
    needed = failures_to_breach(entry.floor) or 0
    return needed if needed <= MOST_TRIALS_FOR_A_FLOOR else 0
