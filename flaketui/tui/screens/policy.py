"""The policy editor: rules and thresholds, and what each does to these results."""

from collections.abc import Sequence
from itertools import count
from typing import ClassVar, Literal, NamedTuple

from textual.binding import BindingType
from textual.containers import Container
from textual.content import Content
from textual.widget import Widget

from flaketui.model.policy import Rule
from flaketui.model.results import CaseKey
from flaketui.model.text import one_line
from flaketui.triage.rules import remove_rule, swap_rules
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

An invariant allows no failure at all, and no quarantine excuses one."""


class PolicyRow(NamedTuple):
    """One line of the policy editor."""

    kind: Literal["rule", "add", "threshold"]
    name: str = ""


class PolicyList(LineList[PolicyRow]):
    """The rules in their order, a line that adds one, and the thresholds."""

    def __init__(self, triage: Triage) -> None:
        super().__init__("rules")
        self._triage = triage

    def rule(self, row: PolicyRow | None) -> Rule | None:
        rules = {PolicyRow("rule", rule.name): rule for rule in self._triage.ruling.policy.rules}
        return rules.get(row) if row else None

    def row(self, item: PolicyRow, width: int) -> Content:
        if rule := self.rule(item):
            demand = "invariant" if rule.invariant else f"≥ {forms.demand_of(rule)}"
            checks = f" on {list_text(rule.checks)}" if rule.checks else ""
            return joined(
                fit(styled(f" {one_line(rule.name)}", "bold"), 15),
                styled(f" {demand:<10}", UNKNOWN),
                styled(one_line(list_text(rule.cases) + checks), MUTED),
            )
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
        return hints

    @property
    def _rule(self) -> Rule | None:
        return self._list.rule(self._list.current)

    def redraw(self) -> None:
        rules = [PolicyRow("rule", rule.name) for rule in self.triage.ruling.policy.rules]
        new = [row for row in rules if row not in self._list.items]
        thresholds = [PolicyRow("threshold", name) for name in forms.THRESHOLDS]
        self._list.show([*rules, PolicyRow("add"), *thresholds], new[0] if new else None)
        self.on_cursor_moved()

    def on_cursor_moved(self) -> None:
        row, rule, ruling = self._list.current, self._rule, self.triage.ruling
        assert row
        self._page.border_title = styled(one_line(row.name) or "Rules", TITLE)
        if rule:
            self._page.show(lambda width: forms.rule_effect(rule, ruling, width))
        elif row.kind == "threshold":
            meaning = forms.THRESHOLDS[row.name].meaning
            self._page.show(lambda _: lines([meaning, BLANK, forms.thresholds_effect(ruling)]))
        else:
            self._page.show(lambda _: styled(_ABOUT_RULES))
        self.redraw_bars()

    def action_open(self) -> None:
        row = self._list.current
        if rule := self._rule:
            self.ask(forms.RuleForm(self.triage, rule, is_new=False))
        elif row and row.kind == "threshold":
            self.ask(forms.ThresholdsForm(self.triage, row.name))
        else:
            self.action_add_rule()

    def action_add_rule(self) -> None:
        taken = {rule.name for rule in self.triage.ruling.policy.rules}
        name = next(f"rule-{number}" for number in count(1) if f"rule-{number}" not in taken)
        rule = Rule(name, (self._case.id if self._case else "*",), min_pass_rate=_PROPOSED_RATE)
        self.ask(forms.RuleForm(self.triage, rule, is_new=True))

    def action_remove_rule(self) -> None:
        if rule := self._rule:
            self.stage(remove_rule(self.triage, rule.name))
        else:
            self.refuse("Only a rule can be removed.")

    def action_rule_earlier(self) -> None:
        self._swap_from(self._list.cursor - 1)

    def action_rule_later(self) -> None:
        self._swap_from(self._list.cursor)

    def _swap_from(self, index: int) -> None:
        """Swap the rule at this index with the one after it."""
        rules = self.triage.ruling.policy.rules
        if self._rule and 0 <= index < len(rules) - 1:
            self.stage(swap_rules(rules[index].name, rules[index + 1].name))
        else:
            self.refuse("It can move no further." if self._rule else "Only a rule can be moved.")
