"""The bash that runs a project's test commands in a workflow. It sets $status."""

import posixpath
import re
import shlex
from typing import NamedTuple

REPORTS = "flaketui-results"
_RESULTS = f"{REPORTS}/trials.jsonl"


class PytestRun(NamedTuple):
    """One run of pytest."""

    folder: str  # where it starts
    python: str
    path: str


def pytest_lines(runs: list[PytestRun], is_alone: bool) -> str:
    """The summary is left to the gate's own step, since only that sees every run."""
    is_whole = is_alone and len(runs) == 1 and runs[0].path == "."
    lines = []
    for number, (folder, interpreter, path) in enumerate(runs, 1):
        results = _RESULTS if is_whole else f"{REPORTS}/trials-{number}.jsonl"
        line = (
            f"GITHUB_STEP_SUMMARY='' {interpreter} -m pytest --flaketui \\\n"
            f"  --flaketui-results={posixpath.relpath(results, folder)}"
        )
        if not is_whole:
            line += " --flaketui-partial"
        if path != ".":  # Ids start at the root, so those of two members differ.
            line += f" \\\n  --rootdir . {shlex.quote(f'./{path}')}"
        lines.append(f"{in_folder(folder, line)} || status=$?\n")
    return without_expressions("".join(lines))


def runner_lines(commands: list[tuple[str, str]]) -> str:
    if [folder for folder, _ in commands] == ["."]:
        return through_run(commands[0][1])
    return through_run(_each_package(commands)) if commands else ""


def _each_package(commands: list[tuple[str, str]]) -> str:
    """Return one command for all. A report starts empty, so a package that writes none is seen."""
    lines = ["status=0"]
    for number, (folder, command) in enumerate(commands, 1):
        command = command.replace("{report}", f"{{report}}.{number}")
        report = re.findall(r"\{report\}[\w.]+", command)[0]
        lines.append(f": > {report}; {in_folder(folder, command)} || status=$?")
    return "bash -c " + shlex.quote("\n    ".join([*lines, "exit $status"]))


def in_folder(folder: str, command: str) -> str:
    return command if folder == "." else f"(cd {shlex.quote(f'./{folder}')} && {command})"


def without_expressions(line: str) -> str:
    """GitHub would evaluate ${{ even inside quotes, so the shell gets it in two pieces."""
    return line.replace("${{", "$''{{")


def through_run(command: str) -> str:
    """`run` records the command's crashes as trials, so its exits 1 and 3 need not be passed on."""
    return (
        f"GITHUB_STEP_SUMMARY='' flaketui run --gate --runs 1 --results {_RESULTS} -- \\\n"
        f"  {without_expressions(command)} || status=$?\n"
        "if [[ $status == [13] ]]; then status=0; fi\n"
    )
