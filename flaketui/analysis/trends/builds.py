"""Which runs are the build. The gate, the console, reports and the audit all use this one rule.

For each suite, the build is the newest commit's runs. Without commits, it is each PATH's runs
within 12 hours of its newest. Undated runs, and the rest of a CI run, always belong to it.
A case that the build lacks is ruled by its last run, until it is shown to be gone.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import compress
from typing import NamedTuple

from flaketui.model.case_key import CaseKey
from flaketui.model.results import ERROR, FAIL, MANUAL, CaseTrials, Results
from flaketui.model.run import Run

_BUILD_LASTS = timedelta(hours=12)
_VARIANT_LASTS = timedelta(days=30)
UNDATED = datetime.min.replace(tzinfo=UTC)


class CaseBuild(NamedTuple):
    """The runs that the gate rules one case on. They are numbers in `Results.runs`."""

    runs: Collection[int]
    stands_in: bool = False  # they are older than its suite's build, which lacks the case


@dataclass
class _Variant:
    """The runs that one variant of one suite was in."""

    run_sets: set[frozenset[int]] = field(default_factory=set)  # each that some case was in
    runs: set[int] = field(default_factory=set)
    by_commit: dict[str, set[int]] = field(default_factory=dict)
    last_ran: datetime = UNDATED
    whole: list[tuple[datetime, set[int]]] = field(default_factory=list)  # commits that ran it all


class Builds:
    """The build of each suite, among the runs that had been loaded when this was made.

    `paths` has the number of each PATH's first run. Runs from `first_of_history` on were given as
    history, and are never in the build. With `is_partial`, the build ran only some of the cases.
    """

    def __init__(
        self, results: Results, paths: Sequence[int], first_of_history: int, is_partial: bool
    ) -> None:
        self._runs, self._paths = results.runs[:first_of_history], paths
        self._times = [run.time or UNDATED for run in self._runs]
        self._variants: dict[tuple[str, str], _Variant] = defaultdict(_Variant)  # by suite and name
        self._crashed: set[int] = set()
        self._index(results.cases.values())

        self._suites: dict[tuple[str, str], set[int]] = defaultdict(set)  # by suite and label
        for (suite, _), variant in self._variants.items():
            variant.runs.update(*variant.run_sets)
            for number in variant.runs:
                self._suites[suite, self._runs[number].label].add(number)
        for number, run in enumerate(self._runs):
            if not run.trials:
                self._suites[run.suite or "", run.label].add(number)
        self._by_suite: dict[str, set[int]] = defaultdict(set)
        for (suite, _), numbers in self._suites.items():
            build = self._latest(numbers, paths)
            self._by_suite[suite] |= build | self._earlier_attempts(build, numbers)
        self.runs: set[int] = set().union(*self._by_suite.values())
        self._last_ran = {suite: self._end(numbers) for suite, numbers in self._suites.items()}
        for variant in self._variants.values():
            self._find_whole_commits(variant, self.runs if is_partial else set())

    def of_case(self, trials: CaseTrials) -> CaseBuild:
        """Return the runs that the case is ruled on, which are none if it is gone."""
        own = self._runs_of_case(trials)
        current = own & self._by_suite[trials.key.suite]
        dated = [number for number in own if self._runs[number].time]
        if not dated or not current.isdisjoint(dated):
            return CaseBuild(current)
        last = max(dated, key=self._times.__getitem__)
        variant = self._variants[trials.key.suite, trials.key.variant]
        # The other runs of that commit, such as its shards, show whether it was complete.
        same_commit = variant.by_commit.get(self._runs[last].commit or "", set())
        if self._has_lapsed(trials.key, last) or self._was_removed(trials.key, same_commit):
            return CaseBuild(current)
        return CaseBuild(self._latest(own) | same_commit, stands_in=not current)

    def could_include(self, number: int) -> bool:
        """Whether this run is of some build, which a run of manual reruns alone is not."""
        return any(number in numbers for numbers in self._suites.values())

    def empty_runs(self) -> list[Run]:
        """Return the newest run of each suite that has had trials, but has none lately."""
        empty = []
        for numbers in self._suites.values():
            has_trials = {number for number in numbers if self._runs[number].trials}
            if has_trials and has_trials.isdisjoint(self._latest(numbers)):
                empty.append(self._runs[max(numbers, key=self._times.__getitem__)])
        return empty

    def _index(self, cases: Iterable[CaseTrials]) -> None:
        previous = None
        for case in cases:
            # Most cases are in the same runs as the case before.
            if (case.key[1:], case.runs, case.origins) != previous:
                previous = case.key[1:], case.runs, case.origins
                variant = self._variants[case.key.suite, case.key.variant]
                variant.run_sets.add(self._runs_of_case(case))
            if case.not_a_test:
                pairs = zip(case.runs, case.outcomes, strict=True)
                self._crashed.update(run for run, outcome in pairs if outcome in (FAIL, ERROR))

    def _runs_of_case(self, trials: CaseTrials) -> frozenset[int]:
        """Manual reruns never make a build."""
        numbers = compress(trials.runs, map(MANUAL.__ne__, trials.origins))
        return frozenset(filter(len(self._runs).__gt__, numbers))

    def _end(self, numbers: Iterable[int]) -> datetime:
        return max(map(self._times.__getitem__, numbers), default=UNDATED)

    def _latest(self, numbers: Collection[int], paths: Sequence[int] = ()) -> set[int]:
        """Return the latest build among these runs. Without `paths`, they are of one PATH."""
        runs = {
            number: self._runs[number] for number in sorted(numbers, key=self._times.__getitem__)
        }
        newest = {bisect_right(paths, number): self._times[number] for number in runs}
        recent = {
            number
            for number, run in runs.items()
            if run.time and newest[bisect_right(paths, number)] - run.time <= _BUILD_LASTS
        }
        committed = [number for number in recent if runs[number].commit]
        last = self._end(committed)
        # Commits that ran at the same moment have no order, so none of them is history.
        commits = {runs[number].commit for number in committed if runs[number].time == last}
        build = {number for number in recent if not runs[number].commit}
        build |= {number for number, run in runs.items() if not run.time or run.commit in commits}
        return build | self._same_ci_run(build, numbers)

    def _same_ci_run(self, build: set[int], numbers: Collection[int]) -> set[int]:
        """Return the other jobs and attempts of the build's CI run, however long ago they ran."""
        attempts: dict[str | None, set[int]] = defaultdict(set)
        for run in map(self._runs.__getitem__, build):
            attempts[run.ci_run or run.name].add(run.ci_attempt)
        attempts.pop(None, None)
        found = set()
        for number in numbers:
            run = self._runs[number]
            known = attempts.get(run.ci_run or run.name)
            # Names are reused from one commit to the next, but then with the same attempt.
            if known and (not run.commit or run.ci_attempt not in known):
                found.add(number)
        return found

    def _earlier_attempts(self, build: set[int], numbers: Collection[int]) -> set[int]:
        """Return the earlier attempts that were given as PATHs of their own.

        They may name another commit, since a pull request's job runs on a merge of its head.
        """
        attempt = max((self._runs[number].ci_attempt for number in build), default=0)
        by_path = defaultdict(list)
        for number in numbers if attempt > 1 else ():
            by_path[bisect_right(self._paths, number)].append(number)
        latest = (number for each in by_path.values() for number in self._latest(each))
        return {number for number in latest if self._runs[number].ci_attempt < attempt}

    def _find_whole_commits(self, variant: _Variant, partial: set[int]) -> None:
        """Find the commits on which the variant is known to have run all of its cases."""
        variant.last_ran = self._end(variant.runs)
        for number in variant.runs:
            if commit := self._runs[number].commit:
                variant.by_commit.setdefault(commit, set()).add(number)
        for numbers in variant.by_commit.values():
            may_lack_cases = numbers & self._crashed or numbers & partial
            if not may_lack_cases and _are_whole([self._runs[number] for number in numbers]):
                variant.whole.append((self._end(numbers), numbers))

    def _has_lapsed(self, key: CaseKey, last: int) -> bool:
        """Whether the case's variant has not run for a long time, although its suite has."""
        suite_ran = self._last_ran.get((key.suite, self._runs[last].label), UNDATED)
        return suite_ran - self._variants[key.suite, key.variant].last_ran > _VARIANT_LASTS

    def _was_removed(self, key: CaseKey, then: set[int]) -> bool:
        """Whether a whole run followed `then`, the runs of the last commit that had the case."""
        variant, end = self._variants[key.suite, key.variant], self._end(then)
        later = (numbers for time, numbers in variant.whole if then and time > end)
        return any(key.suite or self._are_of_one_suite(variant, then, each) for each in later)

    def _are_of_one_suite(self, variant: _Variant, then: set[int], later: set[int]) -> bool:
        """Runs that name no suite are of the same one if they share a PATH or a case."""
        paths = {bisect_right(self._paths, number) for number in then}
        if any(bisect_right(self._paths, number) in paths for number in later):
            return True
        return any(runs & then and runs & later for runs in variant.run_sets)


def _are_whole(runs: Sequence[Run]) -> bool:
    """Whether these runs of one commit are known to have left no case out."""
    unselected = [run for run in runs if not run.selection]
    if not unselected or any(run.incomplete or run.stopped_early for run in unselected):
        return False
    shards = {run.shard for run in unselected if run.shard}
    return all(sum(each.of == shard.of for each in shards) >= shard.count for shard in shards)
