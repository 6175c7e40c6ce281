"""Broken, flaky, stable or unmeasured: each case's verdict, and the trials that it rests on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count, repeat
from operator import attrgetter
from typing import NamedTuple

from flaketui.analysis.infrastructure import InfrastructurePatterns
from flaketui.analysis.stats.tally import Tally, Verdict
from flaketui.analysis.trends.changes import Period, failing_streak, periods_of, significant_changes
from flaketui.analysis.trends.excluded_trials import LEFT_OUT, without_strays
from flaketui.analysis.trends.timeline import Timeline
from flaketui.model.failure import Failure
from flaketui.model.results import (
    ERROR,
    FAIL,
    MANUAL,
    PASS,
    PLANNED,
    SKIP,
    CaseKey,
    CaseTrials,
    Evidence,
    Results,
    Run,
)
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
    build_from: int
    hash: str | None  # of the case as it was in its latest trial

    @property
    def key(self) -> CaseKey:
        return self.trials.key

    @property
    def verdict(self) -> Verdict:
        return self.tally.verdict

    @property
    def is_eval(self) -> bool:
        """Whether its trials record what only evals have, such as a model, checks or a score."""
        if self.trials.scores or self.trials.usage:
            return True
        return any(
            each.checks or each.model or each.judge or each.turns or each.tools is not None
            for each in self.trials.distinct_evidence()
        )

    @property
    def rests_on_every_trial(self) -> bool:
        return self.tally.attempted == len(self.outcomes)

    @property
    def reruns(self) -> Tally:
        """The reruns that a user started in the console."""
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
        if self.since:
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


class _Placement(NamedTuple):
    """Where a case's trials lie on the timeline."""

    steps: list[int]
    build_from: int
    built: list[int]  # the positions of the build's trials


