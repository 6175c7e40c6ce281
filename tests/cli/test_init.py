import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.scaffold.actions import WORKFLOW
from tests.support import git, needs_git, records, trials, write


def scripted(test, **more):
    return {"package.json": json.dumps({"scripts": {"test": test}} | more)}


PROJECTS = {
    "empty": ({}, "flaketui run evals/suite.toml"),
    "npm's placeholder": (scripted('echo "Error: no test specified"'), "evals/suite.toml"),
    "pytest": ({"tests/unit/test_a.py": "", "requirements.txt": ""}, "-r requirements.txt"),
    "extra": (
        {"pyproject.toml": "[project.optional-dependencies]\ndev = []\n[tool.pytest]"},
        "pip install -e '.[dev]'",
    ),
    "group": ({"pyproject.toml": "dependency-groups.test = []", "conftest.py": ""}, "--group test"),
    "node": (scripted("node --test") | {"package-lock.json": ""}, "npm ci"),
    "jest": (scripted("jest --ci"), "npm run test -- --json --outputFile={report}.json"),
    "pnpm": (scripted("jest") | {"pnpm-lock.yaml": ""}, "pnpm run test --json"),
    "yarn 1": (scripted("jest") | {"yarn.lock": ""}, "yarn install --frozen-lockfile"),
    "yarn 4": (
        scripted("vitest", packageManager="yarn@4.9.0") | {"yarn.lock": ""},
        "corepack enable\n          yarn install --immutable",
    ),
    "yarn 4, unlocked": (scripted("jest") | {".yarnrc.yml": ""}, "yarn install --no-immutable"),
    "vitest": (scripted("vitest"), "npm run test -- --run --reporter=default --reporter=json"),
    "jest, then more": (scripted("jest && eslint ."), "npx jest --json"),
    "playwright": (scripted("playwright test"), "PLAYWRIGHT_JSON_OUTPUT_FILE={report}.json npm"),
    "go": ({"go.mod": ""}, "go test -json -count=1"),
    "uv": ({"uv.lock": "", "conftest.py": ""}, "uv run --no-sync python -m pytest"),
    "uv workspace": (
        {
            "pyproject.toml": "tool.uv.workspace.members = ['libs/*']",
            "libs/cart/pyproject.toml": "dependency-groups.test = []",
            "libs/cart/tests/test_a.py": "",
        },
        "uv sync --all-packages --group test",
    ),
    "poetry": (
        {"pyproject.toml": "[tool.poetry.group.test]", "conftest.py": ""},
        "poetry install --with test",
    ),
}


@pytest.fixture(params=PROJECTS)
def line_it_needs(request):
    files, line = PROJECTS[request.param]
    for name, text in files.items():
        write(name, text)
    return line


