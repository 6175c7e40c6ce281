"""Small builders that let a test read like the user's story."""

import json
import os
import shutil
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import pytest

from flaketui.invocation import open_workspace
from flaketui.workspace import GateOptions

ROOT = Path(__file__).resolve().parent.parent
REAL_DATA = ROOT.parent / "shared" / "data"
TODAY = date(2026, 12, 25)
FIRST_DAY = date(2026, 6, 1)
OUTCOMES = {"P": "pass", "F": "fail", "E": "error", "S": "skip"}
AWKWARD_TEXTS = [
    "[/bold] and [doc-7]",
    "[@click=app.quit]press[/]",
    "\x1b[2J\x1b]52;c;aGk=\x07\x9b31m",
    "a | b \\| `c` *d* _e_",
    "<script>alert(1)</script>",
    "![x](https://example.com/x.png) www.example.com @team #1",
    "line\r\nbreak\u202e",
]

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
needs_real_data = pytest.mark.skipif(not REAL_DATA.is_dir(), reason="the real data is absent")


def case(name, outcomes, **fields):
    """One record a letter: case("a", "PPF")."""
    return [{"case": name, "outcome": OUTCOMES[letter], **fields} for letter in outcomes]


def trials(**cases):
    return [record for name, outcomes in cases.items() for record in case(name, outcomes)]


def history(name, outcomes, commits=None, **fields):
    """One run a day and a letter: history("a", "PPF", commits="aab")."""
    return [
        {**record, "run": f"r{day}", "time": f"{FIRST_DAY + timedelta(day)}T12:00:00Z"}
        | ({"commit": commits[day] * 8} if commits else {})
        for day, record in enumerate(case(name, outcomes, **fields))
    ]


def scored(name, passes, trials=10, **fields):
    return case(name, "P" * passes + "F" * (trials - passes), **fields)


def baseline(**cases):
    """Each is (passes, trials), and may end in a dict of further keys."""
    lines = [
        {"id": name, "passes": c[0], "trials": c[1], **dict(*c[2:])} for name, c in cases.items()
    ]
    return write("flaketui-baseline.json", json.dumps({"version": 1, "cases": lines}))


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def records(rows, name="results.jsonl"):
    return write(name, "".join(json.dumps(row) + "\n" for row in rows))


def entry(name, floor=0.39, added="2026-12-20", expires="2027-01-19", more=""):
    return (
        f'[quarantine.{json.dumps(name)}]\nowner = "@team"\nreason = "ties"\n'
        f"added = {added}\nexpires = {expires}\nfloor = {floor}\n{more}\n"
    )


def rule(name, cases, demand, checks=None):
    lines = [f"[policy.rules.{name}]", f"cases = {json.dumps(cases)}"]
    lines.append("invariant = true" if demand == "invariant" else f"min_pass_rate = {demand}")
    return "\n".join(lines + ([f"checks = {json.dumps(checks)}"] if checks else [])) + "\n"


def workspace(rows, policy=None, **options):
    if policy is not None:
        write("quarantine.toml", policy)
    return open_workspace([records(rows)], GateOptions(**options))


def in_subprocess(*arguments, **environment):
    return subprocess.run(
        [sys.executable, "-P", "-m", "flaketui", *arguments],
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=120,
    )


SCRIPTED = """
import pathlib
def passes(name, script):
    '''The next letter of the script, whichever process asks; the last one goes on for ever.'''
    turns = pathlib.Path(__file__).with_name(f"{name}.turns")
    with turns.open("a") as stream:
        stream.write("x")
    return script[min(turns.stat().st_size, len(script)) - 1] == "P"
"""


def run_pytest(*arguments):
    """With no plugin but ours, which halves the time."""
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "flaketui", "--assert=plain", *arguments],
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )


def saved_outcomes(name="results.jsonl"):
    """A letter a trial, in lower case unless it was planned."""
    letters = {}
    for record in map(json.loads, Path(name).read_text("utf-8").splitlines()[1:]):
        letter = record["outcome"][0]
        letter = letter if "origin" in record else letter.upper()
        letters[record["case"]] = letters.get(record["case"], "") + letter
    return letters


def git(*arguments):
    return subprocess.run(["git", *arguments], check=True, capture_output=True, text=True).stdout


def conflicted(base, ours, theirs, style="merge"):
    """Leave quarantine.toml in a real conflict between the branches main and other."""

    def commit(text):
        if text is not None:
            git("add", str(write("quarantine.toml", text)))
        git("commit", "--allow-empty", "-qm", "Edit")

    git("init", "-q", "-b", "main")
    commit(base)
    git("checkout", "-qb", "other")
    commit(theirs)
    git("checkout", "-q", "main")
    commit(ours)
    merge = ["git", "-c", f"merge.conflictStyle={style}", "merge", "other"]
    assert subprocess.run(merge, capture_output=True, check=False).returncode == 1


def support_bot():
    shutil.copytree(ROOT / "sample_suites" / "support_bot", ".", dirs_exist_ok=True)
