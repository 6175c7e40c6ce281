"""The Transcript tab: each trial as a conversation, and where a failure parts from a pass."""

from textual.content import Content

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.diff.transcript_diff import Parting, parting_of
from flaketui.analysis.explaining.contrast import (
    WholeTrial,
    closest_pair,
    has_transcript,
    telling_trial,
    whole_trials,
)
from flaketui.model.results import ERROR, FAIL, PASS
from flaketui.model.text import clip
from flaketui.model.transcript import expected_calls
from flaketui.model.words import count
from flaketui.reports.evidence_text import calls_summary, change_text, transcript_text
from flaketui.reports.phrases import first_line
from flaketui.tui.content import BLANK, and_more, fit, joined, lines, paragraphs, styled
from flaketui.tui.detail.documents import documents_paragraph
from flaketui.tui.detail.heading import question_in_full
from flaketui.tui.detail.routes import NEW, OLD
from flaketui.tui.detail.steps import conversation, side_by_side
from flaketui.tui.detail.tab import Layout, PairPicker, Tab
from flaketui.tui.diffs import change_styles
from flaketui.tui.styles import BAD, MUTED, OUTCOME_SIGNS, WARNING

_NOUNS = {PASS: "pass", FAIL: "failure", ERROR: "error"}
_MAX_MISMATCHES = _MAX_CHANGES = 8


class TranscriptTab(Tab):
    """Offered for a case whose trials have transcripts."""

    title = "Transcript"

    def applies_to(self, case: CaseVerdict | None) -> bool:
        return case is not None and has_transcript(case)

    def is_most_telling(self, case: CaseVerdict) -> bool:
        """An agent's last words say little, unless a check or a message is about them."""
        trial = telling_trial(case)
        if trial and expected_calls(trial.expected):
            return True
        return not any(each.checks or each.message for each in case.trials.distinct_evidence())

    def comparison(self, case: CaseVerdict) -> PairPicker | None:
        trials = whole_trials(case)
        return TranscriptComparison(trials, self.session.keys["side_by_side"]) if trials else None

    def page(self, case: CaseVerdict, width: int) -> Content:
        return styled("No transcript was recorded.", MUTED)


class TranscriptComparison(PairPicker):
    """A case's trials. The pass and the failure that are most alike come first."""

    def __init__(self, trials: list[WholeTrial], side_by_side_key: str) -> None:
        pair = list(filter(None, closest_pair(trials)))
        self._numbers = {trial: number for number, trial in enumerate(trials, 1)}
        self._trials = list(
            dict.fromkeys([*pair, *sorted(trials, key=lambda t: t.outcome == PASS)])
        )
        self._key = side_by_side_key
        self.size, self.old, self.new = len(trials), 0, len(pair) - 1

    def text(self) -> str:
        return transcript_text(self._trials[self.new].steps)

    def row(self, index: int, width: int) -> Content:
        trial = self._trials[index]
        sign, style = OUTCOME_SIGNS[trial.outcome]
        start = styled(f"{sign} {self._numbers[trial]:<{len(str(self.size))}}  ", f"bold {style}")
        size = count(len(trial.steps), "step")
        gist = "" if trial.outcome == PASS else first_line(trial.record.message or "")
        gist = gist or calls_summary(trial)
        room = width - start.cell_length - len(size) - 2
        last_words = trial.record.output or (trial.steps[-1].text if trial.steps else "")
        said = styled(gist) or styled(first_line(last_words), MUTED)
        return joined(start, fit(said, room), styled(f"  {size}", MUTED))

    def caption(self) -> str:
        own = self._name(self.new)
        return f"{NEW} {own}, against {OLD} {self._name(self.old)}" if self.has_diff else own

    def page(self, layout: Layout) -> Content:
        new, width = self._trials[self.new], layout.width
        old = self._trials[self.old] if self.has_diff else None
        if not new.steps:
            return styled("No transcript was recorded for this trial.", MUTED)
        parting = parting_of(old.steps, new.steps) if old and old.steps else None
        documents = documents_paragraph(new, old, width)
        if old and parting and layout.side_by_side:
            headings = f"{OLD} {self._name(self.old)}", f"{NEW} {self._name(self.new)}"
            styles = change_styles(old.outcome, new.outcome)
            columns = side_by_side(parting, headings, styles, width)
            return paragraphs([lines([self._describe(parting), columns]), documents])
        comparison = BLANK
        if parting:
            hint = styled(f" {self._key} puts them side by side.", MUTED)
            comparison = self._describe(parting) + hint
        elif old and old.steps:
            comparison = styled("The two transcripts are the same.", MUTED)
        message = clip(new.record.message or "", 2000) if new.outcome != PASS else ""
        found = lines(filter(None, [styled(message, BAD), *_against_expected(new)]))
        steps = conversation(new.steps, self._marks(new, parting), width)
        return paragraphs(
            [found, comparison, documents, steps, *question_in_full(new.record, layout)]
        )

    def _name(self, index: int) -> str:
        trial = self._trials[index]
        return f"trial {self._numbers[trial]} ({_NOUNS[trial.outcome]})"

    def _describe(self, parting: Parting) -> Content:
        old, new = self._trials[self.old], self._trials[self.new]
        names = [f"the {_NOUNS[each.outcome]}" for each in (old, new)]
        if old.outcome == new.outcome:
            names = [f"trial {self._numbers[each]}" for each in (old, new)]
        return styled("Where they first differ: ", "bold") + styled(parting.describe(*names))

    def _marks(self, trial: WholeTrial, parting: Parting | None) -> dict[int, Content]:
        marks = {}
        if parting and parting.new_rest:
            text = f"▼ here it first differs from {self._name(self.old)}"
            marks[parting.new_rest[0].number] = styled(text, f"bold {WARNING}")
        for step in filter(None, (each.closest for each in trial.mismatches)):
            marks[step.number] = styled("▼ not the arguments that were expected", f"bold {BAD}")
        return marks


def _against_expected(trial: WholeTrial) -> list[Content]:
    """List the expected calls that the trial did not make, with the arguments that differ."""
    rows = []
    for each in trial.mismatches[:_MAX_MISMATCHES]:
        rows.append(styled(f"{each}{':' if each.changes else '.'}", f"bold {BAD}"))
        rows += [styled(f"  {change_text(change)}") for change in each.changes[:_MAX_CHANGES]]
        rows += and_more(len(each.changes), _MAX_CHANGES)
    return rows + and_more(len(trial.mismatches), _MAX_MISMATCHES, "more calls")