def test_the_workflow_fits_the_project_and_the_policy_is_usable(flaketui, line_it_needs):
    result = flaketui("init")
    assert "quarantine.toml @OWNER\n  flaketui-baseline.json @OWNER" in result.stdout
    workflow = WORKFLOW.read_text("utf-8")
    assert line_it_needs in workflow
    assert Path("evals").exists() == ("evals" in line_it_needs)
    assert flaketui("gate", records(trials(a="P"))).exit_code == 0


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_workflow_passes_actionlint(flaketui, line_it_needs):
    flaketui("init")
    done = subprocess.run(["actionlint", WORKFLOW], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr


def test_it_never_overwrites_and_names_what_the_kept_policy_lacks(flaketui):
    write("quarantine.toml", "[policy.profiles.pr]\n")
    said = flaketui("init").stdout
    assert "Kept quarantine.toml" in said
    assert "Add [policy.profiles.nightly]" in said
    assert "Add [policy.profiles.pr]" not in said
    write(WORKFLOW, "mine")
    again = flaketui("init")
    assert (again.exit_code, "Wrote" in again.stdout) == (0, False)
    assert WORKFLOW.read_text() == "mine"
    assert Path("quarantine.toml").read_text() == "[policy.profiles.pr]\n"


def test_it_names_the_parts_whose_tests_it_leaves_out(flaketui):
    write("conftest.py", "")
    write("package.json", scripted("mocha")["package.json"])
    write("engine/Cargo.toml", "")
    assert "no tests for package.json, engine/Cargo.toml" in flaketui("init").stdout


def test_evals_can_be_asked_for_beside_tests(flaketui):
    write("conftest.py", "")
    flaketui("init", "--evals")
    assert "evals/suite.toml" in WORKFLOW.read_text("utf-8")


@needs_git
def test_it_writes_at_the_root_for_the_repo_s_own_branch(flaketui, monkeypatch):
    git("init", "-q", "-b", "trunk")
    write("tests/test_a.py", "")
    monkeypatch.chdir("tests")
    flaketui("init")
    assert 'branches: ["trunk"]' in (".." / WORKFLOW).read_text("utf-8")


@needs_git
@pytest.mark.parametrize(("host", "version"), [("github.com", "v6"), ("git.example.com", "v3.2.2")])
def test_artifacts_are_uploaded_as_the_remote_s_host_allows(flaketui, host, version):
    git("init", "-q")
    git("remote", "add", "origin", f"https://{host}/acme/shop")
    flaketui("init")
    assert set(re.findall(r"upload-artifact@(.*)", WORKFLOW.read_text("utf-8"))) == {version}


def test_a_command_s_words_stay_words(flaketui):
    words = ["run tests", "${{ secrets.KEY }}", "$(id) %%gate%% # '"]
    flaketui("init", "--", *words, "--out={report}")
    [line] = [line for line in WORKFLOW.read_text("utf-8").splitlines() if "run tests" in line]
    assert "${{" not in line
    assert shlex.split(line)[:4] == [*words, "--out={report}"]


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        (
            {"url": "https://example.com/f", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            '"git+https://example.com/f@abc"',
        ),
        ({"url": "https://example.com/f.whl"}, '"https://example.com/f.whl"'),
        ({"url": "https://me:secret@example.com/f.whl"}, '""'),
        ({"url": "file:///src/flaketui"}, '""'),
        (None, '""'),
    ],
)
def test_flaketui_is_installed_from_a_url_and_never_by_name(flaketui, monkeypatch, origin, source):
    installed = SimpleNamespace(read_text=lambda _: origin and json.dumps(origin))
    monkeypatch.setattr("importlib.metadata.distribution", lambda _: installed)
    said = flaketui("init").stdout
    workflow = WORKFLOW.read_text("utf-8")
    assert f"FLAKETUI_SOURCE: {source}\n" in workflow
    assert workflow.count("pip install") == workflow.count('pip install "flaketui @ ${') > 0
    assert ("set FLAKETUI_SOURCE" in said) == (source == '""')


@pytest.mark.parametrize(
    ("files", "arguments", "said"),
    [
        ({"tests/Cart/Cart.csproj": ""}, [], "flaketui init -- dotnet test --logger trx"),
        ({"Shop.sln": ""}, [], "flaketui init -- dotnet test --logger trx"),
        (scripted("ava"), [], "package.json: cannot tell how these tests write a report"),
        ({}, ["--", "make", "test"], "has no {report}"),
        ({}, ["--", "a\nb", "{report}"], "line break"),
        ({}, ["--evals", "--", "a", "{report}"], "do not go together"),
        ({"evals": ""}, [], "evals: a folder is needed here"),
        ({"quarantine.toml": "[policy"}, [], "not valid TOML"),
    ],
)
def test_what_it_cannot_set_up_is_exit_2(flaketui, files, arguments, said):
    for name, text in files.items():
        write(name, text)
    result = flaketui("init", *arguments)
    assert (result.exit_code, WORKFLOW.exists()) == (2, False)
    assert said in result.stderr
