"""Files as they were in git's commits."""

import io
import posixpath
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from flaketui.fileio.decoding import decode
from flaketui.model.errors import FlaketuiError
from flaketui.store.git.repo import Repo

_SUBMODULE, _LINK = "160000", "120000"  # git's modes for them
_MOST_LINKS = 10
SLOW_GIT_SECONDS = 120  # a partial clone fetches what it is asked for


def commit_named(repo: Repo, ref: str, option: str = "--base") -> str:
    """Return the commit of a ref that the user gave with `option`, or raise if it names none."""
    if refusal := repo.git_refusal():
        fix = "Run it in a git repository that `git status` can read."
        raise FlaketuiError(f"{option} needs git: {refusal}", fix)
    commit = repo.commit_of(ref)
    if commit is None:
        fix = "Name a branch, a tag or a commit, such as origin/main, and fetch it first."
        if is_shallow(repo):
            fix += " This clone is shallow: in a workflow, raise fetch-depth on actions/checkout."
        raise FlaketuiError(f'{option} "{ref}" is no commit in this repository', fix)
    return commit


def is_shallow(repo: Repo) -> bool:
    return repo.git("rev-parse", "--is-shallow-repository") == "true"


def name_in_git(repo: Repo, path: Path) -> str | None:
    """Return the path from the root. A link is not followed: it may have led elsewhere before."""
    folder = repo.relative(path.parent)
    return folder and Path(folder, path.name).as_posix()


def text_at(repo: Repo, commit: str, name: str, links: int = 0) -> str | None:
    """Return a file's text at a commit, or None if there was no such file.

    A submodule's file is read at the commit that the submodule was pinned to.
    """
    [text] = texts_at(repo, [(commit, name)])
    if text is not None:
        return text
    path = PurePosixPath(name)
    for step in (path, *path.parents[:-1]):
        entry = repo.git("--literal-pathspecs", "ls-tree", commit, "--", str(step))
        mode, _, target, *_ = (entry or "- - -").split()
        rest = path.relative_to(step)
        if mode == _SUBMODULE:
            return _text_in_submodule(repo.root / step, target, str(rest))
        if mode == _LINK and links < _MOST_LINKS:  # git follows no link into a submodule
            linked = step.parent / (repo.git("cat-file", "blob", target) or "") / rest
            inside = posixpath.normpath(linked)
            if not inside.startswith(("/", "../")):
                return text_at(repo, commit, inside, links + 1)
    return None


def _text_in_submodule(folder: Path, commit: str, name: str) -> str | None:
    submodule = Repo(folder, folder)
    if submodule.git("cat-file", "-e", f"{commit}^{{commit}}") is None:
        problem = f"this submodule lacks commit {commit[:12]}, which it was at in the base"
        raise FlaketuiError(problem, f"Run `git fetch origin {commit}` in it.", file=folder)
    return text_at(submodule, commit, name)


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
