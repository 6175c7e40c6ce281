"""Changing keys and tables in TOML text while every other byte stays as it is."""

import contextlib
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tomli_w

from flaketui.model.errors import KeyPath
from flaketui.model.schema import Table as Table
from flaketui.store.toml.statements import Statement, split


def render(value: object) -> str:
    """Write a value as TOML on one line. tomli-w would spread a list over several."""
    if isinstance(value, Mapping):
        pairs = ", ".join(f"{render_path((key,))} = {render(item)}" for key, item in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(render, value))}]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").removesuffix("\n")


def render_path(path: KeyPath) -> str:
    """Write keys as TOML's dotted key."""
    # Case ids are always quoted, so that a copied header still works for an id with dots.
    always_quoted = 1 if path[0] == "quarantine" else None
    return ".".join(
        key if re.fullmatch(r"[A-Za-z0-9_-]+", key) and index != always_quoted else render(key)
        for index, key in enumerate(path)
    )


def table_at(document: Table, path: KeyPath, *, make: bool = False) -> Table | None:
    """Return the table at `path` in parsed TOML. With `make`, missing tables are created."""
    table: Any = document
    for key in path:
        table = table.setdefault(key, {}) if make else table.get(key)
        if not isinstance(table, dict):
            return None
    return table  # type: ignore[no-any-return]


def put(document: Table, path: KeyPath, value: object) -> None:
    """Set the value at `path` in parsed TOML. None removes it."""
    parent = table_at(document, path[:-1], make=value is not None)
    if parent is None:
        return
    if value is None:
        parent.pop(path[-1], None)
    else:
        parent[path[-1]] = value


