"""A checkout that another user owns, as in a container, which git refuses to read."""

from pathlib import Path

import pytest

from tests.support import case, entry, git, needs_git, records, write

pytestmark = needs_git


@pytest.fixture(autouse=True)
def checkout(monkeypatch):
    write("quarantine.toml", entry("a"))
    records(case("a", "PF"), "app/results.jsonl")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "Start")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.chdir(Path("app"))


def test_the_gate_still_finds_the_quarantine(flaketui):
    assert flaketui("gate", "results.jsonl").exit_code == 0


def test_what_needs_git_gives_git_s_own_fix(flaketui):
    result = flaketui("gate", "results.jsonl", "--base", "HEAD")
    assert (result.exit_code, "safe.directory" in result.stderr) == (2, True)
    assert "dubious ownership" in flaketui("quarantine", "audit").stderr
