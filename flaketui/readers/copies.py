"""Telling a second copy of a report from a second run that came out the same."""

import zlib
from collections.abc import Hashable
from datetime import datetime
from typing import NamedTuple

from flaketui.model.results import Run
from flaketui.readers.source import HEAD_BYTES, Source

COUNTED_ONCE = "Counted once, being a copy of a report that was already read."
_MAY_BE_A_COPY = (
    "Byte for byte the same as another report, timestamp and all. Both count: delete any copy."
)
_SUMMARY_AND_SOURCE = (
    "A --junit report seems to be here beside the results that it was made from. Both count: "
    "keep it in another folder."
)


class _Sighting(NamedTuple):
    name: str
    is_archived: bool


class Copies:
    def __init__(self) -> None:
        self._identities: set[Hashable] = set()
        self._contents: dict[Hashable, set[_Sighting]] = {}
        self._is_summary: dict[datetime, bool] = {}  # by the time of a run

    def is_copy(self, source: Source, runs: list[Run], pulled_run: str | None) -> bool:
        """Remembers the report too. Under another label or from another CI run, it is no copy."""
        setting = source.label, pulled_run
        for time in filter(None, (run.time for run in runs)):
            if self._is_summary.setdefault(time, source.is_summary) != source.is_summary:
                source.notes.append(_SUMMARY_AND_SOURCE)
        if source.identity is not None:
            known = (setting, source.identity) in self._identities
            self._identities.add((setting, source.identity))
            return known
        sighting = _Sighting(source.path.name, source.archived_crc is not None)
        earlier = self._contents.setdefault((setting, source.size, _checksum(source)), set())
        if earlier:
            times = [run.time for run in runs if run.time]
            unpacked = sighting._replace(is_archived=not sighting.is_archived) in earlier
            # Two quick runs can share a second, but not a fraction of one.
            if unpacked or any(time.microsecond for time in times):
                return True
            if times:
                source.notes.append(_MAY_BE_A_COPY)
        earlier.add(sighting)
        return False


def _checksum(source: Source) -> tuple[int, int]:
    crc = source.archived_crc
    if crc is None:
        crc = 0
        with source.open() as stream:
            while block := stream.read(16 * HEAD_BYTES):
                crc = zlib.crc32(block, crc)
    return crc, hash(source.head)
