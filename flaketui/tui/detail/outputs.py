"""The Outputs tab: a case's distinct outputs, exactly as they came, and a diff of two."""

from textual.content import Content

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.explaining.contrast import WholeTrial, has_answers
from flaketui.analysis.grouping.answers import with_strays_together
from flaketui.analysis.grouping.outputs import Group, default_pair, output_groups
from flaketui.model.results import ERROR, FAIL, PASS
from flaketui.model.text import one_line
from flaketui.reports.evidence_text import answers_of
from flaketui.reports.phrases import first_line
from flaketui.tui.content import (
    fit,
    joined,
    lines,
    paragraphs,
    styled,
)
from flaketui.tui.detail.documents import documents_paragraph
from flaketui.tui.detail.failures import explanation, times_label, trace_of
from flaketui.tui.detail.routes import calls_diff
from flaketui.tui.detail.tab import Layout, PairPicker, Tab
from flaketui.tui.diffs import diff_content
from flaketui.tui.styles import (
    MUTED,
    OUTCOME_SIGNS,
)

_NOUNS = {PASS: "pass", FAIL: "failure", ERROR: "error"}
_SURELY_JOINED = 50  # distinct answers: so many are not grouped only to find that out


class OutputsTab(Tab):
    """Offered for what a test printed, and where the Answers tab has joined some answers."""

    title = "Outputs"

    def applies_to(self, case: CaseVerdict | None) -> bool:
        if case is None:
            return False
        outputs = {each.output for each in case.trials.distinct_evidence()} - {None}
        if not has_answers(case):
            return bool(outputs)
        if len(outputs) > _SURELY_JOINED or len(outputs) < 2:
            return len(outputs) > 1
        rows = with_strays_together(answers_of(case, self.session.ruling))
        return any(len(row.outputs) > 1 for row in rows)

    def comparison(self, case: CaseVerdict) -> PairPicker | None:
        accepted = self.session.ruling.accepted(case)
        groups = output_groups(case, accepted.output if accepted else None)
        return OutputComparison(groups) if groups else None

    def page(self, case: CaseVerdict, width: int) -> Content:
        return styled("No output was recorded.", MUTED)


class OutputComparison(PairPicker):
    """Groups of equal outputs, the most common first."""

    def __init__(self, groups: list[Group]) -> None:
        self._groups, self.size = groups, len(groups)
        self._most = max(group.count for group in groups)
        self.old, self.new = default_pair(groups)
        if not any(group.outcome == PASS for group in groups):
            self.new = self.old  # The commonest failure tells more than its diff with a rare one.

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
        start, remark = times_label(group, self._most), self.remark(index, max(8, width // 3))
        right = styled(f"  {remark}" if remark else "", OUTCOME_SIGNS[group.outcome][1])
        room = width - start.cell_length - right.cell_length
        return joined(start, fit(self.gist(index), room), right)

    def gist(self, index: int) -> Content:
        """Return the output on one line, or the message if there is no output."""
        group = self._groups[index]
        if group.example.output is None:
            return styled(first_line(group.message, 300)) or styled("(no output)", MUTED)
        return styled(one_line(group.text, 300)) or styled("(empty)", MUTED)

    def remark(self, index: int, width: int) -> str:
        """Return the few words at the end of a row."""
        group = self._groups[index]
        return group.source or _failed_checks(group, width)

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
        above, below = [], explanation(new, layout.width)
        if has_output and self.has_diff and old.text == new.text:
            # Equal outputs tell nothing, so what else differs comes first.
            above = route_and_messages(old, new, layout.width)
        elif has_output:
            below = [lines([*_message(new), *below[:1]]), *below[1:]]
        if new.first:
            other = WholeTrial(old.first) if old.first and self.has_diff else None
            below.append(documents_paragraph(WholeTrial(new.first), other, layout.width))
        if not top and not any(below):
            return styled(
                "The output is empty." if has_output else "No output was recorded.", MUTED
            )
        return paragraphs([lines(above), top, *below])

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


def route_and_messages(old: Group, new: Group, width: int) -> list[Content]:
    """Return the diff of two groups' tool calls, if those differ, and what each failed with."""
    routes = old.example.tools, new.example.tools
    are_known = None not in routes
    calls = [calls_diff(old, new, width)] if are_known and routes[0] != routes[1] else []
    return [*calls, *_message(old), *_message(new)]


def _message(group: Group) -> list[Content]:
    sign, style = OUTCOME_SIGNS[group.outcome]
    text = first_line(group.message, 2000)
    return [styled(f"{sign} {text}", style)] if text else []
