"""Executors of chosen tests: through pytest, or through the [rerun] command of the repo."""

import importlib.resources
import importlib.util
import json
import os
import re
import sys
import tempfile
from collections.abc import AsyncGenerator, Sequence
from pathlib import Path

import msgspec

from flaketui.model.errors import FlaketuiError
from flaketui.model.results import CaseKey
from flaketui.model.text import one_line
from flaketui.model.trial import Origin, Trial
from flaketui.model.words import some_of
from flaketui.runner.commands.rounds import Round, TestCommand, run_round
from flaketui.runner.executor import Batch
from flaketui.runner.process import find_program
from flaketui.runner.records import read_trials
from flaketui.store.git.repo import Repo
from flaketui.store.settings import REPO_SETTINGS, RerunCommand

# As in pytest_only.py, which cannot be imported where there is no pytest.
_WANTED, _RECORDS = "wanted.json", "records.jsonl"
_PLUGIN = "flaketui_only"
_SPECIAL_IN_PATTERNS = re.compile(r"[\\.^$*+?()\[\]{}|]")
_SPECIAL_TO_BATCH_FILES = re.compile(r'["%!^&|<>\r\n]')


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


class PytestExecutor:
    """The `Executor` of chosen pytest tests. Each round is a new pytest process.

    pytest collects the tests as it always does, so no part of an id becomes an argument.
    """

    def __init__(self, pytest: Sequence[str], folder: Path) -> None:
        """`pytest` is the command that starts it in `folder`, with any options."""
        self._pytest = pytest
        self._folder = folder

    async def run(self, batch: Batch) -> AsyncGenerator[Trial, None]:
        with tempfile.TemporaryDirectory(prefix="flaketui-", ignore_cleanup_errors=True) as name:
            scratch = Path(name)
            plugin = importlib.resources.files(__package__) / "pytest_only.py"
            (scratch / f"{_PLUGIN}.py").write_bytes(plugin.read_bytes())
            for number in range(max(batch.trials.values())):
                cases = [case for case, trials in batch.trials.items() if trials > number]
                for trial in await self._round(cases, scratch, batch.origin):
                    yield trial

    async def _round(self, cases: list[str], scratch: Path, origin: Origin) -> list[Trial]:
        records = scratch / _RECORDS
        (scratch / _WANTED).write_bytes(json.dumps(cases).encode())
        records.unlink(missing_ok=True)
        words = (
            *self._pytest,
            *("-p", _PLUGIN, f"--flaketui-only={scratch}", "--junitxml={report}"),
            *("--continue-on-collection-errors", "--maxfail=0"),
        )
        path = os.pathsep.join(filter(None, (str(scratch), os.environ.get("PYTHONPATH"))))
        done = await run_round(TestCommand(words, self._folder, variables={"PYTHONPATH": path}))
        # Where flaketui is installed beside pytest, its records hold the outputs too.
        trials = list(read_trials(records)) if records.exists() else done.trials
        return _trials_of(cases, trials, origin, done, "pytest")


class RerunExecutor:
    """The `Executor` of the [rerun] command, which runs one test of one variant at a time."""

    def __init__(self, template: RerunCommand, variant: str) -> None:
        self._template = template
        self._variant = variant

    async def run(self, batch: Batch) -> AsyncGenerator[Trial, None]:
        runner = f"The command in {REPO_SETTINGS}"
        for case, rounds in batch.trials.items():
            command = command_for(CaseKey(case, self._variant), self._template)
            for _ in range(rounds):
                done = await run_round(command)
                trials = list(filter(self._is_of_variant, done.trials))
                for trial in _trials_of([case], trials, batch.origin, done, runner):
                    yield trial

    def _is_of_variant(self, trial: Trial) -> bool:
        """A report may name a variant, such as a browser, or leave that to LABEL=PATH."""
        return not trial.variant or f"/{self._variant}".endswith(f"/{trial.variant}")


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
