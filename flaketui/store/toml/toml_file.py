"""Parsing and checking a TOML file, with errors that name the line and the fix."""

import contextlib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from flaketui.fileio.files import refuse_conflict_markers
from flaketui.model.errors import FlaketuiError, KeyPath, SchemaError, syntax_fix
from flaketui.model.text import clip
from flaketui.store.toml.splice import render_path
from flaketui.store.toml.statements import line_of

# By how tomllib's message starts.
_SYNTAX_FIXES = {
    "Cannot declare": "Merge the two tables, or delete one.",
    "Cannot overwrite": "That key is set twice: delete one.",
    "Invalid date": "Write a date that exists, as YYYY-MM-DD.",
    "Unescaped '\\'": "Double each backslash, or put the text in 'single quotes'.",
    "Invalid hex": "Double each backslash, or put the text in 'single quotes'.",
    "Expected ']'": 'Put a name that has spaces or punctuation in "straight quotes".',
}
_SYNTAX_FIX = 'Write key = value, with text in "straight quotes" and numbers like 0.8.'
_MERGE_TOOLS = {"quarantine.toml": "`flaketui quarantine resolve` does that for you."}


class TomlFile:
    """A parsed TOML file that keeps its text, so that an error can name the line."""

    def __init__(self, text: str, path: Path) -> None:
        self.text = text
        self.path = path
        refuse_conflict_markers(text, path, _MERGE_TOOLS.get(path.name, ""))
        try:
            self.document = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise self._syntax_error(str(error)) from error

    def error(self, at: KeyPath, problem: str, fix: str) -> FlaketuiError:
        """Return an error on the line that sets these keys."""
        place = clip(render_path(at), 200) if at else ""
        if line := line_of(self.text, at):
            place = f"line {line} ({place})"
        return FlaketuiError(problem, fix, file=self.path, place=place)

    @contextlib.contextmanager
    def locating(self) -> Iterator[None]:
        """Give each `SchemaError` in the block its line in this file."""
        try:
            yield
        except SchemaError as error:
            raise self.error(error.keys, error.problem, error.fix) from error

    def _syntax_error(self, message: str) -> FlaketuiError:
        problem, _, place = message.partition(" (at ")
        fixes = (fix for start, fix in _SYNTAX_FIXES.items() if problem.startswith(start))
        fix = next(fixes, _SYNTAX_FIX)
        if line := re.match(r"line (\d+)", place):
            fix = syntax_fix(self.text, int(line[1]), fix)
        problem = f"this is not valid TOML ({clip(problem, 200)})"
        return FlaketuiError(problem, fix, file=self.path, place=place.rstrip(")"))
