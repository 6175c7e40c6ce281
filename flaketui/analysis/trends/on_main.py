"""What a case does on the default branch: is its failure new, flaky there, or inherited?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.grouping.fingerprints import Likeness
from flaketui.analysis.stats.exact import p_of_drop
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.trends.changes import Period, failing_streak, periods_of, significant_changes
from flaketui.model.case_key import CaseKey
from flaketui.model.history import MainHistory
from flaketui.model.results import FAIL, PASS
from flaketui.model.text import one_line
from flaketui.model.words import count, percent

Status = Literal["passing", "flaky", "broken", "absent"]
NEW = "new"

_STREAK_SIGNIFICANCE = 0.01  # a flaky case is broken once its failures in a row are this unlikely


@dataclass(frozen=True, slots=True)
class OnMain:
    """One case in the default branch's stored builds."""

    branch: str
    status: Status
    builds: int = 0  # in which it passed or failed
    failures: int = 0  # the builds in which it failed
    # The latest builds, in which it has had this status, and its trials in them.
    recent_builds: int = 0
    recent: Tally = Tally()  # noqa: RUF009 (a tuple)
    # Whether it failed there in each way that it fails now. None if it does not fail now.
    same_problem: bool | None = None
    is_other_variant: bool = False  # it is absent, but there in other variants, so it is not new
    has_other_values: bool = False  # it is broken there, and only the failure's values differ

    @property
    def is_inherited(self) -> bool:
        return self.status == "broken" and bool(self.same_problem)

    @property
    def word(self) -> str:
        """The status of its present failure, in at most 10 characters."""
        if self.same_problem is False and not self.is_other_variant:
            return NEW
        if self.status == "flaky":
            return f"flaky {self._failure_rate}"
        return "on main" if self.status == "broken" else ""

    @property
    def phrase(self) -> str:
        """The status with its evidence, as in "flaky on main (fails 4% of 100 trials)"."""
        branch, builds = one_line(self.branch, 60), count(self.recent_builds, "build")
        if self.is_other_variant:
            return f"in the builds of {branch} only in other variants"
        if self.status == "absent":
            return f"a new case, which is not in the builds of {branch}"
        if self.status == "passing":
            passed = f"passing on {branch} ({builds})"
            return passed if self.same_problem is None else f"a new failure: the case is {passed}"
        if self.status == "broken":
            state = f"already broken on {branch} ({builds})"
        else:
            trials = count(self.recent.measured, "trial")
            state = f"flaky on {branch} (fails {self._failure_rate} of {trials})"
        if self.same_problem is None:
            return state
        if self.same_problem:
            return f"{state} with the same problem"
        if self.has_other_values:
            return f"{state}, but it fails there with other values"
        return f"a new failure, though the case is {state} with another problem"

    @property
    def _failure_rate(self) -> str:
        return percent(self.recent.failures / self.recent.measured)


