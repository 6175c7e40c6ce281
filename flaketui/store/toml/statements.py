"""Valid TOML cut into statements, each with its exact text and the key that it sets.

There is no second TOML parser here: tomllib says where a statement, a key or a value ends, by
accepting the text up to there.
"""

import re
import tomllib
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from flaketui.model.errors import KeyPath as KeyPath


class Statement(NamedTuple):
    """A blank line, a comment, a table's header, or a key with its value."""

    kind: Literal["blank", "comment", "header", "value"]
    text: str  # with its line end
    table: KeyPath = ()
    key: KeyPath = ()

    @property
    def path(self) -> KeyPath:
        return self.table + self.key

    def is_under(self, path: KeyPath) -> bool:
        return self.path[: len(path)] == path

    @property
    def comments(self) -> list[str]:
        """The comments that end its lines. A # starts one if the meaning is the same without it."""
        text, found = self.text, []
        for rest in re.finditer(r"#[^\r\n]*", text):
            meaning, end = repr(_parsed(text)), rest.end()
            signs = (at for at in range(rest.start(), end) if text[at] == "#")
            starts = (at for at in signs if repr(_parsed(text[:at] + text[end:])) == meaning)
            if (start := next(starts, None)) is not None:
                found.append(text[start:end].rstrip())
        return found

    def with_value(self, rendered: str) -> "Statement":
        """Replace the value. The key's spelling, the spacing and a trailing comment all stay."""
        after_key = self.text[_equals_sign(self.text) + 1 :]
        start = len(self.text) - len(after_key.lstrip(" \t"))
        # A # starts a comment if the statement is whole without it.
        hashes = (found.start() for found in re.finditer("#", self.text) if found.start() > start)
        comment = next((at for at in hashes if _parsed(self.text[:at]) is not None), len(self.text))
        end = len(self.text[:comment].rstrip(" \t\r\n"))
        return self._replace(text=self.text[:start] + rendered + self.text[end:])


def split(text: str) -> list[Statement]:
    """Cut TOML into statements, each with the table that it is in."""
    statements: list[Statement] = []
    table: KeyPath = ()
    pending = ""
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        # A statement of several lines can only end on a line that closes something.
        may_end = not pending or re.search(r"""[\]}"']""", line)
        pending += line
        statement = _statement(pending) if may_end else None
        if statement is None:
            continue
        if statement.kind == "header":
            table = statement.table
        statements.append(statement._replace(table=table) if statement.key else statement)
        pending = ""
    return statements


def line_of(text: str, path: KeyPath) -> int | None:
    """Return the line that sets `path`, or else that of the nearest table that holds it."""
    line, numbered = 1, []
    for statement in split(text):
        numbered.append((line, statement))
        line += statement.text.count("\n")
    for depth in range(len(path), 0, -1):
        for line, statement in numbered:
            if statement.is_under(path[:depth]):
                return line
    return None


@lru_cache(maxsize=1 << 16)
def _statement(text: str) -> Statement | None:
    """Return None if the text is not yet a whole statement."""
    start = text.lstrip()[:1]
    if start in ("", "#"):
        return Statement("comment" if start else "blank", text)
    parsed = _parsed(text)
    if parsed is None:
        return None
    if start == "[":
        return Statement("header", text, table=_only_path(parsed))
    return Statement("value", text, key=_only_path(_parsed(text[: _equals_sign(text)] + "=0")))


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def _equals_sign(text: str) -> int:
    """Return the position of the = that ends the key. A quoted key may hold others."""
    signs = (found.start() for found in re.finditer("=", text))
    return next(at for at in signs if _parsed(text[:at] + "=0") is not None)


def _only_path(value: object) -> KeyPath:
    """Return the keys of a document that was parsed from one statement."""
    path: list[str] = []
    while isinstance(value, dict) and value:
        [(key, value)] = value.items()
        path.append(key)
    return tuple(path)
