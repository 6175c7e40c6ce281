"""Which `min_pass_rate` rules apply to a case, and what each one counts."""

from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

from flaketui.analysis.case_verdict import CaseVerdict, Observation
from flaketui.analysis.stats.intervals import passes_required
from flaketui.analysis.stats.tally import Tally
from flaketui.model.baseline import Accepted
from flaketui.model.policy import Rule
from flaketui.model.results import FAIL, PASS, PLANNED, RETRY

RERUNS_FOR_A_RATE = 10


class Rated(NamedTuple):
    """One `min_pass_rate` rule, the trials that it counts, and the passes that it requires."""

    rule: Rule
    tally: Tally
    required: int

    @property
    def missed(self) -> bool:
        return self.tally.passes < self.required


class Rating(NamedTuple):
    """The rules that apply to a case, and how many of its failures none of them covers."""

    rated: list[Rated]
    other_failures: int


def measured_in_build(case: CaseVerdict) -> list[Observation]:
    return [seen for seen in case.in_build() if seen.outcome in (PASS, FAIL)]


def tally_checks(trials: Iterable[Observation], names: Set[str]) -> Tally:
    """Count the trials that recorded any of these checks. A trial passes if all of them did."""
    recorded = (
        [check.passed for check in seen.evidence.checks if check.name in names] for seen in trials
    )
    return Tally.of(PASS if all(results) else FAIL for results in recorded if results)


def previous(case: CaseVerdict, names: Set[str], accepted: Accepted | None) -> Tally | None:
    """Return these checks' counts in the baseline if it tells, else in the previous run."""
    if accepted and accepted.passes == accepted.trials:
        return Tally(accepted.passes)
    known = [
        Tally(passes, trials - passes)
        for name, passes, trials in (accepted.checks if accepted else ())
        if name in names
    ]
    # Of two checks that both failed at times, it is unknown how often they failed together.
    if known and sum(bool(each.failures) for each in known) <= 1:
        return max(known, key=lambda each: each.failures)
    if not case.build_from:
        return None
    earlier = [
        seen
        for seen in case.history()
        if seen.step < case.build_from and seen.origin == PLANNED and seen.outcome in (PASS, FAIL)
    ]
    tally = tally_checks((seen for seen in earlier if seen.step == earlier[-1].step), names)
    return tally if tally.measured else None


def check_rates(
    case: CaseVerdict, accepted: Accepted | None
) -> dict[str, tuple[Tally, Tally | None]]:
    """Return each check's counts in the build's planned trials, and its previous counts."""
    planned = [seen for seen in measured_in_build(case) if seen.origin == PLANNED]
    names = dict.fromkeys(check.name for seen in planned for check in seen.evidence.checks)
    return {
        name: (tally_checks(planned, {name}), previous(case, {name}, accepted)) for name in names
    }


def rate(case: CaseVerdict, rules: Sequence[Rule]) -> Rating:
    """Apply the first rule that has a rate. One that names checks leaves the rest to the next."""
    own = case.planned
    is_rerun = own.measured == own.failures == 1
    minimum = rules[0].min_pass_rate if rules and not rules[0].checks else None
    if minimum is not None and own.measured and not is_rerun:
        # The usual rule needs only the counts, which spares a look at each trial.
        required = passes_required(minimum, own.measured)
        return Rating([Rated(rules[0], Tally(own.passes, own.failures), required)], 0)
    trials = measured_in_build(case)
    planned = [seen for seen in trials if seen.origin == PLANNED]
    if is_rerun:
        planned += _fixed_reruns(case)
    rated: list[Rated] = []
    covered: set[str] = set()
    for rule in rules:
        if rule.min_pass_rate is None:
            continue
        if rule.checks:
            tally = tally_checks(planned, set(rule.checks) - covered)
        else:
            tally = Tally.of(FAIL if _fails_outside(seen, covered) else PASS for seen in planned)
        if not tally.measured:
            continue
        rated.append(Rated(rule, tally, passes_required(rule.min_pass_rate, tally.measured)))
        if not rule.checks:
            return Rating(rated, 0)
        covered.update(rule.checks)
    return Rating(rated, sum(_fails_outside(seen, covered) for seen in trials))


def _fixed_reruns(case: CaseVerdict) -> list[Observation]:
    """Return the trials that were added because a test failed its only run, if all are there.

    Their number is fixed. Fewer are ordinary retries, which stop at a pass and so bias the rate.
    """
    retries = [seen for seen in case.in_build() if seen.origin == RETRY][:RERUNS_FOR_A_RATE]
    if len(retries) < RERUNS_FOR_A_RATE:
        return []
    return [seen for seen in retries if seen.outcome in (PASS, FAIL)]


def _fails_outside(seen: Observation, covered: Set[str]) -> bool:
    """Say whether the trial failed for any other reason than these checks."""
    failed = seen.evidence.failed_checks
    return seen.outcome == FAIL and not (failed and all(name in covered for name in failed))
