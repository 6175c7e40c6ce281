"""Running each test as often as is planned, in the process that collected it."""

from __future__ import annotations  # pytest 7 has no pytest.FixtureDef

from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

import pytest

from flaketui.model.trial import Trial
from flaketui.pytest_plugin import RECORDED
from flaketui.pytest_plugin.freshness import Freshener, tearing_down_in_stages
from flaketui.pytest_plugin.notes import Note, Orders
from flaketui.readers.naming.repeats import with_repeats_joined
from flaketui.runner.commands.pytest_only import case_id


@dataclass
class _Test:
    case: str
    runs: int
    attempt: int = 1
    wider_teardown_failed: bool = False  # that of its class, module or session

    def note_wider_failure(self) -> None:
        self.wider_teardown_failed = True


class Attempts:
    """Repeats tests, and attaches a `Note` for the controller to each of their reports."""

    def __init__(self, config: pytest.Config, orders: Orders) -> None:
        self._config = config
        self._orders = orders
        self._tests: dict[pytest.Item, _Test] = {}
        self._deselected: list[str] = []
        self._unsent = Note()
        self._freshener: Freshener | None = None  # of the test that is running

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self._deselected += self._case_ids(items)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        plan: Counter[str] = Counter()
        for item, case in zip(session.items, self._case_ids(session.items), strict=True):
            test = self._tests[item] = _Test(case, self._runs_of(item))
            plan[case] += test.runs
        self._unsent = Note(plan=dict(plan), deselected=self._deselected)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None, object, object]:
        """Send each attempt through the whole hook, so that it has a timeout of its own."""
        test = self._tests.get(item)
        is_our_own_repeat = self._freshener is not None
        if test is None or is_our_own_repeat:
            return (yield)
        self._freshener = Freshener(item)
        test.attempt = 1
        try:
            result = yield
            while _has_another_attempt(test, item):
                test.attempt += 1
                self._freshener.freshen(test.attempt)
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
        keep_wider = _has_another_attempt(test, item)
        with tearing_down_in_stages(item, test.note_wider_failure, keep_wider=keep_wider):
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        raised = call.excinfo
        report = yield
        test = self._tests.get(item)
        if test is None:
            return report
        note, self._unsent = self._unsent, Note()
        note["case"] = test.case
        note["recorded"] = dict(item.stash.get(RECORDED, {}))
        if raised and report.passed:  # pytest-retry has made it pass in the meantime
            note["hidden_failure"] = raised.exconly()
        if report.when == "teardown":
            note["is_wider_teardown"] = test.wider_teardown_failed
            test.wider_teardown_failed = False
            item.stash[RECORDED] = {}
        report.flaketui = note  # type: ignore[attr-defined]
        return report

    def _case_ids(self, items: Sequence[pytest.Item]) -> list[str]:
        """Return each item's id. The copies that pytest-repeat makes of a test share one."""
        named = [Trial(case_id(self._config, item.nodeid), "skip") for item in items]
        return [trial.case for trial in with_repeats_joined(named)]

    def _runs_of(self, item: pytest.Item) -> int:
        marker = item.get_closest_marker("flaketui")
        if marker is None or not self._orders.obeys_markers:
            return self._orders.runs
        given = [*marker.args, *marker.kwargs.values()]
        is_one_number = len(given) == 1 and type(given[0]) is int
        if not is_one_number or set(marker.kwargs) - {"runs"} or given[0] < 1:
            fix = "Write @pytest.mark.flaketui(runs=N), with N a whole number, 1 or more."
            raise pytest.UsageError(f"flaketui: {item.nodeid}: its marker is unusable. {fix}")
        return int(given[0])


def _has_another_attempt(test: _Test, item: pytest.Item) -> bool:
    is_stopping = item.session.shouldfail or item.session.shouldstop
    return test.attempt < test.runs and not is_stopping
