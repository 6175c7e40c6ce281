"""The ways to run one case: pytest, the [rerun] command and a suite, each here and at the base."""

import contextlib
import filecmp
import os
import shutil
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from flaketui.experiments.jobs import provider_for
from flaketui.experiments.reruns import Reruns, SuiteSource
from flaketui.experiments.why.explanation import Leads
from flaketui.experiments.why.reported import Reported
from flaketui.fileio.hashing import digest
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line
from flaketui.runner.checkout import Checkout
from flaketui.runner.commands.chosen_tests import (
    PytestExecutor,
    RerunExecutor,
    command_for,
    find_pytest,
)
from flaketui.runner.commands.rounds import TestCommand
from flaketui.runner.conditions import Conditions
from flaketui.runner.executor import Executor, Listener
from flaketui.runner.suite.loading import load_suite
from flaketui.runner.suite_executor import SuiteExecutor
from flaketui.store.git.repo import Repo
from flaketui.store.settings import PLACEHOLDER, REPO_SETTINGS, RerunCommand

_SLOW_SECONDS = 20
_SEEDED_PYTEST = "import random, pytest; random.seed({}); raise SystemExit(pytest.main())"
Stack = contextlib.AsyncExitStack


class Runner(ABC):
    """What runs one case. Nothing is started before `here` or `at_base`."""

    name: str  # for the user
    is_paid = False

    def __init__(self, key: CaseKey) -> None:
        self.key = key

    @abstractmethod
    async def here(self, stack: Stack) -> Executor:
        """Return an executor in the user's tree, which lasts as long as the stack."""

    @abstractmethod
    async def at_base(self, stack: Stack, checkout: Checkout) -> Executor | None:
        """Return an executor in the checkout, or None if that surely lacks the case."""

    @abstractmethod
    def command(self, conditions: Conditions, runs: int, *, is_ours: bool) -> TestCommand:
        """Return the command for a shell. One that `is_ours` also reports to {report}.

        Only a paid runner takes `runs`; the shell repeats the others. Variables are left out.
        """

    def leads(self, reported: Reported) -> Leads:
        """Return what is known before any experiment. Call it after `here`."""
        own = os.environ.get("PYTHONHASHSEED", "")
        seeds = (reported.conditions.hash_seed, int(own) if own.isdecimal() else 1)
        alone = Conditions(hash_seed=next(seed for seed in seeds if seed is not None))
        return Leads(self.key.id, alone, is_paid=self.is_paid)


def runners_for(keys: Sequence[CaseKey], reruns: Reruns, repo: Repo) -> list[Runner]:
    """Return each case's runner. pytest's tests in one folder share what was collected."""
    executors: dict[Path, PytestExecutor] = {}
    runners: list[Runner] = []
    for key, source in reruns.sources(keys).items():
        if isinstance(source, SuiteSource):
            runners.append(SuiteRunner(key, source, repo))
        elif isinstance(source, RerunCommand):
            runners.append(CommandRunner(key, source))
        else:
            # A cache of its own keeps the user's --last-failed as it is.
            words = (*find_pytest(repo, source), "--override-ini=cache_dir={report}.cache")
            executor = executors.setdefault(source, PytestExecutor(words, source))
            runners.append(PytestRunner(key, executor))
    return runners


class PytestRunner(Runner):
    """Runs a test through pytest. Only the tests that pytest itself collects are ever run."""

    name = "pytest"

    def __init__(self, key: CaseKey, executor: PytestExecutor) -> None:
        super().__init__(key)
        self._executor = executor

    async def here(self, stack: Stack) -> Executor:
        executor = self._executor
        if self.key.id not in executor.found.tests:
            said = (await executor.collect()).last_output.rpartition("\n")[2]
            if self.key.id not in executor.found.tests:
                fix = "If it needs options or paths, put them in PYTEST_ADDOPTS."
                problem = f"pytest does not collect {self.key.label} here ({one_line(said)})"
                raise FlaketuiError(problem, fix)
        return executor

    async def at_base(self, stack: Stack, checkout: Checkout) -> Executor | None:
        tests, case = self._executor.found.tests, self.key.id
        base = PytestExecutor(self._executor.pytest, self._executor.folder, checkout)
        files = {file for file, _ in tests.values() if (base.folder / file).is_file()}
        own_file = tests[case][0]
        if own_file not in files:
            return None
        is_unchanged = filecmp.cmp(self._executor.folder / own_file, base.folder / own_file)
        if not is_unchanged or "[" in case:  # its parameters may come from another file
            done = await base.collect([own_file])
            if case not in base.found.tests:
                if done.exit_code in (0, 5) and not any(trial.failure for trial in done.trials):
                    return None  # 5 says that no test ran
                said = one_line(done.last_output.rpartition("\n")[2])
                raise FlaketuiError(f"pytest cannot collect {own_file} there ({said})")
        # A test whose file the base lacks is looked for in the case's file, and so is left out.
        for test, (file, name) in tests.items():
            base.found.tests.setdefault(test, (file if file in files else own_file, name))
        return base

    def leads(self, reported: Reported) -> Leads:
        found, recorded = self._executor.found, reported.conditions
        alone = super().leads(reported).alone
        # Without a plugin that seeds each test anew, a seed would tie tests to their order.
        if found.random_seed is not None:
            seed = found.random_seed if recorded.random_seed is None else recorded.random_seed
            alone = replace(alone, random_seed=seed)
        own_file = found.tests[self.key.id][0]
        return Leads(
            self.key.id,
            alone,
            ran_earlier=tuple(test for test in recorded.before if test in found.tests),
            ran_earlier_is_slow=reported.seconds_before > _SLOW_SECONDS,
            same_file=tuple(test for test, (file, _) in found.tests.items() if file == own_file),
            every_test=tuple(found.tests),
            has_workers=found.has_workers,
        )

    def command(self, conditions: Conditions, runs: int, *, is_ours: bool) -> TestCommand:
        found = self._executor.found
        *words, own_cache = self._executor.pytest
        words[0] = _as_typed(words[0], self._executor.folder)
        seed = conditions.random_seed
        if seed is not None and found.random_seed is not None:
            words.append(f"--randomly-seed={seed}")
        elif seed is not None:
            words = [words[0] if words[1:] else "python", "-c", _SEEDED_PYTEST.format(seed)]
        words += found.options
        tests = [found.tests[test] for test in (*conditions.before, self.key.id)]
        if conditions.workers:
            words += [f"-n{conditions.workers}", *dict.fromkeys(file for file, _ in tests)]
        elif self.key.id in conditions.before:
            # pytest repeats a file that is named twice, but not a test.
            file, name = tests[-1]
            function = name.partition("[")[0].rpartition("::")[2]
            words += ["--keep-duplicates", file, file, "-k", function]
        else:
            words += [f"{file}::{name}" for file, name in tests]
        if is_ours:
            words += [own_cache, "--junitxml={report}"]
            words += ["--flaketui-results={report}.d/records"] if found.is_gated else []
        return TestCommand(tuple(words), self._executor.folder)


