"""The forms for a rule and for the thresholds, each with its live preview."""

from collections.abc import Callable
from typing import Any, NamedTuple

from textual.content import Content

from flaketui.gate.ruling import Ruling
from flaketui.model.errors import FlaketuiError
from flaketui.model.policy import Rule
from flaketui.model.words import count, percent
from flaketui.reports import phrases
from flaketui.triage.rules import (
    Match,
    MeanEffect,
    RuleEffect,
    chance_of_miss,
    effect_of,
    mean_effect_of,
    save_rule,
    set_thresholds,
)
from flaketui.triage.staging import Step, Triage
from flaketui.triage.typed import list_text, parse_list, parse_share, parse_whole
from flaketui.tui.content import (
    BLANK,
    and_more,
    fit_tail,
    joined,
    lines,
    styled,
)
from flaketui.tui.forms import Field, Form, Values
from flaketui.tui.ruling_text import findings_list, ruling_line
from flaketui.tui.styles import (
    BAD,
    GOOD,
    MUTED,
)

MAX_MATCHES = 100
_DEMANDS = ("invariant", "min_pass_rate", "min_mean_pass_rate")


class Threshold(NamedTuple):
    """What a threshold means, and how to read it from a field."""

    meaning: str
    parse: Callable[[str, str], Any]  # takes the threshold's name and the typed text


def _parse_texts(name: str, text: str) -> list[str]:
    return parse_list(text)


def _parse_codes(name: str, text: str) -> list[int]:
    return [parse_whole("An exit code", code) for code in parse_list(text)]


THRESHOLDS = {
    "false_alarm_rate": Threshold(
        "The chance that the comparison with the baseline turns an unchanged build red.",
        parse_share,
    ),
    "slack": Threshold(
        "The drop in the suite's pass rate that is tolerated even if real.", parse_share
    ),
    "max_error_rate": Threshold(
        "The share of trials that may error before the build is undecided.", parse_share
    ),
    "max_quarantine_days": Threshold(
        "The longest that a quarantine may last without being renewed.", parse_whole
    ),
    "failure_exit_codes": Threshold(
        'Exit codes of the test runner that only mean "tests failed".', _parse_codes
    ),
    "infrastructure": Threshold(
        "Regular expressions for failures that count as errors.", _parse_texts
    ),
    "expect": Threshold("Variants that every build must have.", _parse_texts),
}


def threshold_text(ruling: Ruling, name: str) -> str:
    value = getattr(ruling.policy, name)
    return list_text(value) if isinstance(value, tuple) else f"{value:g}"


def demand_of(rule: Rule) -> str:
    """Return what the rule demands as it is typed: "0.8", "mean 0.8" or "invariant"."""
    if rule.min_mean_pass_rate is not None:
        return f"mean {rule.min_mean_pass_rate:g}"
    return "invariant" if rule.min_pass_rate is None else f"{rule.min_pass_rate:g}"


def _parse_demand(text: str) -> dict[str, Any]:
    """Return the field of a rule that the text stands for. A start of "invariant" is enough."""
    word = text.strip().lower()
    if word and "invariant".startswith(word):
        return {"invariant": True}
    key = "min_mean_pass_rate" if "mean" in word else "min_pass_rate"
    try:
        return {key: parse_share("The rate", word.replace("mean", "").strip())}
    except FlaketuiError as error:
        fix = "Give 0.8, 80% or 8/10 for each case, mean 0.8 for all together, or invariant."
        raise FlaketuiError(error.problem, fix) from error


class RuleForm(Form):
    """Adds or edits a rule."""

    def __init__(self, triage: Triage, rule: Rule, *, is_new: bool) -> None:
        self.heading = "Add a rule" if is_new else f"Edit rule {rule.name}"
        cases, demand, checks = list_text(rule.cases), demand_of(rule), list_text(rule.checks)
        self.fields = [
            Field("cases", "Cases", cases, "Ids or patterns, such as safety/*, refund_*"),
            Field("demand", "Min pass rate", demand, "0.8, 80% or 8/10; mean 0.8; or invariant"),
            Field("checks", "Only checks", checks, "Every check, unless some are named"),
            Field("name", "Name", rule.name, "A short name"),
        ]
        self.first_focus = "cases"
        self._triage, self._rule, self._old_name = triage, rule, None if is_new else rule.name

    def step(self, changed: Values) -> Step:
        return save_rule(self._triage, self._edited(changed), self._old_name)

    def preview(self, changed: Values, width: int) -> Content:
        ruling = self._triage.preview(self.step(changed)).ruling
        effect = rule_effect(self._edited(changed), ruling, width)
        return lines([ruling_line(ruling, "Afterwards: "), effect])

    def _edited(self, changed: Values) -> Rule:
        rule = self._rule
        demand = {key: getattr(rule, key) for key in _DEMANDS}
        return Rule(
            changed.get("name", rule.name).strip(),
            tuple(parse_list(changed["cases"])) if "cases" in changed else rule.cases,
            tuple(parse_list(changed["checks"])) if "checks" in changed else rule.checks,
            **(_parse_demand(changed["demand"]) if "demand" in changed else demand),
        )


