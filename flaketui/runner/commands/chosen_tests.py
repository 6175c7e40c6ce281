"""Executors of chosen tests: through pytest, or through the [rerun] command of the repo."""

import asyncio
import dataclasses
import importlib.resources
import importlib.util
import os
import re
import sys
from collections.abc import AsyncGenerator, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line
from flaketui.model.trial import Origin, Trial
from flaketui.model.words import some_of
from flaketui.runner.checkout import Checkout
from flaketui.runner.commands.rounds import Round, TestCommand, run_round
from flaketui.runner.conditions import Conditions, cpu_load
from flaketui.runner.executor import Batch, Listener
from flaketui.runner.process import find_program
from flaketui.runner.reaper import scratch_folder
from flaketui.runner.records import read_trials
from flaketui.store.git.repo import Repo
from flaketui.store.settings import REPO_SETTINGS, RerunCommand

# As in pytest_only.py, which cannot be imported where there is no pytest.
_WANTED, _FOUND, _RECORDS, _STATE = "wanted.json", "found.json", "records.jsonl", "state.json"
_SPECIAL_IN_PATTERNS = re.compile(r"[\\.^$*+?()\[\]{}|]")
_SPECIAL_TO_BATCH_FILES = re.compile(r'["%!^&|<>\r\n]')

# The digest of each global, by its module. Under "" are variables, "cwd" and files as ./NAME.
State = dict[str, dict[str, str]]
_Read = TypeVar("_Read")


def pytest_folder(case: str, folders: Sequence[Path]) -> Path | None:
    """Return the first folder that holds the module which the id starts with."""
    parts = case.partition("::")[0].split(".")[:30]
    if "::" not in case or not all(re.fullmatch(r"[\w -]+", part) for part in parts):
        return None
    modules = [os.path.join(*parts[:length]) + ".py" for length in range(1, len(parts) + 1)]
    for folder in folders:
        if any(os.path.isfile(folder / module) for module in modules):
            return folder
    return None


class Collection(msgspec.Struct):
    """What pytest found when it collected the tests."""

    tests: dict[str, tuple[str, str]] = {}  # by case id, as written: the file and the name in it
    options: list[str] = []  # with which a command line runs each test once, in the given order
    random_seed: int | None = None  # of pytest-randomly, if that is installed
    has_workers: bool = False  # pytest-xdist is installed
    is_gated: bool = False  # the project's settings turn our plugin on


class PytestExecutor:
    """The `Executor` of chosen pytest tests. Each round is a new pytest process.

    pytest collects the tests as it always does, so no part of an id becomes an argument. In a
    checkout, no round meets the files that an earlier one left there or in the temporary folder.
    """

    def __init__(
        self,
        pytest: Sequence[str],
        folder: Path,
        checkout: Checkout | None = None,
        listener: Listener | None = None,
    ) -> None:
        """`pytest` is the command that starts it in `folder`, with any options."""
        self.pytest = pytest
        self.folder = checkout.path(folder) if checkout else folder
        self.found = Collection()  # once it holds a round's tests, only their files are collected
        self.watches_state = False
        self._listener = listener
        self.state: State = {}  # as the last round's last test met it, if that is watched
        self._checkout = checkout

    async def run(self, batch: Batch) -> AsyncGenerator[Trial, None]:
        for number in range(max(batch.trials.values())):
            cases = [case for case, trials in batch.trials.items() if trials > number]
            files = self._files_of([*batch.conditions.before, *cases])
            done = await self._round(cases, files, batch.conditions)
            trials = done.trials
            if not set(cases).isdisjoint(batch.conditions.before):
                trials = list({trial.case: trial for trial in trials}.values())  # its second run
            for trial in _trials_of(cases, trials, batch.origin, done, "pytest"):
                yield trial

    async def collect(self, files: Sequence[str] = ()) -> Round:
        """Add the tests of these files, or else of the project, to `found`. None is run."""
        return await self._round([], files, Conditions())

    def _files_of(self, cases: Sequence[str]) -> list[str]:
        """Return the files of these tests, or none at all if one has yet to be found."""
        if any(case not in self.found.tests for case in cases):
            return []
        return list(dict.fromkeys(self.found.tests[case][0] for case in cases))

    async def _round(self, cases: list[str], files: Sequence[str], conditions: Conditions) -> Round:
        with scratch_folder() as scratch:
            wanted = {"cases": cases, "files": files, "conditions": conditions}
            (scratch / _WANTED).write_bytes(msgspec.json.encode(wanted))
            try:
                with cpu_load(conditions):
                    done = await run_round(self._command(scratch, conditions), self._listener)
            finally:
                left = await asyncio.to_thread(self._checkout.restore) if self._checkout else []
            found = _read(scratch / _FOUND, Collection) or self.found
            self.found = msgspec.structs.replace(found, tests=self.found.tests | found.tests)
            self.state = _read(scratch / _STATE, State) or {}
            if self.state:
                self.state[""] |= {f"./{os.path.relpath(file, self.folder)}": "" for file in left}
            # Where flaketui is installed beside pytest, its records hold the outputs too.
            if (scratch / _RECORDS).exists():
                return dataclasses.replace(done, trials=list(read_trials(scratch / _RECORDS)))
            return done

    def _command(self, scratch: Path, conditions: Conditions) -> TestCommand:
        """Copy our plugins to `scratch`, and return the command that loads them from there."""
        words = [*self.pytest]
        for plugin in ("only", "state") if self.watches_state else ("only",):
            source = importlib.resources.files(__package__) / f"pytest_{plugin}.py"
            (scratch / f"flaketui_{plugin}.py").write_bytes(source.read_bytes())
            words += ["-p", f"flaketui_{plugin}"]
        words += [f"--flaketui-only={scratch}", "--junitxml={report}"]
        words += ["--continue-on-collection-errors", "--maxfail=0"]
        variables = conditions.variables
        if self._checkout:
            (scratch / "tmp").mkdir()
            variables |= {**self._checkout.variables, "TMPDIR": str(scratch / "tmp")}
        paths = (variables.get("PYTHONPATH", os.environ.get("PYTHONPATH")), str(scratch))
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        return TestCommand(tuple(words), self.folder, variables=variables)


