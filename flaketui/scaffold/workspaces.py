"""Reading a project's manifests, which may be missing or in any state."""

import os
import posixpath
from fnmatch import fnmatchcase
from pathlib import Path

from flaketui.fileio.decoding import decode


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
    folders = _folders_with(root, manifest) if included else []
    return sorted(f for f in folders if _matches(f, included) and not _matches(f, excluded))


def _folders_with(root: Path, manifest: str) -> list[str]:
    """`glob` would not do: it follows the links in node_modules."""
    found = []
    for folder, inner, files in os.walk(root):
        inner[:] = [name for name in inner if name != "node_modules" and not name.startswith(".")]
        if manifest in files:
            found.append(Path(folder).relative_to(root).as_posix())
    return [name for name in found if name != "." and name.isprintable()]


def _matches(folder: str, patterns: list[str]) -> bool:
    for pattern in map(posixpath.normpath, patterns):
        if "**" in pattern:  # To `fnmatch`, any star crosses folders. This one may stand for none.
            if fnmatchcase(f"{folder}/", f"{pattern}/".replace("**/", "*")):
                return True
        elif folder.count("/") == pattern.count("/") and fnmatchcase(folder, pattern):
            return True
    return False
