"""Recognising a project's test runner, and how a workflow installs and runs it."""

import json
import posixpath
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from flaketui.model.errors import FlaketuiError
from flaketui.scaffold import bash, node, python
from flaketui.scaffold.node_runners import reporting
from flaketui.scaffold.workspaces import files_named, folder_of, is_inside, projects_below

_SETUP_NODE = """\
- uses: actions/setup-node@v6
  with:
    node-version: lts/*
    package-manager-cache: false # it fails without a lock file
"""
_SETUP_GO = """\
- uses: actions/setup-go@v6
  with:
    go-version-file: {}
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


@dataclass(frozen=True)
class WorkflowRunner:
    """How a workflow runs a project's tests. The commands are bash, and `command` sets $status."""

    name: str
    command: str
    install: tuple[str, ...]
    setup: str = ""  # the steps that come before `install`
    lists_packages: bool = False  # then a package that is added later has to be listed too
    left_out: tuple[str, ...] = ()  # manifests of parts whose tests it cannot run


@dataclass
class _Found:
    """What the parts of a project need, in any of its languages."""

    names: list[str] = field(default_factory=list)
    setup: str = ""
    install: list[str] = field(default_factory=list)
    pytest: list[bash.PytestRun] = field(default_factory=list)
    commands: list[tuple[str, str]] = field(default_factory=list)  # of other runners, by folder
    unknown: dict[str, str] = field(default_factory=dict)  # a command to suggest, by manifest

    def add_install(self, folder: str, lines: Iterable[str]) -> None:
        self.install += lines if folder == "." else [bash.in_folder(folder, " && ".join(lines))]


def from_command(command: Sequence[str], root: Path) -> WorkflowRunner:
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
    return WorkflowRunner("your command", bash.through_run(shlex.join(command)), install, setup)


def detect(root: Path) -> WorkflowRunner | None:
    """Return how to run all the tests that the project has, or None if it seems to have none."""
    found = _Found()
    _find_python(root, found)
    _find_node(root, found)
    _find_go(root, found)
    for path in files_named(root, *_EXAMPLES.keys() - {"go.mod"}):
        found.unknown[path] = next(v for k, v in _EXAMPLES.items() if Path(path).match(k))
    unknown = sorted(found.unknown, key=lambda path: path.count("/"))
    if not found.names:
        if unknown:
            raise _unknown_runner(unknown[0], found.unknown[unknown[0]])
        return None
    return WorkflowRunner(
        ", ".join(dict.fromkeys(found.names)),
        bash.runner_lines(found.commands)
        + bash.pytest_lines(found.pytest, is_alone=not found.commands),
        tuple(map(bash.without_expressions, dict.fromkeys(found.install))),
        found.setup,
        any(folder != "." for folder, _ in found.commands) or len(found.pytest) > 1,
        tuple(unknown),
    )


def _projects(root: Path, has_tests: Callable[[Path], object], locks: Iterable[str]) -> list[str]:
    """Return the folders that have tests and are installed by themselves, such as `backend`."""
    return [name for name in (".", *projects_below(root, *locks)) if has_tests(root / name)]


def _find_python(root: Path, found: _Found) -> None:
    for folder in _projects(root, python.pytest_paths, python.LOCKS):
        if any(each.folder == "." and each.path in (".", folder) for each in found.pytest):
            continue  # The root's run has its tests.
        environment = python.environment(root / folder)
        found.names.append("pytest")
        found.add_install(folder, [*environment.install, environment.add_pytest])
        for path in python.pytest_paths(root / folder):
            found.pytest.append(bash.PytestRun(folder, environment.python, path))


def _find_node(root: Path, found: _Found) -> None:
    seen = set()
    for folder in _projects(root, _node_packages, node.LOCKS.values()):
        manager = node.package_manager(root / folder)
        for member, commands in _node_packages(root / folder).items():
            package = posixpath.normpath(f"{folder}/{member}")
            if package in seen:
                continue
            seen.add(package)
            runs = [run for each in commands if (run := reporting(each, manager))]
            if not runs:
                example = f"{manager.run.format('test')} --REPORTER-OPTION {{report}}"
                found.unknown[posixpath.normpath(f"{package}/package.json")] = example
            for runner, line in runs:
                found.setup = _SETUP_NODE
                found.names.append(runner.name)
                found.commands.append((package, line))
                found.add_install(folder, manager.install)
                if runner.install:
                    found.add_install(package, [f"{manager.execute} {runner.install}"])


def _node_packages(root: Path) -> dict[str, list[node.Command]]:
    """Return the root's test commands if one starts a runner itself, and else each member's."""
    own, manager = node.test_commands(root), node.package_manager(root)
    if any(reporting(each, manager) for each in own):
        return {".": own}
    members = {name: node.test_commands(root / name) for name in node.members(root)}
    tested = {name: commands for name, commands in members.items() if commands}
    return tested or ({".": own} if own else {})


def _find_go(root: Path, found: _Found) -> None:
    """`./...` leaves out the modules below, so each that has tests is run by itself."""
    modules = [folder_of(path) for path in files_named(root, "go.mod")]
    tested = {
        max((each for each in modules if is_inside(file, [each])), key=len, default=".")
        for file in files_named(root, "*_test.go")
    }
    chosen = [each for each in modules if each in tested] or [*{"."} & {*modules}]
    if chosen:
        version = "go.work" if (root / "go.work").is_file() else f"{chosen[0]}/go.mod"
        found.setup += _SETUP_GO.format(json.dumps(version).replace("${{", ""))
        found.names.append("go test")
        found.commands += [(module, f"{_GO}.jsonl") for module in chosen]


def _unknown_runner(file: str, example: str) -> FlaketuiError:
    fix = (
        f"Give a command that writes a report, as in `flaketui init -- {example}`, or add "
        "--evals for a starter suite of LLM evals."
    )
    return FlaketuiError("cannot tell how these tests write a report", fix, file=file)
