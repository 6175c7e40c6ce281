"""The Outputs tab: a case's distinct outputs or failure messages, and a diff of two."""

from textual.content import Content

from flaketui.analysis.grouping.outputs import Group, default_pair, output_groups
from flaketui.analysis.verdicts import CaseVerdict
from flaketui.model.results import ERROR, FAIL, PASS
from flaketui.model.text import one_line
from flaketui.reports.phrases import first_line
from flaketui.tui.content import (
    fit,
    joined,
    lines,
    styled,
)
from flaketui.tui.detail.failures import explanation, trace_of
from flaketui.tui.detail.routes import calls_diff
from flaketui.tui.detail.tab import Comparison, Layout, Tab
from flaketui.tui.diffs import diff_content
from flaketui.tui.styles import (
    MUTED,
    OUTCOME_SIGNS,
)

_NOUNS = {PASS: "pass", FAIL: "failure", ERROR: "error"}


class OutputsTab(Tab):
    """The tab that the detail opens on."""

    title = "Outputs"

    def comparison(self, case: CaseVerdict) -> Comparison | None:
        accepted = self.session.ruling.accepted(case)
        groups = output_groups(case, accepted.output if accepted else None)
        return OutputComparison(groups) if groups else None

    def page(self, case: CaseVerdict, width: int) -> Content:
        return styled("No output was recorded.", MUTED)


class OutputComparison(Comparison):
    """Groups of equal outputs, the most common first."""

    def __init__(self, groups: list[Group]) -> None:
        self._groups, self.size = groups, len(groups)
        self.old, self.new = default_pair(groups)

    @property
    def has_diff(self) -> bool:
        """Two outputs can be compared, or two messages, but not one with the other."""
        pair = self._groups[self.old], self._groups[self.new]
        outputs = sum(group.example.output is not None for group in pair)
        are_messages = outputs == 0 and all(group.text for group in pair)
        return self.old != self.new and (outputs == 2 or are_messages)

    def text(self) -> str:
        group = self._groups[self.new]
        if group.example.output is not None:
            return group.text
        return f"{group.message}\n{trace_of(group)}".strip()

    def row(self, index: int, width: int) -> Content:
        group = self._groups[index]
        sign, style = OUTCOME_SIGNS[group.outcome]
        times = "" if group.source else f"×{group.count}"
        times_width = len(f"×{self._groups[0].count}")
        outcome = styled(f"{sign} {times:<{times_width}}  ", f"bold {style}")
        remark = group.source or _failed_checks(group, max(8, width // 3))
        right = styled(f"  {remark}" if remark else "", style)
        if group.example.output is None:
            text = styled(first_line(group.message, 300)) or styled("(no output)", MUTED)
        else:
            text = styled(one_line(group.text, 300)) or styled("(empty)", MUTED)
        return joined(outcome, fit(text, width - outcome.cell_length - right.cell_length), right)

    def caption(self) -> str:
        old, new = self._groups[self.old], self._groups[self.new]
        if self.has_diff:
            return f"{self._describe(old, new)} → {self._describe(new, old)}"
        return f"{self._describe(new)}, in full"

    def page(self, layout: Layout) -> Content:
        old, new = self._groups[self.old], self._groups[self.new]
        has_output = new.example.output is not None
        if not self.has_diff:
            top = styled(new.text)
        else:
            top = diff_content(old, new, layout.width, side_by_side=layout.side_by_side)
        above, below = [], explanation(new)
        if has_output and self.has_diff and old.text == new.text:
            # Equal outputs tell nothing, so what else differs comes first.
            if old.example.tools != new.example.tools:
                above.append(calls_diff(old, new, layout.width))
            above += [*_message(old), *_message(new)]
        elif has_output:
            below = [*_message(new), *below]
        if not top and not below:
            return styled(
                "The output is empty." if has_output else "No output was recorded.", MUTED
            )
        paragraphs = (lines(above), top, lines(below))
        return styled("\n\n").join(filter(None, paragraphs))

    def _describe(self, group: Group, other: Group | None = None) -> str:
        alike = [each for each in self._groups if each.outcome == group.outcome]
        noun = _NOUNS[group.outcome]
        if group.source:
            return f"a {noun} {group.source}"
        if len(alike) == 1:
            return f"the {noun}"
        # Of equally common ones, only one can go by that name in a caption.
        if group.count == alike[0].count > 1 and (group is alike[0] or other not in alike):
            return f"most common {noun}"
        return f"{noun} {alike.index(group) + 1} of {len(alike)}"


def _failed_checks(group: Group, width: int) -> str:
    """Name the checks that failed. If no other check did, give the judge's score."""
    failed = group.example.failed_checks
    score = group.first.score if group.first and group.example.judge else None
    if score is not None and failed in ([], ["judge"]):
        return f"judge {score:.2g}"
    return one_line(", ".join(failed), width)


def _message(group: Group) -> list[Content]:
    sign, style = OUTCOME_SIGNS[group.outcome]
    text = first_line(group.message, 2000)
    return [styled(f"{sign} {text}", style)] if text else []
