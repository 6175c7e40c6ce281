"""The Failure tab: each way in which a test failed, with its message and its trace."""

from dataclasses import replace

from textual.content import Content

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.explaining.contrast import has_answers
from flaketui.analysis.grouping.outputs import Group, failure_groups
from flaketui.analysis.grouping.problems import headline
from flaketui.model.results import ERROR, FAIL
from flaketui.model.text import abridged, clip
from flaketui.model.words import count, some_of
from flaketui.tui.content import fit, joined, lines, paragraphs, styled
from flaketui.tui.detail.tab import Layout, PairPicker, Tab
from flaketui.tui.detail.traces import trace_paragraphs
from flaketui.tui.diffs import diff_content
from flaketui.tui.styles import MUTED, OUTCOME_SIGNS

_MAX_REASON, _MAX_MESSAGE = 2_000, 4_000
_NOT_PINNED = -1


class FailureTab(Tab):
    """The tab that the detail opens on for a test that has failed."""

    title = "Failure"

    def applies_to(self, case: CaseVerdict | None) -> bool:
        if case is None or not (FAIL in case.outcomes or ERROR in case.outcomes):
            return False
        return not has_answers(case)

    def comparison(self, case: CaseVerdict) -> PairPicker | None:
        now: list[Group] = []
        earlier: list[Group] = []
        for group in failure_groups(case):
            is_earlier = group.first and group.first.step < case.build_from
            (earlier if is_earlier else now).append(group)
        return FailureComparison(now, earlier, self._same_problem(case)) if now or earlier else None

    def _same_problem(self, case: CaseVerdict) -> str:
        """Name the other cases of the build that fail as this one does."""
        if not (case.build.failures or case.build.errors):
            return ""
        problems = self.session.ruling.build_problems.of(case.key)
        others = [each for each in problems[0].ids if each != case.key.id] if problems else []
        if not others:
            return ""
        return f"The same problem is in {count(len(others), 'other case')}: {some_of(others)}."


class FailureComparison(PairPicker):
    """Groups of equal failures. Each is shown in full until the user pins one to diff from."""

    def __init__(self, now: list[Group], earlier: list[Group], footnote: str) -> None:
        """The failures of this build come before those that only earlier builds had."""
        groups = [*now, *earlier]
        self._groups, self._footnote = groups, footnote
        self._first_earlier = len(now)
        self._most = max(group.count for group in groups)
        self.size, self.old, self.new = len(groups), _NOT_PINNED, 0
        self.is_listed = len(groups) > 1

    @property
    def has_diff(self) -> bool:
        return self.old not in (_NOT_PINNED, self.new)

    def text(self) -> str:
        group = self._groups[self.new]
        return f"{group.message}\n{trace_of(group)}".strip()

    def row(self, index: int, width: int) -> Content:
        group = self._groups[index]
        start = times_label(group, self._most)
        said = styled(headline(group.example)) or styled("(no message)", MUTED)
        when = styled("  earlier" if index >= self._first_earlier else "", MUTED)
        return joined(start, fit(said, width - start.cell_length - when.cell_length), when)

    def caption(self) -> str:
        own = f"failure {self.new + 1} of {self.size}"
        return f"failure {self.old + 1} → {own}" if self.has_diff else own

    def page(self, layout: Layout) -> Content:
        group = self._groups[self.new]
        if self.has_diff:
            old, new = _as_message(self._groups[self.old]), _as_message(group)
            said = diff_content(old, new, layout.width, side_by_side=layout.side_by_side)
        else:
            first, _, rest = abridged(group.message.strip(), _MAX_MESSAGE).partition("\n")
            style = f"bold {OUTCOME_SIGNS[group.outcome][1]}"
            said = lines(filter(None, [styled(first, style), styled(rest)]))
        found = paragraphs([said, *explanation(group, layout.width)])
        found = found or styled("No message or trace was recorded.", MUTED)
        return paragraphs([found, styled(self._footnote, MUTED)])


def _as_message(group: Group) -> Group:
    return replace(group, example=group.example._replace(output=None))


def times_label(group: Group, most: int) -> Content:
    """Return the start of a group's row, such as "✗ ×6", with room for a count up to `most`."""
    sign, style = OUTCOME_SIGNS[group.outcome]
    times = "" if group.source else f"×{group.count}"
    width = len(f"×{most}")
    return styled(f"{sign} {times:<{width}}  ", f"bold {style}")


def trace_of(group: Group) -> str:
    failure = group.first.failure() if group.first else None
    return (failure.trace or "") if failure else ""


def explanation(group: Group, width: int) -> list[Content]:
    """Return paragraphs with the graders' reasons and the trace of the group's first trial."""
    reasons = lines(
        styled(f"{check.name}: ", "bold") + styled(clip(check.reason, _MAX_REASON))
        for check in group.example.checks
        if check.reason
    )
    return list(filter(None, [reasons, *trace_paragraphs(trace_of(group), group.message, width)]))
