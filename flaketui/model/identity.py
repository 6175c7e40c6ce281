"""The ways in which one case's id may be written: with either slash, or as a pytest node id."""

import re

_ENDS_IN_A_FILE = re.compile(r".*\.[A-Za-z]\w*(?=\s|$)")
_NODE_ID = re.compile(r"(?:\./)?([^:]+)\.py::([^\[]+)(\[.*)?", re.DOTALL)
_SCRIPT_TEST = re.compile(r"[^:]+\.[cm]?[jt]sx?::(.+)", re.DOTALL)


def portable_id(case: str) -> str:
    """Return the id with forward slashes in the path that it starts with, if it has one.

    A test's own name is left alone, since two tests may differ only in the slash that they try.
    """
    if "\\" not in case:
        return case
    group, separator, name = case.partition("::")
    found = _ENDS_IN_A_FILE.match(group if separator else case.partition(" ")[0])
    if found is None:
        return case
    path = found[0].replace("\\", "/")
    if name == found[0]:  # A failure of a whole file is named after the file.
        return f"{path}::{path}"
    return path + case[found.end() :]


def canonical_id(case: str) -> str:
    """Return the form in which ids are compared. A node id becomes the id of pytest's JUnit."""
    case = portable_id(case)
    node = _NODE_ID.fullmatch(case) if ".py::" in case else None
    if node is None:
        return case
    *classes, name = node[2].split("::")
    return f"{'.'.join([*node[1].split('/'), *classes])}::{name}{node[3] or ''}"


def title_id(case: str) -> str | None:
    """Return a JavaScript test's id as jest-junit writes it by default: its title, twice."""
    test = _SCRIPT_TEST.fullmatch(case)
    return f"{test[1]}::{test[1]}" if test else None


def is_title_id(case: str) -> bool:
    title = case[: len(case) // 2 - 1]
    return case == f"{title}::{title}"
