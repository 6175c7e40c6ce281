"""Telling beforehand that an input is large, so that the console's frame need not wait for it."""

import glob
import os
from collections.abc import Iterator, Sequence

_MOST_FILES, _MOST_BYTES = 200, 500_000


def is_large(paths: Sequence[str]) -> bool:
    """Guess from their number and size whether these files are slow to read."""
    size = 0
    for number, file in enumerate(file for path in paths for file in _files(path)):
        size += os.path.getsize(file) if os.path.isfile(file) else 0
        if number >= _MOST_FILES or size > _MOST_BYTES:
            return True
    return False


def _files(path: str) -> Iterator[str]:
    for pattern in {path, path.partition("=")[2]}:
        for match in [pattern] if os.path.exists(pattern) else glob.iglob(pattern, recursive=True):
            yield match
            for folder, _, names in os.walk(match):
                yield from (os.path.join(folder, name) for name in names)
