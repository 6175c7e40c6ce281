"""Keeping quarantined failures from -x and --maxfail, which would leave the other tests unrun."""

from collections.abc import Generator, Iterable
from typing import Any

import pytest

from flaketui.pytest_plugin.notes import note_on


class FailureCount:
    """Takes the failures of quarantined tests out of the session's count."""

    def __init__(self, quarantined: Iterable[str]) -> None:
        self.from_reports = 0  # any more that the session counts are another plugin's
        self._quarantined = set(quarantined)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.from_reports += report.failed

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, Any, Any]:
        session = self._session
        before = session.testsfailed
        if note_on(report).get("case") not in self._quarantined:
            result = yield
            self.from_reports += session.testsfailed - before
            return result
        # Lowered beforehand, since a session that has decided to stop stays so.
        session.testsfailed -= 1
        result = yield
        session.testsfailed = before
        xdist = session.config.pluginmanager.get_plugin("dsession")
        if xdist and report.failed:
            xdist.countfailures -= 1
        return result