def _read(path: Path, kind: type[_Read]) -> _Read | None:
    """Return what a plugin wrote, unless pytest ended before that was done."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError):
        return None


class RerunExecutor:
    """The `Executor` of the [rerun] command, which runs one test of one variant at a time."""

    def __init__(
        self,
        template: RerunCommand,
        variant: str,
        checkout: Checkout | None = None,
        listener: Listener | None = None,
    ) -> None:
        self._template = _moved(template, checkout) if checkout else template
        self._variant = variant
        self._listener = listener
        self._variables = checkout.variables if checkout else {}

    async def run(self, batch: Batch) -> AsyncGenerator[Trial, None]:
        runner = f"The command in {REPO_SETTINGS}"
        for case, rounds in batch.trials.items():
            command = command_for(CaseKey(case, self._variant), self._template)
            variables = {**command.variables, **self._variables, **batch.conditions.variables}
            command = dataclasses.replace(command, variables=variables)
            for _ in range(rounds):
                with cpu_load(batch.conditions):
                    done = await run_round(command, self._listener)
                trials = list(filter(self._is_of_variant, done.trials))
                for trial in _trials_of([case], trials, batch.origin, done, runner):
                    yield trial

    def _is_of_variant(self, trial: Trial) -> bool:
        """A report may name a variant, such as a browser, or leave that to LABEL=PATH."""
        return not trial.variant or f"/{self._variant}".endswith(f"/{trial.variant}")


def _moved(template: RerunCommand, checkout: Checkout) -> RerunCommand:
    """Return the command for a checkout. What git lacks, such as .venv, is still the user's."""

    def move(word: str) -> str:
        original = template.folder / word
        if not os.path.dirname(word) or not os.path.exists(original):
            return word
        moved = checkout.path(original)
        if moved.is_relative_to(checkout.root) and moved.exists():
            return str(moved) if os.path.isabs(word) else word
        return str(original) if word == template.words[0] else word

    words, folder = tuple(map(move, template.words)), checkout.path(template.folder)
    return msgspec.structs.replace(template, words=words, folder=folder)


def find_pytest(repo: Repo, folder: Path) -> tuple[str, ...]:
    """Return the pytest of the active environment, else the project's, else ours or the PATH's."""
    own = (each / name for each in (folder, repo.root) for name in (".venv", "venv"))
    for environment in filter(None, (os.environ.get("VIRTUAL_ENV"), *own)):
        for program in ("bin/python", "Scripts/python.exe"):
            python = Path(environment, program)
            if python.exists() and any(python.parent.glob("pytest*")):
                return str(python), "-m", "pytest"
    return (sys.executable, "-m", "pytest") if importlib.util.find_spec("pytest") else ("pytest",)


def command_for(key: CaseKey, template: RerunCommand) -> TestCommand:
    """Fill in the [rerun] command for one test, unless its name could run something else."""
    classname, _, name = key.id.partition("::") if "::" in key.id else ("", "", key.id)
    values = {"id": key.id, "classname": classname, "name": name, "variant": key.variant}
    values["name_regex"] = _SPECIAL_IN_PATTERNS.sub(r"\\\g<0>", name)
    is_batch_file = find_program(template.words, template.folder).lower().endswith((".cmd", ".bat"))
    for placeholder, value in values.items():
        words = [word for word in template.words if f"{{{placeholder}}}" in word]
        # Earlier placeholders may be empty, and then this one starts the word.
        starts_a_word = any(re.match(rf"(\{{\w+\}})*\{{{placeholder}\}}", word) for word in words)
        is_an_option = starts_a_word and value.startswith(("-", "@"))
        is_batch_syntax = words and is_batch_file and _SPECIAL_TO_BATCH_FILES.search(value)
        if is_an_option or is_batch_syntax:
            problem = f"The command could take {key.label} for an option or for more commands"
            raise FlaketuiError(problem, "Run this test by hand.")
    return TestCommand(
        template.words,
        template.folder,
        template.report,
        template.timeout,
        values=values,
        variables={f"FLAKETUI_{name.upper()}": value for name, value in values.items()},
    )


def _trials_of(
    cases: list[str], trials: list[Trial], origin: Origin, done: Round, runner: str
) -> list[Trial]:
    """Return the trials of these cases, or raise if the runner did not run them all."""
    wanted = [trial for trial in trials if trial.case in cases and trial.outcome != "skip"]
    if missing := sorted(set(cases) - {trial.case for trial in wanted}):
        broken = next((trial.message for trial in trials if trial.not_a_test), None)
        last_line = (broken or done.last_output).rpartition("\n")[2]
        why = " ".join(filter(None, (done.trouble, last_line and f"It said: {last_line}")))
        raise FlaketuiError(f"{runner} did not run {some_of(missing)}", one_line(why, 400))
    return [msgspec.structs.replace(trial, origin=origin, variant="") for trial in wanted]
