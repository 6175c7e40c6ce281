"""Writing a commit's files into another folder, with no write to the user's repository.

`git worktree` would note the folder in the repository, and a kill would leave that note behind.
So the folder becomes a repository of its own, which only reads the objects of the user's.
"""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from flaketui.model.errors import FlaketuiError
from flaketui.store.git.committed import SLOW_GIT_SECONDS
from flaketui.store.git.repo import Repo

_SUBMODULE = "160000"  # git's mode for one


def check_out(repo: Repo, commit: str, folder: Path) -> None:
    """Fill `folder` with a commit, and with those of its submodules that the user has."""
    shared = repo.root / (repo.git("rev-parse", "--git-common-dir") or ".git")
    object_format = repo.git("rev-parse", "--show-object-format") or "sha1"
    folder.mkdir(parents=True, exist_ok=True)
    _git(folder, "init", "--quiet", "--template=", f"--object-format={object_format}")
    alternates = folder / ".git" / "objects" / "info" / "alternates"
    alternates.write_bytes(os.fsencode(shared.resolve() / "objects") + b"\n")
    if (shared / "shallow").exists():
        shutil.copy(shared / "shallow", folder / ".git")
    _git(folder, "checkout", "--quiet", "--detach", commit)
    for entry in _git(folder, "ls-files", "--stage", "-z").split("\0"):
        description, _, name = entry.partition("\t")
        inner = repo.root / name
        if description.startswith(_SUBMODULE) and (inner / ".git").exists():
            check_out(Repo(inner, inner), description.split()[1], folder / name)


def stage_everything(folder: Path) -> None:
    """Make a checkout's files, as they are now, the state that `restore` returns to."""
    _git(folder, "add", "--all", "--force")


def restore(folder: Path, kept: Sequence[str]) -> list[str]:
    """Undo what was done to a checkout's files, and name them. `kept` are gitignore patterns."""
    patterns = [f"--exclude={pattern}" for pattern in kept]
    names = _git(folder, "ls-files", "-z", "--modified", "--others", *patterns).split("\0")[:-1]
    _git(folder, "clean", "--quiet", "-ffdx", *patterns)  # also a folder that holds no file
    if names:
        _git(folder, "checkout-index", "--all", "--force", "--index")
    return names


def _git(folder: Path, *arguments: str) -> str:
    # Inside a git hook, these would send the command to the user's repository.
    own = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
    try:
        done = subprocess.run(
            ["git", "-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=", *arguments],
            cwd=folder,
            env={name: value for name, value in os.environ.items() if name not in own},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SLOW_GIT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        said = (getattr(error, "stderr", None) or b"").decode(errors="replace").strip()
        problem = f"git could not make a temporary checkout ({said or error})"
        raise FlaketuiError(problem, "Fetch that commit in full.") from error
    return os.fsdecode(done.stdout)
