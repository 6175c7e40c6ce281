from pathlib import Path

import pytest

from flaketui.model.errors import FlaketuiError
from flaketui.store.git.committed import commit_named, text_at
from flaketui.store.git.repo import Repo
from tests.support import git, needs_git, write

pytestmark = needs_git


def commit_in(folder):
    git("-C", folder, "add", ".")
    git("-C", folder, "commit", "-m", "Change")


@pytest.fixture
def repo():
    """Its submodule has moved on from the commit that HEAD pins."""
    git("init")
    git("init", "shared")
    write("shared/ci/policy.toml", "old")
    commit_in("shared")
    Path("link.toml").symlink_to("shared/ci/policy.toml")
    commit_in(".")
    write("shared/ci/policy.toml", "new")
    commit_in("shared")
    return Repo.around(Path.cwd())


def test_a_submodule_s_file_is_read_at_the_commit_that_was_pinned(repo):
    names = ["shared/ci/policy.toml", "link.toml", "shared/other.toml", "other.toml"]
    assert [text_at(repo, "HEAD", name) for name in names] == ["old", "old", None, None]


def test_a_pinned_commit_that_was_not_fetched_is_no_empty_file(repo):
    git("update-index", "--cacheinfo", f"160000,{'1' * 40},shared")
    git("commit", "-m", "Pin")
    with pytest.raises(FlaketuiError, match="lacks commit 1111"):
        text_at(repo, "HEAD", "shared/ci/policy.toml")


def test_git_s_own_reason_is_shown_when_it_refuses_the_checkout(repo, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    with pytest.raises(FlaketuiError, match=r"safe\.directory"):
        commit_named(repo, "HEAD")
