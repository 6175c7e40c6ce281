"""The one gate function: it applies every rule to a build."""

from collections.abc import Mapping
from dataclasses import replace

import msgspec

from flaketui.analysis.trends.on_main import OnMain
from flaketui.analysis.trends.timeline import AFTERWARDS
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.build import note_on_history, rule_on_build
from flaketui.gate.cache import Cache
from flaketui.gate.cases import rule_on_case
from flaketui.gate.catalogue import RuleId
from flaketui.gate.completeness import account_for
from flaketui.gate.findings import Circumstances, Finding
from flaketui.gate.main_branch import excuse, inherited_failures, with_graver
from flaketui.gate.mean_rates import rule_on_mean_rates
from flaketui.gate.metrics import Changes, rule_on_metrics
from flaketui.gate.regressions import BaselineRule
from flaketui.gate.ruling import Ruling, cached_metric_changes, main_branch_of
from flaketui.model.baseline import Baseline
from flaketui.model.case_key import CaseKey
from flaketui.model.history import MainHistory
from flaketui.model.policy import Policy
from flaketui.model.results import Results


def evaluate(
    verdicts: Verdicts,
    policy: Policy,
    circumstances: Circumstances,
    baseline: Baseline | None = None,
    cache: Cache | None = None,
) -> Ruling:
    """Rule on a build. It reads nothing but its arguments.

    Anyone who can push can write the stored history, so only `excuse_inherited` lets it excuse
    anything. To be sure of that, a build with failures that is not red is also ruled without it.
    """
    cache = cache or Cache()
    if verdicts.infrastructure != policy.infrastructure:
        verdicts = Verdicts(verdicts.results, policy.infrastructure, verdicts.timeline)
    if baseline:
        baseline = cache.call(_matched, baseline, verdicts.results, verdicts.results.trials)
    inherited: Mapping[CaseKey, OnMain] = {}
    if policy.excuse_inherited and circumstances.main.is_on_other_branch:
        main = cache.call(main_branch_of, verdicts, circumstances.main)
        inherited = inherited_failures(verdicts, policy, main)
    ruling = _apply_rules(verdicts, policy, circumstances, baseline, inherited, cache)
    if not circumstances.main.builds or ruling.colour == "red" or not verdicts.troubled():
        return ruling
    unaided, own_cache = cache.call(_without_stored_runs, verdicts, circumstances.main)
    other = _apply_rules(unaided, policy, circumstances, baseline, inherited, own_cache)
    on_cases = dict(ruling.on_cases)
    for key, findings in other.on_cases.items():
        if merged := with_graver(on_cases.get(key, []), findings):
            on_cases[key] = merged
    return replace(ruling, on_build=with_graver(ruling.on_build, other.on_build), on_cases=on_cases)


def _without_stored_runs(verdicts: Verdicts, main: MainHistory) -> tuple[Verdicts, Cache]:
    stored = main.build_of_run()
    steps = [AFTERWARDS if run in stored else at for run, at in enumerate(verdicts.timeline.steps)]
    timeline = replace(verdicts.timeline, steps=steps)
    return Verdicts(verdicts.results, verdicts.infrastructure, timeline), Cache()


def _apply_rules(
    verdicts: Verdicts,
    policy: Policy,
    circumstances: Circumstances,
    baseline: Baseline | None,
    inherited: Mapping[CaseKey, OnMain],
    cache: Cache,
) -> Ruling:
    """Apply every rule.

    Every case is first ruled as if nothing were excused, which the `cache` keeps from one edit of
    the quarantine to the next. Then the few cases that the excuses bear on are ruled again.
    """
    without_entries = msgspec.structs.replace(policy, quarantine={})
    on_build, on_cases, against = cache.call(
        _rule_on_all, verdicts, without_entries, circumstances, baseline, verdicts.results.trials
    )
    affected = [case for case_id in policy.quarantine for case in verdicts.of_entry(case_id)]
    if against:
        today = circumstances.today
        quarantined = (case.key for case in affected if policy.entry_in_force(case.key, today))
        against = against.without([*quarantined, *inherited])
        on_build = [*on_build, *against.on_comparison()]
        # Whether a drop is significant depends on how many cases are tested beside it.
        affected += [verdicts[key] for key in against.comparison.suspects]
    on_cases = dict(on_cases)
    for case in affected:
        on_cases[case.key] = rule_on_case(case, policy, circumstances, against)
        if not on_cases[case.key]:
            del on_cases[case.key]
    for key, status in inherited.items():
        findings = rule_on_case(verdicts[key], policy, circumstances, against)
        on_cases[key] = excuse(verdicts[key], status, findings)
    # A mean's minimum was chosen with the cases that always fail in it, so those stay.
    newly_broken = {key for key, each in inherited.items() if each.builds > each.recent_builds}
    on_build = [*on_build, *rule_on_mean_rates(verdicts, policy, circumstances, newly_broken)]
    changes = cached_metric_changes(cache, verdicts, policy, baseline)
    metrics_only, trials = Policy(metrics=policy.metrics), verdicts.results.trials
    on_metrics = verdicts, metrics_only, circumstances, baseline, changes, trials
    for finding in cache.call(_rule_on_metrics, *on_metrics):
        if finding.case:
            on_cases[finding.case] = [*on_cases.get(finding.case, ()), finding]
        else:
            on_build.append(finding)
    comparison = against.comparison if against else None
    return Ruling(verdicts, policy, circumstances, on_build, on_cases, baseline, comparison, cache)


def _matched(baseline: Baseline, results: Results, _trials: int) -> Baseline:
    return baseline.matched_to(results.cases)


def _rule_on_all(
    verdicts: Verdicts,
    policy: Policy,
    circumstances: Circumstances,
    baseline: Baseline | None,
    _trials: int,  # results grow in place, so the cache needs their size to see a change
) -> tuple[list[Finding], dict[CaseKey, list[Finding]], BaselineRule | None]:
    on_build = list(account_for(verdicts, policy, circumstances))
    on_build += rule_on_build(verdicts, circumstances)
    on_build += note_on_history(circumstances.main, policy)
    against = None
    if baseline and any(verdicts.variants_of(key.id) for key in baseline.cases):
        against = BaselineRule(verdicts, policy, baseline, circumstances)
        on_build += against.on_build()
    elif baseline and verdicts.results.cases:
        on_build.append(Finding.of(RuleId.OTHER_BASELINE))
    on_cases = {}
    for case in verdicts:
        if findings := rule_on_case(case, policy, circumstances, against):
            on_cases[case.key] = findings
    return on_build, on_cases, against


def _rule_on_metrics(
    verdicts: Verdicts,
    policy: Policy,
    circumstances: Circumstances,
    baseline: Baseline | None,
    changes: Changes,
    _trials: int,
) -> list[Finding]:
    return list(rule_on_metrics(verdicts, policy, circumstances, baseline, changes))
