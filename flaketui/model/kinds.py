"""Recognising a trial that differs from an earlier one only in its numbers and its run."""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, Generic, TypeVar

from msgspec import Struct, msgpack
from msgspec.structs import replace

from flaketui.model.trial import Trial

# A trial's fields that are named in `_NUMBERS`.
Numbers = tuple[float | None, dict[str, float | None] | None, int | None, int | None, float | None]
_T = TypeVar("_T")
_LONGEST_FINGERPRINT = 4 << 10
_MOST_BYTES = 24 << 20
_BYTES_BESIDE_A_FINGERPRINT = 180
_NUMBERS = ("score", "scores", "input_tokens", "output_tokens", "cost")
_NO_NUMBERS = (None,) * len(_NUMBERS)
_numbers_of = attrgetter(*_NUMBERS)
_decode = msgpack.Decoder(Trial).decode


class Packed(Struct):
    """Trials as columns: each one's fingerprint, and the numbers that the fingerprint leaves out.

    Fingerprints are equal if the trials are of one kind. One is empty if it could not be made.
    """

    fingerprints: list[bytes]
    durations: list[float | None]
    numbers: list[Numbers | None]  # None for the many trials that have none of them

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "Packed":
        if isinstance(trials, PackedTrials):
            return trials.packed
        numbers = [each if each != _NO_NUMBERS else None for each in map(_numbers_of, trials)]
        return cls(_fingerprints(trials), [trial.duration for trial in trials], numbers)


class PackedTrials(Sequence[Trial]):
    """Trials that another process has packed. Only those of a new kind need to be unpacked."""

    def __init__(self, packed: Packed) -> None:
        self.packed = packed

    def __len__(self) -> int:
        return len(self.packed.fingerprints)

    def __getitem__(self, position: Any) -> Any:
        trial = _decode(self.packed.fingerprints[position])
        numbers = zip(_NUMBERS, self.packed.numbers[position] or _NO_NUMBERS, strict=True)
        return replace(trial, duration=self.packed.durations[position], **dict(numbers))


def _fingerprints(trials: Sequence[Trial]) -> list[bytes]:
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
