"""The form for a rule on a metric, with its live preview."""

from collections.abc import Callable
from statistics import fmean
from typing import Any

from textual.content import Content

from flaketui.analysis.comparing.metric_changes import rule_for, statistic_of
from flaketui.analysis.metrics import summarise_metrics
from flaketui.analysis.stats.overdispersion import FEWEST_RUNS
from flaketui.gate.metrics import rule_on_metric, samples_for
from flaketui.gate.ruling import Ruling
from flaketui.model.metrics import amount, metric_label
from flaketui.model.policy import MetricRule
from flaketui.model.words import count, some_of
from flaketui.reports.view.metric_report import change_text
from flaketui.triage.rules import save_metric_rule
from flaketui.triage.staging import Step, Triage
from flaketui.triage.typed import list_text, parse_list, parse_number, parse_word
from flaketui.tui.content import BLANK, and_more, fit_tail, joined, lines, styled
from flaketui.tui.forms import Field, Form, Values
from flaketui.tui.ruling_text import findings_list, ruling_line
from flaketui.tui.screens.policy_forms import MAX_MATCHES
from flaketui.tui.styles import MUTED

_SHARED_NOISE = (
    "Noise that a whole run shares, such as a slow machine, can add to that. To allow for it, "
    f"pool {FEWEST_RUNS} runs or more into the baseline, or set a tolerance."
)


def _parse_tolerance(text: str) -> float | str:
    size = parse_number("The tolerance", text.removesuffix("%") or "0", lowest=0)
    return f"{size:g}%" if text.endswith("%") else size


_PARSERS: dict[str, Callable[[str], object]] = {
    "name": str,
    "tolerance": _parse_tolerance,
    "limit": lambda text: parse_number("The limit", text) if text else None,
    "better": lambda text: parse_word("Better", text, ("higher", "lower")) if text else None,
    "statistic": lambda text: parse_word("The statistic", text or "mean", ("mean", "p95")),
    "cases": lambda text: tuple(parse_list(text)) or ("*",),
}


def metrics_without_a_rule(ruling: Ruling) -> list[str]:
    names = summarise_metrics(ruling.verdicts)
    return [name for name in names if not ruling.policy.metric_rule(name)]


class MetricForm(Form):
    """Adds or edits a rule on a metric."""

    def __init__(self, triage: Triage, rule: MetricRule | None) -> None:
        self.heading = f"Edit the rule on {rule.name}" if rule else "Add a rule on a metric"
        self._triage, self._old_name = triage, rule.name if rule else None
        self._others = metrics_without_a_rule(triage.ruling)
        rule = self._rule = rule or MetricRule(next(iter(self._others), ""), "5%")
        limit = "" if rule.limit is None else f"{rule.limit:g}"
        self.fields = [
            Field("name", "Metric", rule.name, some_of(self._others, 5) or "A score's name"),
            Field("tolerance", "Tolerance", rule.tolerance_text, "How much worse: 0.02 or 5%"),
            Field("limit", "Limit", limit, "Optional: red beyond this, whatever the baseline"),
            Field("better", "Better", rule.better or "", "higher or lower; by default, the usual"),
            Field("statistic", "Statistic", rule.statistic, "mean or p95"),
            Field("cases", "Cases", list_text(rule.cases), "Ids or patterns; * is every case"),
        ]
        self.first_focus = "tolerance" if self._old_name else "name"

    def step(self, changed: Values) -> Step:
        return save_metric_rule(self._triage, self._edited(changed), self._old_name)

    def preview(self, changed: Values, width: int) -> Content:
        ruling = self._triage.preview(self.step(changed)).ruling
        effect = metric_effect(self._edited(changed).name, ruling, width)
        return lines([ruling_line(ruling, "Afterwards: "), effect])

    def _edited(self, changed: Values) -> MetricRule:
        fields: dict[str, Any] = {name: getattr(self._rule, name) for name in _PARSERS}
        fields |= {name: _PARSERS[name](text.strip()) for name, text in changed.items()}
        return MetricRule(**fields)


def metric_effect(name: str, ruling: Ruling, width: int) -> Content:
    """Show what the rule on this metric finds, and the cases that it matches, the worst first."""
    verdicts, change = ruling.verdicts, ruling.metric_changes.get(name)
    rule = rule_for(name, ruling.policy, verdicts.results.runs)
    found = rule_on_metric(rule, verdicts, ruling.circumstances, ruling.baseline, change)
    findings = findings_list(list(found))
    samples = samples_for(rule, verdicts).items()
    values = {key: sample.values for key, sample in samples if sample.values}
    if not values:
        return findings
    now, cases = amount(name, statistic_of(rule, values.values())), count(len(values), "case")
    rows = [styled(f"It matches {cases}, whose {metric_label(rule)} is {now}.")]
    if change:
        rate = f"{100 * ruling.policy.false_alarm_rate:g}%"
        rows += [
            styled(f"Against the baseline: {change_text(change)}."),
            styled(f"Noise between trials turns under {rate} of builds red, over all metrics."),
        ]
        if not change.shift.noise:
            rows.append(styled(_SHARED_NOISE))
    means = {key: fmean(each) for key, each in values.items()}
    worst = sorted(means, key=means.__getitem__, reverse=rule.better == "lower")[:MAX_MATCHES]
    room = min(max(len(key.label) for key in worst), max(8, width - 28))
    rows += [*filter(None, [findings]), BLANK]
    for key in worst:
        pair = change.shift.cases.get(key) if change else None
        was = styled(f"  was {amount(name, fmean(pair[0]))}" if pair else "", MUTED)
        rows.append(joined(fit_tail(key.label, room), f"  {amount(name, means[key]):>8}", was))
    return lines([*rows, *and_more(len(means), MAX_MATCHES)])
