"""The gate's rule on scores, duration, tokens and cost."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from statistics import fmean

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.comparing.drops import accepted_for, new_judge
from flaketui.analysis.comparing.metric_changes import (
    Measured,
    MetricChange,
    compare_metrics,
    rule_for,
    statistic_of,
)
from flaketui.analysis.comparing.run_noise import usual_noise
from flaketui.analysis.metrics import MetricSample, comparable, in_order, samples_of
from flaketui.analysis.stats.paired import Values
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.catalogue import RuleId
from flaketui.gate.completeness import is_partial
from flaketui.gate.findings import Circumstances, Finding
from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import did_you_mean
from flaketui.model.metrics import DURATION, amount, metric_label, number
from flaketui.model.policy import MetricRule, Policy
from flaketui.model.words import count, of_variant, p_value, some_of

Changes = Mapping[str, MetricChange]

_MOST_TESTS_TIMED_UNASKED = 2000


def keeps_metrics(case: CaseVerdict, verdicts: Verdicts, policy: Policy) -> bool:
    """Every test has a duration, so a large suite of tests pays for them only if a rule asks."""
    is_small = len(verdicts.results.cases) <= _MOST_TESTS_TIMED_UNASKED
    return bool(is_small or case.trials.scores or case.trials.usage or policy.metric_rule(DURATION))


def measured(case: CaseVerdict, verdicts: Verdicts, policy: Policy) -> Measured:
    """Return the values that a baseline keeps of the case, and that are held against it."""
    return comparable(samples_of(case)) if keeps_metrics(case, verdicts, policy) else {}


def _comparable_past(case: CaseVerdict, baseline: Baseline) -> Accepted | None:
    """Return the case in the baseline, if it has metrics there, and the same checks and judge."""
    accepted = accepted_for(case, baseline)
    return accepted if accepted and accepted.metrics and not new_judge(case, accepted) else None


def changes_since(
    baseline: Baseline, cases: Iterable[CaseVerdict], verdicts: Verdicts, policy: Policy
) -> Changes:
    """Compare these cases' metrics with the baseline's, unless they or their judges changed."""
    compared = [(case, then) for case in cases if (then := _comparable_past(case, baseline))]
    both = ((case.key, then.metrics, measured(case, verdicts, policy)) for case, then in compared)
    noise = usual_noise(then for _, then in compared)
    return compare_metrics(both, policy, verdicts.results.runs, noise.of_metrics)


def rule_on_metrics(
    verdicts: Verdicts,
    policy: Policy,
    circumstances: Circumstances,
    baseline: Baseline | None,
    changes: Changes,
) -> Iterator[Finding]:
    """Yield the findings on each metric over the build, and notes on single cases that fell."""
    for written in policy.metrics:
        rule = rule_for(written.name, policy, verdicts.results.runs)
        yield from rule_on_metric(rule, verdicts, circumstances, baseline, changes.get(rule.name))
    for name, change in changes.items():
        if not policy.metric_rule(name):
            yield from _on_change(change, has_rule=False)


def samples_for(rule: MetricRule, verdicts: Verdicts) -> dict[CaseKey, MetricSample]:
    """Return the metric's values in each of the rule's cases that records it."""
    return {
        case.key: sample
        for case in verdicts
        if rule.matches(case.key.id)
        for sample in samples_of(case, rule.name).values()
    }


def rule_on_metric(
    rule: MetricRule,
    verdicts: Verdicts,
    circumstances: Circumstances,
    baseline: Baseline | None,
    change: MetricChange | None,
) -> Iterator[Finding]:
    """Yield the findings of one rule, whose `better` has been filled in."""
    samples, label = samples_for(rule, verdicts), metric_label(rule)
    by_variant: dict[str, list[Values]] = defaultdict(list)
    for key, sample in samples.items():
        if sample.values:
            by_variant[key.variant].append(sample.values)
    if not by_variant:
        cases = [case for case in verdicts if case.build.attempted and rule.matches(case.key.id)]
        is_subset = is_partial(verdicts.runs_in_build(), circumstances)
        if samples or not (is_subset and _is_of_other_cases(rule, cases, baseline)):
            yield _no_values(rule, cases)
        return
    for variant, values in by_variant.items():
        yield from _on_limit(rule, variant, values)
    accept = circumstances.commands.accept()
    if change:
        yield from _on_change(change, has_rule=True)
    if baseline and (edited := _on_edited_cases(rule, samples, verdicts, baseline, accept)):
        yield edited
    elif not change and (baseline or rule.limit is None):
        yield _note(
            f"No baseline has {label} for these cases, so a change in it would not show. "
            f"To accept one: {accept}"
        )
    yield from _on_gaps(rule, samples, verdicts, baseline)


def _on_edited_cases(
    rule: MetricRule,
    samples: dict[CaseKey, MetricSample],
    verdicts: Verdicts,
    baseline: Baseline,
    accept: str,
) -> Finding | None:
    """Count the cases that cannot be compared. One edit to a suite-wide check edits them all."""
    known = [
        case
        for case in verdicts
        if case.key in samples and samples[case.key].values
        if case.key in baseline.cases and rule.name in baseline.cases[case.key].metrics
    ]
    edited = [case.key for case in known if not _comparable_past(case, baseline)]
    if not edited:
        return None
    then = statistic_of(rule, [baseline.cases[key].metrics[rule.name] for key in edited])
    now = statistic_of(rule, [samples[key].values for key in edited])
    detail = (
        f"{moved(rule, then, now)}, in {len(edited):,} of {count(len(known), 'case')} whose input, "
        "checks or judge changed since the baseline. Its rule cannot compare those. "
        f"If the new value is right, accept it: {accept}"
    )
    is_most = 2 * len(edited) > len(known)
    return Finding(RuleId.METRIC, detail).at("undecided" if is_most else "note")


def _on_gaps(
    rule: MetricRule,
    samples: dict[CaseKey, MetricSample],
    verdicts: Verdicts,
    baseline: Baseline | None,
) -> Iterator[Finding]:
    """Count the trials without a value, also in the cases that had values in the baseline."""
    left_out = sum(sample.left_out for sample in samples.values())
    for case in verdicts if baseline else ():
        if case.key not in samples and rule.matches(case.key.id):
            accepted = accepted_for(case, baseline)
            if accepted and rule.name in accepted.metrics:
                left_out += case.planned.measured
    detail = f"{metric_label(rule)} leaves out {count(left_out, 'trial')} with no usable value"
    if left_out > sum(len(sample.values) for sample in samples.values()):
        detail += ", which is most of them. Fix what measures it, or narrow the rule's cases."
        yield Finding(RuleId.METRIC, detail).at("undecided")
    elif left_out:
        yield _note(f"{detail}.")


def _note(detail: str, case: CaseKey | None = None) -> Finding:
    return Finding(RuleId.METRIC, detail, case).at("note")


def _is_of_other_cases(
    rule: MetricRule, cases: list[CaseVerdict], baseline: Baseline | None
) -> bool:
    """Say whether only cases that were left out of this run are known to give the metric."""
    accepted = baseline.cases.items() if baseline else ()
    giving = {key for key, each in accepted if rule.name in each.metrics}
    return not cases or (bool(giving) and giving.isdisjoint(case.key for case in cases))


def _no_values(rule: MetricRule, cases: list[CaseVerdict]) -> Finding:
    others = in_order({name for case in cases for name in samples_of(case)} - {rule.name})
    known = f"These results have {some_of(others, 10)}." if others else "Record it."
    fix = did_you_mean(rule.name, others, known)
    if not cases:
        fix = f"No case that ran matches {some_of(rule.cases)}."
    detail = f"{metric_label(rule)} has a rule, and no trial has a usable value for it. {fix}"
    return Finding(RuleId.METRIC, detail).at("undecided")


def _on_limit(rule: MetricRule, variant: str, values: list[Values]) -> Iterator[Finding]:
    if rule.limit is None:
        return
    value = statistic_of(rule, values)
    excess = value - rule.limit if rule.better == "lower" else rule.limit - value
    # Durations are held to seven digits, so a value on the limit may be a hair beyond it.
    if excess > 1e-7 * abs(rule.limit):
        shown = amount(rule.name, value)
        if number(value) == number(rule.limit):
            shown = f"{value:.7g}"
        side = "over" if rule.better == "lower" else "under"
        label = metric_label(rule) + of_variant(variant)
        detail = f"{label} is {shown}, {side} its limit of {rule.limit:g}."
        yield Finding(RuleId.METRIC, detail)


def _on_change(change: MetricChange, *, has_rule: bool) -> Iterator[Finding]:
    shift, rule = change.shift, change.shift.rule
    fall = (
        f"{moved(rule, shift.then, shift.now)}, over {count(len(shift.cases), 'case')}: "
        f"significantly worse ({p_value(change.p_of_worse)})"
    )
    if change.is_worse:
        worst = (
            f" It moved most in {some_of(_worst_cases(change))}." if len(shift.cases) > 1 else ""
        )
        if has_rule:
            beyond = (
                f", by more than its tolerance of {rule.tolerance_text}" if rule.tolerance else ""
            )
            yield Finding(RuleId.METRIC, f"{fall}{beyond}.{worst}")
        else:
            advice = "A rule under [policy.metrics] would make that red."
            yield _note(f"{fall}.{worst} {advice}")
        return
    if change.is_significantly_worse and has_rule:
        yield _note(f"{fall}, but within its tolerance of {rule.tolerance_text}.")
    if has_rule or rule.name != DURATION:
        for key, chance in shift.cases_that_fell(change.level):
            then, now = map(fmean, shift.cases[key])
            detail = f"{moved(MetricRule(rule.name), then, now)}: significantly worse"
            yield _note(f"{detail} ({p_value(chance)}).", key)


def moved(rule: MetricRule, then: float, now: float) -> str:
    return f"{metric_label(rule)} is {amount(rule.name, now)}, was {amount(rule.name, then)}"


def _worst_cases(change: MetricChange) -> list[str]:
    def loss(key: CaseKey) -> float:
        then, now = change.shift.cases[key]
        return change.shift.loss(fmean(now) - fmean(then))

    worst = sorted(change.shift.cases, key=loss, reverse=True)[:3]
    return [key.label for key in worst if loss(key) > 0]
