"""Works out whether each case is broken, flaky, stable or unmeasured."""

from collections.abc import Iterator
from functools import cached_property
from itertools import compress, pairwise

from flaketui.analysis.case_verdict import CaseVerdict, ChangePoint, CodeEdit
from flaketui.analysis.infrastructure import InfrastructurePatterns
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.trends.attempts import cleared_errors, has_several_attempts, redone_runs
from flaketui.analysis.trends.changes import (
    Period,
    failing_streak,
    likely_starts,
    periods_of,
    significant_changes,
)
from flaketui.analysis.trends.excluded_trials import masked, without_stale_trials
from flaketui.analysis.trends.timeline import Placement, Timeline
from flaketui.model.case_key import CaseKey
from flaketui.model.identity import is_title_id, title_id
from flaketui.model.results import ERROR, FAIL, MANUAL, PASS, PLANNED, CaseTrials, Results
from flaketui.model.run import Run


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
        self._has_attempts = has_several_attempts(results.runs)
        self._troubled: tuple[int, list[CaseVerdict]] | None = None
        self._by_title_id: tuple[int, dict[str | None, list[CaseKey]]] = 0, {}
        self._last_placement: tuple[object, Placement] | None = None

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
        return not self.timeline.is_pooled and any(case.build_from for case in self)

    def runs_in_build(self) -> list[Run]:
        """Return the runs that the ruling rests on, without those that a later attempt redid."""
        numbers = self._build_numbers()
        if self.timeline.builds:
            numbers.update(*(case.stand_in_runs for case in self if case.stand_in_runs))
        return [self.results.runs[number] for number in sorted(numbers - self._redone_runs)]

    def _build_numbers(self) -> set[int]:
        timeline, numbers = self.timeline, range(len(self.results.runs))
        undated = {number for number in numbers if timeline.step_of(number) == timeline.last_step}
        return undated | (timeline.builds.runs if timeline.builds else set())

    @cached_property
    def _redone_runs(self) -> set[int]:
        if not self._has_attempts:
            return set()
        return redone_runs(self.results.cases.values(), self._build_numbers(), self.results.runs)

    def variants_of(self, case: str) -> list[CaseVerdict]:
        """Return the cases with this id or pytest node id, in every suite and variant."""
        return [self[key] for key in self.results.keys_of(case)]

    def of_entry(self, case: str) -> list[CaseVerdict]:
        """Return the cases that an entry of this name is for, also in Jest's other report."""
        cases, others = self.results.cases, self.results.keys_of(title_id(case) or "")
        if is_title_id(case):
            if self._by_title_id[0] != len(cases):
                self._by_title_id = len(cases), {}
                for key in cases:
                    self._by_title_id[1].setdefault(title_id(key.id), []).append(key)
            others = self._by_title_id[1].get(case, [])
        return [self[key] for key in dict.fromkeys([*self.results.keys_of(case), *others])]

    def _verdict_of(self, trials: CaseTrials) -> CaseVerdict:
        outcomes = bytes(trials.outcomes)
        if self.infrastructure and FAIL in outcomes:
            outcomes = bytes(
                ERROR if outcome == FAIL and self._patterns.match(evidence) else outcome
                for outcome, evidence in zip(outcomes, trials.evidence(), strict=True)
            )
        placement, runs = self._placement(trials), self.results.runs
        steps, built = placement.steps, placement.built
        outcomes, case_hash = without_stale_trials(trials, outcomes, placement, runs)
        if self._has_attempts and ERROR in outcomes:
            cleared = cleared_errors(trials, outcomes, built, runs, self._redone_runs)
            outcomes = masked(outcomes, cleared)
        edits = _edits_before_reruns(trials, runs) if MANUAL in trials.origins else {}
        unedited = masked(outcomes, range(min(edits), len(outcomes))) if edits else outcomes
        tally = build = Tally.of(unedited)
        if len(built) < len(outcomes):
            build = Tally.of(map(outcomes.__getitem__, built))
        since = None
        if tally.passes and tally.failures and not self.timeline.is_pooled:
            since = self._change(trials, unedited, steps, build)
        if since:
            tally = Tally.of(compress(unedited, map(since.step.__le__, steps)))
        edit = None
        for position, end in pairwise([*edits, len(outcomes)]):
            edit = CodeEdit(position, edits[position], tally)
            tally = Tally.of(outcomes[position:end])
        start, stand_in = placement.build_from, placement.stand_in_runs
        return CaseVerdict(
            trials, self.timeline, outcomes, tally, since, build, start, case_hash, stand_in, edit
        )

    def _placement(self, trials: CaseTrials) -> Placement:
        """Cached, because most cases are in the same runs as the case before."""
        key = trials.key[1:], trials.runs.tobytes(), bytes(trials.origins)
        if self._last_placement is None or self._last_placement[0] != key:
            self._last_placement = key, self.timeline.place(trials)
        return self._last_placement[1]

    def _change(
        self, trials: CaseTrials, outcomes: bytes, steps: list[int], build: Tally
    ) -> ChangePoint | None:
        stepped = list(zip(steps, outcomes, strict=True))
        planned = periods_of(compress(stepped, map(PLANNED.__eq__, trials.origins)))
        every = planned if trials.origins.count(PLANNED) == len(steps) else periods_of(stepped)
        starts = [0, *significant_changes(planned)]
        latest = [each for each in every if each.step >= starts[-1]]
        # A case that both passed and failed in one build is flaky, whichever came last.
        new = None if build.passes else self._new_failure(latest, trials, stepped)
        if new is not None:
            starts.append(new)
        if len(starts) == 1:
            return None
        before = [each.tally for each in every if starts[-2] <= each.step < starts[-1]]
        around = [each for each in (planned if new is None else every) if each.step >= starts[-2]]
        run, *span = (
            self.results.runs[trials.runs[steps.index(step)]]
            for step in (starts[-1], *likely_starts(around))
        )
        total = Tally.total(before)
        return ChangePoint(starts[-1], run, total, new is None, len(before), (span[0], span[1]))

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


def _edits_before_reruns(trials: CaseTrials, runs: list[Run]) -> dict[int, tuple[str, ...]]:
    """Return the files of each edit, by the position of the first trial after it."""
    edits = {}
    for run in dict.fromkeys(trials.runs):
        if files := (runs[run].edited or {}).get(trials.key):
            edits[trials.runs.index(run)] = files
    return edits
