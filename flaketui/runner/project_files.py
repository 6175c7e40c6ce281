"""Fingerprints of a project's files, which tell whether two runs tested the same thing.

The project's files are those that git does not ignore, apart from flaketui's own files, results
and bytecode. A file that is wrongly left out would hide a change, so none is left out on a guess.
"""

import contextlib
import hashlib
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import platformdirs

from flaketui.fileio.hashing import digest
from flaketui.fileio.limits import MIB
from flaketui.store import baseline_file, policy_file
from flaketui.store.git.repo import Repo
from flaketui.store.settings import REPO_SETTINGS

_OWN_FILES = {policy_file.FILE_NAME, baseline_file.FILE_NAME, REPO_SETTINGS}
_OWN_FOLDERS = {"flaketui-results", "flaketui-pulled", "flaketui-review"}
_RESULT_SUFFIXES = (".json", ".jsonl", ".xml", ".md")
# How trial records, our JSON and Markdown reports, and JUnit XML start.
_RESULTS = re.compile(
    rb'\{"flaketui":|\{\s*"version": \d+,\s*"runs_per_case":|# flaketui: '
    rb"|(<\?xml[^>]*>)?\s*<testsuites?[\s>]"
)
_CODE = re.compile(r"\.(py|[cm]?[jt]sx?|go|java|kts?|scala|rb|rs|cs|php|swift|[ch](pp)?|cc|sh)$")
_FOLDER_MARKERS = {"pyvenv.cfg", "CACHEDIR.TAG"}  # of virtual environments and caches
_BYTES_TO_HASH = 64 * MIB  # past this, a file is known by its size and times, which is quicker
_MOST_FILES_TO_WALK = 20_000
_LINK_AND_SUBMODULE_MODES = ("120000", "160000")


class Fingerprints(NamedTuple):
    """Both are None for a folder outside git that has too many files to read."""

    files: str | None
    sources: str | None  # of the tracked and the Python files only: not of logs that a run writes


