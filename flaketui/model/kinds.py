"""Recognising a trial that differs from an earlier one only in its numbers and its run."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Generic, TypeVar

from msgspec import msgpack
from msgspec.structs import replace

from flaketui.model.trial import Trial

_T = TypeVar("_T")
_LONGEST_FINGERPRINT = 4 << 10
_MOST_BYTES = 24 << 20
_BYTES_BESIDE_A_FINGERPRINT = 180


def fingerprints(trials: Sequence[Trial]) -> list[bytes]:
    """Return bytes for each trial that are equal if the trials are of one kind, or else empty."""
    encode = msgpack.Encoder().encode
    try:
        return [
            encode(
                replace(
                    trial,
                    duration=None,
                    run=None,
                    time=None,
                    commit=None,
                    score=None,
                    scores=None,
                    input_tokens=None,
                    output_tokens=None,
                    cost=None,
                )
            )
            for trial in trials
        ]
    except (UnicodeError, OverflowError, TypeError):  # such as half of a surrogate pair
        return [b""] * len(trials)


class Kinds(Generic[_T]):
    """Remembers a value for each fingerprint, in limited memory.

    The same trial is of another case under another label or suite, so each has a table of its own.
    """

    def __init__(self) -> None:
        self._tables: dict[tuple[str, str | None], dict[bytes, _T]] = defaultdict(dict)
        self._bytes = 0

    def of(self, label: str, suite: str | None) -> dict[bytes, _T]:
        return self._tables[label, suite]

    def remember(self, label: str, suite: str | None, fingerprint: bytes, value: _T) -> None:
        """Remember the value while there is room. Rare kinds must not push out the first ones."""
        if self._bytes < _MOST_BYTES and 0 < len(fingerprint) <= _LONGEST_FINGERPRINT:
            self._bytes += len(fingerprint) + _BYTES_BESIDE_A_FINGERPRINT
            self._tables[label, suite][fingerprint] = value

    def clear(self) -> None:
        """Forget everything, also in the tables that were handed out."""
        for table in self._tables.values():
            table.clear()
        self._bytes = 0
