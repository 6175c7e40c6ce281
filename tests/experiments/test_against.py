"""`run --against`, in real repositories with real workers."""

import json
import shlex
from pathlib import Path

import pytest

from tests.support import entry, git, needs_git, write

pytestmark = needs_git

SUITE = """
provider = "bot:{function}"
system = "{system}"
[[cases]]
id = "a"
prompt = "hi"
checks = {{ contains = "yes" }}
"""
SECOND_CASE = '[[cases]]\nid = "b"\nprompt = "ho"\nchecks = { contains = "yes" }'
BOT = """
import os
def answer(prompt):
    with open(os.environ["CALLS"], "a") as calls:
        calls.write("{mark}")
    return "{says}"
"""


@pytest.fixture
def project(monkeypatch, tmp_path_factory):
    """The committed bot passes and marks its calls A. Today's fails and marks them B."""
    calls = tmp_path_factory.mktemp("log") / "calls"
    calls.touch()
    monkeypatch.setenv("CALLS", str(calls))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("PYTHONPATH", str(Path("src").absolute()))
    git("init", "-q", "-b", "team/main")
    git("commit", "-qm", "Start", "--allow-empty")
    write("suite.toml", SUITE.format(function="answer", system="Be kind."))
    write("src/bot.py", BOT.format(mark="A", says="yes"))
    git("add", ".")
    git("commit", "-qm", "Add the suite")
    write("src/bot.py", BOT.format(mark="B", says="no").replace("answer", "reply"))
    write("suite.toml", SUITE.format(function="reply", system="Be brief."))
    return calls


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_each_version_runs_its_own_provider_and_code_in_turns(flaketui, project):
    before = files()
    result = flaketui("run", "suite.toml", "--against", "team/main", "--runs", "8", "--json", "-")

    assert result.exit_code == 0, result.stderr
    found = json.loads(result.stdout)
    assert found["versions"] == ["team/main", "working tree"]
    assert [cell["passes"] for cell in found["cases"][0]["cells"]] == [8, 0]
    assert found["differences"][0]["verdict"] == "worse"
    assert project.read_text() in ("ABBA" * 4, "BAAB" * 4)
    assert "16 calls" in result.stderr
    assert files() == before
    assert "0/8" in flaketui("report").stdout  # The latest run is the working tree's.
    *_, there, here = shlex.split(result.stderr.splitlines()[-1])
    again = json.loads(flaketui("compare", there, here, "--json", "-").stdout)
    assert again["cases"] == found["cases"]


def test_no_call_is_made_unless_both_versions_load(flaketui, project):
    result = flaketui("run", "suite.toml", "--against", "HEAD", "--provider", "bot:reply")
    assert result.exit_code == 2
    assert "At HEAD: " in result.stderr
    assert project.read_text() == ""


def test_the_working_trees_code_is_never_compared_under_the_refs_name(flaketui, project):
    write(".gitignore", "node_modules")
    Path("node_modules").mkdir()
    Path("node_modules/bot").symlink_to(Path("src").absolute())
    result = flaketui("run", "suite.toml", "--against", "HEAD")
    assert (result.exit_code, project.read_text()) == (2, "")
    assert "node_modules links bot to the working tree" in result.stderr


def test_an_untracked_file_does_not_make_the_working_tree_look_better(flaketui, project):
    write("src/bot.py", "def reply(prompt): return open('index.txt').read()")
    git("commit", "-qam", "Read an index")
    write("index.txt", "yes")
    result = flaketui("run", "suite.toml", "--against", "HEAD")
    assert result.exit_code == 2
    assert "At HEAD: FileNotFoundError" in result.stderr


def test_errors_leave_it_undecided_and_edited_checks_are_named(flaketui, project):
    write("src/bot.py", "def reply(prompt): raise TimeoutError('down')")
    suite = SUITE.format(function="reply", system="Hi.").replace("yes", "no")
    write("suite.toml", f"retries = 0\n{suite}")
    result = flaketui("run", "suite.toml", "--against", "HEAD", "--runs", "2", "--json", "-")
    assert result.exit_code == 3, result.stderr
    found = json.loads(result.stdout)
    assert found["differences"][0]["verdict"] == "unclear"
    assert "The two versions have different checks for a." in found["warnings"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("suite.toml", "--against", "nowhere"), '--against "nowhere" is no commit'),
        (("suite.toml", "--against", ""), '--against "" is no commit'),
        (("suite.toml", "--against", "HEAD^"), "HEAD^ does not have this suite"),
        (("suite.toml", "--against", "HEAD", "--reuse"), "--reuse does not go with --against"),
        (("--against", "HEAD", "--", "true"), "--against is only for a suite"),
    ],
)
def test_what_cannot_be_compared_is_refused(flaketui, project, arguments, said):
    result = flaketui("run", *arguments)
    assert (result.exit_code, project.read_text()) == (2, "")
    assert said in result.stderr


def test_one_case_that_only_errored_leaves_it_undecided(flaketui, project):
    write("quarantine.toml", "[policy]\nmax_error_rate = 1\n" + entry("a"))
    write(
        "suite.toml", "retries = 0\n" + SUITE.format(function="reply", system="Hi.") + SECOND_CASE
    )
    write("src/bot.py", "def reply(prompt): return 'yes'")
    git("commit", "-qam", "Add a case")
    write("src/bot.py", "def reply(prompt):\n if prompt == 'hi': raise TimeoutError\n return 'yes'")
    result = flaketui("run", "suite.toml", "--against", "HEAD", "--runs", "1")
    assert result.exit_code == 3, result.stderr
