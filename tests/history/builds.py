"""Builders for stored builds, and for machines that share a remote in a local folder."""

import json
import os
from datetime import timedelta
from pathlib import Path

from click.testing import CliRunner

from flaketui.cli.main import main
from tests.support import FIRST_DAY, case, git, records


def run(*arguments, code=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def as_json(*arguments, code=0):
    return json.loads(run(*arguments, "--json", "-", code=code).stdout)


def stored():
    return as_json("history", "list")["builds"]


def commit_of(day):
    return f"{day:04}" * 10


def build(day, branch="main", commit=None, **cases):
    """The records of one day's build: build(3, a="PF")."""
    facts = {"run": f"{branch}-{day}", "time": f"{FIRST_DAY + timedelta(day)}T12:00:00Z"}
    facts |= {"branch": branch, "commit": commit or commit_of(day)}
    return [row for name, outcomes in cases.items() for row in case(name, outcomes, **facts)]


def daily(**cases):
    """One build of main a day and a letter: daily(a="PPF")."""
    days = range(len(next(iter(cases.values()))))
    return [row for day in days for row in build(day, **{n: o[day] for n, o in cases.items()})]


def add(rows, *options):
    return run("history", "add", records(rows, "added.jsonl"), *options)


def new_remote(folder):
    remote = folder / "remote.git"
    git("init", "-q", "--bare", "-b", "main", str(remote))
    return remote


def go_to_machine(folder, remote):
    """A store is found by its repository's path, so another folder is another machine."""
    if not (folder / ".git").exists():
        git("init", "-q", "-b", "main", str(folder))
        git("-C", str(folder), "remote", "add", "origin", str(remote))
    os.chdir(folder)
    return Path(folder)
