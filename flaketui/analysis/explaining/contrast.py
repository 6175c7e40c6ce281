"""What sets a failed trial apart: from what was expected, and from a trial that passed."""

from collections.abc import Iterable
from functools import cached_property

from rapidfuzz.distance import Indel

from flaketui.analysis.case_verdict import CaseVerdict, Observation
from flaketui.analysis.diff.transcript_diff import Mismatch, TranscriptStep, mismatches, steps_of
from flaketui.model.results import ERROR, FAIL, PASS, SKIP
from flaketui.model.transcript import Call, Document, documents_in, expected_calls, messages_in
from flaketui.model.trial import Trial

_MOST_COMPARED = 8  # trials of each outcome, the newest
_MOST_CALLS = 500


class WholeTrial:
    """One trial with its bulky evidence, which is read from disk when it is first used."""

    def __init__(self, seen: Observation) -> None:
        self.seen = seen
        self.outcome = seen.outcome

    @cached_property
    def record(self) -> Trial:
        return self.seen.trial()

    @cached_property
    def steps(self) -> list[TranscriptStep]:
        return steps_of(messages_in(self.record.transcript))

    @cached_property
    def tools(self) -> list[str]:
        return [step.tool for step in self.steps if step.call]

    @cached_property
    def documents(self) -> list[Document]:
        return documents_in(self.record.context)

    @cached_property
    def expected_calls(self) -> list[Call]:
        """The calls that it should have made, if it has a transcript to hold against them."""
        return expected_calls(self.record.expected) if self.steps else []

    @cached_property
    def mismatches(self) -> list[Mismatch]:
        return mismatches(self.expected_calls, self.steps)


def telling_trial(case: CaseVerdict) -> Trial | None:
    """Return the trial that best shows what a case asks and records: the last that was measured."""
    newest_first = case.history()[::-1]  # history may have been read after the build
    for outcomes in ((PASS, FAIL), (ERROR,)):
        for seen in newest_first:
            if seen.outcome in outcomes:
                return seen.trial()
    return None


def has_answers(case: CaseVerdict) -> bool:
    """Say whether its outputs are a product's answers, rather than what a test printed."""
    kinds = list(case.trials.distinct_evidence())
    if all(each.output is None for each in kinds):
        return False
    if case.is_eval:
        return True
    failed = case.outcomes.rfind(FAIL)
    failure = case.trials.failure(failed) if failed >= 0 else None
    return not (failure and (failure.type or failure.trace))


def has_transcript(case: CaseVerdict) -> bool:
    trial = telling_trial(case)
    return trial is not None and bool(trial.transcript)


def whole_trials(case: CaseVerdict) -> list[WholeTrial]:
    """Return the trials that the verdict rests on. If none passed, an earlier pass comes first."""
    trials = [seen for seen in case.observations() if seen.outcome != SKIP]
    if not case.tally.passes:
        trials[:0] = [seen for seen in case.history() if seen.outcome == PASS][-1:]
    return list(map(WholeTrial, trials))


def closest_pair(trials: Iterable[WholeTrial]) -> tuple[WholeTrial | None, WholeTrial | None]:
    """Return the pass and the failure whose calls are most alike, so that little else differs."""
    by_outcome: dict[int, list[WholeTrial]] = {PASS: [], FAIL: [], ERROR: []}
    for trial in trials:
        by_outcome[trial.outcome].append(trial)
    passes = by_outcome[PASS][::-1][:_MOST_COMPARED]
    failures = (by_outcome[FAIL] or by_outcome[ERROR])[::-1][:_MOST_COMPARED]
    if not (passes and failures):
        return next(iter(passes), None), next(iter(failures), None)
    pairs = ((one, other) for other in failures for one in passes)
    return min(pairs, key=lambda pair: Indel.distance(*(each.tools[:_MOST_CALLS] for each in pair)))
