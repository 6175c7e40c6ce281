"""The gate's rules for one case, in order: invariant, quarantine, pass rate, baseline, the rest."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from flaketui.analysis.causes import describe_change
from flaketui.analysis.drops import accepted_for
from flaketui.analysis.routes import unrecorded_trials
from flaketui.analysis.stats.tally import Verdict
from flaketui.analysis.trends.flips import rising_flip_rate
from flaketui.analysis.verdicts import CaseVerdict
from flaketui.gate.entries import (
    expiry_advice,
    has_collapsed,
    straight_failures,
    what_the_floor_catches,
)
from flaketui.gate.findings import Finding
from flaketui.gate.rates import measured_in_build, previous, rate, tally_checks
from flaketui.gate.regressions import BaselineRule
from flaketui.model.policy import Entry, Policy, Rule
from flaketui.model.text import one_line
from flaketui.model.words import count, percent, some_of


def rule_on_case(
    case: CaseVerdict, policy: Policy, today: date, baseline: BaselineRule | None
) -> list[Finding]:
    rules = policy.rules_for(case.key.id)
    invariants = [rule for rule in rules if rule.invariant]
    if violations := [found for rule in invariants if (found := violation(case, rule))]:
        return violations
    if case.trials.not_a_test and case.build.failures:
        detail = "failed outside any test, so tests may not have run. Nothing excuses that."
        return [Finding("red", "not_a_test", detail, case.key)]

    in_force = policy.entry_in_force(case.key, today)
    if in_force:
        findings = list(_in_quarantine(case, in_force))
    else:
        findings = list(_outside_quarantine(case, rules, policy.entry_for(case.key), baseline))
    # A quarantine excuses errors too, but an invariant has to be seen to hold.
    if invariants or not in_force:
        findings += _missing_evidence(case, invariants)
    return [*findings, *_left_out(case, mention_errors=not findings), *_rising_flips(case)]


def _named(rule: Rule) -> str:
    name = f'rule "{one_line(rule.name)}"'
    return f"{name}, on {some_of(rule.checks)}" if rule.checks else name


def violation(case: CaseVerdict, rule: Rule) -> Finding | None:
    tally = tally_checks(measured_in_build(case), set(rule.checks)) if rule.checks else case.build
    if not tally.failures:
        return None
    failed = {name for seen in case.in_build() for name in seen.evidence.failed_checks}
    broken = replace(rule, checks=tuple(name for name in rule.checks if name in failed))
    detail = (
        f"failed {tally.failures} of {tally.measured} under an invariant ({_named(broken)}). "
        "No quarantine excuses that."
    )
    return Finding("red", "invariant", detail, case.key)


def _in_quarantine(case: CaseVerdict, entry: Entry) -> Iterator[Finding]:
    tally, owner = case.build, one_line(entry.owner)
    if has_collapsed(case, entry):
        streak = straight_failures(case)
        seen = f"{streak} straight failures" if streak > tally.failures else tally.fraction
        detail = (
            f"quarantined, but {seen} is under its floor of {entry.floor:g}: "
            f"that is more than noise. Its owner is {owner}."
        )
        yield Finding("red", "floor", detail, case.key)
    elif tally.failures or tally.errors:
        said = [tally.fraction] if tally.measured else ["unmeasured"]
        said += [count(tally.errors, "error")] if tally.errors else []
        detail = f"{' with '.join(said)}, excused until {entry.expires} ({owner})."
        if tally.failures and not tally.passes:
            detail += f" It did not pass in this build. {what_the_floor_catches(entry.floor)}"
        yield Finding("note", "quarantined", detail, case.key)


def _outside_quarantine(
    case: CaseVerdict, rules: list[Rule], expired: Entry | None, baseline: BaselineRule | None
) -> list[Finding]:
    findings = list(_on_rates(case, rules, baseline))
    if expired is None:
        return findings
    lapse = f"quarantine expired on {expired.expires}. {expiry_advice(expired)}"
    if findings and findings[0].level == "red":
        return [replace(findings[0], detail=f"{findings[0].detail} Its {lapse}"), *findings[1:]]
    return [*findings, Finding("note", "expired", f"its {lapse}", case.key)]


def _on_rates(
    case: CaseVerdict, rules: list[Rule], baseline: BaselineRule | None
) -> Iterator[Finding]:
    rated, failures = rate(case, rules) if rules else ([], case.build.failures)
    accepted = accepted_for(case, baseline.baseline if baseline else None)
    was = f" (was {accepted.passes}/{accepted.trials})" if accepted else ""
    for each in rated:
        if each.missed:
            got = f"{each.required}/{each.tally.measured} required, got {each.tally.fraction}"
            then = previous(case, set(each.rule.checks), accepted) if each.rule.checks else None
            before = f" (was {then.fraction})" if then else "" if each.rule.checks else was
            detail = f"{got}{before}, by {_named(each.rule)}."
            yield Finding("red", "min_pass_rate", detail, case.key)
    if baseline and baseline.takes_charge_of(case):
        yield from baseline.on_case(case)
    elif failures:
        remark = f" {baseline.remark_on(case)}" if baseline else ""
        history = (
            f" in this build; {describe_change(case) or f'{case.tally.fraction} with its history'}"
        )
        passed = (
            f"passed {case.build.fraction}{was}{history if case.build_from or case.since else ''}"
        )
        detail = f"{verdict_on_build(case)}, {passed}.{remark}"
        yield Finding("red", "failure", detail, case.key)
    elif baseline and not accepted and case.build.measured:
        yield Finding(
            "note",
            "not_in_baseline",
            f"{case.build.fraction}. {baseline.remark_on(case)}",
            case.key,
        )


def verdict_on_build(case: CaseVerdict) -> Verdict:
    """One failure of a case that history shows to be flaky does not make it broken."""
    has_history = case.build_from > 0 and case.tally.failures and case.build.failures
    return case.verdict if has_history and not case.reruns.attempted else case.build.verdict


def _missing_evidence(case: CaseVerdict, invariants: list[Rule]) -> Iterator[Finding]:
    tally = case.build
    if unrecorded := unrecorded_trials(case):
        detail = (
            f"{count(unrecorded, 'trial')} made a tool call that has no recording, so what it does "
            "then is unknown. To record it: flaketui run --record"
        )
        yield Finding("undecided", "unrecorded", detail, case.key)
    elif tally.errors > tally.measured:
        detail = f"{tally.errors} of {count(tally.attempted, 'trial')} errored, so little is known."
        detail += " Fix what the errors name, and run it again."
        yield Finding("undecided", "mostly_errored", detail, case.key)
    elif invariants and not any(tally):
        detail = (
            f"only the history has it, so its invariant is unchecked ({_named(invariants[0])})."
        )
        yield Finding("note", "stopped_running", detail, case.key)
    elif invariants and not tally.attempted:
        detail = (
            f"was skipped in this build, so its invariant is unchecked ({_named(invariants[0])})."
        )
        yield Finding("undecided", "invariant_skipped", detail, case.key)


def _left_out(case: CaseVerdict, *, mention_errors: bool) -> Iterator[Finding]:
    """Trouble that the ruling does not count is still named."""
    if mention_errors and case.build.errors:
        detail = f"{case.build.errors} of {count(case.build.attempted, 'trial')} errored"
        if turned := case.infrastructure_failures:
            detail += (
                f", counting {count(turned, 'failure')} that an infrastructure pattern matched"
            )
        yield Finding("note", "errored", f"{detail}.", case.key)
    if case.reruns.failures:
        detail = f"its manual reruns passed {case.reruns.fraction}; they never change the ruling."
        yield Finding("note", "manual_reruns", detail, case.key)


def _rising_flips(case: CaseVerdict) -> Iterator[Finding]:
    if rise := rising_flip_rate(case):
        detail = (
            f"its flip rate rose from {percent(rise[0])} to {percent(rise[1])}: an early warning."
        )
        yield Finding("note", "flip_rate", detail, case.key)