class Splicer:
    """TOML text as a list of statements, which its methods insert, replace and delete."""

    def __init__(self, text: str) -> None:
        self._statements: list[Statement] = []
        # A number for each statement's first two keys, so that `list.index` can find an entry.
        self._tags: list[int] = []
        self._tag_of: dict[KeyPath, int] = {}
        self._replace(0, 0, split(text))
        self._newline = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"

    @property
    def text(self) -> str:
        return "".join(statement.text for statement in self._statements)

    def set(self, path: KeyPath, value: object) -> None:
        """Change a key's value in place, or add the key at the end of its table."""
        if self._put_inline(path, value):
            return
        if same := self._find(path, lambda each: each.kind == "value" and each.path == path):
            self._statements[same[0]] = self._statements[same[0]].with_value(render(value))
            return
        table = path[:-1]
        siblings = self._find(table, lambda each: len(each.table) <= len(table))
        siblings = [index for index in siblings if self._statements[index].path]
        if siblings:
            last = self._statements[siblings[-1]]
            indent = last.text[: len(last.text) - len(last.text.lstrip(" \t"))]
            self._insert(siblings[-1] + 1, [self._assignment(last.table, path, value, indent)])
        elif table:
            self.add_table(table, {path[-1]: value})
        else:
            self._insert(self._top(), [self._assignment((), path, value)])

    def add_table(
        self, path: KeyPath, values: Table, after: KeyPath = (), before: KeyPath = ()
    ) -> None:
        """Add a table beside the named sibling, or else where tables of its kind belong."""
        if self._put_inline(path, values):
            return
        block = [Statement("header", f"[{render_path(path)}]{self._newline}", path)]
        block += [self._assignment(path, (*path, key), value) for key, value in values.items()]
        self._insert_block(self._place_for(path, after, before), block)

    def remove(self, path: KeyPath) -> None:
        """Delete a key or a table. Comments above a table stay: they may be about others too."""
        if self._put_inline(path, None):
            return
        deleted = set(self._find(path))
        for header in [index for index in deleted if self._statements[index].kind == "header"]:
            end = self._end_of_section(header)
            deleted.update(range(header, end))
            if header > 0 and self._kind(header - 1) == "blank":
                deleted.add(header - 1)
            elif header == 0 and self._kind(end) == "blank":
                deleted.add(end)
        for index in sorted(deleted, reverse=True):
            self._replace(index, index + 1, [])

    def swap_tables(self, first: KeyPath, second: KeyPath) -> None:
        """Swap two tables that have headers. Each takes along the comments directly above it."""
        headers = self._find(
            (), lambda each: each.kind == "header" and each.path in (first, second)
        )
        if len(headers) != 2:
            return
        self._end_line(len(self._statements) - 1)
        upper, lower = (slice(self._above_comments(i), self._end_of_section(i)) for i in headers)
        old = self._statements
        between = old[upper.stop : lower.start]
        self._replace(upper.start, lower.stop, old[lower] + between + old[upper])

    def _put_inline(self, path: KeyPath, value: object) -> bool:
        """If `path` is inside `{ ... }`, write that whole value anew and return True."""
        for index in (*self._tagged(path[:1]), *self._tagged(path[:2])):
            holder = self._statements[index]
            holds_path = holder.path != path and path[: len(holder.path)] == holder.path
            if holder.kind == "value" and holds_path:
                break
        else:
            return False
        document = tomllib.loads(holder.text)
        put(document, path[len(holder.table) :], value)
        self._statements[index] = holder.with_value(render(table_at(document, holder.key)))
        return True

    def _assignment(
        self, table: KeyPath, path: KeyPath, value: object, indent: str = ""
    ) -> Statement:
        key = path[len(table) :]
        text = f"{indent}{render_path(key)} = {render(value)}{self._newline}"
        return Statement("value", text, table, key)

    def _place_for(self, path: KeyPath, after: KeyPath, before: KeyPath) -> int:
        if after and (earlier := self._find(after)):
            return self._past_comments(self._end_of_section(earlier[-1]))
        # A table goes ahead of its own sub-tables, and the policy ahead of the quarantine.
        for later in filter(None, (before, path, ("quarantine",) if path[0] == "policy" else ())):
            if headers := self._headers_under(later):
                index = self._above_comments(headers[0])
                while self._kind(index - 1) == "blank":
                    index -= 1
                return index
        return len(self._statements)

    def _headers_under(self, path: KeyPath) -> list[int]:
        return self._find(path, lambda each: each.kind == "header")

    def _top(self) -> int:
        """Return where a key outside any table goes."""
        headers = self._headers_under(())
        return self._above_comments(headers[0]) if headers else len(self._statements)

    def _end_of_section(self, index: int) -> int:
        """Return the position after the last value that precedes the next header."""
        end = index + 1
        for later in range(index + 1, len(self._statements)):
            if self._kind(later) == "header":
                break
            if self._kind(later) == "value":
                end = later + 1
        return end

    def _above_comments(self, index: int) -> int:
        while self._kind(index - 1) == "comment":
            index -= 1
        return index

    def _past_comments(self, start: int) -> int:
        """Skip the comments that trail a table, unless they sit on top of the next one."""
        index = start
        while self._kind(index) == "comment":
            index += 1
        return start if self._kind(index) == "header" else index

    def _kind(self, index: int) -> str | None:
        return self._statements[index].kind if 0 <= index < len(self._statements) else None

    def _find(self, under: KeyPath, wanted: Callable[[Statement], bool] = bool) -> list[int]:
        """Return the positions of the wanted statements at or under a path."""
        near = self._tagged(under[:2]) if len(under) > 1 else range(len(self._statements))
        return [
            i for i in near if self._statements[i].is_under(under) and wanted(self._statements[i])
        ]

    def _tagged(self, start: KeyPath) -> list[int]:
        """Return the positions of the statements whose first two keys are `start`."""
        tag, places = self._tag_of.get(start), [-1]
        with contextlib.suppress(ValueError):
            while tag is not None:
                places.append(self._tags.index(tag, places[-1] + 1))
        return places[1:]

    def _replace(self, start: int, end: int, statements: Sequence[Statement]) -> None:
        tag_of = self._tag_of
        self._statements[start:end] = statements
        self._tags[start:end] = [
            tag_of.setdefault(each.path[:2], len(tag_of)) for each in statements
        ]

    def _insert_block(self, index: int, block: list[Statement]) -> None:
        blank = [Statement("blank", self._newline)] if self._statements else []
        self._insert(index, blank + block if index else block + blank)

    def _insert(self, index: int, statements: Sequence[Statement]) -> None:
        self._end_line(index - 1)
        self._replace(index, index, statements)

    def _end_line(self, index: int) -> None:
        if index >= 0 and not (last := self._statements[index]).text.endswith("\n"):
            self._statements[index] = last._replace(text=last.text + self._newline)
