"""Files as they were in git's commits."""

import io
from collections.abc import Sequence
from pathlib import Path

from flaketui.fileio.decoding import decode
from flaketui.model.errors import FlaketuiError
from flaketui.store.git.repo import Repo

SLOW_GIT_SECONDS = 120  # a partial clone fetches what it is asked for


def commit_named(repo: Repo, ref: str) -> str:
    if repo.git("rev-parse", "--git-dir") is None:
        fix = "Run it in a git repository that `git status` can read."
        raise FlaketuiError("--base needs git", fix)
    commit = repo.git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if commit is None:
        fix = "Name a branch, a tag or a commit, such as origin/main, and fetch it first."
        if is_shallow(repo):
            fix += " This clone is shallow: in a workflow, raise fetch-depth on actions/checkout."
        raise FlaketuiError(f'--base "{ref}" is no commit in this repository', fix)
    return commit


def is_shallow(repo: Repo) -> bool:
    return repo.git("rev-parse", "--is-shallow-repository") == "true"


def name_in_git(repo: Repo, path: Path) -> str | None:
    """Return the path from the root. A link is not followed: it may have led elsewhere before."""
    folder = repo.relative(path.parent)
    return folder and Path(folder, path.name).as_posix()


def texts_at(repo: Repo, places: Sequence[tuple[str, str]]) -> list[str | None]:
    """Return the text for each commit and name, or None where there was no such file."""
    asked = "".join(f"{commit}:{name}\n" for commit, name in places)
    printed = repo.git_bytes(
        "cat-file",
        "--batch",
        "--follow-symlinks",
        given=asked.encode(errors="surrogateescape"),
        seconds=SLOW_GIT_SECONDS,
    )
    if printed is None:
        fix = "Check the repository with `git fsck`, or clone it again."
        raise FlaketuiError("git cannot read its earlier versions", fix, file=places[0][1])
    answers = io.BytesIO(printed)
    return [_next_text(answers) for _ in places]


def _next_text(answers: io.BytesIO) -> str | None:
    *_, kind, size = answers.readline().split()
    if not size.isdigit():
        return None
    data = answers.read(int(size) + 1)[:-1]
    if kind != b"blob":
        return None
    return decode(data).text
