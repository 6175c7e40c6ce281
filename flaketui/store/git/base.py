"""Which commit the user's change is measured from."""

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
            if base != _commit(repo, "HEAD") or _has_changes(repo):
                return base
            return _commit(repo, "HEAD^")
    return _commit(repo, "HEAD") if _has_changes(repo) else None


def _commit(repo: Repo, ref: str) -> str | None:
    return repo.git("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")


def _has_changes(repo: Repo) -> bool:
    """Reports and logs lie about untracked, so of such files only Python's are a change."""
    new_code = repo.git("ls-files", "--others", "--exclude-standard", "--", "*.py")
    return repo.commit() is None or bool(new_code)
