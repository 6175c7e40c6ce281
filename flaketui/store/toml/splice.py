"""Changing keys and tables in TOML text while every other byte stays as it is."""

import contextlib
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tomli_w

from flaketui.store.toml.statements import KeyPath, Statement, split

Table = dict[str, Any]


def render(value: object) -> str:
    """On one line; tomli-w would spread a list over several."""
    if isinstance(value, Mapping):
        pairs = ", ".join(f"{render_path((key,))} = {render(item)}" for key, item in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(render, value))}]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").removesuffix("\n")


def render_path(path: KeyPath) -> str:
    # Case ids are always quoted, so that a copied header still works for an id with dots.
    always_quoted = 1 if path[0] == "quarantine" else None
    return ".".join(
        key if re.fullmatch(r"[A-Za-z0-9_-]+", key) and index != always_quoted else render(key)
        for index, key in enumerate(path)
    )


def table_at(document: Table, path: KeyPath, *, make: bool = False) -> Table | None:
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
    def __init__(self, text: str) -> None:
        self._statements: list[Statement] = []
        # A number for each statement's first two keys, so that one entry is found at C's speed.
        self._tags: list[int] = []
        self._tag_of: dict[KeyPath, int] = {}
        self._replace(0, 0, split(text))
        self._newline = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"

    @property
    def text(self) -> str:
        return "".join(statement.text for statement in self._statements)

    def set(self, path: KeyPath, value: object) -> None:
        if self._put_inline(path, value):
            return
        if same := self._find(path, lambda each: each.kind == "value" and each.path == path):
            self._statements[same[0]] = self._statements[same[0]].with_value(render(value))
            return
        table = path[:-1]
        beside = self._find(table, lambda each: len(each.table) <= len(table))
        beside = [index for index in beside if self._statements[index].path]
        if beside:
            last = self._statements[beside[-1]]
            indent = last.text[: len(last.text) - len(last.text.lstrip(" \t"))]
            self._insert(beside[-1] + 1, [self._assignment(last.table, path, value, indent)])
        elif table:
            self.add_table(table, {path[-1]: value})
        else:
            self._insert(self._top(), [self._assignment((), path, value)])

    def add_table(
        self, path: KeyPath, values: Table, after: KeyPath = (), before: KeyPath = ()
    ) -> None:
        """Beside the named sibling, or where tables of its kind belong."""
        if self._put_inline(path, values):
            return
        block = [Statement("header", f"[{render_path(path)}]{self._newline}", path)]
        block += [self._assignment(path, (*path, key), value) for key, value in values.items()]
        self._insert_block(self._place_for(path, after, before), block)

    def remove(self, path: KeyPath) -> None:
        """Comments above a table stay: nobody can tell whether they were about it alone."""
        if self._put_inline(path, None):
            return
        doomed = set(self._find(path))
        for header in [index for index in doomed if self._statements[index].kind == "header"]:
            end = self._end_of_section(header)
            doomed.update(range(header, end))
            if header > 0 and self._kind(header - 1) == "blank":
                doomed.add(header - 1)
            elif header == 0 and self._kind(end) == "blank":
                doomed.add(end)
        for index in sorted(doomed, reverse=True):
            self._replace(index, index + 1, [])

    def swap_tables(self, first: KeyPath, second: KeyPath) -> None:
        """Each takes along the comments directly above it. Only tables with headers can move."""
        headers = self._find(
            (), lambda each: each.kind == "header" and each.path in (first, second)
        )
        if len(headers) != 2:
            return
        self._end_line(len(self._statements) - 1)
        (a, b), (c, d) = ((self._above_comments(i), self._end_of_section(i)) for i in headers)
        old = self._statements
        self._replace(a, d, old[c:d] + old[b:c] + old[a:b])

    def _put_inline(self, path: KeyPath, value: object) -> bool:
        """Inside `{ ... }` there is nothing to splice, so that one value is written anew."""
        holders = [
            index
            for start in dict.fromkeys((path[:1], path[:2]))
            for index in self._tagged(start)
            if (each := self._statements[index]).kind == "value"
            and each.path != path
            and path[: len(each.path)] == each.path
        ]
        if not holders:
            return False
        holder = self._statements[holders[0]]
        document = tomllib.loads(holder.text)
        put(document, path[len(holder.table) :], value)
        self._statements[holders[0]] = holder.with_value(render(table_at(document, holder.key)))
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
        headers = self._headers_under(())
        return self._above_comments(headers[0]) if headers else len(self._statements)

    def _end_of_section(self, index: int) -> int:
        """Just past the last value that precedes the next header."""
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
        """Past comments that trail a table, unless they sit on top of the next one."""
        index = start
        while self._kind(index) == "comment":
            index += 1
        return start if self._kind(index) == "header" else index

    def _kind(self, index: int) -> str | None:
        return self._statements[index].kind if 0 <= index < len(self._statements) else None

    def _find(self, under: KeyPath, wanted: Callable[[Statement], bool] = bool) -> list[int]:
        near = self._tagged(under[:2]) if len(under) > 1 else range(len(self._statements))
        return [
            i for i in near if self._statements[i].is_under(under) and wanted(self._statements[i])
        ]

    def _tagged(self, start: KeyPath) -> list[int]:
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
