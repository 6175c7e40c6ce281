"""The policy editor: rules and thresholds, and what each does to these results."""

from collections.abc import Sequence
from itertools import count
from typing import ClassVar, Literal, NamedTuple

from textual.binding import BindingType
from textual.containers import Container
from textual.content import Content
from textual.widget import Widget

from flaketui.gate.looser_rules import terms_of_metric
from flaketui.model.case_key import CaseKey
from flaketui.model.metrics import metric_label
from flaketui.model.policy import MetricRule, Rule
from flaketui.model.text import one_line
from flaketui.triage.rules import remove_metric_rule, remove_rule, swap_rules
from flaketui.triage.staging import Triage
from flaketui.triage.typed import list_text
from flaketui.tui.content import (
    BLANK,
    fit,
    joined,
    lines,
    styled,
)
from flaketui.tui.keys import POLICY_SCOPES, bindings_for
from flaketui.tui.screens import policy_forms as forms
from flaketui.tui.screens.base import FullScreen
from flaketui.tui.screens.metric_form import MetricForm, metric_effect
from flaketui.tui.session import Session
from flaketui.tui.styles import (
    KEY,
    MUTED,
    TITLE,
    UNKNOWN,
)
from flaketui.tui.widgets.bars import Hint
from flaketui.tui.widgets.line_list import LineList
from flaketui.tui.widgets.page import Page

_PROPOSED_RATE = 0.8
_ABOUT_RULES = """\
Without a rule, any failure outside quarantine is red.

A min_pass_rate lets cases fail now and then. Of such rules, the first that matches applies.

Type the rate as "mean 0.85" to ask it of all the rule's cases together.

An invariant allows no failure at all, and no quarantine excuses one."""
_ABOUT_METRICS = """\
Without a rule, a score, duration or cost that gets significantly worse is only a note.

With one, it is red when it is worse than the baseline by more than the tolerance.

A limit is red whatever the baseline."""


class PolicyRow(NamedTuple):
    """One line of the policy editor."""

    kind: Literal["rule", "add", "metric", "add_metric", "threshold"]
    name: str = ""


class PolicyList(LineList[PolicyRow]):
    """The rules on cases and those on metrics, each with a line that adds one; the thresholds."""

    def __init__(self, triage: Triage) -> None:
        super().__init__("rules")
        self._triage = triage

    def rule(self, row: PolicyRow | None) -> Rule | None:
        rules = {PolicyRow("rule", rule.name): rule for rule in self._triage.ruling.policy.rules}
        return rules.get(row) if row else None

    def metric_rule(self, row: PolicyRow | None) -> MetricRule | None:
        is_metric = row and row.kind == "metric"
        return self._triage.ruling.policy.metric_rule(row.name) if row and is_metric else None

    def row(self, item: PolicyRow, width: int) -> Content:
        if rule := self.rule(item):
            demand = "invariant" if rule.invariant else f"≥ {forms.demand_of(rule)}"
            checks = f" on {list_text(rule.checks)}" if rule.checks else ""
            return joined(
                fit(styled(f" {one_line(rule.name)}", "bold"), 15),
                styled(f" {demand:<9} ", UNKNOWN),
                styled(one_line(list_text(rule.cases) + checks), MUTED),
            )
        if metric := self.metric_rule(item):
            return joined(
                fit(styled(f" {metric_label(metric)}", "bold"), 15),
                styled(f" {terms_of_metric(metric)} ", UNKNOWN),
                styled(one_line(list_text(metric.cases)), MUTED),
            )
        if item.kind == "add_metric":
            return styled(" + Add a rule on a metric", KEY)
        if item.kind == "threshold":
            value = one_line(forms.threshold_text(self._triage.ruling, item.name))
            return joined(f" {item.name:<25}", styled(value or "none", "" if value else MUTED))
        return styled(" + Add a rule", KEY)


