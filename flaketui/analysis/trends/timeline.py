"""The order of runs, with the build's runs last."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from flaketui.analysis.trends.builds import UNDATED, Builds, CaseBuild
from flaketui.model.results import MANUAL, CaseTrials, Results

AFTERWARDS = -1  # the step of a history run that came after the build, and is left out


@dataclass(frozen=True)
class Timeline:
    """Gives each run a step. Runs whose order is unknown share one."""

    steps: Sequence[int] = ()  # by the run's number
    last_step: int = 0  # of the build's undated runs, and of runs that are yet to come
    builds: Builds | None = None  # None if all the runs are one build

    @classmethod
    def pooled(cls) -> "Timeline":
        """Return a timeline on which all the runs are one build, with no order."""
        return cls()

    @classmethod
    def of(
        cls,
        results: Results,
        paths: Sequence[int] = (),
        first_of_history: int | None = None,
        *,
        is_pooled: bool = False,
        is_partial: bool = False,
    ) -> "Timeline":
        """Order the runs and find the build. The arguments are those of `Builds`.

        With `is_pooled`, every run before `first_of_history` counts as undated, and so is in it.
        """
        runs = results.runs
        given = runs[:first_of_history]
        is_pooled = is_pooled or len({run.time for run in given} - {None}) < 2
        if is_pooled and len(given) == len(runs):
            return cls.pooled()
        builds = None if is_pooled else Builds(results, paths, len(given), is_partial)
        in_build = builds.runs if builds else range(len(given))
        times = [time for number in in_build if (time := runs[number].time)]
        start, end = min(times, default=UNDATED), max(times, default=None)

        places = {}
        for number, run in enumerate(runs):
            time = run.time or UNDATED
            if number >= len(given):
                places[number] = False, time
            elif builds and run.time:
                # Manual reruns are in no build, but must follow the build that they repeat.
                is_rerun = time >= start and not builds.could_include(number)
                places[number] = number in in_build or is_rerun, time
        ranks = {place: rank for rank, place in enumerate(sorted(set(places.values())))}
        steps = [ranks[places[each]] if each in places else len(ranks) for each in range(len(runs))]
        for number in range(len(given), len(runs)):
            # The base commit's own build may have ended later, and the store chose it.
            if end and places[number][1] > end and not runs[number].is_stored:
                steps[number] = AFTERWARDS
        return cls(steps, len(ranks), builds)

    @property
    def is_pooled(self) -> bool:
        return self.last_step == 0

    def step_of(self, run: int) -> int:
        return self.steps[run] if run < len(self.steps) else self.last_step

    def steps_of(self, trials: CaseTrials) -> list[int]:
        if not self.steps:
            return [self.last_step] * len(trials)
        are_known = not trials.runs or trials.runs[-1] < len(self.steps)
        return list(map(self.steps.__getitem__ if are_known else self.step_of, trials.runs))

    def place(self, trials: CaseTrials) -> "Placement":
        """Sort one case's trials into its history, its build, and those that are in neither."""
        steps = self.steps_of(trials)
        if self.is_pooled and MANUAL not in trials.origins:
            return Placement(steps, 0, range(len(steps)), [], ())
        build = self.builds.of_case(trials) if self.builds else CaseBuild(())
        built: list[int] = []
        others: list[int] = []
        for position, (run, origin) in enumerate(zip(trials.runs, trials.origins, strict=True)):
            if origin != MANUAL:
                is_built = run in build.runs or steps[position] == self.last_step
                (built if is_built else others).append(position)
        first = min(map(steps.__getitem__, built), default=self.last_step)
        left_out = [position for position in others if not AFTERWARDS < steps[position] < first]
        has_history = len(left_out) < len(others)
        stand_in_runs = build.runs if build.stands_in else ()
        return Placement(steps, first if has_history else 0, built, left_out, stand_in_runs)


class Placement(NamedTuple):
    """Where one case's trials lie on the timeline. Trials are given by their positions."""

    steps: list[int]
    build_from: int  # the step at which its build starts, or 0 if it has no history
    built: Sequence[int]
    left_out: list[int]  # not in its build, and yet not before it
    stand_in_runs: Collection[int]  # the older runs that it is ruled on, if the build lacks it
