"""Ids for eval cases that have no name, or share one. They must survive reordering."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from flaketui.fileio.hashing import digest
from flaketui.readers.parsing.json_text import as_text

_LONGEST_NAME = 80


def name_from(content: Any) -> str:
    """Name something by its content, on one short line. A hash stands for whatever is cut."""
    if isinstance(content, dict) and content:
        text = ", ".join(f"{key}={as_text(content[key])}" for key in sorted(content))
    else:
        text = as_text(content) or "unnamed"
    line = " ".join(text.split())
    if line == text and len(text) <= _LONGEST_NAME:
        return text
    return f"{line[: _LONGEST_NAME - 10].rstrip()} #{digest(text)[:8]}"


def made_from(names: Iterable[str], contents: Iterable[Any]) -> set[str]:
    """Return the names that show their case's content, which the history store must not share."""
    pairs = zip(names, contents, strict=True)
    return {name for name, content in pairs if name_from(content) in name}


def disambiguated(names: list[str], *columns: Sequence[str]) -> list[str]:
    """Where one name stands for several things, add the detail that differs, column by column."""
    for details in columns:
        seen: dict[str, set[str]] = defaultdict(set)
        pairs = list(zip(names, details, strict=True))
        for name, detail in pairs:
            seen[name].add(detail)
        names = [f"{name} [{detail}]" if len(seen[name]) > 1 else name for name, detail in pairs]
    return names


def numbered(checks: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Key checks by name. A repeated name gets a number, so that it does not hide the first."""
    seen: Counter[str] = Counter()
    named = {}
    for name, value in checks:
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} {seen[name]}"] = value
    return named
