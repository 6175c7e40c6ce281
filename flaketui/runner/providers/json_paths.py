"""Reading a server's JSON without trusting its shape."""

from typing import Any


def dig(document: Any, *path: str | int) -> Any:
    """Return the value at a path of keys and indexes, or None where the path leads nowhere."""
    for step in path:
        if isinstance(document, dict):
            document = document.get(str(step))
        elif isinstance(document, list) and isinstance(step, int) and step < len(document):
            document = document[step]
        else:
            return None
    return document


def text_at(document: Any, *path: str | int) -> str | None:
    found = dig(document, *path)
    return found if isinstance(found, str) else None


def count_at(document: Any, *path: str | int) -> int | None:
    found = dig(document, *path)
    return found if type(found) is int and 0 <= found < 2**53 else None


def items_at(document: Any, *path: str | int) -> list[Any]:
    found = dig(document, *path)
    return found if isinstance(found, list) else []