class CommandRunner(Runner):
    """Runs a test through the [rerun] command."""

    name = f"the command in {REPO_SETTINGS}"

    def __init__(self, key: CaseKey, template: RerunCommand) -> None:
        super().__init__(key)
        self._template = template
        self._command = command_for(key, template)

    async def here(self, stack: Stack) -> Executor:
        return RerunExecutor(self._template, self.key.variant)

    async def at_base(self, stack: Stack, checkout: Checkout) -> Executor | None:
        return RerunExecutor(self._template, self.key.variant, checkout)

    def command(self, conditions: Conditions, runs: int, *, is_ours: bool) -> TestCommand:
        command = self._command
        values = dict(command.values)
        if not is_ours:
            values["report"] = os.path.join(tempfile.gettempdir(), f"{digest(self.key)}.xml")
        words = [
            PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), word)
            for word in command.words
        ]
        # A command with no placeholder for the test reads its name from the environment.
        if not command.values.keys() & set(PLACEHOLDER.findall(" ".join(command.words))):
            words[:0] = [f"{name}={value}" for name, value in command.variables.items()]
        return TestCommand(tuple(words), command.folder, command.report)


class SuiteRunner(Runner):
    """Runs a case of a suite, which calls its provider."""

    is_paid = True

    def __init__(self, key: CaseKey, source: SuiteSource, repo: Repo) -> None:
        super().__init__(key)
        self._repo = repo
        self._recipe, self._suite = source
        self.name = self._recipe.provider_label

    async def here(self, stack: Stack) -> Executor:
        cases = [self._suite.cases[self.key.id]]
        executor = SuiteExecutor(self._recipe, cases, Listener(), record=False)
        return await stack.enter_async_context(executor)

    async def at_base(self, stack: Stack, checkout: Checkout) -> Executor | None:
        path = checkout.path(self._recipe.suite)
        if not path.exists() or self.key.id not in (suite := load_suite(path)).cases:
            return None
        recipe, cases = self._recipe, [suite.cases[self.key.id]]
        # A provider that the project's own files name may be what changed.
        if recipe.provider == provider_for(self._suite, None, self._repo)[0]:
            provider = provider_for(suite, None, checkout.repo)[0]
            recipe = replace(recipe, provider=provider or recipe.provider)
        executor = SuiteExecutor(recipe, cases, Listener(), record=False, checkout=checkout)
        return await stack.enter_async_context(executor)

    def command(self, conditions: Conditions, runs: int, *, is_ours: bool) -> TestCommand:
        recipe, folder = self._recipe, Path(self._recipe.folder)
        words = [_as_typed(sys.executable, folder), "-m", "flaketui"]
        if os.path.dirname(shutil.which("flaketui") or "") == os.path.dirname(sys.executable):
            words = ["flaketui"]
        words += ["run", os.path.relpath(recipe.suite, folder), f"--case={self.key.id}"]
        words += [f"--provider={recipe.provider}"] if recipe.provider else []
        words += [f"--runs={runs}", "--fail-on-flaky"]
        words += ["--results={report}.jsonl"] if is_ours else []
        return TestCommand(tuple(words), folder)


def _as_typed(program: str, folder: Path) -> str:
    """Return the shortest name by which a shell in that folder finds the program."""
    name = os.path.basename(program)
    if shutil.which(name) == program:
        return name
    is_inside = Path(program).is_relative_to(folder)
    return os.path.join(".", os.path.relpath(program, folder)) if is_inside else program
