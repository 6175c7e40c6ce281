"""Reading a project's manifests, which may be missing or in any state."""

import os
import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from flaketui.fileio.decoding import decode

_INSTALLED = {"node_modules", "site-packages", "__pycache__", "venv"}
# What these hold is not the project's own, or is a copy, unless a workspace lists it.
_ASIDE = {"build", "dist", "examples", "fixtures", "testdata", "third_party", "vendor"}


def text_of(path: Path) -> str:
    """Return the file's text, or nothing if it cannot be read."""
    try:
        return decode(path.read_bytes()).text
    except OSError:
        return ""


def folders_matching(root: Path, patterns: object, manifest: str) -> list[str]:
    """Return the folders below the root that hold the manifest. A "!" starts an exclusion."""
    if not isinstance(patterns, list):
        return []
    given = [each for each in patterns if isinstance(each, str)]
    included = [each for each in given if not each.startswith("!")]
    excluded = [each[1:] for each in given if each.startswith("!")]
    folders = set(map(folder_of, _walk(root, [manifest], _INSTALLED))) - {"."} if included else ()
    return sorted(f for f in folders if _matches(f, included) and not _matches(f, excluded))


def files_named(root: Path, *patterns: str) -> list[str]:
    """Return the paths of the project's own files with such names, at any depth."""
    return _walk(root, patterns, _INSTALLED | _ASIDE)


def projects_below(root: Path, *locks: str) -> list[str]:
    """Return the outermost folders below the root that have a lock file of their own."""
    folders = set(map(folder_of, files_named(root, *locks))) - {"."}
    return sorted(folder for folder in folders if not is_inside(folder, folders))


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def is_inside(path: str, folders: Iterable[str]) -> bool:
    return any(path.startswith(f"{folder}/") for folder in folders)


def _walk(root: Path, patterns: Iterable[str], skipped: set[str]) -> list[str]:
    """`glob` would not do: it follows the links in node_modules."""
    found = []
    for folder, inner, files in os.walk(root):
        inner[:] = [name for name in inner if name not in skipped and not name.startswith(".")]
        for name in files:
            if any(fnmatchcase(name, pattern) for pattern in patterns):
                found.append(Path(folder, name).relative_to(root).as_posix())
    return sorted(filter(str.isprintable, found))


def _matches(folder: str, patterns: list[str]) -> bool:
    for pattern in map(posixpath.normpath, patterns):
        if "**" in pattern:  # To `fnmatch`, any star crosses folders. This one may stand for none.
            if fnmatchcase(f"{folder}/", f"{pattern}/".replace("**/", "*")):
                return True
        elif folder.count("/") == pattern.count("/") and fnmatchcase(folder, pattern):
            return True
    return False
