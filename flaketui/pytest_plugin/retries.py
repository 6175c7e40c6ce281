"""The trials that the gate asks for after the session, each round in a new pytest process.

A cause such as the hash seed, or what an earlier test left behind, lasts as long as the process.
Retries in the same one would all fail, and make a flaky test look broken.
"""

import contextlib
import os
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any
from unittest import mock

import pytest
from _pytest.junitxml import xml_key

from flaketui.experiments.engine import run_strategies
from flaketui.experiments.strategies import GATE_STRATEGIES
from flaketui.gate.ruling import Ruling
from flaketui.model.text import one_line
from flaketui.model.trial import Trial
from flaketui.pytest_plugin.trials import Place
from flaketui.readers.formats.junit.pytest import ATTEMPT_PROPERTY
from flaketui.runner.commands.chosen_tests import PytestExecutor
from flaketui.runner.executor import Batch


class Retries:
    """Runs what the gate's strategies ask for, with the options that this session was given."""

    def __init__(self, config: pytest.Config, places: Mapping[str, Place]) -> None:
        self._config = config
        self._places = places
        self._environment = dict(os.environ)  # before any test can change it
        self._made: Counter[str] = Counter()

    async def run(self, rule: Callable[[], Ruling], save: Callable[[Trial], None]) -> None:
        executor = PytestExecutor(self._command(), self._config.invocation_params.dir)
        trials = run_strategies(GATE_STRATEGIES, executor, rule, self._announce)
        with mock.patch.dict(os.environ, self._environment, clear=True):
            async with contextlib.aclosing(trials):
                async for trial in trials:
                    save(trial)
                    self._add_to_junit(trial)

    def _command(self) -> list[str]:
        """Return this session's command, without what would overwrite this session's files."""
        config = self._config
        words = [str(word) for word in config.invocation_params.args if word != "--"]
        if "--flaketui-results" in words:
            # The file exists by now, so pytest would take it for tests and move its rootdir.
            place = words.index("--flaketui-results")
            words[place : place + 2] = ["=".join(words[place : place + 2])]
        if config.pluginmanager.has_plugin("_cov"):
            words.append("--no-cov")
        if config.pluginmanager.has_plugin("logging"):
            words.append(f"--log-file={os.devnull}")
        if config.pluginmanager.has_plugin("cacheprovider"):
            words.append("--override-ini=cache_dir={report}.cache")
        if config.getoption("basetemp", None):
            words.append("--basetemp={report}.tmp")
        return [sys.executable, "-m", "pytest", *words]

    def _announce(self, batch: Batch) -> None:
        terminal: Any = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal:
            terminal.write(f"\nflaketui: {one_line(batch.purpose, 500)}", flush=True)

    def _add_to_junit(self, trial: Trial) -> None:
        """Report the trial to pytest's JUnit writer, so that its file holds every attempt."""
        junit, place = self._config.stash.get(xml_key, None), self._places.get(trial.case)
        if junit is None or place is None:
            return
        self._made[trial.case] += 1
        where: tuple[Any, Any, Any] = (*place, {})
        if trial.failure:
            text = trial.trace or str(trial.failure)
            call = pytest.TestReport(*where, "failed", text, "call", duration=trial.duration or 0)
        else:
            call = pytest.TestReport(*where, "passed", None, "call", duration=trial.duration or 0)
        attempt = (ATTEMPT_PROPERTY, f"{self._made[trial.case]} {trial.origin}")
        teardown = pytest.TestReport(*where, "passed", None, "teardown", user_properties=[attempt])
        junit.pytest_runtest_logreport(call)
        junit.pytest_runtest_logreport(teardown)