class MainBranch:
    """Looks cases up in the default branch's stored builds."""

    def __init__(self, history: MainHistory) -> None:
        self._history = history
        self._build_of = history.build_of_run()
        self._statuses: dict[tuple[CaseKey, int], OnMain] = {}

    def is_new(self, case: CaseVerdict) -> bool:
        """Say whether the stored builds could have held the case, and none did in any variant."""
        is_known = self._has_run(case) or case.key in self._history.in_other_variants
        return self._knows_suite_of(case) and not is_known

    def _has_run(self, case: CaseVerdict) -> bool:
        """Say whether the case, as it is now, passed or failed in a stored build."""
        trials = zip(case.trials.runs, case.outcomes, strict=True)
        return any(run in self._build_of and outcome in (PASS, FAIL) for run, outcome in trials)

    def _knows_suite_of(self, case: CaseVerdict) -> bool:
        """Say whether a stored build could have held the case."""
        return bool(self._build_of) and case.key.suite in self._history.suites

    def status_of(self, case: CaseVerdict) -> OnMain | None:
        """Return None if no stored build held the case, or could have."""
        if not (self._knows_suite_of(case) or self._has_run(case)):
            return None
        version = case.key, len(case.outcomes)  # a case may gain trials
        if version not in self._statuses:
            self._statuses[version] = self._status_of(case)
        return self._statuses[version]

    def _status_of(self, case: CaseVerdict) -> OnMain:
        builds = list(map(self._build_of.get, case.trials.runs))
        periods = periods_of(
            (build, outcome)
            for build, outcome in zip(builds, case.outcomes, strict=True)
            if build is not None and outcome in (PASS, FAIL)
        )
        status, recent = self._latest_state(periods)
        failures = sum(bool(period.tally.failures) for period in periods)
        is_other_variant = not periods and case.key in self._history.in_other_variants
        counts = len(periods), failures, len(recent), _total(recent)
        found = OnMain(self._history.default_branch, status, *counts, None, is_other_variant)
        if not case.build.failures:
            return found
        now = [Likeness.of(seen.trial()) for seen in case.in_build() if seen.outcome == FAIL]
        then: dict[int, list[Likeness]] = {period.step: [] for period in recent}
        for position, (build, outcome) in enumerate(zip(builds, case.outcomes, strict=True)):
            if outcome == FAIL and build in then:
                then[build].append(Likeness.of(case.trials.trial(position)))
        every = [seen for in_build in then.values() for seen in in_build]
        if status != "broken":
            return replace(found, same_problem=_have_failed_so(now, every))
        latest = then[recent[-1].step]  # A problem that was fixed there is not inherited.
        is_alike = _have_failed_so(now, latest)
        differs = is_alike and not _values_vary(every) and not _have_values(now, latest)
        return replace(found, same_problem=is_alike and not differs, has_other_values=differs)

    def _latest_state(self, periods: list[Period]) -> tuple[Status, list[Period]]:
        """Return the status, and the builds that it rests on. A period is one build."""
        if not any(period.tally.failures for period in periods):
            return "passing" if periods else "absent", periods
        start = max(significant_changes(periods), default=0)
        recent = [period for period in periods if period.step >= start]
        streak = failing_streak(recent)
        if streak and self._is_breakage(streak, recent[: -len(streak)]):
            return "broken", streak
        return "flaky" if _total(recent).failures else "passing", recent

    def _is_breakage(self, streak: Sequence[Period], before: Sequence[Period]) -> bool:
        """Say whether flakiness does not explain the builds that have not passed."""
        if not before:
            return True
        builds, earlier = self._history.builds, _total(before)
        passed_on = {builds[period.step].commit for period in before if period.tally.passes}
        if {builds[period.step].commit for period in streak} <= passed_on - {None}:
            # The same code has passed. A dependency may have broken it, but that needs showing.
            return len(streak) > 1 and p_of_drop(earlier, _total(streak)) <= _STREAK_SIGNIFICANCE
        chance: float = (earlier.failures / earlier.measured) ** _total(streak).failures
        return chance <= _STREAK_SIGNIFICANCE


def _total(periods: Iterable[Period]) -> Tally:
    return Tally.total(period.tally for period in periods)


def _have_failed_so(now: Iterable[Likeness], then: Iterable[Likeness]) -> bool:
    """Say whether the stored failures hold the problem of each present one, values aside."""
    stored = set(then)
    checks = {name for seen in stored for name in seen.checks}
    return all(
        seen.checks <= checks if seen.checks else any(map(seen.is_like, stored))
        for seen in set(now)
    )


def _have_values(now: Iterable[Likeness], then: Iterable[Likeness]) -> bool:
    stored = {seen.fingerprint.values for seen in then}
    return all(seen.checks or seen.fingerprint.values in stored for seen in now)


def _values_vary(failures: Sequence[Likeness]) -> bool:
    """Say whether the latest failures keep having other values, as times and random ids do."""
    # Four of five, since two checksums may be equal by chance.
    return len({seen.fingerprint.values for seen in failures[-5:]}) >= 4
