"""The Answers tab: an eval's answers in a few groups of similar ones."""

from dataclasses import replace

from textual.content import Content

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.explaining.contrast import has_answers
from flaketui.analysis.grouping.answers import SimilarAnswers, with_strays_together
from flaketui.model.text import one_line
from flaketui.model.words import count
from flaketui.reports.evidence_text import answers_of
from flaketui.tui.content import and_more, fit, joined, lines, paragraphs, styled
from flaketui.tui.detail.failures import times_label
from flaketui.tui.detail.heading import question_in_full
from flaketui.tui.detail.outputs import OutputComparison
from flaketui.tui.detail.tab import Layout, PairPicker, Tab
from flaketui.tui.styles import MUTED

_MAX_LISTED = 30


class AnswersTab(Tab):
    """The tab that the detail opens on for an eval."""

    title = "Answers"

    def applies_to(self, case: CaseVerdict | None) -> bool:
        return case is not None and has_answers(case)

    def comparison(self, case: CaseVerdict) -> PairPicker | None:
        answers = with_strays_together(answers_of(case, self.session.ruling))
        return AnswerComparison(answers) if answers else None

    def page(self, case: CaseVerdict, width: int) -> Content:
        return styled("No output was recorded.", MUTED)


class AnswerComparison(OutputComparison):
    """Each row stands for several outputs, which its page lists."""

    def __init__(self, answers: list[SimilarAnswers]) -> None:
        super().__init__([replace(each.representative, count=each.count) for each in answers])
        self._answers = answers

    @property
    def has_diff(self) -> bool:
        are_strays = (self._answers[at].are_strays for at in (self.old, self.new))
        return super().has_diff and not any(are_strays)

    def remark(self, index: int, width: int) -> str:
        is_close = self._answers[index].is_close_to_a_pass
        return "close to a pass" if is_close else super().remark(index, width)

    def gist(self, index: int) -> Content:
        label = "No two alike: " if self._answers[index].are_strays else ""
        return styled(label, MUTED) + super().gist(index)

    def caption(self) -> str:
        answers = self._answers[self.new]
        if answers.are_strays:
            return f"{count(answers.count, 'answer')}, no two alike"
        return super().caption()

    def page(self, layout: Layout) -> Content:
        answers = self._answers[self.new]
        outputs, first = answers.outputs, answers.representative.first
        rows = []
        for output in outputs[:_MAX_LISTED] if len(outputs) > 1 else ():
            start = times_label(output, answers.representative.count)
            text = styled(one_line(output.text, 300))
            rows.append(joined(start, fit(text, layout.width - start.cell_length)))
        rows += and_more(len(outputs), _MAX_LISTED)
        if answers.are_strays:
            parts = [lines(rows), styled("The Outputs tab has each in full.", MUTED)]
        elif rows:
            title = f"{len(outputs):,} similar answers; the Outputs tab diffs them"
            parts = [super().page(layout), lines([styled(title, MUTED), *rows])]
        else:
            parts = [super().page(layout)]
        return paragraphs([*parts, *question_in_full(first and first.trial(), layout)])
