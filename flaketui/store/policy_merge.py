"""Merging the two sides of a quarantine.toml that git left in conflict."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from flaketui.fileio.decoding import decode
from flaketui.fileio.files import has_conflict_markers
from flaketui.model.errors import FlaketuiError, KeyPath
from flaketui.model.schema import Table
from flaketui.store.git.repo import Repo
from flaketui.store.policy_file import FORMAT, upgraded_entry
from flaketui.store.toml.comments import comments_in, with_merged_comments
from flaketui.store.toml.edits import Edit, Rewrite, Swap, apply_edits
from flaketui.store.toml.splice import render, render_path, table_at
from flaketui.store.toml.statements import split

Side = Literal["ours", "theirs"]
_RULES = ("policy", "rules")
_TABLES_OF_WHOLES = (("quarantine",), _RULES)  # half of one side's entry may not suit the other's
_MARKER = re.compile(r"(?P<sign><{7}|\|{7}|={7}|>{7})(?: (?P<label>.*))?")
# For each marker: the parts that it may follow, and the part that it starts.
_PARTS = {
    "<": (("both",), "ours"),
    "|": (("ours",), "base"),
    "=": (("ours", "base"), "theirs"),
    ">": (("theirs",), "both"),
}


class Dispute(NamedTuple):
    """An entry, a rule or a setting that the two sides changed differently. None is absent."""

    path: KeyPath
    ours: Any
    theirs: Any

    @property
    def name(self) -> str:
        return render_path(self.path)

    def version(self, side: Side) -> str:
        """Describe one side's version, by what sets it apart from the other's."""
        own, other = (self.ours, self.theirs) if side == "ours" else (self.theirs, self.ours)
        if not isinstance(own, dict):
            return "removed" if own is None else render(own)
        other = other if isinstance(other, dict) else {}
        differing = [key for key in own | other if own.get(key) != other.get(key)]
        return ", ".join(f"{k} = {render(own[k])}" if k in own else f"no {k}" for k in differing)


@dataclass(frozen=True)
class Conflict:
    """The versions of the file that are to be merged."""

    path: Path
    base: str | None  # None if neither git nor the markers have it
    ours: str
    theirs: str
    labels: Mapping[Side, str]  # as the markers name the sides

    @cached_property
    def disputes(self) -> list[Dispute]:
        """What the user has to choose. Without a base, an addition looks like a removal."""
        return [
            each
            for each, base in self._differences
            if self.base is None or base not in (each.ours, each.theirs)
        ]

    def merged(self, choices: Mapping[KeyPath, Side]) -> str:
        """Return the merged file. `choices` has the side to take for each dispute."""
        edits: list[Edit] = []
        for each, base in self._differences:
            if choices.get(each.path, "theirs" if base == each.ours else "ours") == "theirs":
                edits += _taking_theirs(each, self._documents[1])
        text, _ = apply_edits(self._upgraded(self.ours), edits, self.path)
        text, _ = apply_edits(text, self._reordering(tomllib.loads(text)), self.path)
        chosen = [
            comment
            for side, own in (("ours", self.ours), ("theirs", self.theirs))
            for comment in comments_in(split(own))
            if any(side == choices[path] for path in choices if comment.is_about(path))
        ]
        return with_merged_comments(text, self.base or "", self.ours, self.theirs, chosen)

    @cached_property
    def _documents(self) -> list[Table]:
        texts = self.base or "", self.ours, self.theirs
        return [tomllib.loads(self._upgraded(text)) for text in texts]

    @cached_property
    def _differences(self) -> list[tuple[Dispute, Any]]:
        """Each part in which the sides differ, with what the base has there."""
        base, ours, theirs = (dict(_parts(document)) for document in self._documents)
        pairs = (Dispute(path, ours.get(path), theirs.get(path)) for path in ours | theirs)
        return [(each, base.get(each.path)) for each in pairs if each.ours != each.theirs]

    def _upgraded(self, text: str) -> str:
        """Bring a side of version 1 up to the other, so that its keys keep their meaning."""
        document = tomllib.loads(text)
        newest = (tomllib.loads(each).get("version", FORMAT) for each in (self.ours, self.theirs))
        if document.get("version") != 1 or FORMAT not in newest:
            return text
        edits = [Rewrite((), {"version": 1}, {"version": FORMAT})]
        for path, entry in _parts(document):
            if path[0] == "quarantine" and isinstance(entry, dict):
                edits.append(Rewrite(path, entry, upgraded_entry(entry, 1)))
        return apply_edits(text, edits, self.path)[0]

    def _reordering(self, merged: Table) -> Iterator[Swap]:
        """Put the rules in the order that the sides gave them, since the first match wins."""
        documents = (*self._documents, merged)
        base, ours, theirs, now = (list(table_at(each, _RULES) or ()) for each in documents)
        they_reordered = [n for n in theirs if n in base] != [n for n in base if n in theirs]
        leading, other = (theirs, ours) if they_reordered else (ours, theirs)
        order, position = list(leading), 0
        for name in other:
            if name not in order:
                order.insert(position, name)
            position = order.index(name) + 1
        for index, name in enumerate([name for name in order if name in now]):
            if now[index] != name:
                yield Swap((*_RULES, now[index]), (*_RULES, name))
                now[now.index(name)], now[index] = now[index], name


def _parts(table: Table, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Yield what is merged as one piece: each entry, each rule, and each other value."""
    for key, value in table.items():
        if isinstance(value, dict) and value and path not in _TABLES_OF_WHOLES:
            yield from _parts(value, (*path, key))
        elif value != {} or path == ("policy", "profiles"):
            yield (*path, key), value


