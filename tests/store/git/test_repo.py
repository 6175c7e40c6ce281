from pathlib import Path

from flaketui.store.git.repo import Repo
from tests.support import git, needs_git, write


@needs_git
def test_a_tree_with_changes_is_not_its_commit():
    git("init")
    git("add", write("a.txt", "one"))
    git("commit", "-m", "First")
    assert Repo.around(Path.cwd()).commit() == git("rev-parse", "HEAD").strip()
    write("a.txt", "two")
    assert Repo.around(Path.cwd()).commit() is None
