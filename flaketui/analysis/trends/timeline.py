"""The order of runs, and which of them are the build that is ruled on."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from flaketui.model.results import MANUAL, CaseTrials, Run

AFTERWARDS = -1  # the step of a run that is left out
_DAWN = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Timeline:
    """Each run has a step. Runs whose order is unknown share one, and the build's come last."""

    _steps: list[int]
    last_step: int = 0  # of runs without a time, and of those that are yet to come
    build_from: int | None = 0  # None: from each case's latest run
    commit: str | None = None

    @classmethod
    def pooled(cls) -> "Timeline":
        return cls([])

    @classmethod
    def given(cls, runs: Sequence[Run], first_of_history: int) -> "Timeline":
        """What came after the build is no part of its history."""
        built = max((run.time for run in runs[:first_of_history] if run.time), default=None)
        times = [run.time or _DAWN for run in runs[first_of_history:]]
        ranks = _ranked([(False, time) for time in times])
        history = [
            AFTERWARDS if built and time > built else rank
            for time, rank in zip(times, ranks, strict=True)
        ]
        last = max(ranks, default=-1) + 1
        return cls([last] * first_of_history + history, last, last)

    @classmethod
    def latest(cls, runs: Sequence[Run]) -> "Timeline":
        """The newest commit's runs; without commits, each case's latest; without times, all."""
        timed = [(run.time, run.commit) for run in runs if run.time]
        if len({time for time, _ in timed}) < 2:
            return cls.pooled()
        commit = max(timed, key=lambda each: each[0])[1]
        since = min(time for time, each in timed if each == commit)

        def in_build(time: datetime, its_commit: str | None) -> bool:
            return bool(commit) and time >= since and its_commit in (commit, None)

        places = [(in_build(*each), each[0]) for each in timed]
        ranks = _ranked(places)
        last, remaining = max(ranks) + 1, iter(ranks)
        steps = [next(remaining) if run.time else last for run in runs]
        build = (rank for rank, (is_build, _) in zip(ranks, places, strict=True) if is_build)
        return cls(steps, last, min(build, default=None), commit)

    @property
    def is_pooled(self) -> bool:
        return self.last_step == 0

    @cached_property
    def leaves_runs_out(self) -> bool:
        return AFTERWARDS in self._steps

    def step_of(self, run: int) -> int:
        return self._steps[run] if run < len(self._steps) else self.last_step

    def steps_of(self, trials: CaseTrials) -> list[int]:
        if not self._steps:
            return [self.last_step] * len(trials)
        known = not trials.runs or trials.runs[-1] < len(self._steps)
        return list(map(self._steps.__getitem__ if known else self.step_of, trials.runs))

    def start_of_build(self, trials: CaseTrials, steps: list[int]) -> int:
        if self.build_from is not None:
            return self.build_from
        if MANUAL in trials.origins:
            steps = [
                step for step, origin in zip(steps, trials.origins, strict=True) if origin != MANUAL
            ]
        timed = set(steps) - {self.last_step}
        return max(timed, default=self.last_step)


def _ranked(places: Sequence[tuple[bool, datetime]]) -> list[int]:
    ranks = {place: rank for rank, place in enumerate(sorted(set(places)))}
    return [ranks[place] for place in places]
