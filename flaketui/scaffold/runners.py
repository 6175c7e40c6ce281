"""Recognising a project's test runner, and how a workflow installs and runs it."""

import re
import shlex
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from flaketui.fileio.decoding import decode
from flaketui.model.errors import FlaketuiError
from flaketui.scaffold import node

REPORTS = "flaketui-results"
_RESULTS = f"{REPORTS}/trials.jsonl"
# The summary is left to the gate's own step.
_PYTEST = (
    "GITHUB_STEP_SUMMARY='' python -m pytest --flaketui \\\n"
    f"  --flaketui-results {_RESULTS} || status=$?\n"
)
# Outside the project, so that it works with any package manager and changes no file there.
_JEST_REPORTER = '"$RUNNER_TEMP"/reporter'
_PYTEST_FILES = (
    *("pytest.ini", "pytest.toml", "conftest.py", "test_*.py"),
    *(f"{folder}/**/{file}" for folder in ("tests", "test") for file in ("test_*.py", "*_test.py")),
    *("*/tests/test_*.py", "src/*/tests/test_*.py"),
)
# Commands to suggest, by the file that shows the kind of project.
_EXAMPLES = {
    "go.mod": "gotestsum --junitfile {report} -- -count=1 ./...",
    "pom.xml": "sh -c 'mvn test; s=$?; cp -r target/surefire-reports {report}; exit $s'",
    "build.gradle*": "sh -c './gradlew test; s=$?; cp -r build/test-results {report}; exit $s'",
    "Cargo.toml": "COMMAND {report}",
    ".rspec": "rspec --format RspecJunitFormatter --out {report}",
    "phpunit.xml*": "phpunit --log-junit {report}",
}


@dataclass(frozen=True)
class Runner:
    """How a workflow runs a project's tests. The commands are bash, and `command` sets $status."""

    name: str
    command: str
    install: tuple[str, ...]
    needs_node: bool = False


def from_command(command: Sequence[str], root: Path) -> Runner:
    """Describe a command that the user gave, in which {report} stands for its report's path."""
    if not any("{report}" in word for word in command):
        fix = "Put {report} where it takes the path of its JUnit report."
        for pattern, example in _EXAMPLES.items():
            if any(root.glob(pattern)):
                fix += f" For example: flaketui init -- {example}"
                break
        raise FlaketuiError("the command has no {report}", fix)
    if not "".join(command).isprintable():
        fix = "Put the command in a script, and name that."
        raise FlaketuiError("the command holds a line break or a control character", fix)
    has_node = (root / "package.json").is_file()
    install = _python_install(root)
    if has_node:
        install += node.package_manager(root).install
    # GitHub would evaluate ${{ even inside quotes, so the shell gets it in two pieces.
    line = shlex.join(command).replace("${{", "$''{{")
    return Runner("your command", _through_run(line), tuple(install), has_node)


def detect(root: Path) -> Runner | None:
    """Return the project's test runner, or None if it seems to have no tests."""
    if _uses_pytest(root):
        return Runner("pytest", _PYTEST, (*_python_install(root), "python -m pip install pytest"))
    if script := node.test_script(root):
        return _node_runner(script.split(), node.package_manager(root))
    for pattern, example in _EXAMPLES.items():
        if found := next(root.glob(pattern), None):
            raise _unknown_runner(found.name, example)
    return None


def _node_runner(script: list[str], manager: node.PackageManager) -> Runner:
    install = manager.install
    if "vitest" in script:
        name = "Vitest"
        options = "--reporter=default --reporter=junit --outputFile={report}"
        command = f"{manager.execute} vitest run {options}"
    elif "jest" in script:
        name = "Jest"
        install += (f"npm install --prefix {_JEST_REPORTER} jest-junit",)
        command = (
            "JEST_JUNIT_OUTPUT_FILE={report} JEST_JUNIT_CLASSNAME={filepath} "
            f"JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true \\\n  {manager.test} "
            f"--reporters=default --reporters={_JEST_REPORTER}/node_modules/jest-junit"
        )
    elif "--test" in script:
        name = "Node's test runner"
        command = (
            "NODE_OPTIONS='--test-reporter=spec --test-reporter-destination=stdout "
            f"--test-reporter=junit --test-reporter-destination={{report}}' {manager.test}"
        )
    else:
        raise _unknown_runner("package.json", f"{manager.test} --REPORTER-OPTION {{report}}")
    return Runner(name, _through_run(command.removesuffix(" --")), install, needs_node=True)


def _through_run(command: str) -> str:
    """`run` records the command's crashes as trials, so its exits 1 and 3 need not be passed on."""
    return (
        f"GITHUB_STEP_SUMMARY='' flaketui run --gate --runs 1 --results {_RESULTS} -- \\\n"
        f"  {command} || status=$?\n"
        "if [[ $status == [13] ]]; then status=0; fi\n"
    )


def _unknown_runner(file: str, example: str) -> FlaketuiError:
    fix = (
        f"Give a command that writes JUnit XML, as in `flaketui init -- {example}`, or add "
        "--evals for a starter suite of LLM evals."
    )
    return FlaketuiError("cannot tell how these tests write a report", fix, file=file)


def _text(path: Path) -> str:
    """Return the file's text, or nothing if it cannot be read."""
    try:
        return decode(path.read_bytes()).text
    except OSError:
        return ""


def _uses_pytest(root: Path) -> bool:
    settings = "\n".join(_text(root / name) for name in ("pyproject.toml", "setup.cfg", "tox.ini"))
    has_section = re.search(r"^\[(tool[.:])?pytest", settings, re.MULTILINE)
    return bool(has_section) or any(any(root.glob(pattern)) for pattern in _PYTEST_FILES)


def _python_install(root: Path) -> list[str]:
    names = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt")
    wanted = [f"-r {name}" for name in names if (root / name).is_file()]
    try:
        settings = tomllib.loads(_text(root / "pyproject.toml"))
    except (ValueError, RecursionError):
        settings = {}
    if "project" in settings or "build-system" in settings or (root / "setup.py").is_file():
        project = settings.get("project")
        extra = _test_group(isinstance(project, dict) and project.get("optional-dependencies"))
        wanted.append(f"-e '.[{extra}]'" if extra else "-e .")
    if group := _test_group(settings.get("dependency-groups")):
        return [
            "python -m pip install --upgrade pip",  # --group is recent
            " ".join(["python -m pip install", *wanted, "--group", group]),
        ]
    return [" ".join(["python -m pip install", *wanted])] if wanted else []


def _test_group(groups: object) -> str | None:
    """Return the name of the extra or dependency group that tests need, if there is one."""
    names = ("test", "tests", "testing", "dev")
    return next((name for name in names if isinstance(groups, dict) and name in groups), None)
