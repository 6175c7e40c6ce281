"""One case's verdict, and the trials that it rests on."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import compress, count, repeat
from operator import attrgetter
from typing import NamedTuple

from flaketui.analysis.stats.tally import Tally, Verdict
from flaketui.analysis.trends.changes import (
    Period,
    periods_of,
)
from flaketui.analysis.trends.excluded_trials import LEFT_OUT
from flaketui.analysis.trends.timeline import Timeline
from flaketui.model.case_key import CaseKey
from flaketui.model.failure import Failure
from flaketui.model.results import MANUAL, PLANNED, SKIP, CaseTrials, Evidence
from flaketui.model.run import Run
from flaketui.model.trial import Trial

_NO_TRIALS = Tally()


class Observation(NamedTuple):
    """One trial as the verdict sees it, with its place on the timeline."""

    outcome: int
    origin: int
    evidence: Evidence
    run: int
    duration: float
    step: int
    trials: CaseTrials
    position: int  # among `trials`

    @property
    def score(self) -> float | None:
        return self.trials.score(self.position)

    def failure(self) -> Failure | None:
        """Return what went wrong, with the trace, which is read from disk."""
        return self.trials.failure(self.position)

    def trial(self) -> Trial:
        """Return the whole trial as it was recorded."""
        return self.trials.trial(self.position)


@dataclass(frozen=True, slots=True)
class ChangePoint:
    """The last change in a case's pass rate. The verdict rests on the trials since then."""

    step: int
    run: Run  # the first one after the change
    before: Tally  # back to the change before this one
    is_significant: bool  # if not, it is a new failure that more trials have to explain
    runs_before: int
    # The earliest and the latest run that could be the first after the change, at 95%.
    span: tuple[Run, Run]

    @property
    def commits(self) -> tuple[str, str] | None:
        """The commits of those two runs, if both are known."""
        first, last = self.span
        return (first.commit, last.commit) if first.commit and last.commit else None


class CodeEdit(NamedTuple):
    """The last edit that reruns followed. They are a new sample, and the verdict rests on them."""

    position: int  # of the first trial after it
    files: tuple[str, ...]
    before: Tally  # back to the edit or the change before this one


@dataclass(frozen=True, slots=True)
class CaseVerdict:
    """One case's trials, counted for its verdict (`tally`) and for the gate (`build`)."""

    trials: CaseTrials
    timeline: Timeline
    outcomes: bytes  # with the failures that the policy calls infrastructure turned into errors
    tally: Tally  # since the last change, if there is one
    since: ChangePoint | None
    # Without history, and without manual reruns, which inform the verdict but never the ruling.
    build: Tally
    build_from: int  # the step at which its build starts, or 0 if it has no history
    hash: str | None  # of the case as it was in its latest trial
    stand_in_runs: Collection[int] = ()  # the older runs that it is ruled on, if the build lacks it
    edit: CodeEdit | None = None

    @property
    def key(self) -> CaseKey:
        return self.trials.key

    @property
    def verdict(self) -> Verdict:
        return self.tally.verdict

    @property
    def is_eval(self) -> bool:
        """Whether its trials record what only evals have, such as a model, checks or a score."""
        if self.trials.scores or self.trials.usage or self.trials.has_question:
            return True
        return any(
            each.checks or each.model or each.judge or each.turns or each.tools is not None
            for each in self.trials.distinct_evidence()
        )

    @property
    def has_stopped_running(self) -> bool:
        """Whether the build lacks the case, so that its last run stands in."""
        return bool(self.stand_in_runs)

    @property
    def is_only_history(self) -> bool:
        """Whether all of its trials are of earlier builds, so that the gate does not rule on it."""
        return not any(self.build) and not any(self.reruns)

    @property
    def rests_on_every_trial(self) -> bool:
        return self.tally.attempted == len(self.outcomes)

    @property
    def reruns(self) -> Tally:
        """The reruns that a user started in the console, since the last edit to the code."""
        if self.edit:
            return self.tally
        if MANUAL not in self.trials.origins:
            return _NO_TRIALS
        return Tally.of(compress(self.outcomes, map(MANUAL.__eq__, self.trials.origins)))

    @property
    def planned(self) -> Tally:
        """The build's trials whose number did not depend on their outcomes."""
        if self.trials.origins.count(PLANNED) == len(self.outcomes):
            return self.build
        return Tally.of(seen.outcome for seen in self.in_build() if seen.origin == PLANNED)

    @property
    def infrastructure_failures(self) -> int:
        """How many of the build's failures the policy's patterns turned into errors."""
        if self._is_as_recorded:
            return 0
        return sum(seen.outcome != self.trials.outcomes[seen.position] for seen in self.in_build())

    def history(self) -> list[Observation]:
        """Return every trial, in time order."""
        every = list(self._all_trials())
        return every if self.timeline.is_pooled else sorted(every, key=attrgetter("step"))

    def observations(self) -> list[Observation]:
        """Return the trials that the verdict rests on, in time order."""
        every = self.history()
        if self.edit:
            return [seen for seen in every if seen.position >= self.edit.position]
        return [seen for seen in every if seen.step >= self.since.step] if self.since else every

    def evidence_counts(self) -> Iterable[tuple[int, Evidence, int]]:
        """Yield (outcome, evidence, how many) for the trials that the verdict rests on."""
        if self.timeline.is_pooled and self.rests_on_every_trial and self._is_as_recorded:
            return self.trials.evidence_counts()
        return ((seen.outcome, seen.evidence, 1) for seen in self.observations())

    @property
    def _is_as_recorded(self) -> bool:
        return self.outcomes == self.trials.outcomes

    def durations(self) -> Iterable[float]:
        """Return the durations of the trials that the verdict rests on, without the skipped."""
        if self.rests_on_every_trial:
            return self.trials.durations
        return [seen.duration for seen in self.observations() if seen.outcome != SKIP]

    def durations_of(self, outcome: int) -> list[float]:
        """Return the known durations of those trials that had this outcome."""
        pairs: Iterable[tuple[int, float]] = zip(self.outcomes, self.trials.durations, strict=False)
        if self.since or self.edit:
            pairs = ((seen.outcome, seen.duration) for seen in self.observations())
        return [seconds for own, seconds in pairs if own == outcome and seconds >= 0]

    def in_build(self) -> list[Observation]:
        """Return the trials that the gate rules on."""
        trials = self._all_trials()
        return [seen for seen in trials if seen.step >= self.build_from and seen.origin != MANUAL]

    def periods(self) -> list[Period]:
        """Return the counts at each step of the timeline, without manual reruns."""
        return periods_of(
            (seen.step, seen.outcome) for seen in self._all_trials() if seen.origin != MANUAL
        )

    def _all_trials(self) -> Iterator[Observation]:
        trials = self.trials
        columns = trials.origins, trials.evidence(), trials.runs, trials.durations
        steps = self.timeline.steps_of(trials)
        rows = zip(self.outcomes, *columns, steps, repeat(trials), count(), strict=False)
        every = map(tuple.__new__, repeat(Observation), rows)  # as `_make` does, at half the cost
        if LEFT_OUT in self.outcomes:
            return (seen for seen in every if seen.outcome != LEFT_OUT)
        return every


def worst_first(cases: Iterable[CaseVerdict]) -> list[CaseVerdict]:
    return sorted(cases, key=lambda case: (case.tally.badness, case.key))