class ProjectFiles:
    """Reads the project's files, once. `left_out` names more that do not count."""

    def __init__(self, repo: Repo, left_out: Collection[Path] = ()) -> None:
        self._repo = repo
        self._is_too_large = False  # it is outside git, and was not read to its end
        self._root = os.path.realpath(repo.root)
        self._left_out = set(map(os.path.realpath, left_out))
        stores = platformdirs.user_data_path("flaketui"), platformdirs.user_cache_path("flaketui")
        self._stores = tuple(os.path.join(os.path.realpath(store), "") for store in stores)
        self._bytes_left = _BYTES_TO_HASH
        self._visited: set[str] = set()
        self._versions: dict[str, str] = {}  # by path
        self._untracked: set[str] = set()

    def fingerprints(self) -> Fingerprints:
        """Return hashes of the files' contents, which committing them does not change."""
        self._add_folder(self._root)
        here = os.path.join(os.path.realpath(self._repo.here), "")
        if not any(path.startswith(here) for path in self._versions):
            self._add_folder(here)  # git ignores the whole folder, so it is a project of its own
        if self._is_too_large:
            return Fingerprints(None, None)
        sources = [
            path for path in self._versions if path not in self._untracked or path.endswith(".py")
        ]
        return Fingerprints(self._digest(self._versions), self._digest(sources))

    def code(self, also: Collection[Path] = ()) -> dict[str, str]:
        """Return the version of each file that people edit, by its path from the root.

        Those are the tracked files, other source code, and `also`. A run may write any of the rest.
        """
        self.fingerprints()
        logs = self._untracked - set(map(os.path.realpath, also))
        return {
            os.path.relpath(path, self._root).replace(os.sep, "/"): version
            for path, version in self._versions.items()
            if path not in logs or _CODE.search(path)
        }

    def sources(self) -> list[Path]:
        """Return the files of source code that `fingerprints` found."""
        return [Path(path) for path in self._versions if _CODE.search(path)]

    def fingerprint_without(self, paths: Collection[Path]) -> str:
        """Return a hash of the files that `fingerprints` found, apart from these."""
        return self._digest(self._versions.keys() - set(map(str, paths)))

    def uncommitted_changes(self) -> str | None:
        """Return a hash of how the files differ from HEAD, or None if they do not."""
        for name in _changes(self._repo) or ():
            path = os.path.join(self._root, name)
            self._add(path, None if os.path.lexists(path) else "deleted")
        return self._digest(self._versions) if self._versions else None

    def _digest(self, paths: Collection[str]) -> str:
        return digest({path.removeprefix(self._root): self._versions[path] for path in paths})

    def _add_folder(self, folder: str) -> None:
        real = os.path.realpath(folder)
        if real in self._visited:
            return
        self._visited.add(real)
        repo, index, changes = Repo(Path(real), Path(real)), None, None
        if os.path.exists(os.path.join(real, ".git")):
            index, changes = repo.git_bytes("ls-files", "-z", "--stage", "-v"), _changes(repo)
        if index is None or changes is None:
            self._walk(real)
            return
        for entry in _entries(index):
            facts, name = entry.split("\t", 1)
            tag, mode, blob, _ = facts.split()
            # With another tag than H, git has been told not to look at the file.
            is_as_indexed = name not in changes and tag == "H"
            is_known = is_as_indexed and mode not in _LINK_AND_SUBMODULE_MODES
            self._add(os.path.join(real, name), blob if is_known else None)
        for name in sorted(name for name, is_tracked in changes.items() if not is_tracked):
            self._untracked.add(os.path.join(real, name))
            self._add(os.path.join(real, name))

    def _walk(self, top: str) -> None:
        """Add a folder that git cannot list."""
        for folder, folders, files in os.walk(top):
            if len(self._untracked) > _MOST_FILES_TO_WALK:
                self._is_too_large = True
                return
            if folder != top and _FOLDER_MARKERS.intersection(files):
                folders.clear()
                continue
            folders[:] = sorted(set(folders) - {".git", "node_modules"})
            links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
            for name in sorted(files + links):
                self._untracked.add(os.path.join(folder, name))
                self._add(os.path.join(folder, name))

    def _add(self, path: str, version: str | None = None) -> None:
        if not self._counts(path):
            return
        if version is None and os.path.isdir(path):
            self._add_folder(path)
        elif version or os.path.isfile(path):
            with contextlib.suppress(OSError):  # then the user's code cannot read it either
                self._versions[path] = version or self._version(path)

    def _counts(self, path: str) -> bool:
        *folders, name = path.removeprefix(self._root).replace(os.sep, "/").split("/")
        is_ours = name in _OWN_FILES or _OWN_FOLDERS.intersection(folders)
        is_bytecode = "__pycache__" in folders or name.endswith(".pyc")
        is_left_out = path in self._left_out or path.startswith(self._stores)
        return not (is_ours or is_bytecode or is_left_out or _is_results(path))

    def _version(self, path: str) -> str:
        """Return the id that git would give the file."""
        status = os.stat(path)
        if status.st_size > self._bytes_left:
            return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        self._bytes_left -= status.st_size
        data = Path(path).read_bytes()
        return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _changes(repo: Repo) -> dict[str, bool] | None:
    """Return each path that differs from HEAD, with whether it is tracked. None without git."""
    options = "-z", "--porcelain", "--no-renames", "--untracked-files=all"
    status = repo.git_bytes("--no-optional-locks", "status", *options)
    if status is None:
        return None
    return {entry[3:]: not entry.startswith("??") for entry in _entries(status)}


def _entries(printed: bytes) -> Iterator[str]:
    return map(os.fsdecode, filter(None, printed.split(b"\0")))


def _is_results(path: str) -> bool:
    if not path.endswith(_RESULT_SUFFIXES) or not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as stream:
            return _RESULTS.match(stream.read(200)) is not None
    except OSError:
        return False
