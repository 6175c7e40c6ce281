"""Recognising a project's test runner, and how a workflow installs and runs it."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from flaketui.model.errors import FlaketuiError
from flaketui.scaffold import node, python

REPORTS = "flaketui-results"
_RESULTS = f"{REPORTS}/trials.jsonl"
_SETUP_NODE = """\
- uses: actions/setup-node@v6
  with:
    node-version: lts/*
    package-manager-cache: false # it fails without a lock file
"""
_SETUP_GO = """\
- uses: actions/setup-go@v6
  with:
    go-version-file: go.mod
"""
_GO = """sh -c 'go test -json -count=1 ./... > "$0"' {report}"""
_DOTNET = "dotnet test --logger trx --results-directory {report}"
# Commands to suggest, by the file that shows the kind of project.
_EXAMPLES = {
    "go.mod": _GO,
    **dict.fromkeys(("*.sln", "*.slnx", "*.[cf]sproj"), _DOTNET),
    "pom.xml": "sh -c 'mvn test; s=$?; cp -r target/surefire-reports {report}; exit $s'",
    "build.gradle*": "sh -c './gradlew test; s=$?; cp -r build/test-results {report}; exit $s'",
    "Cargo.toml": "COMMAND {report}",
    ".rspec": "rspec --format RspecJunitFormatter --out {report}",
    "phpunit.xml*": "phpunit --log-junit {report}",
}


class _NodeRunner(NamedTuple):
    """How to have a test runner write the report that hides least."""

    name: str
    variables: str
    options: str
    program: str  # to start it where the test script cannot be given options
    install: str = ""  # a command of one of its programs


_JEST = _NodeRunner("Jest", "", "--json --outputFile={report}.json", "jest")
# By the word in a test script. Vitest shows retries only in JSON, and failed hooks only in JUnit.
_NODE_RUNNERS = {
    "vitest": _NodeRunner(
        "Vitest",
        "",
        "--run --reporter=default --reporter=json --reporter=junit "
        "--outputFile.json={report}.json --outputFile.junit={report}.xml",
        "vitest",
    ),
    "jest": _JEST,
    "react-scripts": _JEST._replace(program="react-scripts test"),
    "playwright": _NodeRunner(
        "Playwright",
        "PLAYWRIGHT_JSON_OUTPUT_FILE={report}.json",
        "--reporter=list,json",
        "playwright test",
        "playwright install --with-deps",
    ),
    "--test": _NodeRunner(
        "Node's test runner",
        'NODE_OPTIONS="--test-reporter=spec --test-reporter-destination=stdout '
        '--test-reporter=junit --test-reporter-destination={report}.xml"',
        "",
        "",
    ),
}


@dataclass(frozen=True)
class Runner:
    """How a workflow runs a project's tests. The commands are bash, and `command` sets $status."""

    name: str
    command: str
    install: tuple[str, ...]
    setup: str = ""  # the steps that come before `install`
    lists_packages: bool = False  # then a package that is added later has to be listed too


def from_command(command: Sequence[str], root: Path) -> Runner:
    """Describe a command that the user gave, in which {report} stands for its report's path."""
    if not any("{report}" in word for word in command):
        fix = "Put {report} where it takes the path of its report."
        for pattern, example in _EXAMPLES.items():
            if any(root.glob(pattern)):
                fix += f" For example: flaketui init -- {example}"
                break
        raise FlaketuiError("the command has no {report}", fix)
    if not "".join(command).isprintable():
        fix = "Put the command in a script, and name that."
        raise FlaketuiError("the command holds a line break or a control character", fix)
    install, setup = python.environment(root).install, ""
    if (root / "package.json").is_file():
        install, setup = install + node.package_manager(root).install, _SETUP_NODE
    return Runner("your command", _through_run(shlex.join(command)), install, setup)


def detect(root: Path) -> Runner | None:
    """Return the project's test runner, or None if it seems to have no tests."""
    if paths := python.pytest_paths(root):
        return _pytest(paths, python.environment(root))
    if runner := _node(root):
        return runner
    if (root / "go.mod").is_file():
        return Runner("go test", _through_run(_GO), (), _SETUP_GO)
    for pattern, example in _EXAMPLES.items():
        if found := next(root.glob(pattern), None):
            raise _unknown_runner(found.name, example)
    return None


def _pytest(paths: list[str], environment: python.Environment) -> Runner:
    """The summary is left to the gate's own step."""
    start = f"GITHUB_STEP_SUMMARY='' {environment.python} -m pytest --flaketui \\\n"
    install = (*environment.install, environment.add_pytest)
    if paths == ["."]:
        return Runner("pytest", f"{start}  --flaketui-results {_RESULTS} || status=$?\n", install)
    # Ids start at the root, so those of two members differ. Only the gate's step sees them all.
    lines = [
        f"{start}  --flaketui-results {REPORTS}/trials-{number}.jsonl --flaketui-partial \\\n"
        f"  --rootdir . {shlex.quote(f'./{path}')} || status=$?\n"
        for number, path in enumerate(paths, 1)
    ]
    return Runner("pytest", _without_expressions("".join(lines)), install, lists_packages=True)


def _node(root: Path) -> Runner | None:
    """Run the root's test script if that starts a runner itself, and else each member's."""
    scripts = {".": node.test_script(root)}
    if not _runner_in(scripts["."]):
        members = {name: node.test_script(root / name) for name in node.members(root)}
        scripts = members if any(members.values()) else scripts
    manager = node.package_manager(root)
    install, names, commands = list(manager.install), [], {}
    for folder, script in scripts.items():
        if runner := _runner_in(script):
            names.append(runner.name)
            commands[folder] = _node_command(script, runner, manager)
            if runner.install:
                install.append(_in_folder(folder, f"{manager.execute} {runner.install}"))
        elif script:
            manifest = f"{folder}/package.json".removeprefix("./")
            raise _unknown_runner(manifest, f"{manager.test} --REPORTER-OPTION {{report}}")
    if not commands:
        return None
    command = _through_run(commands.get(".") or _each_package(commands))
    lines = tuple(map(_without_expressions, install))
    name = " and ".join(dict.fromkeys(names))
    return Runner(name, command, lines, _SETUP_NODE, lists_packages="." not in commands)


def _runner_in(script: str) -> _NodeRunner | None:
    words = {re.sub(r".*/|\.m?js$", "", word) for word in script.split()}
    return next((runner for word, runner in _NODE_RUNNERS.items() if word in words), None)