class Verdicts:
    """The verdicts on growing `Results`. Each is cached until its case has new trials."""

    def __init__(
        self,
        results: Results,
        infrastructure: tuple[str, ...] = (),
        timeline: Timeline | None = None,
    ) -> None:
        self.results = results
        self.infrastructure = infrastructure
        self.timeline = timeline or Timeline.pooled()
        self._patterns = InfrastructurePatterns(infrastructure)
        self._cache: dict[CaseKey, CaseVerdict] = {}
        self._troubled: tuple[int, list[CaseVerdict]] | None = None
        self._last_placement: tuple[object, _Placement] | None = None

    def __getitem__(self, key: CaseKey) -> CaseVerdict:
        known = self._cache.get(key)
        if known is None or len(known.outcomes) != len(known.trials):
            known = self._cache[key] = self._verdict_of(self.results.cases[key])
        return known

    def __iter__(self) -> Iterator[CaseVerdict]:
        return map(self.__getitem__, self.results.cases)

    def troubled(self) -> list[CaseVerdict]:
        """Return the cases that failed or errored in the build."""
        trials = self.results.trials
        if self._troubled is None or self._troubled[0] != trials:
            self._troubled = trials, [c for c in self if c.build.failures or c.build.errors]
        return self._troubled[1]

    @property
    def infrastructure_failures(self) -> int:
        return sum(case.infrastructure_failures for case in self)

    @cached_property
    def has_history(self) -> bool:
        """Whether any trial belongs to an earlier build."""
        return not self.timeline.is_pooled and any(
            sum(case.build) + sum(case.reruns) < len(case.outcomes) for case in self
        )

    def has_stopped_running(self, case: CaseVerdict) -> bool:
        """Its latest run stands for the build, although cases that ran with it have run since."""
        return case.build_from in self._superseded_steps

    @cached_property
    def _superseded_steps(self) -> set[int]:
        if self.timeline.build_from is not None:
            return set()
        steps: set[int] = set()
        previous = None
        for case in self:
            # Most cases are in the same runs as the one before.
            if (case.trials.runs, case.build_from) != previous:
                previous = case.trials.runs, case.build_from
                steps.update(filter(case.build_from.__gt__, self.timeline.steps_of(case.trials)))
        return steps

    def runs_in_build(self) -> list[Run]:
        timeline, runs = self.timeline, self.results.runs
        first = timeline.last_step - 1 if timeline.build_from is None else timeline.build_from
        latest_of_some = (
            {case.build_from for case in self} if timeline.build_from is None else set()
        )
        steps = map(timeline.step_of, range(len(runs)))
        return [
            run
            for run, step in zip(runs, steps, strict=True)
            if step >= first or step in latest_of_some
        ]

    def variants_of(self, case: str) -> list[CaseVerdict]:
        """Return the cases with this id or pytest node id, in every suite and variant."""
        return [self[key] for key in self.results.keys_of(case)]

    def _verdict_of(self, trials: CaseTrials) -> CaseVerdict:
        outcomes = bytes(trials.outcomes)
        if self.infrastructure and FAIL in outcomes:
            outcomes = bytes(
                ERROR if outcome == FAIL and self._patterns.match(evidence) else outcome
                for outcome, evidence in zip(outcomes, trials.evidence(), strict=True)
            )
        outcomes, case_hash = without_strays(trials, outcomes, self.timeline, self.results.runs)
        tally = build = Tally.of(outcomes)
        since, build_from = None, 0
        if MANUAL in trials.origins or not self.timeline.is_pooled:
            steps, build_from, built = self._placement(trials)
            build = Tally.of(map(outcomes.__getitem__, built))
            if tally.passes and tally.failures and (since := self._change(trials, outcomes, steps)):
                tally = Tally.of(compress(outcomes, map(since.step.__le__, steps)))
        return CaseVerdict(
            trials, self.timeline, outcomes, tally, since, build, build_from, case_hash
        )

    def _placement(self, trials: CaseTrials) -> _Placement:
        """Cached, because most cases are in the same runs as the case before."""
        key, last = (trials.runs.tobytes(), bytes(trials.origins)), self._last_placement
        if last is None or last[0] != key:
            steps = self.timeline.steps_of(trials)
            first = self.timeline.start_of_build(trials, steps)
            late = [index for index, step in enumerate(steps) if step >= first]
            built = [index for index in late if trials.origins[index] != MANUAL]
            last = self._last_placement = key, _Placement(steps, first, built)
        return last[1]

    def _change(self, trials: CaseTrials, outcomes: bytes, steps: list[int]) -> ChangePoint | None:
        stepped = list(zip(steps, outcomes, strict=True))
        planned = periods_of(compress(stepped, map(PLANNED.__eq__, trials.origins)))
        every = planned if trials.origins.count(PLANNED) == len(steps) else periods_of(stepped)
        starts = [0, *significant_changes(planned)]
        latest = [each for each in every if each.step >= starts[-1]]
        new = self._new_failure(latest, trials, stepped)
        if new is not None:
            starts.append(new)
        if len(starts) == 1:
            return None
        before = [each.tally for each in every if starts[-2] <= each.step < starts[-1]]
        run = self.results.runs[trials.runs[steps.index(starts[-1])]]
        return ChangePoint(starts[-1], run, Tally.total(before), new is None, len(before))

    def _new_failure(
        self, periods: list[Period], trials: CaseTrials, stepped: list[tuple[int, int]]
    ) -> int | None:
        """Return the step where the only failures began, unless one of their commits passed."""
        streak, whole = failing_streak(periods), Tally.total(each.tally for each in periods)
        streak_failures = sum(each.tally.failures for each in streak)
        if not whole.passes or not streak or streak_failures < whole.failures:
            return None
        failed_on, passed_on = set(), set()
        for (step, outcome), origin, run in zip(stepped, trials.origins, trials.runs, strict=True):
            if outcome == PASS:
                passed_on.add(self.results.runs[run].commit)
            elif outcome == FAIL and step >= streak[0].step and origin != MANUAL:
                failed_on.add(self.results.runs[run].commit)
        commits_with_both = (failed_on & passed_on) - {None}
        return streak[0].step if failed_on and not commits_with_both else None


def worst_first(cases: Iterable[CaseVerdict]) -> list[CaseVerdict]:
    return sorted(cases, key=lambda case: (case.tally.badness, case.key))
