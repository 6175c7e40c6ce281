"""Editing the policy's rules and thresholds, and seeing what a rule would do."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import msgspec

from flaketui.analysis.case_verdict import CaseVerdict, worst_first
from flaketui.analysis.stats.intervals import chance_of_at_most, predicted_chance_of_at_most
from flaketui.gate.cases import violation
from flaketui.gate.mean_rates import averaged, mean_rate
from flaketui.gate.rates import Rated, rate
from flaketui.gate.ruling import Ruling
from flaketui.model.errors import FlaketuiError
from flaketui.model.policy import MetricRule, Rule
from flaketui.store.toml.edits import Edit, Rewrite, Swap
from flaketui.store.toml.splice import Table
from flaketui.triage.staging import Step, Triage

_RULES, _METRICS = ("policy", "rules"), ("policy", "metrics")


def save_rule(triage: Triage, rule: Rule, old_name: str | None = None) -> Step:
    """Add a rule, or replace the one named `old_name`."""
    if not rule.name:
        raise FlaketuiError("The name is missing", "Give the rule a short one, such as safety.")
    if not rule.cases:
        raise FlaketuiError("The rule has no cases", "Give ids or patterns; * is every case.")
    names = [each.name for each in triage.ruling.policy.rules]
    if rule.name != old_name and rule.name in names:
        raise FlaketuiError(f'A rule is already named "{rule.name}"', "Choose another name.")
    table: Table = {"cases": list(rule.cases)}
    if rule.checks:
        table["checks"] = list(rule.checks)
    if rule.invariant:
        table["invariant"] = True
    elif rule.min_mean_pass_rate is None:
        table["min_pass_rate"] = rule.min_pass_rate
    else:
        table["min_mean_pass_rate"] = rule.min_mean_pass_rate
    path = (*_RULES, rule.name)
    edits: list[Edit] = [Rewrite(path, triage.table(path), table)]
    if old_name not in (None, rule.name):
        # Order decides which rule applies, so the new name takes the old one's place.
        edits += [Swap((*_RULES, old_name), path), *remove_rule(triage, old_name).edits]
    return Step(f"{'Add' if old_name is None else 'Edit'} rule {rule.name}", tuple(edits))


def remove_rule(triage: Triage, name: str) -> Step:
    path = (*_RULES, name)
    return Step(f"Remove rule {name}", (Rewrite(path, triage.table(path), None),))


def save_metric_rule(triage: Triage, rule: MetricRule, old_name: str | None = None) -> Step:
    """Add a rule on a metric, or replace the one on `old_name`. Defaults are not written."""
    if not rule.name:
        raise FlaketuiError("The metric is missing", "Give a score's name, or duration.")
    if rule.name != old_name and triage.ruling.policy.metric_rule(rule.name):
        raise FlaketuiError(f'"{rule.name}" has a rule already', "Edit that one.")
    path, defaults = _metric_path(triage, rule.name), MetricRule(rule.name)
    before = triage.table(path)
    table = {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in msgspec.structs.asdict(rule).items()
        if value != getattr(defaults, key)
        or (value is not None and key in ("tolerance", *(before or ())))
    }
    edits: list[Edit] = [Rewrite(path, before, table)]
    if old_name not in (None, rule.name):
        edits += remove_metric_rule(triage, old_name).edits
    return Step(f"{'Add a' if old_name is None else 'Edit the'} rule on {rule.name}", tuple(edits))


def remove_metric_rule(triage: Triage, name: str) -> Step:
    path = _metric_path(triage, name)
    return Step(f"Remove the rule on {name}", (Rewrite(path, triage.table(path), None),))


def _metric_path(triage: Triage, name: str) -> tuple[str, ...]:
    """A rule that the profile changes is in two tables, and an edit could be meant for either."""
    profile = triage.workspace.options.profile
    if profile and triage.table(("policy", "profiles", profile, "metrics", name)) is not None:
        problem = f'The profile "{profile}" has its own keys for this rule'
        raise FlaketuiError(problem, "Edit them in the file, or leave out --profile.")
    return (*_METRICS, name)


def swap_rules(earlier: str, later: str) -> Step:
    return Step(f"Put rule {later} before {earlier}", (Swap((*_RULES, earlier), (*_RULES, later)),))


def set_thresholds(triage: Triage, changes: Table) -> Step:
    table = triage.table(("policy",))
    before = table and {key: table[key] for key in changes if key in table}
    edits = (Rewrite(("policy",), before, changes),) if changes else ()
    return Step(f"Set {', '.join(changes)}", edits)


@dataclass(frozen=True)
class Match:
    """How one case fares under a rule that matches it."""

    case: CaseVerdict
    breaks_rule: bool
    rated: Rated | None = None
    exemption: str | None = None  # why a rate rule does not apply to it


def chance_of_miss(rated: Rated) -> float:
    """Return the chance of a miss in the next unchanged build, allowing for the small sample."""
    return predicted_chance_of_at_most(rated.required - 1, rated.tally.measured, rated.tally.passes)


def _chance_at_rate_seen(rated: Rated) -> float:
    return chance_of_at_most(rated.required - 1, rated.tally.measured, rated.tally.rate or 0.0)


@dataclass(frozen=True)
class RuleEffect:
    """What a rule does to the cases that it matches."""

    matches: list[Match]  # those that break the rule first, then worst first

    @property
    def meeting(self) -> list[Rated]:
        """The rates that meet the rule."""
        return [match.rated for match in self.matches if match.rated and not match.breaks_rule]

    @property
    def chance_of_false_red(self) -> float:
        """The chance that a case which meets the rule misses it in the next unchanged build."""
        return 1 - math.prod(1 - chance_of_miss(rated) for rated in self.meeting)

    @property
    def chance_at_rates_seen(self) -> float:
        """The same chance, if the true rates are exactly those that were seen."""
        return 1 - math.prod(1 - _chance_at_rate_seen(rated) for rated in self.meeting)


@dataclass(frozen=True)
class MeanEffect:
    """How the cases of a `min_mean_pass_rate` rule fare together."""

    cases: int
    mean: float
    chance_of_miss: float  # in the next unchanged build


def mean_effect_of(rule: Rule, ruling: Ruling) -> MeanEffect | None:
    """Return None unless the rule asks for a mean, and some case counts towards it."""
    keys = (case.key for case in ruling.verdicts if rule.matches(case.key.id))
    cases = averaged(keys, ruling.verdicts, ruling.policy, ruling.circumstances.today)
    if rule.min_mean_pass_rate is None or not cases:
        return None
    variance = 0.0
    for tally in (case.planned for case in cases):
        smoothed = (tally.passes + 0.5) / (tally.measured + 1)
        variance += 2 * smoothed * (1 - smoothed) / tally.measured  # of this build and the next
    mean = mean_rate(cases)
    next_mean = NormalDist(mean, math.sqrt(variance) / len(cases))
    chance = next_mean.cdf(rule.min_mean_pass_rate) if rule.min_mean_pass_rate else 0.0
    return MeanEffect(len(cases), mean, chance)


def effect_of(rule: Rule, ruling: Ruling) -> RuleEffect:
    cases = worst_first(case for case in ruling.verdicts if rule.matches(case.key.id))
    matches = [_match(rule, case, ruling) for case in cases]
    return RuleEffect(sorted(matches, key=lambda match: not match.breaks_rule))


def _match(rule: Rule, case: CaseVerdict, ruling: Ruling) -> Match:
    if rule.invariant:
        return Match(case, violation(case, rule) is not None)
    rules = ruling.policy.rules_for(case.key.id)
    if any(each.invariant and (not each.checks or violation(case, each)) for each in rules):
        return Match(case, False, exemption="under an invariant")
    if ruling.policy.entry_in_force(case.key, ruling.circumstances.today):
        return Match(case, False, exemption="quarantined")
    if rule.min_mean_pass_rate is not None:
        return Match(case, False, exemption=None if case.planned.measured else "no such trials")
    applied = rate(case, rules).rated
    for rated in applied:
        if rated.rule.name == rule.name:
            return Match(case, rated.missed, rated)
    earlier = [each.rule.name for each in applied if rules.index(each.rule) < rules.index(rule)]
    exemption = f"rule {earlier[0]} comes first" if earlier else "no such trials"
    return Match(case, False, exemption=exemption)