class PolicyScreen(FullScreen, inherit_bindings=False):
    """The policy on the left, and on the right the effect of the line under the cursor."""

    SCOPES = POLICY_SCOPES
    place = "In the policy editor"
    BINDINGS: ClassVar[list[BindingType]] = bindings_for(POLICY_SCOPES)

    def __init__(self, session: Session, case: CaseKey | None) -> None:
        """A new rule starts out on `case`, the one that the user came from."""
        super().__init__(session)
        self._case = case
        self._list = PolicyList(self.triage)
        self._page = Page(id="effect")

    def body(self) -> Sequence[Widget]:
        self._list.border_title = styled("Policy: rules, then thresholds", TITLE)
        return [Container(self._list, self._page, id="body")]

    def on_mount(self) -> None:
        self.redraw()

    def hints(self) -> Sequence[Hint]:
        hints = [("back", "back"), ("open", "edit"), ("add_rule", "add a rule")]
        if self._rule:
            hints += [("remove_rule", "remove"), ("rule_earlier", "up"), ("rule_later", "down")]
        elif self._metric_rule:
            hints.append(("remove_rule", "remove"))
        return hints

    @property
    def _metric_rule(self) -> MetricRule | None:
        return self._list.metric_rule(self._list.current)

    @property
    def _rule(self) -> Rule | None:
        return self._list.rule(self._list.current)

    def redraw(self) -> None:
        policy = self.triage.ruling.policy
        rules = [PolicyRow("rule", rule.name) for rule in policy.rules]
        metrics = [PolicyRow("metric", rule.name) for rule in policy.metrics]
        new = [row for row in rules + metrics if row not in self._list.items]
        thresholds = [PolicyRow("threshold", name) for name in forms.THRESHOLDS]
        rows = [*rules, PolicyRow("add"), *metrics, PolicyRow("add_metric"), *thresholds]
        self._list.show(rows, new[0] if new else None)
        self.on_cursor_moved()

    def on_cursor_moved(self) -> None:
        row, rule, ruling = self._list.current, self._rule, self.triage.ruling
        assert row
        self._page.border_title = styled(one_line(row.name) or "Rules", TITLE)
        self._page.is_slow = self.session.is_large
        if rule:
            self._page.show(lambda width: forms.rule_effect(rule, ruling, width))
        elif row.kind == "metric":
            self._page.show(lambda width: metric_effect(row.name, ruling, width))
        elif row.kind == "add_metric":
            self._page.show(lambda _: styled(_ABOUT_METRICS))
        elif row.kind == "threshold":
            meaning = forms.THRESHOLDS[row.name].meaning
            self._page.show(lambda _: lines([meaning, BLANK, forms.thresholds_effect(ruling)]))
        else:
            self._page.show(lambda _: styled(_ABOUT_RULES))
        self.redraw_bars()

    def action_open(self) -> None:
        self.session.finish_staging()
        row = self._list.current
        if rule := self._rule:
            self.ask(forms.RuleForm(self.triage, rule, is_new=False))
        elif row and row.kind in ("metric", "add_metric"):
            self.ask(MetricForm(self.triage, self._metric_rule))
        elif row and row.kind == "threshold":
            self.ask(forms.ThresholdsForm(self.triage, row.name))
        else:
            self.action_add_rule()

    def action_add_rule(self) -> None:
        self.session.finish_staging()
        taken = {rule.name for rule in self.triage.ruling.policy.rules}
        name = next(f"rule-{number}" for number in count(1) if f"rule-{number}" not in taken)
        rule = Rule(name, (self._case.id if self._case else "*",), min_pass_rate=_PROPOSED_RATE)
        self.ask(forms.RuleForm(self.triage, rule, is_new=True))

    def action_remove_rule(self) -> None:
        self.session.finish_staging()
        if rule := self._rule:
            self.stage(remove_rule(self.triage, rule.name))
        elif metric := self._metric_rule:
            self.stage(remove_metric_rule(self.triage, metric.name))
        else:
            self.refuse("Only a rule can be removed.")

    def action_rule_earlier(self) -> None:
        self._swap_from(self._list.cursor - 1)

    def action_rule_later(self) -> None:
        self._swap_from(self._list.cursor)

    def _swap_from(self, index: int) -> None:
        """Swap the rule at this index with the one after it."""
        self.session.finish_staging()
        rules = self.triage.ruling.policy.rules
        if self._rule and 0 <= index < len(rules) - 1:
            self.stage(swap_rules(rules[index].name, rules[index + 1].name))
        else:
            self.refuse(
                "It cannot move further." if self._rule else "Only rules on cases can be moved."
            )
