"""What the user's change is, and which commit it is measured from."""

import os

from flaketui.store.git.repo import Repo


def base_commit(repo: Repo, default_branch: str | None) -> str | None:
    """Return the merge base with the default branch, or None if there is no earlier commit.

    On that branch it is HEAD if the tree has changes, and else its parent.
    """
    remote_head = repo.git("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD") or ""
    named = default_branch or remote_head.removeprefix("origin/")
    for branch in [named] if named else ["main", "master"]:
        refs = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
        if tips := [tip for ref in refs if (tip := _commit(repo, ref))]:
            base = repo.git("merge-base", "HEAD", *tips)
            is_on_another = repo.git("branch", "--show-current") not in (branch, "")
            if base != _commit(repo, "HEAD") or is_on_another or _has_changes(repo):
                return base
            return _commit(repo, "HEAD^")
    return _commit(repo, "HEAD") if _has_changes(repo) else None


def _commit(repo: Repo, ref: str) -> str | None:
    return repo.git("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")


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
