"""Edits to a TOML file as data, so that they can be undone, or replayed on a newer file."""

import copy
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from flaketui.model.errors import FlaketuiError, KeyPath
from flaketui.model.schema import Table
from flaketui.store.toml.splice import Splicer, put, render_path, table_at


@dataclass(frozen=True)
class Rewrite:
    """One table, before and after. None is a table that is not there."""

    path: KeyPath
    before: Table | None
    after: Table | None

    @property
    def changes(self) -> Table:
        """The keys that differ, with None for those that go."""
        before, after = self.before or {}, self.after or {}
        return {key: after.get(key) for key in after | before if before.get(key) != after.get(key)}

    def clashes_with(self, current: Table | None) -> bool:
        """Say whether this would undo something that was done to the table since `before`."""
        if current in (self.before, self.after):
            return False
        if current is None or self.after is None:
            return True
        before = self.before or {}
        return any(
            current.get(key) not in (before.get(key), value) for key, value in self.changes.items()
        )


@dataclass(frozen=True)
class Swap:
    """Two sibling tables change places, so that `second` comes first."""

    first: KeyPath
    second: KeyPath


Edit = Rewrite | Swap


def apply_edits(text: str, edits: Iterable[Edit], file: Path) -> tuple[str, list[KeyPath]]:
    """Return the edited text, and the tables in which someone else's change was overridden.

    Each edit is also made to the parsed document, and the text must parse to the same.
    """
    splicer, intended = Splicer(text), tomllib.loads(text)
    clashes: list[KeyPath] = []
    for edit in edits:
        if isinstance(edit, Swap):
            _swap(edit, splicer, intended, file)
            continue
        if edit.clashes_with(table_at(intended, edit.path)):
            clashes.append(edit.path)
        _rewrite(edit, splicer, intended)
    try:
        if _comparable(tomllib.loads(splicer.text)) == _comparable(intended):
            return splicer.text, clashes
    except tomllib.TOMLDecodeError:
        pass
    raise FlaketuiError(
        "this edit cannot be made safely in the file's layout",
        'Write each entry and rule as a table of its own, such as [quarantine."id"].',
        file=file,
    )


def _rewrite(edit: Rewrite, splicer: Splicer, intended: Table) -> None:
    if edit.after is None:
        splicer.remove(edit.path)
        put(intended, edit.path, None)
    elif table_at(intended, edit.path) is None:
        after, before = _neighbours(edit.path, intended)
        splicer.add_table(edit.path, edit.after, after, before)
        put(intended, edit.path, copy.deepcopy(edit.after))
    else:
        for key, value in edit.changes.items():
            if value is None:
                splicer.remove((*edit.path, key))
            else:
                splicer.set((*edit.path, key), value)
            put(intended, (*edit.path, key), copy.deepcopy(value))


def _neighbours(path: KeyPath, document: Table) -> tuple[KeyPath, KeyPath]:
    """Return the table that a new one goes after, and the one that it goes before.

    Entries go in id order, so that branches rarely conflict. A new rule goes last.
    """
    parent, name = path[:-1], path[-1]
    siblings = list(table_at(document, parent) or ()) if parent else []
    if not siblings:
        return (), ()
    if parent != ("quarantine",):
        return (*parent, siblings[-1]), ()
    if earlier := [sibling for sibling in siblings if sibling < name]:
        return (*parent, max(earlier)), ()
    return (), (*parent, min(siblings))


def _swap(edit: Swap, splicer: Splicer, intended: Table, file: Path) -> None:
    parent, first, second = edit.first[:-1], edit.first[-1], edit.second[-1]

    def is_in_old_order(document: Table) -> bool:
        names = [name for name in table_at(document, parent) or () if name in (first, second)]
        return names == [first, second]

    if not is_in_old_order(tomllib.loads(splicer.text)):
        return
    splicer.swap_tables(edit.first, edit.second)
    swapped = tomllib.loads(splicer.text)
    if is_in_old_order(swapped):
        raise FlaketuiError(
            "only tables with a header of their own can be moved",
            f"Write them as [{render_path(edit.first)}] and [{render_path(edit.second)}].",
            file=file,
        )
    siblings = table_at(intended, parent) or {}
    put(intended, parent, {name: siblings[name] for name in table_at(swapped, parent) or ()})


def _comparable(value: object) -> object:
    """Drop empty tables, which come and go with their last child, and make NaN equal NaN."""
    if isinstance(value, dict):
        inner = {key: _comparable(item) for key, item in value.items()}
        return {key: item for key, item in inner.items() if item != {}}
    return repr(value)
