"""From the absolute paths in a report of Jest or Vitest to the relative ones in its JUnit report.

Those start at the folder where the runner ran, which the report does not name. So its files are
looked for around the current folder and around the report, which may be from another machine.
"""

import os
import posixpath
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from flaketui.fileio.files import read_if_there
from flaketui.model.text import common_start
from flaketui.readers.source import Source

_FILES_TRIED = 20  # The first may be new on the branch that was tested.
_DEEPEST = 40
# Where GitHub Actions checks a repository out: in two folders of its name.
_CHECKOUT = re.compile(r".*?/(?:_?work|__w|a)/([^/]+)/\1/")
_TEST_FOLDERS = re.compile(r"(?:/(?:src|lib|tests?|specs?|__tests__|unit|integration|e2e))+$")
_ROOT_OPTION = re.compile(r"\s(?:--root|-r)[= ]+'?([^\s']+)")
_GUESSED = (
    "Its test files were not found from here, so the folder that their ids start at is a guess. "
    "Run flaketui in the project."
)


class Place(NamedTuple):
    """Where a test file is."""

    name: str  # from the folder where the runner ran
    file: str  # from the root of the repository


def places_of(source: Source, paths: Sequence[str], runner: str) -> list[Place]:
    """Return the place of each path. `runner` is the name of the program that wrote them."""
    paths = [posixpath.normpath(path.replace("\\", "/")) for path in paths]
    absolute = [path for path in paths if PureWindowsPath(path).root]
    if not absolute:
        return [Place(path, path) for path in paths]
    if found := _local_copy(absolute, source.path):
        prefix, folder = found
        roots = cache(lambda inner: _roots(inner, folder, runner))
        return [_place(path, prefix, folder, roots) for path in paths]
    source.notes.append(_GUESSED)
    prefix = _guessed_root(absolute)
    return [Place(path.removeprefix(prefix), path.removeprefix(prefix)) for path in paths]


def _local_copy(paths: list[str], report: Path) -> tuple[str, Path] | None:
    """Return how the paths start, and the folder here that stands for that start."""
    nearby = [Path.cwd(), Path(os.path.abspath(report)).parent]
    folders = dict.fromkeys(each for folder in nearby for each in (folder, *folder.parents))
    for path in paths[:_FILES_TRIED]:
        for slash in list(re.finditer("/", path))[-_DEEPEST:]:
            for folder in folders:
                if os.path.isfile(folder / path[slash.end() :]):
                    return path[: slash.end()], folder
    return None


def _place(
    path: str, prefix: str, folder: Path, roots: Callable[[Path], tuple[Path, Path]]
) -> Place:
    if not path.startswith(prefix) or path.count("/") > _DEEPEST:
        return Place(path, path)
    local = folder / path.removeprefix(prefix)
    return Place(*(local.relative_to(root).as_posix() for root in roots(local.parent)))


def _roots(folder: Path, default: Path, runner: str) -> tuple[Path, Path]:
    """Return where the runner runs for the tests of this folder, and the repository's root.

    That depends on no other file of the report, so a shard or a rerun gives the same ids.
    """
    around = [folder, *folder.parents]
    repository = next((each for each in around if os.path.exists(each / ".git")), None)
    if repository:
        around = around[: around.index(repository) + 1]
    packages = [each for each in around if os.path.isfile(each / "package.json")]
    for package in reversed(packages):
        for start in _starts(package, runner):
            if start in around:
                return start, repository or packages[-1]
    if packages:
        return packages[0], repository or packages[-1]
    if repository is None and default == default.parent:  # The paths are this machine's own.
        default = Path.cwd() if Path.cwd() in around else folder
    return repository or default, repository or default


def _starts(package: Path, runner: str) -> list[Path]:
    """Return where the package's test scripts start the runner, with the deepest first."""
    manifest = read_if_there(package / "package.json")
    script = rf'"test[\w:.-]*"\s*:\s*"(?:[^"]*[\s/])?{runner}(?:\.m?js)?(\s[^"&|;]*|")'
    given = re.findall(script, manifest.text) if manifest else []
    roots = [_ROOT_OPTION.search(options) if runner == "vitest" else None for options in given]
    folders = {Path(os.path.normpath(package / root[1])) if root else package for root in roots}
    return sorted(folders, reverse=True)


def _guessed_root(paths: list[str]) -> str:
    if checkout := _CHECKOUT.match(paths[0]):
        return checkout[0]
    shared = common_start(paths).rpartition("/")[0]
    return _TEST_FOLDERS.sub("", shared) + "/" if len(shared) < 4096 else ""
