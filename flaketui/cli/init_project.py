"""What `init` can tell about a project: how its tests are installed and run."""

import json
import re
import shlex
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit

from flaketui.model.errors import FlaketuiError
from flaketui.model.text import decoded
from flaketui.store.git.repo import Repo

REPORTS = "flaketui-results"
_REPORT = f"{REPORTS}/junit.xml"
# The plugin reruns quarantined tests to test their floors. The gate's step writes the summary.
_PYTEST = (
    f"GITHUB_STEP_SUMMARY='' python -m pytest --flaketui --flaketui-results {REPORTS}/trials.jsonl"
)
_PYTEST_SIGNS = (
    *("pytest.ini", "pytest.toml", "conftest.py", "test_*.py"),
    *(f"{folder}/**/{file}" for folder in ("tests", "test") for file in ("test_*.py", "*_test.py")),
    *("*/tests/test_*.py", "src/*/tests/test_*.py"),
)
# By a word in package.json's test script.
_NODE_RUNNERS = {
    "vitest": f"npx vitest run --reporter=default --reporter=junit --outputFile={_REPORT}",
    "jest": (
        f"JEST_JUNIT_OUTPUT_FILE={_REPORT} JEST_JUNIT_CLASSNAME='{{filepath}}' "
        "JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true "
        "npm test -- --reporters=default --reporters=jest-junit"
    ),
    "--test": (
        "NODE_OPTIONS='--test-reporter=spec --test-reporter-destination=stdout "
        f"--test-reporter=junit --test-reporter-destination={_REPORT}' npm test"
    ),
}
_OTHER_PROJECTS = {
    "go.mod": "gotestsum --junitfile {report} -- -count=1 ./...",
    "pom.xml": "sh -c 'mvn test; s=$?; cp -r target/surefire-reports {report}; exit $s'",
    "build.gradle*": "sh -c './gradlew test; s=$?; cp -r build/test-results {report}; exit $s'",
    "Cargo.toml": "COMMAND {report}",
    ".rspec": "rspec --format RspecJunitFormatter --out {report}",
    "phpunit.xml*": "phpunit --log-junit {report}",
}


@dataclass(frozen=True)
class Tests:
    name: str
    command: str  # a line of bash
    install: tuple[str, ...]
    needs_node: bool = False


def tests_run_by(command: Sequence[str], root: Path) -> Tests:
    if not any("{report}" in word for word in command):
        fix = "Put {report} where it takes the path of its JUnit report."
        example = next((each for sign, each in _OTHER_PROJECTS.items() if any(root.glob(sign))), "")
        fix += f" For example: flaketui init -- {example}" if example else ""
        raise FlaketuiError("the command has no {report}", fix)
    if not "".join(command).isprintable():
        fix = "Put the command in a script, and name that."
        raise FlaketuiError("the command holds a line break or a control character", fix)
    line = shlex.join(word.replace("{report}", _REPORT) for word in command)
    has_node = (root / "package.json").is_file()
    install = (*_python_install(root), *(_node_install(root) if has_node else ()))
    # Split inside its quotes, or GitHub would take it for an expression.
    return Tests("your command", line.replace("${{", "$''{{"), install, has_node)


def tests_in(root: Path) -> Tests | None:
    """None when there is no sign of any."""
    if _uses_pytest(root):
        return Tests("pytest", _PYTEST, (*_python_install(root), "python -m pip install pytest"))
    script = _test_script(root)
    for word, command in _NODE_RUNNERS.items():
        if word in script.split():
            reporter = ["npm install --no-save jest-junit"] if word == "jest" else []
            name = "Node's test runner" if word == "--test" else word
            return Tests(name, command, (*_node_install(root), *reporter), needs_node=True)
    if script and "no test specified" not in script:
        raise _unknown_runner("package.json", "npm test -- --REPORTER-OPTION {report}")
    for sign, example in _OTHER_PROJECTS.items():
        if found := next(root.glob(sign), None):
            raise _unknown_runner(found.name, example)
    return None


def _unknown_runner(file: str, example: str) -> FlaketuiError:
    fix = (
        f"Give a command that writes JUnit XML, as in `flaketui init -- {example}`, or add "
        "--evals for a starter suite of LLM evals."
    )
    return FlaketuiError("how this project's tests write a report is not known", fix, file=file)


def _text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError:
        return ""
    return decoded(data)


def _uses_pytest(root: Path) -> bool:
    settings = "\n".join(_text(root / name) for name in ("pyproject.toml", "setup.cfg", "tox.ini"))
    return bool(re.search(r"^\[(tool[.:])?pytest", settings, re.MULTILINE)) or any(
        next(root.glob(sign), None) for sign in _PYTEST_SIGNS
    )


def _test_script(root: Path) -> str:
    try:
        return str(json.loads(_text(root / "package.json"))["scripts"]["test"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return ""


def _node_install(root: Path) -> list[str]:
    for lock, install in (
        ("package-lock.json", "npm ci"),
        ("pnpm-lock.yaml", "npx --yes pnpm install --frozen-lockfile"),
        ("yarn.lock", "yarn install --frozen-lockfile"),
    ):
        if (root / lock).is_file():
            return [install]
    return ["npm install"]


def _python_install(root: Path) -> list[str]:
    names = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt")
    wanted = [f"-r {name}" for name in names if (root / name).is_file()]
    try:
        settings = tomllib.loads(_text(root / "pyproject.toml"))
    except (ValueError, RecursionError):
        settings = {}
    if "project" in settings or "build-system" in settings or (root / "setup.py").is_file():
        project = settings.get("project")
        extra = _for_tests(isinstance(project, dict) and project.get("optional-dependencies"))
        wanted.append(f"-e '.[{extra}]'" if extra else "-e .")
    if group := _for_tests(settings.get("dependency-groups")):
        return [
            "python -m pip install --upgrade pip",  # --group is recent
            " ".join(["python -m pip install", *wanted, "--group", group]),
        ]
    return [" ".join(["python -m pip install", *wanted])] if wanted else []


def _for_tests(lists: object) -> str | None:
    names = ("test", "tests", "testing", "dev")
    return next((name for name in names if isinstance(lists, dict) and name in lists), None)


def default_branch(repo: Repo) -> str:
    if remote := repo.git("symbolic-ref", "--short", "refs/remotes/origin/HEAD"):
        return remote.removeprefix("origin/")
    usual = (name for name in ("main", "master") if repo.git("show-ref", "--heads", name))
    return next(usual, None) or repo.git("symbolic-ref", "--short", "HEAD") or "main"


def own_source() -> str | None:
    """The URL that this flaketui was installed from, if a runner could fetch it too."""
    try:
        origin = json.loads(metadata.distribution("flaketui").read_text("direct_url.json") or "")
        url = urlsplit(origin["url"])
    except (metadata.PackageNotFoundError, ValueError, KeyError):
        return None
    if url.scheme != "https" or "@" in url.netloc or url.query:  # those may hold a secret
        return None
    if vcs := origin.get("vcs_info"):
        return f"{vcs['vcs']}+{url.geturl()}@{vcs['commit_id']}"
    return str(url.geturl())
