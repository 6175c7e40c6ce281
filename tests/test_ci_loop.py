"""The whole loop in a scratch git repo: red, quarantined in the console, and honoured by CI."""

import contextlib
import re
import shutil
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest

from flaketui.invocation import open_workspace
from flaketui.workspace import GateOptions
from tests.support import ROOT, TODAY, git, in_subprocess, needs_git, run_pytest, write
from tests.tui.driver import console_on

pytestmark = needs_git

# The sample's dice are real; only their seed is the test's.
SEEDED = "import os, random\nrandom.seed(int(os.environ['SEED']))\n"
NODE_TESTS = """
import test from "node:test";
import assert from "node:assert";
import { delay } from "./delay.mjs";
test("waits longer and longer", () => assert.ok(delay(1) < delay(2)));
test("never waits a negative time", () => assert.ok(delay(1) > 0));
"""
NODE_CODE = """
import { createHash } from "node:crypto";
import { appendFileSync, statSync } from "node:fs";
appendFileSync("turns", "x");
const seed = `${process.env.SEED} ${statSync("turns").size}`;
const dice = createHash("sha256").update(seed).digest();
export const delay = (attempt) => 2 ** attempt * (0.01 + dice[attempt] / 128);
"""


def commit_and_clone():
    git("add", "--all")
    git("commit", "--quiet", "--message", "Quarantine the noise")
    git("clone", "--quiet", ".", "../clone")
    return contextlib.chdir("../clone")


async def quarantine_in_the_console(results, word):
    async with console_on(open_workspace([results], GateOptions(pooled=False))) as console:
        assert "RED" in console.top_line()
        await console.press("/", *word, "enter", "x", *"jitter", "enter", "w", "enter")
        assert "GREEN" in console.top_line()


def edit(name, pattern, replacement):
    text, changes = re.subn(pattern, replacement, Path(name).read_text())
    assert changes
    write(name, text)


def expire():
    edit("quarantine.toml", r"added = .*", f"added = {TODAY - timedelta(40)}")
    edit("quarantine.toml", r"expires = .*", f"expires = {TODAY - timedelta(10)}")


async def test_with_pytest(monkeypatch, flaketui):
    git("init", "--quiet")
    shutil.copytree(ROOT / "sample_suites" / "flaky_pytest", ".", dirs_exist_ok=True)
    edit("coupons.py", "Z023", "Z23")  # the real bug is fixed, and the noise is left
    write("conftest.py", SEEDED)
    write(".gitignore", "*.jsonl\n*.xml\n__pycache__\n")
    monkeypatch.setenv("SEED", "1")  # the first attempt fails

    def plain_gate():
        status = run_pytest("--junitxml=junit.xml").returncode
        return status, flaketui("gate", "junit.xml", f"--runner-exit={status}").exit_code

    assert run_pytest("--flaketui-runs=20", "--flaketui-results=red.jsonl").returncode == 1
    await quarantine_in_the_console("red.jsonl", "wait")

    with commit_and_clone():
        excused = run_pytest("--flaketui")
        assert (excused.returncode, "FAILED test_coupons" in excused.stdout) == (0, True)
        assert plain_gate() == (1, 0)

        write("test_more.py", "import not_there\n")
        assert (run_pytest("--flaketui").returncode, plain_gate()) == (1, (2, 1))
        Path("test_more.py").unlink()

        edit("coupons.py", r"2\*\*attempt", "100**-attempt")
        collapsed = run_pytest("--flaketui")
        assert (collapsed.returncode, "under its floor" in collapsed.stdout) == (1, True)
        git("checkout", "--quiet", "coupons.py")

        expire()
        expired = run_pytest("--flaketui")
        assert (expired.returncode, "quarantine expired" in expired.stdout) == (1, True)
        assert plain_gate() == (1, 1)


def node_writes_junit():
    node = shutil.which("node")
    return bool(node) and int(subprocess.check_output([node, "--version"])[1:].split(b".")[0]) >= 20


@pytest.mark.skipif(not node_writes_junit(), reason="Node 20 or later is not installed")
async def test_with_node(monkeypatch, flaketui):
    git("init", "--quiet")
    write("delay.test.mjs", NODE_TESTS)
    write("delay.mjs", NODE_CODE)
    write(".gitignore", "*.jsonl\n*.xml\nturns\n")
    monkeypatch.setenv("SEED", "7")  # the first attempt fails
    node = ("node", "--test", "--test-reporter=junit", "--test-reporter-destination={report}")

    def build():
        Path("turns").unlink(missing_ok=True)
        return in_subprocess("run", "--gate", "--runs=1", "--", *node)

    def plain_gate():
        Path("turns").unlink(missing_ok=True)
        status = subprocess.call([word.format(report="junit.xml") for word in node])
        return status, flaketui("gate", "junit.xml", f"--runner-exit={status}").exit_code

    assert in_subprocess("run", "--gate", "--results=red.jsonl", "--", *node).returncode == 1
    await quarantine_in_the_console("red.jsonl", "longer")

    with commit_and_clone():
        excused = build()
        assert (excused.returncode, "1 quarantined" in excused.stdout) == (0, True)
        assert plain_gate() == (1, 0)

        write("more.test.mjs", 'import "./not_there.mjs";\n')
        assert (build().returncode, plain_gate()) == (1, (1, 1))
        Path("more.test.mjs").unlink()

        edit("delay.mjs", r"2 \*\* attempt", "1000 ** -attempt")
        collapsed = build()
        assert (collapsed.returncode, "under its floor" in collapsed.stdout) == (1, True)
        git("checkout", "--quiet", "delay.mjs")

        expire()
        expired = build()
        assert (expired.returncode, "quarantine expired" in expired.stdout) == (1, True)
