"""Where in the project's files to look at a case, and how to tell an editor to go there."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.grouping.frames import frames_of
from flaketui.fileio.files import read_text
from flaketui.model.errors import FlaketuiError
from flaketui.model.results import ERROR, FAIL
from flaketui.model.text import short_path
from flaketui.store.git.repo import Repo

_MOST_FRAMES = 20
# How each editor is given a line. All others take +LINE, as vi does.
_ARGUMENTS = {
    "code code-insiders codium cursor windsurf": ("--goto", "{file}:{line}"),
    "subl sublime_text zed hx helix": ("{file}:{line}",),
    "idea pycharm goland webstorm rubymine rider kate mate": ("--line", "{line}", "{file}"),
    "notepad++": ("-n{line}", "{file}"),
    "notepad open xdg-open": ("{file}",),
}


class Location(NamedTuple):
    """A line of a file on this machine."""

    file: Path
    line: int

    def __str__(self) -> str:
        return f"{short_path(self.file)}:{self.line}"


def failing_line(case: CaseVerdict, repo: Repo) -> Location | None:
    """Return the innermost line of the case's latest failure that is in this checkout."""
    failed = [trial for trial in case.history() if trial.outcome in (FAIL, ERROR)]
    failure = failed[-1].failure() if failed else None
    frames = [each for each in frames_of(failure and failure.trace) if each.is_own]
    for frame in frames[:_MOST_FRAMES]:
        if frame.line and (file := _in_checkout(frame.file, repo)):
            return Location(file, frame.line)
    return None


def source_file(case: CaseVerdict, repo: Repo) -> Path | None:
    """Return the file that the case's report or id names, if this checkout has it."""
    if found := repo.source_of(case.key.id, case.trials.file):
        return repo.root / found
    return _in_checkout(case.trials.file, repo) if case.trials.file else None


def definition(case: str, file: Path) -> Location:
    """Return the line that most likely defines the case, or else the file's first."""
    text = read_text(file).text
    found = next(filter(None, (re.search(each, text, re.M) for each in _patterns(case))), None)
    return Location(file, text.count("\n", 0, found.start()) + 1 if found else 1)


def _patterns(case: str) -> Iterator[str]:
    """Yield ways to spell the case's definition, the surest first."""
    whole = re.escape(case)
    name = re.escape(re.split(r"[\[(/]", case.rpartition("::")[2])[0].strip() or case)
    yield rf"""\bid["']?[ \t]*[:=][ \t]*["']?{whole}(?![\w/.-])"""
    yield rf"\b(?:def|func|fun|fn|void) {name}\b"
    yield rf"""["'`]{whole}["'`]|(?:^|[,;\t]){whole}(?:[,;\t]|\r?$)"""
    yield rf"(?<!\w){name}(?!\w)"


def _in_checkout(name: str, repo: Repo) -> Path | None:
    """A report may come from anywhere, so it can never name a file outside the repository."""
    if found := repo.source_of("", name):
        return repo.root / found
    # Java and Go give only the end of a path.
    listed = repo.git("ls-files", "-z", "--", f"*/{name}") or ""
    matches = [repo.root / each for each in listed.split("\0") if each.endswith(f"/{name}")]
    return matches[0] if len(matches) == 1 and repo.relative(matches[0]) else None


def editor_command(editor: str, location: Location) -> list[str]:
    """Return the words that open the location. `editor` is the value of $VISUAL or $EDITOR."""
    try:
        words = [editor] if os.path.isfile(editor) else shlex.split(editor, posix=os.name != "nt")
    except ValueError as error:
        raise FlaketuiError(f"The editor's command has an open quote: {editor}") from error
    words = [word.strip('"') for word in words]
    program = Path(words[0]).stem.lower()
    known = (each for names, each in _ARGUMENTS.items() if program in names.split())
    arguments = next(known, ("+{line}", "{file}"))
    file = location.file.absolute()  # so that no name is taken for an option
    return [*words, *(each.format(file=file, line=location.line) for each in arguments)]
