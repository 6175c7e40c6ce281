"""More trials of chosen tests: through pytest, or through the command that the repo gives."""

import importlib.resources
import importlib.util
import json
import os
import re
import sys
import tempfile
from collections.abc import AsyncGenerator, Collection, Sequence
from pathlib import Path

import msgspec

from flaketui.model.errors import FlaketuiError
from flaketui.model.results import CaseKey
from flaketui.model.text import one_line
from flaketui.model.trial import Trial
from flaketui.model.words import some_of
from flaketui.runner.commands.process import program_of
from flaketui.runner.commands.rounds import Round, TestCommand, run_round
from flaketui.runner.record_file import read_trials
from flaketui.store.git.repo import Repo
from flaketui.store.settings import REPO_SETTINGS, RerunCommand

# As in pytest_only.py, which cannot be imported where there is no pytest.
_WANTED, _FOUND, _RECORDS = "wanted.json", "found.json", "records.jsonl"
_PLUGIN = "flaketui_only"
_SPECIAL_IN_PATTERNS = re.compile(r"[\\.^$*+?()\[\]{}|]")
_SPECIAL_TO_BATCH_FILES = re.compile(r'["%!^&|<>\r\n]')


def pytest_folder(case: str, folders: Sequence[Path]) -> Path | None:
    """The first of these that holds the module which the id starts with. It is not opened."""
    parts = case.partition("::")[0].split(".")[:30]
    if "::" not in case or not all(re.fullmatch(r"[\w -]+", part) for part in parts):
        return None
    modules = [os.path.join(*parts[:length]) + ".py" for length in range(1, len(parts) + 1)]
    return next(
        (folder for folder in folders if any(os.path.isfile(folder / each) for each in modules)),
        None,
    )


async def through_pytest(
    cases: Collection[str], runs: int, repo: Repo, folder: Path
) -> AsyncGenerator[Trial, None]:
    """pytest finds the tests as it always does: no part of an id becomes an argument."""
    with tempfile.TemporaryDirectory(prefix="flaketui-", ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        plugin = importlib.resources.files(__package__) / "pytest_only.py"
        (scratch / f"{_PLUGIN}.py").write_bytes(plugin.read_bytes())
        (scratch / _WANTED).write_bytes(json.dumps(list(cases)).encode())
        words = (
            *_pytest(repo, folder),
            *("-p", _PLUGIN, f"--flaketui-only={scratch}", "--junitxml={report}"),
            *("--continue-on-collection-errors", "--maxfail=0"),
        )
        path = os.pathsep.join(filter(None, (name, os.environ.get("PYTHONPATH"))))
        found, records = scratch / _FOUND, scratch / _RECORDS
        for _ in range(runs):
            records.unlink(missing_ok=True)
            files = json.loads(found.read_bytes()) if found.exists() else []
            command = TestCommand((*words, *files), folder, variables={"PYTHONPATH": path})
            done = await run_round(command)
            # Where flaketui is installed beside pytest, its records hold the outputs too.
            trials = list(read_trials(records)) if records.exists() else done.trials
            for trial in _wanted(trials, cases, done, "pytest"):
                yield trial


def _pytest(repo: Repo, folder: Path) -> tuple[str, ...]:
    """That of the active environment, else the project's, else ours, else the PATH's."""
    own = (each / name for each in (folder, repo.root) for name in (".venv", "venv"))
    for environment in filter(None, (os.environ.get("VIRTUAL_ENV"), *own)):
        for program in ("bin/python", "Scripts/python.exe"):
            python = Path(environment, program)
            if python.exists() and any(python.parent.glob("pytest*")):
                return str(python), "-m", "pytest"
    return (sys.executable, "-m", "pytest") if importlib.util.find_spec("pytest") else ("pytest",)


def command_for(key: CaseKey, template: RerunCommand) -> TestCommand:
    classname, _, name = key.id.partition("::") if "::" in key.id else ("", "", key.id)
    values = {"id": key.id, "classname": classname, "name": name, "variant": key.variant}
    values["name_regex"] = _SPECIAL_IN_PATTERNS.sub(r"\\\g<0>", name)
    is_batch = program_of(template.words, template.folder).lower().endswith((".cmd", ".bat"))
    for placeholder, value in values.items():
        words = [word for word in template.words if f"{{{placeholder}}}" in word]
        # Whatever is empty leaves the start of the word to what follows it.
        leads = any(re.match(rf"(\{{\w+\}})*\{{{placeholder}\}}", word) for word in words)
        if (leads and value.startswith(("-", "@"))) or (
            words and is_batch and _SPECIAL_TO_BATCH_FILES.search(value)
        ):
            problem = f"The command could take {key.label} for an option or for more commands"
            raise FlaketuiError(problem, "Run this test by hand.")
    variables = {f"FLAKETUI_{name.upper()}": value for name, value in values.items()}
    return TestCommand(
        template.words,
        template.folder,
        template.report,
        template.timeout,
        values=values,
        variables=variables,
    )


async def through_command(
    key: CaseKey, runs: int, command: TestCommand
) -> AsyncGenerator[Trial, None]:
    for _ in range(runs):
        done = await run_round(command)
        # A report may name a variant, such as a browser, or leave that to LABEL=PATH.
        ours = [
            trial
            for trial in done.trials
            if not trial.variant or f"/{key.variant}".endswith(f"/{trial.variant}")
        ]
        for trial in _wanted(ours, [key.id], done, f"The command in {REPO_SETTINGS}"):
            yield trial


def _wanted(trials: list[Trial], cases: Collection[str], done: Round, runner: str) -> list[Trial]:
    wanted = [trial for trial in trials if trial.case in cases and trial.outcome != "skip"]
    if missing := sorted(set(cases) - {trial.case for trial in wanted}):
        broken = next((trial.message for trial in trials if trial.not_a_test), None)
        last_line = (broken or done.last_output).rpartition("\n")[2]
        why = " ".join(filter(None, (done.trouble, last_line and f"It said: {last_line}")))
        raise FlaketuiError(f"{runner} did not run {some_of(missing)}", one_line(why, 400))
    return [msgspec.structs.replace(trial, origin="manual", variant="") for trial in wanted]
