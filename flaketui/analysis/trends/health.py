"""What flakiness costs: the builds that it reddened, week by week, and the tests that did it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from flaketui.model.case_key import CaseKey

# A streak of failing builds is a breakage if chance would give one so long less often than this.
_CHANCE = 0.05
_LONGEST_HICCUP = 2  # builds in a row that are still flaky if one of their commits also passed


class BuildOutcomes(NamedTuple):
    """Which cases passed and which failed in one build. A case may have done both."""

    time: datetime
    commit: str | None
    is_main: bool
    passed: Collection[int]  # numbers in a list of cases
    failed: Collection[int]


class Week(NamedTuple):
    """The builds of one week, which starts on a Monday."""

    start: date
    builds: int
    red_builds: int
    flaky_red_builds: int


class FlakyTest(NamedTuple):
    """A test that failed while it was flaky, in all of its variants."""

    id: str
    suite: str
    builds_reddened: int
    builds: int  # in which it passed or failed
    last_failed: datetime
    by_week: tuple[int, ...]  # the builds that it reddened in each of `Health.weeks`


@dataclass(frozen=True)
class Health:
    """A build is red if anything failed in it, and flaky red if only flaky tests did."""

    weeks: Sequence[Week] = ()
    tests: Sequence[FlakyTest] = ()  # worst first
    first: datetime | None = None
    last: datetime | None = None

    @property
    def builds(self) -> int:
        return sum(week.builds for week in self.weeks)

    @property
    def red_builds(self) -> int:
        return sum(week.red_builds for week in self.weeks)

    @property
    def flaky_red_builds(self) -> int:
        return sum(week.flaky_red_builds for week in self.weeks)


def health_of(builds: Sequence[BuildOutcomes], cases: Sequence[CaseKey]) -> Health:
    """Sum up these builds, which come oldest first."""
    if not builds:
        return Health()
    first_monday = _monday_of(builds[0].time)
    week_of = [(_monday_of(build.time) - first_monday).days // 7 for build in builds]
    weeks = range(week_of[-1] + 1)
    flaky_in: list[set[int]] = [set() for _ in builds]
    tests = []
    for (suite, id), ran_in in _runs_of_failed_tests(builds, cases).items():
        failures = list(_flaky_failures(builds, ran_in))
        for case, number in failures:
            flaky_in[number].add(case)
        if reddened := sorted({number for _, number in failures}):
            by_week = [0] * len(weeks)
            for number in reddened:
                by_week[week_of[number]] += 1
            ran, last = len(set().union(*ran_in.values())), builds[reddened[-1]].time
            tests.append(FlakyTest(id, suite, len(reddened), ran, last, tuple(by_week)))
    tests.sort(key=lambda test: (-test.builds_reddened, -test.last_failed.timestamp(), test.id))

    counts = [[0, 0, 0] for _ in weeks]
    for build, week, flaky in zip(builds, week_of, flaky_in, strict=True):
        counts[week][0] += 1
        counts[week][1] += bool(build.failed)
        counts[week][2] += bool(build.failed) and flaky.issuperset(build.failed)
    by_weeks = [Week(first_monday + timedelta(weeks=week), *counts[week]) for week in weeks]
    return Health(by_weeks, tests, builds[0].time, builds[-1].time)


def _monday_of(time: datetime) -> date:
    day = time.astimezone(UTC).date()
    return day - timedelta(days=day.weekday())


def _runs_of_failed_tests(
    builds: Sequence[BuildOutcomes], cases: Sequence[CaseKey]
) -> dict[tuple[str, str], dict[int, list[int]]]:
    """Return, by suite and id, the builds in which each variant of a test that ever failed ran."""
    failed = {cases[case][::2] for case in set[int]().union(*(build.failed for build in builds))}
    ran_in: dict[int, list[int]] = {at: [] for at, key in enumerate(cases) if key[::2] in failed}
    watched = set(ran_in)
    for number, build in enumerate(builds):
        for case in watched.intersection(build.passed).union(build.failed):
            ran_in[case].append(number)
    tests: dict[tuple[str, str], dict[int, list[int]]] = defaultdict(dict)
    for case, numbers in ran_in.items():
        tests[cases[case].suite, cases[case].id][case] = numbers
    return tests


def _flaky_failures(
    builds: Sequence[BuildOutcomes], ran_in: dict[int, list[int]]
) -> Iterator[tuple[int, int]]:
    """Yield the variant and the build of each failure that one test had while it was flaky.

    That is shown by a pass of the same commit or, on the default branch, by failures that come
    and go. A single spell of failures may be a breakage that was soon fixed, and shows nothing.
    """
    spells: list[tuple[int, list[int]]] = []
    passed_too: set[int] = set()  # builds of the default branch
    for case, numbers in ran_in.items():
        failing = [number for number in numbers if case in builds[number].failed]
        if not failing:
            continue
        passing = {number for number in numbers if case in builds[number].passed}
        passed_commits = {builds[number].commit for number in passing} - {None}
        on_main = [number for number in numbers if builds[number].is_main]
        streaks, breakages = _streaks(on_main, set(failing), passing)
        spells += [(case, streak) for streak in streaks]
        # A commit that passed and then kept failing met a change in its surroundings.
        broken = {number for each in breakages if len(each) > _LONGEST_HICCUP for number in each}
        for number in failing:
            build = builds[number]
            if number in passing or (build.commit in passed_commits and number not in broken):
                yield case, number
                if build.is_main and number in passing:
                    passed_too.add(number)
    if _come_and_go([streak for _, streak in spells] + [[number] for number in passed_too]):
        yield from ((case, number) for case, streak in spells for number in streak)


def _streaks(
    numbers: Sequence[int], failing: Collection[int], passing: Collection[int]
) -> tuple[list[list[int]], list[list[int]]]:
    """Return the streaks of builds without a pass: those that chance explains, and the others.

    The longest is held against the rate of failure in all other builds, then the next longest.
    """
    groups = groupby(numbers, lambda number: number not in passing)
    streaks = sorted((list(group) for is_failing, group in groups if is_failing), key=len)
    failures, total = sum(number in failing for number in numbers), len(numbers)
    breakages = []
    while streaks:
        length = len(streaks[-1])
        failures, total = failures - length, total - length
        rate = failures / total if total else 0
        if total and rate ** (length - 1) * len(streaks) >= _CHANCE:
            break
        breakages.append(streaks.pop())
    return streaks, breakages


def _come_and_go(streaks: Sequence[Sequence[int]]) -> bool:
    """Say whether a streak began after another had ended, and not in the very next build."""
    return bool(streaks) and max(s[0] for s in streaks) > min(s[-1] for s in streaks) + 1
