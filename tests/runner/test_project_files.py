import contextlib
import os
from pathlib import Path

import pytest

from flaketui.runner.project_files import ProjectFiles
from flaketui.runner.records import new_header
from flaketui.store.git.repo import Repo
from tests.support import case, git, needs_git, records, write

pytestmark = needs_git


def commit():
    git("add", "--all")
    git("commit", "--quiet", "--message", "change")


def fingerprint():
    return ProjectFiles(Repo.around(Path.cwd()), [Path("cases.json")]).fingerprints().files


def changes():
    return new_header(Repo.around(Path.cwd()), "suite").changes


@pytest.fixture(autouse=True)
def project():
    git("init", "--quiet")
    write(".gitignore", "ignored/\n")
    write("app/logic é.py", "one")
    commit()


@pytest.mark.parametrize(
    "change",
    [
        lambda: write("app/logic é.py", "two"),
        lambda: write("results/prompt.json", "{}"),
        lambda: os.remove("app/logic é.py"),
        lambda: git("mv", "app", "other"),
    ],
)
def test_a_change_counts_and_committing_it_does_not(change):
    before = fingerprint()
    assert changes() is None
    change()
    after = fingerprint()
    assert (after != before, changes() is not None) == (True, True)
    commit()
    assert (fingerprint(), changes()) == (after, None)


def test_our_own_files_results_bytecode_and_ignored_files_do_not_count(flaketui):
    before = fingerprint()
    results = records([{"flaketui": 2}, *case("a", "P")])
    flaketui("report", results, "--json", "r.json", "--out", "r.md", "--junit", "r.xml")
    for name in ("quarantine.toml", "flaketui-pulled/a.zip", "app/__pycache__/a.pyc", "ignored/a"):
        write(name, "")
    assert changes() is None
    write("cases.json", "[]")
    assert fingerprint() == before


def hidden_from_git():
    git("update-index", "--assume-unchanged", "app/logic é.py")
    return "app/logic é.py"


def in_a_submodule():
    write("vendor/lib.py", "one")
    with contextlib.chdir("vendor"):
        git("init", "--quiet")
        commit()
    commit()
    return "vendor/lib.py"


def behind_a_link():
    write("../shared/prompt.txt", "one")
    try:
        os.symlink("../shared", "shared", target_is_directory=True)
    except OSError:
        pytest.skip("links cannot be made here")
    commit()
    return "../shared/prompt.txt"


def in_an_ignored_project():
    write("ignored/bot.py", "one")
    os.chdir("ignored")
    return "bot.py"


@pytest.mark.parametrize(
    "place", [hidden_from_git, in_a_submodule, behind_a_link, in_an_ignored_project]
)
def test_a_change_that_git_does_not_list_counts(place):
    name, seen = place(), set()
    for text in ("one", "two", "six"):
        write(name, text)
        seen.add(fingerprint())
    assert len(seen) == 3
