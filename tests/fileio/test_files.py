import os
from pathlib import Path

import pytest

from flaketui.fileio.files import write_atomically
from flaketui.model.errors import FlaketuiError
from flaketui.store.git.codeowners import CodeOwners
from flaketui.store.git.repo import Repo
from flaketui.store.runs import KEPT, Recipe, RunStore
from tests.support import git, needs_git, write


def test_a_write_that_fails_leaves_the_old_file_and_no_litter(monkeypatch, policy_path):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    write(policy_path, "old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(FlaketuiError, match=r"quarantine\.toml: cannot write it \(No space"):
        write_atomically(policy_path, b"new")
    assert os.listdir() == ["quarantine.toml"]
    assert policy_path.read_text() == "old"


@pytest.mark.skipif(os.name == "nt", reason="links and modes are POSIX's")
def test_a_link_stays_a_link_and_the_mode_stays(policy_path):
    real = Path(write("config/real.toml", "old"))
    real.chmod(0o640)
    policy_path.symlink_to(real)
    write_atomically(policy_path, b"new")
    assert (policy_path.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o640,
    )


CODEOWNERS = """\
*                @everyone
*.js             @web  # a comment
/evals/          @ml @qa
docs/*           @writers
/evals/orphans/
my\\ tests/       @spaces
[Backend] @backend
/api/
"""


@pytest.mark.parametrize(
    ("file", "owner"),
    [
        ("a.py", "@everyone"),
        ("deep/a.js", "@web"),
        ("evals/deep/a.js", "@ml @qa"),
        ("other/evals/a.py", "@everyone"),
        ("docs/a.py", "@writers"),
        ("docs/deep/a.py", "@everyone"),
        ("evals/orphans/a.py", None),
        ("my tests/a.py", "@spaces"),
        ("api/a.py", "@backend"),
    ],
)
def test_the_last_matching_line_of_codeowners_decides(file, owner):
    write(".github/CODEOWNERS", CODEOWNERS.replace("\n", "\r\n").encode("utf-8-sig"))
    assert CodeOwners(Path.cwd()).of(file) == owner


@needs_git
def test_a_tree_with_changes_is_not_its_commit():
    git("init")
    git("add", write("a.txt", "one"))
    git("commit", "-m", "First")
    assert Repo.around(Path.cwd()).commit() == git("rev-parse", "HEAD").strip()
    write("a.txt", "two")
    assert Repo.around(Path.cwd()).commit() is None


def test_the_store_keeps_only_the_newest_runs():
    store = RunStore(Repo.around(Path.cwd()))
    for number in range(KEPT + 5):
        path = write(store.results_path(f"{number:03}"), "")
        store.remember(f"{number:03}", Recipe("suite", "a:b", ".", str(path)))
    assert len(store.recipes()) == len(list(path.parent.iterdir())) == KEPT
    assert store.latest_results() == path
