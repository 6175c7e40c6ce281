"""The gate's rule on the mean pass rate of a set of cases."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from datetime import date
from statistics import fmean

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.catalogue import RuleId
from flaketui.gate.findings import Circumstances, Finding
from flaketui.model.case_key import CaseKey
from flaketui.model.policy import Policy
from flaketui.model.text import one_line
from flaketui.model.words import count, of_variant, some_of


def averaged(
    keys: Iterable[CaseKey], verdicts: Verdicts, policy: Policy, today: date
) -> list[CaseVerdict]:
    """Return the cases whose mean decides a rule: those of its worst variant, outside quarantine.

    One model's or system's passes must not make up for another's failures.
    """
    by_variant: dict[str, list[CaseVerdict]] = defaultdict(list)
    for key in keys:
        if verdicts[key].planned.measured and not policy.entry_in_force(key, today):
            by_variant[key.variant].append(verdicts[key])
    return min(by_variant.values(), key=mean_rate, default=[])


def mean_rate(cases: list[CaseVerdict]) -> float:
    """Each case counts alike, by its planned trials, since retries stop at a pass."""
    return round(fmean(case.planned.rate or 0 for case in cases), 12)


def rule_on_mean_rates(
    verdicts: Verdicts, policy: Policy, circumstances: Circumstances, excused: Container[CaseKey]
) -> Iterator[Finding]:
    """Apply each `min_mean_pass_rate` rule to its cases, without those that are `excused`."""
    rules = tuple(rule for rule in policy.rules if rule.min_mean_pass_rate is not None)
    matched = Policy(rules=rules).keys_by_rule(case.key for case in verdicts)
    for rule in rules:
        assert rule.min_mean_pass_rate is not None
        keys = (key for key in matched[rule.name] if key not in excused)
        cases = averaged(keys, verdicts, policy, circumstances.today)
        if not cases or (mean := mean_rate(cases)) >= rule.min_mean_pass_rate:
            continue
        failing = [case for case in cases if case.planned.failures]
        failing.sort(key=lambda case: (case.planned.badness, case.key))
        yield Finding.of(
            RuleId.MIN_MEAN_PASS_RATE,
            None,
            circumstances.commands.console(),
            rule=one_line(rule.name),
            cases=count(len(cases), "case") + of_variant(cases[0].key.variant),
            # Rounded down, so that it never reads as the minimum itself.
            mean=f"{int(mean * 1000 + 1e-9) / 1000:.1%}",
            minimum=f"{100 * rule.min_mean_pass_rate:g}%",
            worst=some_of([f"{case.key.label} {case.planned.fraction}" for case in failing], 5),
        )
