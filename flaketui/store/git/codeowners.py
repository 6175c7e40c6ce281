"""Who owns a file, by the repository's CODEOWNERS."""

import re
from collections.abc import Callable
from pathlib import Path

from flaketui.fileio.decoding import decode

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_GITLAB_SECTION = re.compile(r"\^?\[[^\]]+\](?:\[\d+\])?(?:\s+(.*))?")


class CodeOwners:
    def __init__(self, root: Path) -> None:
        self._lines: list[tuple[Callable[[str], bool], str]] = []
        section_owners = ""
        for line in _read(root).splitlines():
            line = re.split(r"(?:^|\s)#", line)[0].strip()
            if section := _GITLAB_SECTION.fullmatch(line):
                section_owners = section[1] or ""
            elif line:
                pattern, *owners = re.split(r"(?<!\\)\s+", line)
                self._lines.append((_matcher(pattern), " ".join(owners) or section_owners))

    def of(self, file: str) -> str | None:
        """The last line that matches decides, even when it names nobody."""
        owners = (owners for matches, owners in reversed(self._lines) if matches(file))
        return next(owners, None) or None


def _read(root: Path) -> str:
    for place in _PLACES:
        try:
            data = (root / place).read_bytes()
        except OSError:
            continue
        return decode(data).text
    return ""


def _matcher(pattern: str) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines([pattern])
    except ValueError:
        return lambda file: False  # GitHub skips a line that it cannot read, too
    if pattern.endswith("/*"):  # unlike in .gitignore, this leaves out sub-folders
        return lambda file: spec.match_file(file) and not spec.match_file(file.rpartition("/")[0])
    return spec.match_file