class ThresholdsForm(Form):
    """Edits all the thresholds at once."""

    def __init__(self, triage: Triage, first_focus: str) -> None:
        self.heading = "Thresholds"
        self.fields = [
            Field(name, name, threshold_text(triage.ruling, name), threshold.meaning)
            for name, threshold in THRESHOLDS.items()
        ]
        self.first_focus = first_focus
        self._triage = triage

    def step(self, changed: Values) -> Step:
        values = {name: THRESHOLDS[name].parse(name, text) for name, text in changed.items()}
        return set_thresholds(self._triage, values)

    def preview(self, changed: Values, width: int) -> Content:
        return thresholds_effect(self._triage.preview(self.step(changed)).ruling, "Afterwards: ")


def thresholds_effect(ruling: Ruling, prefix: str = "") -> Content:
    """Show the ruling, and the findings that thresholds bear on."""
    rows = [ruling_line(ruling, prefix)]
    if ruling.policy.infrastructure:
        failures = ruling.verdicts.infrastructure_failures
        rows.append(styled(f"Counted as infrastructure errors: {count(failures, 'failure')}."))
    undecided = [each for each in ruling.findings if each.level == "undecided"]
    return lines([*rows, findings_list(undecided)])


def rule_effect(rule: Rule, ruling: Ruling, width: int) -> Content:
    """List the cases that a rule matches, and how each fares under it."""
    effect = effect_of(rule, ruling)
    if not effect.matches:
        return styled("It matches no case. Only * is special in a pattern.", MUTED)
    breaking = sum(match.breaks_rule for match in effect.matches)
    rows = [styled(f"It matches {count(len(effect.matches), 'case')}, and turns {breaking:,} red.")]
    if mean := mean_effect_of(rule, ruling):
        rows = _mean_sentences(mean, rule.min_mean_pass_rate or 0)
    elif effect.meeting:
        rows.append(styled(_false_alarm_sentence(effect)))
    matches = effect.matches[:MAX_MATCHES]
    verdicts = [_match_figures(match) for match in matches]
    column = max(each.cell_length for each in verdicts)
    room = min(max(len(match.case.key.label) for match in matches), max(8, width - column - 4))
    rows.append(BLANK)
    for match, verdict in zip(matches, verdicts, strict=True):
        sign = styled("-", MUTED) if match.exemption else styled("✓", GOOD)
        if match.breaks_rule:
            sign = styled("✗", BAD)
        elif mean and not match.exemption:  # no case meets or breaks a mean by itself
            sign = styled("·", MUTED)
        rows.append(joined(sign, " ", fit_tail(match.case.key.label, room), "  ", verdict))
    return lines([*rows, *and_more(len(effect.matches), MAX_MATCHES)])


def _mean_sentences(effect: MeanEffect, minimum: float) -> list[Content]:
    average = f"Its {count(effect.cases, 'case')} average {effect.mean:.1%}"
    if effect.mean < minimum:
        return [styled(f"{average}, which turns the build red.")]
    misses = percent(effect.chance_of_miss)
    return [
        styled(f"{average}, which meets it."),
        styled(f"By chance alone, about {misses} of builds would miss it."),
    ]


def _false_alarm_sentence(effect: RuleEffect) -> str:
    meeting = len(effect.meeting)
    who = "the case that meets it" if meeting == 1 else f"one of the {meeting:,} that meet it"
    return (
        f"By chance alone, {who} would miss it in about {percent(effect.chance_of_false_red)} of "
        "builds. If the true rates are exactly those seen, that is "
        f"{percent(effect.chance_at_rates_seen)}."
    )


def _match_figures(match: Match) -> Content:
    tally = match.rated.tally if match.rated else match.case.build
    remark = match.exemption or phrases.interval_text(tally)
    if match.rated:
        misses = percent(chance_of_miss(match.rated))
        remark = f"needs {match.rated.required}, misses {misses} of builds"
    return joined(tally.fraction.rjust(5), styled(f"  {remark}", MUTED))
