"""The default branch, the branch that is checked out, and where the two parted."""

from collections.abc import Collection, Container

from flaketui.store.git.repo import Repo

_USUAL_NAMES = ("main", "master")


def current_branch(repo: Repo) -> str | None:
    ref = repo.git("symbolic-ref", "--quiet", "HEAD")
    return ref and ref.removeprefix("refs/heads/")


def default_branch(repo: Repo, known: Container[str] = ()) -> str | None:
    """Return the remote's HEAD, else main, else master. `known` are branches that git may lack."""
    if ref := repo.git("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"):
        return ref.removeprefix("refs/remotes/origin/")
    return next((name for name in _USUAL_NAMES if name in known or tips_of(repo, name)), None)


def merge_base(repo: Repo, commit: str, branch: str) -> str | None:
    """Return the commit's newest ancestor that is on the branch, here or on the remote."""
    tips = tips_of(repo, branch)
    return repo.git("merge-base", "--end-of-options", commit, *tips) if tips else None


def whole_commits(repo: Repo, names: Collection[str]) -> dict[str, str]:
    """Return the full id for each of these short ids or refs that names a commit here."""
    names = [name for name in names if len(name) < 40 and name.isprintable()]
    if not names:
        return {}
    asked = "".join(f"{name}^{{commit}}\n" for name in names).encode()
    printed = repo.git_bytes("cat-file", "--batch-check=%(objectname)", given=asked) or b""
    answers = zip(names, printed.decode(errors="replace").splitlines(), strict=False)
    return {name: answer for name, answer in answers if answer.isalnum()}


def tips_of(repo: Repo, branch: str) -> list[str]:
    """Return the branch's latest commits, here and on the remote."""
    refs = f"refs/heads/{branch}", f"refs/remotes/origin/{branch}"
    return (repo.git("show-ref", "--hash", *refs) or "").split()