def _node_command(script: str, runner: _NodeRunner, manager: node.PackageManager) -> str:
    """Options that are given to a script reach only its last command."""
    start = manager.test
    if not runner.options:
        start = start.removesuffix(" --")
    elif _runner_in(re.split(r"[;&|]", script)[-1]) != runner:
        start = f"{manager.execute} {runner.program}"
    return " ".join(filter(None, (runner.variables, start, runner.options)))


def _each_package(commands: dict[str, str]) -> str:
    """Return one command for all. A report starts empty, so a package that writes none is seen."""
    lines = ["status=0"]
    for number, (folder, command) in enumerate(commands.items(), 1):
        command = command.replace("{report}", f"{{report}}.{number}")
        report = re.findall(r"\{report\}[\w.]+", command)[0]
        lines.append(f": > {report}; {_in_folder(folder, command)} || status=$?")
    return "bash -c " + shlex.quote("\n    ".join([*lines, "exit $status"]))


def _in_folder(folder: str, command: str) -> str:
    return command if folder == "." else f"(cd {shlex.quote(f'./{folder}')} && {command})"


def _without_expressions(line: str) -> str:
    """GitHub would evaluate ${{ even inside quotes, so the shell gets it in two pieces."""
    return line.replace("${{", "$''{{")


def _through_run(command: str) -> str:
    """`run` records the command's crashes as trials, so its exits 1 and 3 need not be passed on."""
    return (
        f"GITHUB_STEP_SUMMARY='' flaketui run --gate --runs 1 --results {_RESULTS} -- \\\n"
        f"  {_without_expressions(command)} || status=$?\n"
        "if [[ $status == [13] ]]; then status=0; fi\n"
    )


def _unknown_runner(file: str, example: str) -> FlaketuiError:
    fix = (
        f"Give a command that writes a report, as in `flaketui init -- {example}`, or add "
        "--evals for a starter suite of LLM evals."
    )
    return FlaketuiError("cannot tell how these tests write a report", fix, file=file)
