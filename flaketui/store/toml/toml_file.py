"""Parsing and checking a TOML file, with errors that name the line and the fix."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from flaketui.fileio.files import refuse_conflict_markers
from flaketui.model.errors import FlaketuiError, did_you_mean, syntax_fix
from flaketui.model.text import clip
from flaketui.store.toml.splice import Table, render, render_path
from flaketui.store.toml.statements import KeyPath, line_of

_SYNTAX_FIXES = {
    "Cannot declare": "Merge the two tables, or delete one.",
    "Cannot overwrite": "That key is set twice: delete one.",
    "Invalid date": "Write a date that exists, as YYYY-MM-DD.",
    "Unescaped '\\'": "Double each backslash, or put the text in 'single quotes'.",
    "Invalid hex": "Double each backslash, or put the text in 'single quotes'.",
    "Expected ']'": 'Put a name that has spaces or punctuation in "straight quotes".',
}
_SYNTAX_FIX = 'Write key = value, with text in "straight quotes" and numbers like 0.8.'


class Kind(NamedTuple):
    type: Any
    wanted: str


_Text = Annotated[str, msgspec.Meta(pattern=r"\S")]
TEXT = Kind(_Text, "some text in quotes")
TEXTS = Kind(tuple[_Text, ...], 'a list of text, such as ["a", "b"]')
SHARE = Kind(Annotated[float, msgspec.Meta(ge=0, le=1)], "a number from 0 to 1, such as 0.8")
POSITIVE = Kind(Annotated[int, msgspec.Meta(ge=1)], "a whole number, 1 or more")
TABLE = Kind(dict[str, Any], "a table")


class TomlFile:
    def __init__(self, text: str, path: Path) -> None:
        self.text = text
        self.path = path
        refuse_conflict_markers(text, path)
        try:
            self.document = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            problem, _, place = str(error).partition(" (at ")
            fixes = (fix for start, fix in _SYNTAX_FIXES.items() if problem.startswith(start))
            fix, line_number = next(fixes, _SYNTAX_FIX), re.match(r"line (\d+)", place)
            raise FlaketuiError(
                f"this is not valid TOML ({clip(problem, 200)})",
                syntax_fix(text, int(line_number[1]), fix) if line_number else fix,
                file=path,
                place=place.rstrip(")"),
            ) from error

    def error(self, at: KeyPath, problem: str, fix: str) -> FlaketuiError:
        line = line_of(self.text, at)
        place = f"line {line} ({clip(render_path(at), 200)})" if line else render_path(at)
        return FlaketuiError(problem, fix, file=self.path, place=place)

    def value(self, at: KeyPath, value: object, kind: Kind) -> Any:
        if kind is TEXTS and isinstance(value, str):
            value = [value]
        try:
            return msgspec.convert(value, kind.type)
        except msgspec.ValidationError as error:
            problem = f"{at[-1]} cannot be {clip(render(value), 60)}"
            raise self.error(at, problem, f"It must be {kind.wanted}.") from error

    def table(
        self,
        at: KeyPath,
        table: object,
        kinds: Mapping[str, Kind],
        *,
        required: Iterable[str] = (),
        other_keys: bool = False,
    ) -> Table:
        """The keys of `kinds` that the table has, checked and converted."""
        found: Table = self.value(at, table, TABLE)
        for key in found:
            if key not in kinds and not other_keys:
                fix = did_you_mean(key, kinds, f"The keys here are: {', '.join(kinds)}.")
                raise self.error((*at, key), f'unknown key "{clip(key, 80)}"', fix)
        for key in required:
            if key not in found:
                raise self.error(at, f"{key} is missing", f"Add {key}: {kinds[key].wanted}.")
        return {
            key: self.value((*at, key), value, kinds[key])
            for key, value in found.items()
            if key in kinds
        }
