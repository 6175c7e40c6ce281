"""Letting the gate decide the exit status of a pytest session."""

import asyncio
import contextlib
from pathlib import Path
from typing import Any

import click
import pytest

from flaketui.experiments.strategies import floor_trials
from flaketui.fileio.redaction import hide_known
from flaketui.gate.exits import EXIT_CODES, UNUSABLE
from flaketui.invocation import open_workspace
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line, short_path
from flaketui.model.trial import Trial
from flaketui.pytest_plugin import options
from flaketui.pytest_plugin.failure_count import FailureCount
from flaketui.pytest_plugin.notes import Orders
from flaketui.pytest_plugin.recorder import SUITE, Recorder
from flaketui.pytest_plugin.retries import Retries
from flaketui.reports.commands.gate_text import gate_text
from flaketui.reports.formats import github
from flaketui.reports.formats.github_log import defused, in_actions
from flaketui.reports.view.report import Report
from flaketui.runner.records import (
    new_header,
    open_test_records,
    read_header,
)
from flaketui.store.git.repo import Repo
from flaketui.workspace import Workspace

_FAILED_SESSION = Trial(
    "pytest::(another plugin)",
    "fail",
    message="Another plugin failed the session, as pytest-cov does for low coverage.",
    not_a_test=True,
)


class Controller(Recorder):
    """Records the session, runs the retries that the policy needs, and sets the exit status."""

    def __init__(self, config: pytest.Config) -> None:
        """Raise for what is unusable, before any test runs."""
        options.check_options(config)
        ruling = open_workspace((), options.gate_options(config)).ruling
        repo = Repo.around(Path.cwd())
        header = new_header(repo, SUITE, options.selection(config))
        records = open_test_records(repo, header, _results_path(config), SUITE)
        super().__init__(config, repo, records)
        self._lists_deselected = bool(header.selection) and options.collects_every_test(config)
        self._variant = config.option.flaketui_variant or ""
        self._floors = floor_trials(ruling.policy, self._variant, ruling.circumstances.today)
        runs = config.option.flaketui_runs or ruling.policy.runs or 1
        self.orders = Orders(runs, obeys_markers=True, quarantined=list(self._floors))
        self.failure_count = FailureCount(self._floors)
        self._retries = Retries(config, self._gatherer.places)
        self._workspace: Workspace | None = None  # of the trials so far, once it is read
        self._report: Report | None = None
        self._green_session: pytest.Session | None = None
        self._closing_text = ""

    @pytest.hookimpl(tryfirst=True)  # so that other plugins may still fail the session
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._save(self._gatherer.interrupted_failures())
        status = int(session.exitstatus)
        if status == pytest.ExitCode.USAGE_ERROR:
            return
        failures = max(session.testsfailed, status == pytest.ExitCode.TESTS_FAILED)
        if failures > self.failure_count.from_reports:
            self._save([_FAILED_SESSION])
        try:
            session.exitstatus = self._rule(status)
        except FlaketuiError as error:
            self._closing_text = f"Error: {one_line(str(error), 2000)}\n"
            session.exitstatus = UNUSABLE
        if not session.exitstatus:
            self._green_session = session

    def pytest_unconfigure(self) -> None:
        """Print the ruling after pytest's count of failures, which is not the last word."""
        if self._green_session and self._green_session.exitstatus:
            self._save([_FAILED_SESSION])  # for a gate that reads the file later
            self._closing_text += "\nAnother plugin failed the session since, and that stands.\n"
        terminal: Any = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal and self._closing_text:
            text = hide_known(self._closing_text)
            if not terminal.hasmarkup:
                text = click.unstyle(text)
            terminal.write_sep("=", "flaketui")
            terminal.write(defused(text) if in_actions() else text, flush=True)
        if self._report:
            capture: Any = self._config.pluginmanager.get_plugin("capturemanager")
            with capture.global_and_fixture_disabled() if capture else contextlib.nullcontext():
                github.publish(self._report)

    def _rule(self, status: int) -> int:
        """Return the gate's exit code. `status` is the one that pytest would give."""
        self._records.start()
        # 1 only says that something failed, whatever failure_exit_codes lists for other runners.
        ended_normally = status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        warnings = self._retry() if ended_normally else []
        workspace = self._read(() if ended_normally else (status,))
        self._report = report = Report.of(workspace, gated=True, warnings=warnings)
        self._closing_text = "".join(f"Warning: {warning}\n" for warning in report.warnings)
        self._closing_text += gate_text(report, self._config.option.flaketui_base)
        return EXIT_CODES[report.ruling.colour]

    def _retry(self) -> list[str]:
        """Run the retries, and return why they stopped early, if they did."""

        def save(trial: Trial) -> None:
            self._save([trial])
            self._workspace = None

        try:
            asyncio.run(self._retries.run(lambda: self._read().ruling, save))
        except FlaketuiError as error:
            return [f"The retries stopped: {one_line(str(error), 1000)}"]
        except KeyboardInterrupt:
            return ["The retries were interrupted."]
        return []

    def _read(self, runner_exits: tuple[int, ...] = ()) -> Workspace:
        if self._write_error:
            raise self._write_error
        if self._workspace is None:
            label = f"{self._variant}=" if self._variant else ""
            gating = options.gate_options(self._config, runner_exits)
            self._workspace = open_workspace([label + short_path(self._records.path)], gating)
        return self._workspace


def _results_path(config: pytest.Config) -> Path | None:
    """Return where to write. pytest's users expect a report to be replaced, but no other file."""
    if not config.option.flaketui_results:
        return None
    path = Path(config.option.flaketui_results).absolute()
    header = read_header(path)
    is_ours = header is not None and header.suite == SUITE and header.setup is None
    if is_ours or (path.is_file() and not path.stat().st_size):
        path.unlink()
    return path
