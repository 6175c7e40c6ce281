"""Which trials to run next.

A strategy is a pure function. It looks at the results so far, and returns the next batch, or None
to stop. `engine.run_strategies` runs what it asks for.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.comparing.drops import MIN_TRIALS
from flaketui.analysis.stats.intervals import failures_to_breach
from flaketui.analysis.trends.on_main import MainBranch
from flaketui.gate.catalogue import RuleId
from flaketui.gate.rates import RERUNS_FOR_A_RATE
from flaketui.gate.ruling import Ruling
from flaketui.model.baseline import Baseline
from flaketui.model.case_key import CaseKey
from flaketui.model.identity import canonical_id, portable_id
from flaketui.model.policy import Policy
from flaketui.model.results import RETRY
from flaketui.model.retries import needs_retry
from flaketui.model.trial import MOST_TRIALS_FOR_A_FLOOR, Design
from flaketui.model.words import count, some_of
from flaketui.runner.executor import Batch

_TRIALS_OF_A_SUSPECT = 20
_SUSPECT_P_VALUE = 0.3  # at or under this in the first stage, a case goes on to the second


@dataclass(frozen=True)
class SoFar:
    """What a strategy may look at."""

    batches: Sequence[Batch]  # those that it has asked for already
    ruling: Callable[[], Ruling]  # on every trial so far; computed only when it is called


Strategy = Callable[[SoFar], Batch | None]


def fixed(batch: Batch) -> Strategy:
    """Return the strategy that runs one batch, whatever its outcomes."""
    return lambda so_far: None if so_far.batches else batch


def new_cases(so_far: SoFar) -> Batch | None:
    """Run each case that the default branch has never seen `new_case_runs` times in all.

    These count as planned trials, since no outcome decides their number.
    """
    if so_far.batches:
        return None
    ruling = so_far.ruling()
    wanted, main = ruling.policy.new_case_runs, MainBranch(ruling.circumstances.main)
    if wanted == 1:
        return None
    trials = {
        case.key.id: wanted - case.planned.attempted
        for case in ruling.verdicts
        if case.build.measured
        and not case.trials.not_a_test
        and case.planned.attempted < wanted
        and all(map(main.is_new, ruling.verdicts.variants_of(case.key.id)))
    }
    if not trials:
        return None
    return Batch(trials, "planned", f"Running more trials of the new {some_of(list(trials))}")


def second_stage(so_far: SoFar) -> Batch | None:
    """Give more trials to the cases whose first stage of an adaptive run looked like a drop."""
    comparison = so_far.ruling().comparison
    if comparison is None or so_far.batches:
        return None
    trials = {
        pair.key.id: _TRIALS_OF_A_SUSPECT - pair.now.attempted
        for pair in comparison.pairs.values()
        if pair.lacks_second_stage
    }
    if not trials:
        return None
    return Batch(trials, "adaptive", f"Looking closer at {count(len(trials), 'case')}")


def rate_retries(so_far: SoFar) -> Batch | None:
    """Give a fixed number of further trials to a case whose rate was judged by one failure."""
    if so_far.batches:
        return None
    ruling = so_far.ruling()
    trials: dict[str, int] = {}
    for case in map(ruling.verdicts.__getitem__, ruling.reds):
        missing = RERUNS_FOR_A_RATE - sum(seen.origin == RETRY for seen in case.in_build())
        if missing > 0 and _rests_on_one_failure(case, ruling):
            trials[case.key.id] = max(missing, trials.get(case.key.id, 0))
    if not trials:
        return None
    return Batch(
        trials, "retry", f"Running more trials, to measure the pass rate of {some_of(list(trials))}"
    )


def floor_retries(so_far: SoFar) -> Batch | None:
    """Retry each quarantined case that has not passed, until its floor is tested.

    Each retry gets a fresh process, or a failure that follows the hash seed would repeat.
    """
    ruling = so_far.ruling()
    cases = [
        case.key.id
        for name in ruling.policy.quarantine
        for case in ruling.verdicts.of_entry(name)
        if _floor_is_untested(case, ruling)
    ]
    # A command may keep reporting one variant of a case, and never the one that failed.
    if not cases or len(so_far.batches) >= MOST_TRIALS_FOR_A_FLOOR:
        return None
    trials = dict.fromkeys(cases, 1)
    purpose = f"Running more trials, to test the floor of {some_of(list(trials))}"
    return Batch(trials, "retry", purpose, fresh_process=True)


GATE_STRATEGIES: tuple[Strategy, ...] = (new_cases, second_stage, rate_retries, floor_retries)


def adaptive_design(baseline: Baseline) -> Design:
    return Design(MIN_TRIALS, _TRIALS_OF_A_SUSPECT, _SUSPECT_P_VALUE, baseline.digest)


def first_stage(
    hashes: Mapping[CaseKey, str], policy: Policy, baseline: Baseline, today: date
) -> dict[str, int]:
    """Return the cases of an adaptive run that start with few trials, and how many.

    Those are the cases on which the baseline alone rules. `hashes` has each case's current hash.
    """

    cases = baseline.matched_to(hashes).cases

    def is_adaptive(key: CaseKey) -> bool:
        accepted = cases.get(key)
        has_other_rule = policy.rules_for(key.id) or policy.entry_in_force(key, today)
        if accepted is None or accepted.trials < MIN_TRIALS or has_other_rule:
            return False
        return accepted.describes(hashes[key])

    return {key.id: MIN_TRIALS for key in hashes if is_adaptive(key)}


def floor_trials(policy: Policy, variant: str, today: date, suite: str = "") -> dict[str, int]:
    """Return, for each excused case, the straight failures that test its floor, or 0 for none."""
    # A test runner knows a case by only one of the ways in which its entry may write its id.
    ids = {spell(case) for case in policy.quarantine for spell in (str, portable_id, canonical_id)}
    needs = {
        case: _failures_needed(CaseKey(case, variant, suite), policy, today) for case in sorted(ids)
    }
    return {case: needed for case, needed in needs.items() if needed is not None}


def _floor_is_untested(case: CaseVerdict, ruling: Ruling) -> bool:
    needed = _failures_needed(case.key, ruling.policy, ruling.circumstances.today)
    if not needed:
        return False
    # A results file is checked for missing retries without the policy, so count as it recorded.
    passes, failures, errors, skips = case.build
    excused = case.infrastructure_failures
    return needs_retry(passes, failures + excused, errors - excused, skips, needed=needed)


def _failures_needed(key: CaseKey, policy: Policy, today: date) -> int | None:
    """Return None for a case that no quarantine entry excuses."""
    entry = policy.entry_in_force(key, today)
    if entry is None or is_wholly_invariant(key.id, policy):
        return None
    return min(failures_to_breach(entry.floor) or 0, MOST_TRIALS_FOR_A_FLOOR)


def is_wholly_invariant(case: str, policy: Policy) -> bool:
    """Say whether an invariant covers the case itself, and not only some of its checks."""
    return any(rule.invariant and not rule.checks for rule in policy.rules_for(case))


def _rests_on_one_failure(case: CaseVerdict, ruling: Ruling) -> bool:
    """Say whether only a `min_pass_rate` rule stands against a case that failed its only run."""
    rules = {finding.rule for finding in ruling.on_cases[case.key] if finding.level == "red"}
    return rules == {RuleId.MIN_PASS_RATE} and case.planned.measured == case.planned.failures == 1
