"""Running a test more than once: its planned repeats, and retries that test a floor."""

from __future__ import annotations  # pytest 7 has no pytest.FixtureDef

from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import pytest

from flaketui.model.trial import Trial
from flaketui.pytest_plugin import RECORDED
from flaketui.pytest_plugin.freshness import Freshener, tearing_down_in_stages
from flaketui.readers.repeats import with_repeats_joined
from flaketui.runner.commands.pytest_only import case_id


class Orders(NamedTuple):
    runs: int
    obeys_markers: bool
    # For each quarantined case, the straight failures that would show it to be under its floor.
    floor_trials: dict[str, int]


@dataclass
class _Test:
    case: str
    runs: int
    attempts: int = 0
    has_failed: bool = False  # in this attempt
    has_wider_failed: bool = False  # the teardown of its class, module or session


class Attempts:
    """Tells the controller what it needs in an attribute of the reports, `flaketui`."""

    def __init__(self, config: pytest.Config, orders: Orders) -> None:
        self._config = config
        self._orders = orders
        self._tests: dict[pytest.Item, _Test] = {}
        self._unsent_plan: Counter[str] | None = None
        self._failures: Counter[str] = Counter()
        self._settled: set[str] = set()  # cases that passed, or were skipped
        self._freshener: Freshener | None = None

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        named = [Trial(case_id(self._config, item.nodeid), "skip") for item in session.items]
        self._unsent_plan = Counter()
        for item, trial in zip(session.items, with_repeats_joined(named), strict=True):
            test = self._tests[item] = _Test(trial.case, self._runs_of(item))
            self._unsent_plan[test.case] += test.runs

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None, object, object]:
        """Each attempt goes through the whole hook, so that it has a timeout of its own."""
        test = self._tests.get(item)
        if test is None or self._freshener:
            return (yield)
        self._freshener, test.attempts = Freshener(item), 0
        try:
            result = yield
            while self._close_attempt(test, item):
                self._freshener.freshen(
                    f"{test.attempts + 1}{' retry' * (test.attempts >= test.runs)}"
                )
                self._config.hook.pytest_runtest_protocol(item=item, nextitem=nextitem)
            return result
        finally:
            self._freshener = None

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: Any
    ) -> Generator[None, object, object]:
        try:
            return (yield)
        except (Exception, pytest.fail.Exception):
            if self._freshener:
                self._freshener.note_failed(fixturedef, request)
            raise

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, object, object]:
        test = self._tests.get(item)
        if test is None:
            return (yield)
        on_failure = partial(setattr, test, "has_wider_failed", True)
        with tearing_down_in_stages(item, on_failure, keep_wider=self._needs_another(test, item)):
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        raised = call.excinfo
        report = yield
        if test := self._tests.get(item):
            if report.when == "setup":  # a retry plugin makes attempts within ours
                test.has_failed = test.has_wider_failed = False
            test.has_failed |= report.failed and not test.has_wider_failed
            told: dict[str, Any] = {
                "case": test.case,
                "is_retry": test.attempts >= test.runs,
                "is_wider": test.has_wider_failed,
                "recorded": dict(item.stash.get(RECORDED, {})),
            }
            if raised and report.passed:  # pytest-retry has made it pass in the meantime
                told["hidden"] = raised.exconly()
            if self._unsent_plan is not None:
                told["plan"], self._unsent_plan = dict(self._unsent_plan), None
            report.flaketui = told  # type: ignore[attr-defined]
            if report.when == "teardown":
                item.stash[RECORDED] = {}
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """For a report that was made in another process, as pytest-forked's are."""
        if self._freshener and report.failed and report.when != "teardown":
            self._tests[self._freshener.item].has_failed = True

    def _close_attempt(self, test: _Test, item: pytest.Item) -> bool:
        """Whether another follows."""
        goes_on = self._needs_another(test, item)
        if test.has_failed:
            self._failures[test.case] += 1
        else:
            self._settled.add(test.case)
        test.attempts, test.has_failed = test.attempts + 1, False
        return goes_on

    def _needs_another(self, test: _Test, item: pytest.Item) -> bool:
        if item.session.shouldfail or item.session.shouldstop:
            return False
        return test.attempts + 1 < test.runs or (
            test.has_failed
            and test.case not in self._settled
            and self._failures[test.case] + 1 < self._orders.floor_trials.get(test.case, 0)
        )

    def _runs_of(self, item: pytest.Item) -> int:
        marker = item.get_closest_marker("flaketui")
        if marker is None or not self._orders.obeys_markers:
            return self._orders.runs
        given = [*marker.args, *marker.kwargs.values()]
        if (
            len(given) != 1
            or set(marker.kwargs) - {"runs"}
            or type(given[0]) is not int
            or given[0] < 1
        ):
            fix = "Write @pytest.mark.flaketui(runs=N), with N a whole number, 1 or more."
            raise pytest.UsageError(f"flaketui: {item.nodeid}: its marker is unusable. {fix}")
        return given[0]
