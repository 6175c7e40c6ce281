"""The forms for a rule and for the thresholds, each with its live preview."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from textual.content import Content

from flaketui.gate.ruling import Ruling
from flaketui.model.errors import FlaketuiError
from flaketui.model.policy import Rule
from flaketui.model.words import count, percent
from flaketui.reports import phrases
from flaketui.triage.rules import Match, Reach, chance_of_miss, reach_of, save_rule, set_thresholds
from flaketui.triage.staging import Step, Triage
from flaketui.triage.typed import list_text, parse_list, parse_share, parse_whole
from flaketui.tui.case_content import findings_list, ruling_line
from flaketui.tui.content import BAD, BLANK, GOOD, MUTED, joined, lines, shown, tail_fitted
from flaketui.tui.screens.dialogs import Field, Form, Values

_MOST_MATCHES = 100
_MOST_CASES_TO_KEEP_UP = 3000


class Threshold(NamedTuple):
    meaning: str
    parse: Callable[[str], Any]


THRESHOLDS = {
    "false_alarm_rate": Threshold(
        "The chance that the baseline's tests redden an unchanged build.",
        partial(parse_share, "false_alarm_rate"),
    ),
    "slack": Threshold(
        "The drop in the suite's pass rate that is tolerated even if real.",
        partial(parse_share, "slack"),
    ),
    "max_error_rate": Threshold(
        "The share of trials that may error before the build is undecided.",
        partial(parse_share, "max_error_rate"),
    ),
    "max_quarantine_days": Threshold(
        "The longest that a quarantine may last without being renewed.",
        partial(parse_whole, "max_quarantine_days"),
    ),
    "failure_exit_codes": Threshold(
        'Exit codes of the test runner that only mean "tests failed".',
        lambda text: [parse_whole("An exit code", code) for code in parse_list(text)],
    ),
    "infrastructure": Threshold(
        "Regular expressions for failures that count as errors.", parse_list
    ),
    "expect": Threshold("Variants that every build must have.", parse_list),
}


def threshold_text(ruling: Ruling, name: str) -> str:
    value = getattr(ruling.policy, name)
    return list_text(value) if isinstance(value, tuple) else f"{value:g}"


def demand_of(rule: Rule) -> str:
    return "invariant" if rule.min_pass_rate is None else f"{rule.min_pass_rate:g}"


def _has_many_cases(triage: Triage) -> bool:
    """A change to the policy rules on all of them again."""
    return len(triage.ruling.verdicts.results.cases) > _MOST_CASES_TO_KEEP_UP


class RuleForm(Form):
    preview_rows = 20

    def __init__(self, triage: Triage, rule: Rule, *, is_new: bool) -> None:
        self.heading = "Add a rule" if is_new else f"Edit rule {rule.name}"
        self.fields = [
            Field(
                "cases",
                "Cases",
                list_text(rule.cases),
                "Ids or patterns, such as safety/*, refund_*",
            ),
            Field(
                "demand",
                "Min pass rate",
                demand_of(rule),
                "0.8, 80% or 8/10; or the word invariant",
            ),
            Field(
                "checks",
                "Only checks",
                list_text(rule.checks),
                "Every check, unless some are named",
            ),
            Field("name", "Name", rule.name, "A short name"),
        ]
        self.first_focus = "cases"
        self.is_slow = _has_many_cases(triage)
        self._triage, self._rule, self._old_name = triage, rule, None if is_new else rule.name

    def step(self, changed: Values) -> Step:
        return save_rule(self._triage, self._edited(changed), self._old_name)

    def preview(self, changed: Values, width: int) -> Content:
        ruling = self._triage.preview(self.step(changed)).ruling
        effect = rule_effect(self._edited(changed), ruling, width)
        return lines([ruling_line(ruling, "Afterwards: "), effect])

    def _edited(self, changed: Values) -> Rule:
        rule = self._rule
        rate = rule.min_pass_rate
        if (demand := changed.get("demand")) is not None:
            word = demand.strip().lower()
            try:
                rate = (
                    None
                    if word and "invariant".startswith(word)
                    else parse_share("The rate", demand)
                )
            except FlaketuiError as error:
                raise FlaketuiError(
                    error.problem, "Give 0.8, 80% or 8/10, or the word invariant."
                ) from error
        return Rule(
            changed.get("name", rule.name).strip(),
            tuple(parse_list(changed["cases"])) if "cases" in changed else rule.cases,
            tuple(parse_list(changed["checks"])) if "checks" in changed else rule.checks,
            invariant=rate is None,
            min_pass_rate=rate,
        )


class ThresholdsForm(Form):
    def __init__(self, triage: Triage, first_focus: str) -> None:
        self.heading = "Thresholds"
        self.fields = [
            Field(name, name, threshold_text(triage.ruling, name), threshold.meaning)
            for name, threshold in THRESHOLDS.items()
        ]
        self.first_focus = first_focus
        self.is_slow = _has_many_cases(triage)
        self._triage = triage

    def step(self, changed: Values) -> Step:
        return set_thresholds(
            self._triage, {name: THRESHOLDS[name].parse(text) for name, text in changed.items()}
        )

    def preview(self, changed: Values, width: int) -> Content:
        return thresholds_effect(self._triage.preview(self.step(changed)).ruling, "Afterwards: ")


def thresholds_effect(ruling: Ruling, lead: str = "") -> Content:
    said = [ruling_line(ruling, lead)]
    if ruling.policy.infrastructure:
        turned = ruling.verdicts.infrastructure_failures
        said.append(shown(f"Counted as infrastructure errors: {count(turned, 'failure')}."))
    return lines(
        [*said, findings_list([each for each in ruling.findings if each.level == "undecided"])]
    )


def rule_effect(rule: Rule, ruling: Ruling, width: int) -> Content:
    reach = reach_of(rule, ruling)
    if not reach.matches:
        return shown("It matches no case. Only * is special in a pattern.", MUTED)
    breaking = sum(match.breaks_rule for match in reach.matches)
    said = [shown(f"It matches {count(len(reach.matches), 'case')}, and turns {breaking:,} red.")]
    if reach.meeting:
        said.append(shown(_chance_alone(reach)))
    matches = reach.matches[:_MOST_MATCHES]
    verdicts = [_standing(match) for match in matches]
    column = max(each.cell_length for each in verdicts)
    room = min(max(len(match.case.key.label) for match in matches), max(8, width - column - 4))
    said.append(BLANK)
    for match, verdict in zip(matches, verdicts, strict=True):
        sign = (
            shown("✗", BAD)
            if match.breaks_rule
            else shown("-", MUTED)
            if match.set_aside
            else shown("✓", GOOD)
        )
        said.append(joined(sign, " ", tail_fitted(match.case.key.label, room), "  ", verdict))
    if len(reach.matches) > len(matches):
        said.append(shown(f"… and {len(reach.matches) - len(matches):,} more", MUTED))
    return lines(said)


def _chance_alone(reach: Reach) -> str:
    meeting = len(reach.meeting)
    who = "the case that meets it" if meeting == 1 else f"one of the {meeting:,} that meet it"
    return (
        f"By chance alone, {who} would miss it in about {percent(reach.chance_of_false_red)} of "
        f"builds, allowing for the sample's size; in {percent(reach.chance_at_rates_seen)} if "
        "true rates are just as seen."
    )


def _standing(match: Match) -> Content:
    if match.rated is None:
        tally = match.case.build
        return joined(
            tally.fraction.rjust(5),
            shown(f"  {match.set_aside or phrases.interval_text(tally)}", MUTED),
        )
    needs = (
        f"  needs {match.rated.required}, misses {percent(chance_of_miss(match.rated))} of builds"
    )
    return joined(match.rated.tally.fraction.rjust(5), shown(needs, MUTED))