def _taking_theirs(part: Dispute, ours: Table) -> Iterator[Rewrite]:
    if all(isinstance(side, dict | None) for side in (part.ours, part.theirs)):
        if part.ours != {} or part.theirs is not None or part.path[:-1] in _TABLES_OF_WHOLES:
            yield Rewrite(part.path, part.ours, part.theirs)
        return
    *table, key = part.path
    if part.theirs is not None or table_at(ours, tuple(table)) is not None:
        yield Rewrite(tuple(table), {key: part.ours}, {key: part.theirs})


def conflict_in(text: str, path: Path) -> Conflict | None:
    """Return the conflict that a policy file's markers show, or None if it has none.

    Git's own versions are the sides, since its merge of the lines outside the markers can mix two
    entries up. Once the file has been edited they come from the markers, so that the edits stay.
    """
    if not has_conflict_markers(text):
        return None
    marked, labels = _split_at_markers(text, path)
    base, ours, theirs = (_text_in_git(path, f":{stage}") for stage in (1, 2, 3))
    if base is None and ours is not None:
        base = ""  # Both sides created the file.
    if base is None:
        base = marked.get("base")
    is_as_git_left_it = text == _text_in_git(path, "AUTO_MERGE")
    if ours is None or theirs is None or not is_as_git_left_it:
        ours, theirs = marked["ours"], marked["theirs"]
    for side, label in zip((ours, theirs), labels.values(), strict=True):
        if not _is_toml(side):
            fix = "Correct it by hand, or run `git checkout --ours` or `--theirs` on the file."
            problem = f'the side "{label}" of its conflict is not valid TOML'
            raise FlaketuiError(problem, fix, file=path)
    return Conflict(path, base if _is_toml(base) else None, ours, theirs, labels)


def _split_at_markers(text: str, path: Path) -> tuple[dict[str, str], dict[Side, str]]:
    """Return the whole file as each side has it, with the base if it is shown, and the labels."""
    lines: dict[str, list[str]] = {"ours": [], "base": [], "theirs": []}
    labels = dict.fromkeys(_PARTS, "")
    part, opened, signs = "both", 0, []
    for number, line in enumerate(re.findall(r"[^\n]*\n|[^\n]+", text), 1):
        marker = _MARKER.fullmatch(line.rstrip("\r\n"))
        if marker is None:
            for side in lines if part == "both" else [part]:
                lines[side].append(line)
            continue
        opened = number if part == "both" else opened
        follows, starts = _PARTS[line[0]]
        if part not in follows:
            part = "broken"
            break
        part, labels[line[0]] = starts, marker["label"] or ""
        signs.append(line[0])
    if part != "both":
        fix = "Finish by hand, or get them back with `git checkout --merge` on the file."
        problem = "its conflict markers are incomplete"
        raise FlaketuiError(problem, fix, file=path, place=f"line {opened}")
    if signs.count("|") < signs.count("<"):
        del lines["base"]
    texts = {side: "".join(each) for side, each in lines.items()}
    return texts, {"ours": labels["<"] or "ours", "theirs": labels[">"] or "theirs"}


def _text_in_git(path: Path, version: str) -> str | None:
    """Return the file as it would be checked out: the base is :1, ours :2 and theirs :3."""
    real = path.resolve()
    repo = Repo.around(real.parent)
    data = repo.git_bytes("cat-file", "--filters", f"{version}:{repo.relative(real)}")
    return None if data is None else decode(data).text


def _is_toml(text: str | None) -> bool:
    try:
        return text is not None and tomllib.loads(text) is not None
    except (ValueError, RecursionError):
        return False
