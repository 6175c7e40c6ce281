"""Every committed version of one file, through merges and renames."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from flaketui.model.errors import FlaketuiError
from flaketui.store.git.committed import SLOW_GIT_SECONDS, texts_at
from flaketui.store.git.repo import Repo

_FIELDS = "%H%x00%P%x00%aN <%aE>%x00%at"
_MOST_RENAMES = 20


@dataclass(frozen=True)
class Revision:
    """A commit that changed the file, with the file's text after it."""

    commit: str
    parents: tuple[str, ...]  # the revisions that it was made from
    author: str
    time: datetime
    text: str | None  # None when it deleted the file
    is_cut_off: bool  # a shallow clone ends here, so what it holds may be older


def revisions_of(repo: Repo, name: str, tip: str = "HEAD", renames: int = 0) -> list[Revision]:
    """Return the file's revisions, each after its parents."""
    revisions = _under_one_name(repo, name, tip)
    if revisions and renames < _MOST_RENAMES:
        first = revisions[0]
        if old_name := _renamed_from(repo, first.commit, name):
            earlier = revisions_of(repo, old_name, f"{first.commit}^", renames + 1)
            parents = tuple(each.commit for each in earlier[-1:])
            return [*earlier, replace(first, parents=parents), *revisions[1:]]
    return revisions


def _under_one_name(repo: Repo, name: str, tip: str) -> list[Revision]:
    # Unlike `git log`, this is not changed by the user's settings.
    printed = repo.git_bytes(
        *("--literal-pathspecs", "rev-list", "--parents", "--topo-order", "--reverse"),
        *("--encoding=UTF-8", f"--format={_FIELDS}", tip, "--", name),
        seconds=SLOW_GIT_SECONDS,
    )
    if printed is None:
        fix = "Check that `git log` works on it."
        raise FlaketuiError("git cannot list its history", fix, file=name)
    lines = printed.decode(errors="replace").split("\n")
    rows = [line.split("\0") for line in lines if "\0" in line]
    texts = texts_at(repo, [(row[0], name) for row in rows])
    return [
        Revision(
            commit,
            tuple(parents.split()),
            author,
            datetime.fromtimestamp(int(seconds or 0), UTC),
            text,
            not parents and _lacks_its_parents(repo, commit),
        )
        for (commit, parents, author, seconds), text in zip(rows, texts, strict=True)
    ]


def _lacks_its_parents(repo: Repo, commit: str) -> bool:
    header = (repo.git("cat-file", "commit", commit) or "").partition("\n\n")[0]
    return "\nparent " in header and not repo.commit_of(f"{commit}^")


def _renamed_from(repo: Repo, commit: str, name: str) -> str | None:
    renames = repo.git(
        "diff-tree", "-r", "-M", "-z", "--name-status", "--diff-filter=R", f"{commit}^", commit
    )
    fields = (renames or "").split("\0")
    return dict(zip(fields[2::3], fields[1::3], strict=True)).get(name)
