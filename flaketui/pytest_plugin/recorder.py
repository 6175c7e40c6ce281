"""Saving the trials of a pytest session as they end."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import pytest

from flaketui.model.errors import FlaketuiError
from flaketui.model.text import encodable
from flaketui.model.trial import Plan, Trial
from flaketui.pytest_plugin.notes import Note, Orders, note_on
from flaketui.pytest_plugin.trials import Gatherer
from flaketui.runner.commands.pytest_only import RECORDS
from flaketui.runner.records import (
    RecordWriter,
    new_header,
    plan_for_tests,
)
from flaketui.store.git.repo import Repo

SUITE = "pytest"


class Recorder:
    """Saves each trial as it ends. On its own, it serves a rerun that wants no ruling."""

    def __init__(self, config: pytest.Config, repo: Repo, records: RecordWriter) -> None:
        self.orders = Orders(runs=1, obeys_markers=False, quarantined=[])
        self._config = config
        self._records = records
        self._gatherer = Gatherer(config, repo)
        self._floors: dict[str, int] = {}
        self._lists_deselected = False
        self._write_error: FlaketuiError | None = None
        config.add_cleanup(records.close)

    @classmethod
    def for_rerun(cls, config: pytest.Config, folder: str) -> "Recorder":
        repo = Repo.around(Path.cwd())
        return cls(config, repo, RecordWriter(Path(folder, RECORDS), new_header(repo, SUITE)))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["flaketui"] = tuple(self.orders)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._save([self._gatherer.outside_a_test(report)])

    @pytest.hookimpl(trylast=True)  # other plugins may change the outcome
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        note = note_on(report)
        try:
            if "plan" in note:
                self._records.start(self._plan(note))
        except FlaketuiError as error:
            self._write_error = error
        self._save(self._gatherer.take(report))

    def _plan(self, note: Note) -> Plan:
        plan = plan_for_tests(note["plan"], self._floors)
        if not self._lists_deselected:
            return plan
        return msgspec.structs.replace(plan, deselected=list(map(encodable, note["deselected"])))

    def _save(self, trials: Iterable[Trial]) -> None:
        """Keep an error for the end, since pytest would show one in a hook as its own crash."""
        try:
            self._records.save(trials)
        except FlaketuiError as error:
            self._write_error = self._write_error or error
