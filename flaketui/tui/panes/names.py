"""Fitting a case's name into a row. The test's own name is the last thing to be cut."""

import re
from collections.abc import Iterable
from functools import lru_cache

from rich.cells import cell_len, chop_cells
from textual.content import Content

from flaketui.model.case_key import CaseKey
from flaketui.tui.content import fit, joined, styled
from flaketui.tui.styles import MUTED

# A dotted or slashed path, before a last word and its parameters.
_PATH = re.compile(r"[^\s\[(]*[./](?=[^\W\d][^\s./\[(]*(?:[\[(].*)?$)")
_FILE_NAME = re.compile(r"\S*\.(?:py|[cm]?[jt]sx?|json|ya?ml|md|txt|rb|go|feature)")
_SHORTEST_NOTE = 12


def _split(label: str) -> tuple[str, str]:
    before_parameters = label.partition("[")[0]
    if "::" in before_parameters.rstrip(":"):
        start = before_parameters.rstrip(":").rindex("::") + 2
    elif _FILE_NAME.fullmatch(label):
        start = label.rfind("/") + 1
    else:
        path = _PATH.match(label)
        start = path.end() if path else 0
    return label[:start], label[start:]


@lru_cache(maxsize=10_000, typed=True)  # Equal keys of two types have different labels.
def split_name(key: CaseKey) -> tuple[str, str]:
    """Split a case's label, without its variant, into its module or class and its own name."""
    return _split(type(key)(key.id, "", key.suite).label)


def own_name(case: str) -> str:
    """Return a case id without its module or class."""
    return split_name(CaseKey(case))[1]


def last_part(module: str) -> str:
    """Return what tells a module from its neighbours: its last name, or its file's."""
    module = module.rstrip(":./")
    return module.rpartition("/" if "/" in module else ".")[2]


def distinct_names(keys: Iterable[CaseKey]) -> dict[tuple[str, str], str]:
    """Name each split label that shares its own name, by as much of its module as that takes."""
    modules: dict[str, set[str]] = {}
    for module, name in map(split_name, keys):
        modules.setdefault(name, set()).add(module)
    names = {}
    for name, namesakes in modules.items():
        ends = {each: each[each.rfind(last_part(each)) :] for each in namesakes}
        are_enough = len(set(ends.values())) == len(ends)
        for module in namesakes if len(namesakes) > 1 else ():
            names[module, name] = (ends[module] if are_enough else module) + name
    return names


def wrap_words(words: Iterable[str], width: int) -> list[str]:
    """Put a name's words on lines of this width. Only a word that is longer is broken."""
    rows = [""]
    for word in words:
        if rows[-1] and cell_len((rows[-1] + word).rstrip()) > width:
            rows.append("")
        rows[-1] += word
    return [part for row in rows for part in chop_cells(row.rstrip(), width)]


def with_notes(name: Content, notes: Iterable[str], width: int) -> Content:
    """Pad the name to this width, with as many of the notes as fit. Only the first is ever cut.

    A name that is too long by itself loses its middle, since names differ at both ends.
    """
    if name.cell_length > width:
        start, end = fit(name, width // 2), name[-(width - width // 2) :]
        while end.cell_length > width - start.cell_length > 0:
            end = end[1:]
        return fit(start + end, width)
    room, shown = width - name.cell_length - 3, ""
    for note in filter(None, notes):
        longer = f"{shown} · {note}" if shown else note
        if cell_len(longer) > room:
            shown = shown or (note if room >= _SHORTEST_NOTE else "")
            break
        shown = longer
    return fit(joined(name, styled(f"  {shown}", MUTED)) if shown else name, width)
