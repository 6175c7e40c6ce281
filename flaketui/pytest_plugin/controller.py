"""Saving the trials of a pytest session, and letting the gate decide its exit status."""

import contextlib
import os
from collections.abc import Iterable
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
from flaketui.pytest_plugin.attempts import Orders
from flaketui.pytest_plugin.failures import FailureCount, told_by
from flaketui.pytest_plugin.trials import Gatherer
from flaketui.reports import github
from flaketui.reports.gate_text import gate_text
from flaketui.reports.github_log import defused, in_actions
from flaketui.reports.report import Report
from flaketui.runner.commands.pytest_only import RECORDS
from flaketui.runner.records import (
    RecordWriter,
    new_header,
    open_test_records,
    plan_for_tests,
    read_header,
)
from flaketui.store.git.repo import Repo
from flaketui.workspace import GateOptions

_SUITE = "pytest"
_FAILED_SESSION = Trial(
    "pytest::(another plugin)",
    "fail",
    message="Another plugin failed the session, as pytest-cov does for low coverage.",
    not_a_test=True,
)


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        """Finds what is unusable before any test runs."""
        self._config, self._option = config, config.option
        self._said = ""
        self._report: Report | None = None
        self._green_session: pytest.Session | None = None
        self._trouble: FlaketuiError | None = None
        repo = Repo.around(Path.cwd())
        self._gatherer = Gatherer(config, repo)
        # The console reruns tests so. It wants one trial of each, and no ruling.
        self._rerun_folder = config.getoption("flaketui_only", None)
        if self._rerun_folder:
            self.orders = Orders(1, False, {})
            self._records = RecordWriter(
                Path(self._rerun_folder, RECORDS), new_header(repo, _SUITE)
            )
        else:
            self.orders = self._read_orders()
            header = new_header(repo, _SUITE, _selection(config))
            self._records = open_test_records(repo, header, self._results_path(), _SUITE)
        self.failures = FailureCount(self.orders.floor_trials)
        config.add_cleanup(self._records.close)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["flaketui"] = tuple(self.orders)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._save([self._gatherer.outside_a_test(report)])

    @pytest.hookimpl(trylast=True)  # other plugins may change the outcome
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._save(self._gatherer.take(report), told_by(report).get("plan"))

    @pytest.hookimpl(tryfirst=True)  # so that other plugins may still fail the session
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._save(self._gatherer.cut_off())
        own_status = int(session.exitstatus)
        if self._rerun_folder or own_status == pytest.ExitCode.USAGE_ERROR:
            return
        if max(session.testsfailed, own_status == 1) > self.failures.from_reports:
            self._save([_FAILED_SESSION])
        try:
            self._records.start()
            if self._trouble:
                raise self._trouble
            session.exitstatus = self._rule(own_status)
        except FlaketuiError as error:
            self._said, session.exitstatus = f"Error: {one_line(str(error), 2000)}\n", UNUSABLE
        self._green_session = None if session.exitstatus else session

    def pytest_unconfigure(self) -> None:
        """After pytest's own last line, whose count of failures is not the last word."""
        terminal: Any = self._config.pluginmanager.get_plugin("terminalreporter")
        if self._green_session and self._green_session.exitstatus:
            self._save([_FAILED_SESSION])  # for a gate that reads the file later
            self._said += "\nAnother plugin failed the session since, and that stands.\n"
        if terminal and self._said:
            said = self._said if terminal.hasmarkup else click.unstyle(self._said)
            terminal.write_sep("=", "flaketui")
            said = hide_known(said)
            terminal.write(defused(said) if in_actions() else said)
            terminal.flush()
        if self._report:
            capture: Any = self._config.pluginmanager.get_plugin("capturemanager")
            with capture.global_and_fixture_disabled() if capture else contextlib.nullcontext():
                github.publish(self._report)

    def _gate_options(self, *runner_exits: int) -> GateOptions:
        option = self._option
        return GateOptions(
            quarantine=option.flaketui_quarantine and Path(option.flaketui_quarantine),
            baseline=option.flaketui_baseline and Path(option.flaketui_baseline),
            profile=option.flaketui_profile,
            history=tuple(option.flaketui_history or ()),
            partial=bool(option.flaketui_partial),
            runner_exits=runner_exits,
            base=option.flaketui_base,
        )

    def _read_orders(self) -> Orders:
        runs = self._option.flaketui_runs
        if runs is not None and runs < 1:
            raise FlaketuiError(f"--flaketui-runs cannot be {runs}", "Give 1 or more.")
        if set(self._option.flaketui_variant or "") & set("=/\\"):
            raise FlaketuiError("--flaketui-variant cannot hold =, / or \\", "Leave those out.")
        before = open_workspace((), self._gate_options())
        policy, today = before.ruling.policy, before.ruling.circumstances.today
        floors = floor_trials(policy, self._option.flaketui_variant or "", today)
        return Orders(runs or policy.runs or 1, True, floors)

    def _results_path(self) -> Path | None:
        """pytest's users expect a report to be replaced, but nothing else may be."""
        if not self._option.flaketui_results:
            return None
        path = Path(self._option.flaketui_results).absolute()
        header = read_header(path)
        is_ours = header is not None and header.suite == _SUITE and header.setup is None
        if is_ours or (path.is_file() and not path.stat().st_size):
            path.unlink()
        return path

    def _save(self, trials: Iterable[Trial], plan: dict[str, int] | None = None) -> None:
        try:
            if plan is not None:
                self._records.start(plan_for_tests(plan, self.orders.floor_trials))
            self._records.save(trials)
        except FlaketuiError as error:
            self._trouble = self._trouble or error

    def _rule(self, own_status: int) -> int:
        label = f"{self._option.flaketui_variant}=" if self._option.flaketui_variant else ""
        # 1 only says that something failed, whatever failure_exit_codes lists for other runners.
        exits = () if own_status in (0, 1) else (own_status,)
        workspace = open_workspace(
            [label + short_path(self._records.path)], self._gate_options(*exits)
        )
        report = Report.of(workspace, gated=True)
        warnings = "".join(f"Warning: {warning}\n" for warning in report.warnings)
        self._said = warnings + gate_text(report, self._option.flaketui_base)
        self._report = report
        return EXIT_CODES[report.ruling.colour]


def _selection(config: pytest.Config) -> str | None:
    """A folder is no choice, since CI often names the one that holds every test."""
    flags = {"-k": "keyword", "-m": "markexpr", "--deselect": "deselect", "--lf": "lf"}
    chosen = [flag for flag, name in flags.items() if config.getoption(name, None)]
    if config.args_source == config.ArgsSource.ARGS and not all(map(os.path.isdir, config.args)):
        chosen.append("named tests")
    return ", ".join(chosen) or None
