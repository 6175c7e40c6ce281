"""The gate's rules for one case, in order: invariant, quarantine, pass rate, baseline, the rest."""

from collections.abc import Iterator, Sequence

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.change_phrases import describe_change
from flaketui.analysis.comparing.drops import tally_of
from flaketui.analysis.explaining.routes import unrecorded_trials
from flaketui.analysis.stats.tally import Tally, Verdict
from flaketui.analysis.trends.flips import rising_flip_rate
from flaketui.gate.catalogue import RuleId
from flaketui.gate.completeness import account_for_case
from flaketui.gate.entries import rule_on_expired, rule_on_quarantined
from flaketui.gate.findings import Circumstances, Finding
from flaketui.gate.rates import measured_in_build, previous, rate, tally_checks
from flaketui.gate.regressions import BaselineRule
from flaketui.model.policy import Policy, Rule
from flaketui.model.results import FAIL
from flaketui.model.text import one_line
from flaketui.model.words import count, percent, some_of


def rule_on_case(
    case: CaseVerdict, policy: Policy, circumstances: Circumstances, baseline: BaselineRule | None
) -> list[Finding]:
    """Return the findings on one variant of one case, the gravest first."""
    rules = policy.rules_for(case.key.id)
    invariants = [rule for rule in rules if rule.invariant]
    if violations := [found for rule in invariants if (found := violation(case, rule))]:
        return violations
    if case.trials.not_a_test and case.build.failures:
        return [Finding.of(RuleId.NOT_A_TEST, case.key)]
    if _fails_only_as_tolerated(case):
        return []

    entry = policy.entry_in_force(case.key, circumstances.today)
    if entry:
        findings = list(rule_on_quarantined(case, entry))
    else:
        findings = list(_on_pass_rate(case, rules, baseline))
        if expired := policy.entry_for(case.key):
            findings = rule_on_expired(case, expired, findings, circumstances.commands)
    if case.build.errors:
        findings += account_for_case(case)
    # A quarantine excuses errors too, but an invariant has to be seen to hold.
    if invariants or not entry:
        findings += _missing_evidence(case, invariants)
        findings += _partial_answers(case, 0 if invariants else policy.max_error_rate)
    if case.build.errors and not findings:
        findings.append(_errored(case))
    if case.reruns.failures:
        findings.append(Finding.of(RuleId.MANUAL_RERUNS, case.key, reruns=case.reruns.fraction))
    if rise := rising_flip_rate(case):
        then, now = map(percent, rise)
        findings.append(Finding.of(RuleId.FLIP_RATE, case.key, then=then, now=now))
    return findings


def _fails_only_as_tolerated(case: CaseVerdict) -> bool:
    """Say whether each failure was expected, or repeats a subtest's that has its own ruling."""
    if not case.build.failures or case.build.errors:
        return False
    return all(seen.evidence.tolerated for seen in case.in_build() if seen.outcome == FAIL)


def violation(case: CaseVerdict, rule: Rule) -> Finding | None:
    """Return a finding if the case breaks this invariant in the build."""
    tally = tally_checks(measured_in_build(case), set(rule.checks)) if rule.checks else case.build
    if not tally.failures:
        return None
    failed = {name for seen in case.in_build() for name in seen.evidence.failed_checks}
    broken = _rule_name(rule, [name for name in rule.checks if name in failed])
    return Finding.of(
        RuleId.INVARIANT, case.key, failures=tally.failures, trials=tally.measured, rule=broken
    )


def verdict_on_build(case: CaseVerdict) -> Verdict:
    """Return the build's verdict, unless history shows that a case that just failed is flaky."""
    has_history = case.build_from > 0 and case.tally.failures and case.build.failures
    return case.verdict if has_history and not case.reruns.attempted else case.build.verdict


def _on_pass_rate(
    case: CaseVerdict, rules: list[Rule], baseline: BaselineRule | None
) -> Iterator[Finding]:
    """Apply the `min_pass_rate` rules, then the baseline. Any failure that is left is red."""
    rated, failures = rate(case, rules) if rules else ([], case.build.failures)
    if case.planned.measured and any(rule.min_mean_pass_rate is not None for rule in rules):
        failures = 0  # they count towards the mean, which is ruled on for the whole build
    accepted = baseline.accepted(case) if baseline else None
    then = tally_of(accepted) if accepted else None
    for each in rated:
        if each.missed:
            checks = each.rule.checks
            yield Finding.of(
                RuleId.MIN_PASS_RATE,
                case.key,
                required=each.required,
                trials=each.tally.measured,
                now=each.tally.fraction,
                was=_was(previous(case, set(checks), accepted) if checks else then),
                rule=_rule_name(each.rule, checks),
            )
    if baseline and baseline.covers(case):
        yield from baseline.on_case(case)
    elif failures:
        history = ""
        if case.build_from or case.since:
            overall = describe_change(case) or f"{case.tally.fraction} with its history"
            history = f" in this build; {overall}"
        yield Finding.of(
            RuleId.FAILURE,
            case.key,
            verdict=verdict_on_build(case),
            now=case.build.fraction,
            was=_was(then),
            history=history,
            advice=f" {baseline.why_not_covered(case)}" if baseline else "",
        )
    elif baseline and not accepted and case.build.measured:
        advice = baseline.why_not_covered(case)
        yield Finding.of(RuleId.NOT_IN_BASELINE, case.key, now=case.build.fraction, advice=advice)


def _missing_evidence(case: CaseVerdict, invariants: list[Rule]) -> Iterator[Finding]:
    tally = case.build
    if unrecorded := unrecorded_trials(case):
        yield Finding.of(RuleId.UNRECORDED, case.key, trials=count(unrecorded, "trial"))
    elif tally.errors > tally.measured:
        trials = count(tally.attempted, "trial")
        yield Finding.of(RuleId.MOSTLY_ERRORED, case.key, errors=tally.errors, trials=trials)
    elif invariants and not tally.attempted:
        name = _rule_name(invariants[0], invariants[0].checks)
        if any(tally):
            yield Finding.of(RuleId.INVARIANT_SKIPPED, case.key, rule=name)
        else:
            detail = f"ran only in earlier builds, so its invariant is unchecked ({name})."
            yield Finding(RuleId.STOPPED_RUNNING, detail, case.key)


def _partial_answers(case: CaseVerdict, allowed_share: float) -> Iterator[Finding]:
    """Yield a finding if too many of the case's answers were filtered, paused or cut short.

    Unlike an outage, that depends on what the answer said, so the rest are no fair sample.
    """
    if not case.build.errors:
        return
    partial = [seen for seen in case.in_build() if seen.evidence.error_kind == "incomplete"]
    if len(partial) / case.build.attempted > allowed_share:
        answers, failure = count(len(partial), "answer"), one_line(str(partial[0].failure()))
        yield Finding.of(RuleId.CHECK_ERROR, case.key, answers=answers, failure=failure)


def _errored(case: CaseVerdict) -> Finding:
    errors, trials, remark = case.build.errors, count(case.build.attempted, "trial"), ""
    if matched := case.infrastructure_failures:
        remark = f", counting {count(matched, 'failure')} that an infrastructure pattern matched"
    return Finding.of(RuleId.ERRORED, case.key, errors=errors, trials=trials, infrastructure=remark)


def _rule_name(rule: Rule, checks: Sequence[str]) -> str:
    name = f'rule "{one_line(rule.name)}"'
    return f"{name}, on {some_of(checks)}" if checks else name


def _was(then: Tally | None) -> str:
    return f" (was {then.fraction})" if then else ""
