import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from flaketui.scaffold import node, python, runners
from tests.readers.samples import jest, jest_test
from tests.support import write

FOLDERS = ["apps/web", "libs/a", "libs/a/test/sample", "libs/b/c", "libs/node_modules/d"]


@pytest.mark.parametrize(
    ("name", "text", "members"),
    [
        ("package.json", '{"workspaces": ["./libs/*/", "../*", 1]}', ["libs/a"]),
        ("package.json", '{"workspaces": {"packages": ["apps/web"]}}', ["apps/web"]),
        ("pnpm-workspace.yaml", "packages: [apps/*, 'libs/*']\nx: [libs/b/c]", FOLDERS[:2]),
        (
            "pnpm-workspace.yaml",
            "packages:\r\n  # apps/*\r\n\r\n- libs/** # all\r\n- '!**/test/**'\r\nx:\r\n- apps/*",
            ["libs/a", "libs/b/c"],
        ),
    ],
)
def test_a_node_workspace_s_members(name, text, members):
    for folder in FOLDERS:
        write(f"{folder}/package.json", "{}")
    write(name, text)
    assert node.members(Path.cwd()) == members


@pytest.mark.parametrize(
    ("settings", "paths"),
    [
        ("[tool.uv.workspace]\nmembers = ['libs/*']\nexclude = ['libs/b']", ["tests", "libs/a"]),
        ("[tool.poetry.dependencies]\nb = {path = 'libs/b'}\nc = '1'", ["tests", "libs/b"]),
        ("[tool.poetry.group.dev.dependencies]\nb = {path = 'libs/b'}", ["tests", "libs/b"]),
        ("[tool.uv.sources]\nb = {path = 'libs/b'}", ["tests", "libs/b"]),
        ("tool.uv.workspace.members = ['libs/*']\n[tool.pytest.ini_options]", ["."]),
    ],
)
def test_pytest_runs_on_each_member_unless_the_root_has_its_settings(settings, paths):
    for folder in ".", "libs/a", "libs/b":
        write(f"{folder}/tests/test_it.py", "")
    for folder in "libs/a", "libs/b", "libs/untested":
        write(f"{folder}/pyproject.toml", "")
    write("pyproject.toml", settings)
    assert python.pytest_paths(Path.cwd()) == paths
    # A member's run lacks the other members' part of the baseline.
    command = runners.detect(Path.cwd()).command
    assert command.count("--flaketui-partial") == len(set(paths) - {"."})


def scripts(**scripts):
    return json.dumps({"scripts": scripts})


@pytest.mark.parametrize(
    ("files", "runs"),
    [
        ({"uv.lock": "", "shop/cart/tests/test_a.py": ""}, ["uv run --no-sync python -m pytest"]),
        (
            {
                "pyproject.toml": "tool.uv.workspace.members = ['src/cart']",
                "src/cart/pyproject.toml": "",
                "src/cart/cart/unit/test_a.py": "",
                "src/shop/test_b.py": "",
            },
            ["--rootdir . ./src/shop ", "--rootdir . ./src/cart "],
        ),
        (
            {
                "api/poetry.lock": "",
                "api/tests/test_a.py": "",
                "web/yarn.lock": "",
                "web/package.json": scripts(test="jest"),
                "examples/one/yarn.lock": "",
                "examples/one/package.json": scripts(test="jest"),
            },
            ["(cd ./web && yarn run test --json", "./api && GITHUB_STEP_SUMMARY='' poetry run"],
        ),
        (
            {"package.json": scripts(test="tsc && npm run a && npm test", a="jest")},
            ["npm run a -- --json"],
        ),
        (
            {"package.json": scripts(test="TZ=UTC jest -c 'a;b.js' && playwright test")},
            ["TZ=UTC npx jest -c", "npm run test -- --reporter=list,json"],
        ),
        (
            {
                "pnpm-workspace.yaml": "packages: [a, b]",
                "a/package.json": scripts(**{"test:unit": "vitest"}),
                "b/package.json": scripts(test='echo "No tests" && exit 0'),
            },
            ["(cd ./a && pnpm run test:unit --run"],
        ),
        (
            dict.fromkeys(["go.work", "a/go.mod", "a/x/a_test.go", "b/go.mod"], ""),
            ["(cd ./a && sh -c"],
        ),
    ],
)
def test_every_part_that_has_tests_is_run_once(files, runs):
    for name, text in files.items():
        write(name, text)
    runner = runners.detect(Path.cwd())
    assert [run for run in runs if run not in runner.command] == []
    assert len(re.findall(r"-m pytest|--json|=json|,json|-json", runner.command)) == len(runs)
    assert not runner.left_out


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("bash"), reason="it needs bash")
@pytest.mark.parametrize(("reporting", "exit_code"), [(["a", "b's"], 0), (["a"], 3)])
def test_a_package_that_writes_no_report_is_not_green(flaketui, monkeypatch, reporting, exit_code):
    write("package.json", '{"workspaces": ["*"]}')
    for name in "a", "b's":
        write(f"{name}/package.json", '{"scripts": {"test": "jest"}}')
    for name in reporting:
        write(f"{name}/canned", json.dumps(jest({f"{name}.js": [jest_test("t")]})))
    Path(write("bin/npm", '#!/bin/sh\ncp canned "${5#*=}"; exit 0')).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').resolve()}{os.pathsep}{os.environ['PATH']}")
    words = shlex.split(runners.detect(Path.cwd()).command)
    command = words[words.index("bash") : words.index("||")]
    assert flaketui("run", "--gate", "--runs", "1", "--", *command).exit_code == exit_code
