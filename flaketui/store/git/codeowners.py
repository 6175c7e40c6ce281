"""Who owns a file, by the repository's CODEOWNERS, as GitHub or GitLab would read it."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from flaketui.fileio.decoding import decode

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_GITLAB_SECTION = re.compile(r"\^?\[(?P<name>[^\]]+)\](?:\[\d+\])?(?:\s+(?P<owners>.*))?")
_TOKEN = re.compile(r"(?<![^/])\*\*/|(?<![^/])\*\*$|\*+|\\.|.")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "?": "[^/]"}


class _Line(NamedTuple):
    pattern: re.Pattern[str]
    owners: list[str]
    excludes: bool


class CodeOwners:
    """The lines of CODEOWNERS by section. Only GitLab has more sections than one."""

    def __init__(self, root: Path) -> None:
        place, lines = _read(root)
        is_gitlab = not place.startswith(".github/") and (
            place.startswith(".gitlab/")
            or (root / ".gitlab-ci.yml").exists()
            or any(map(_GITLAB_SECTION.fullmatch, lines))
        )
        self._sections: dict[str, list[_Line]] = defaultdict(list)
        section = ""
        default_owners: list[str] = []
        for line in lines:
            if is_gitlab and (header := _GITLAB_SECTION.fullmatch(line)):
                section, default_owners = header["name"].lower(), (header["owners"] or "").split()
                continue
            pattern, *owners = re.split(r"(?<!\\)\s+", line)
            excludes = pattern.startswith("!")
            if is_gitlab or not excludes:  # GitHub skips such a line
                compiled = _compile(pattern.removeprefix("!"), is_gitlab)
                self._sections[section].append(_Line(compiled, owners or default_owners, excludes))

    def of(self, file: str) -> str | None:
        """Return the owners. In each section the last matching line decides, even with none."""
        owners: list[str] = []
        for lines in self._sections.values():
            matching = [line for line in lines if line.pattern.fullmatch(file)]
            if matching and not any(line.excludes for line in matching):
                owners += matching[-1].owners
        return " ".join(dict.fromkeys(owners)) or None


def _read(root: Path) -> tuple[str, list[str]]:
    """Return where the file is, and its lines without comments."""
    for place in _PLACES:
        try:
            text = decode((root / place).read_bytes()).text
        except OSError:
            continue
        lines = (re.split(r"(?:^|\s)#", line)[0].strip() for line in text.splitlines())
        return place, list(filter(None, lines))
    return "", []


def _compile(pattern: str, is_gitlab: bool) -> re.Pattern[str]:
    """Translate a pattern. Unlike in .gitignore, brackets are text and `docs/*` is one level."""
    path = pattern.strip("/")
    is_from_root = pattern.startswith("/") or ("/" in path and not is_gitlab)
    start = "" if is_from_root else "(?:.*/)?"
    if pattern.endswith("/"):
        end = "/.*" if path else ".*"
    elif pattern.endswith("/*"):
        end = ""
    else:
        end = "(?:/.*)?"
    return re.compile(start + "".join(map(_translated, _TOKEN.findall(path))) + end)


def _translated(token: str) -> str:
    if token in _WILDCARDS:
        return _WILDCARDS[token]
    return "[^/]*" if token.startswith("*") else re.escape(token[-1])
