import json
import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from tests.support import (
    REAL_DATA,
    ROOT,
    case,
    in_subprocess,
    needs_git,
    needs_real_data,
    records,
    support_bot,
    trials,
)
from tests.terminal import needs_tmux, terminal

FLAKETUI = sys.executable, "-P", "-m", "flaketui"
WALK = "2", "x", "quits and waits", "Enter", "w", "Enter", "q"


def blamed(path):
    findings = json.loads(in_subprocess("gate", path, "--json", "-").stdout)["gate"]["findings"]
    return {finding["case"] for finding in findings if finding["level"] == "red"}


@needs_tmux
@pytest.mark.parametrize(
    "path",
    [None, pytest.param(REAL_DATA / "trials" / "tau_airline_gpt-4o.jsonl", marks=needs_real_data)],
)
def test_the_walk_in_one_burst_leaves_a_quarantine_that_the_gate_honours(policy_path, path):
    path = str(path or records(trials(dead="FF", noisy="PPF")))
    before = blamed(path)
    with terminal(*FLAKETUI, path) as screen:
        screen.until("Flaky (")
        screen.send(*WALK)
        assert "git add quarantine.toml" in screen.until("exited with 0")
    [(name, entry)] = tomllib.loads(policy_path.read_text())["quarantine"].items()
    assert entry["reason"] == "quits and waits"
    assert before - blamed(path) == {name}


@needs_tmux
def test_an_escape_sequence_never_reaches_the_terminal():
    retitle = "\x1b]2;hijacked\x07"
    with terminal(*FLAKETUI, records(case(retitle, "F", output=retitle))) as screen:
        screen.until("␛]2;hijacked␇")
        assert "hijacked" not in screen.tmux("display-message", "-p", "#{pane_title}")


@needs_tmux
def test_without_a_path_the_latest_run_opens_with_the_earlier_as_history():
    support_bot()
    for runs in ("2", "3"):
        in_subprocess("run", "cases.json", "--runs", runs)
    with terminal(*FLAKETUI) as screen:
        assert "0/5" in screen.until("Broken (")
        screen.send("[")
        screen.until("passed 0/3")
        screen.send("C-c")
        screen.until("exited with 0")


@needs_tmux
def test_a_run_can_be_watched_and_then_exits_as_a_run_does(report):
    support_bot()
    with terminal(*FLAKETUI, "run", "cases.json", "--tui", "--results", "r.jsonl") as screen:
        assert "Broken (2)" in screen.until("The run is complete")
        screen.send("q")
        screen.until("exited with 1")
    assert report("r.jsonl")["runs_per_case"] == 10


@needs_git
def test_the_demo_runs_from_a_built_wheel(tmp_path, monkeypatch):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", str(tmp_path)]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
        assert {"flaketui/tui/console.tcss", "flaketui/sample_suites/shop/.gitignore"} <= {
            *archive.namelist()
        }
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    where = subprocess.check_output(
        [sys.executable, "-c", "import flaketui; print(flaketui.__file__)"], text=True
    )
    assert Path(where).is_relative_to(tmp_path)
    result = in_subprocess("demo", GITHUB_RUN_ID="7", GITHUB_REF_NAME="x", PYTEST_ADDOPTS="--no")
    assert result.returncode == 0, result.stderr
    assert "already broken on main (3 builds)" in result.stdout
    assert "simulated" in result.stderr
