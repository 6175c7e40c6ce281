"""What the user's change is, and which commit it is measured from."""

import os

from flaketui.store.git import branches
from flaketui.store.git.repo import Repo


def base_commit(repo: Repo, default_branch: str | None) -> str | None:
    """Return the merge base with the default branch, or None if there is no earlier commit.

    On that branch it is HEAD if the tree has changes, and else its parent.
    """
    branch = default_branch or branches.default_branch(repo)
    if branch and (tips := branches.tips_of(repo, branch)):
        base = repo.git("merge-base", "HEAD", *tips)
        is_on_another = branches.current_branch(repo) not in (branch, None)
        if base != repo.commit_of("HEAD") or is_on_another or _has_changes(repo):
            return base
        return repo.commit_of("HEAD^")
    return repo.commit_of("HEAD") if _has_changes(repo) else None


def _has_changes(repo: Repo) -> bool:
    return repo.commit() is None or bool(_new_code(repo))


def changed_files(repo: Repo) -> list[str]:
    """Return the files that may differ from HEAD's, including those that were deleted."""
    # Unlike `git diff`, this never writes to the index.
    return [*_names(repo, "diff-index", "-z", "--name-only", "HEAD"), *_new_code(repo)]


def untracked_files(repo: Repo) -> set[str]:
    """Return what git does not track, ignored or not. A whole folder is one name."""
    caches = ("--exclude=__pycache__", "--exclude=.*")
    return set(_names(repo, "ls-files", "-z", "--others", "--directory", *caches))


def _new_code(repo: Repo) -> list[str]:
    """Reports and logs lie about untracked, so of such files only Python's are a change."""
    return _names(repo, "ls-files", "-z", "--others", "--exclude-standard", "--", "*.py")


def _names(repo: Repo, *arguments: str) -> list[str]:
    return [os.fsdecode(name) for name in (repo.git_bytes(*arguments) or b"").split(b"\0") if name]
