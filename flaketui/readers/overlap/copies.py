"""Telling a second copy of some results from a second run that came out the same.

A copy may be a whole file, a part of one (see `Source.repeats`), or our own summary of others.
"""

import zlib
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import NamedTuple

from flaketui.model.results import ERROR, FAIL, Results
from flaketui.readers.loaded import Loaded
from flaketui.readers.source import HEAD_BYTES, Source

MADE_FROM_OTHERS = "Left out, because --junit made it from results that were read too."
_MAY_BE_A_COPY = (
    "Byte for byte the same as another report, timestamp and all. It has no durations to show "
    "whether it is a copy, so both count. Delete it if it is one."
)
# Without a timestamp, this many different durations have to agree.
_DURATIONS_AS_PROOF = 5


class _Sighting(NamedTuple):
    """Where a file's content was seen."""

    name: str
    is_archived: bool


class Copies:
    """The reports that were read under one label and from one CI run."""

    def __init__(self) -> None:
        self.identities: set[Hashable] = set()  # of whole reports, and of their parts
        self._contents: dict[Hashable, set[_Sighting]] = defaultdict(set)

    def is_copy(self, source: Source, results: Results, first_run: int) -> bool:
        """Say whether the report that was just added is a copy, and remember it."""
        self.identities |= source.parts
        if source.identity is not None:
            is_known = source.identity in self.identities
            self.identities.add(source.identity)
            return is_known
        sighting = _Sighting(source.name, source.archived_crc is not None)
        earlier = self._contents[source.size, _checksum(source)]
        if earlier:
            times = [run.time for run in results.runs[first_run:] if run.time]
            is_unpacked = sighting._replace(is_archived=not sighting.is_archived) in earlier
            # Two quick runs can share a second, but not a fraction of one, nor their durations.
            if is_unpacked or any(time.microsecond for time in times):
                return True
            if len(set(_durations(results, first_run))) >= (1 if times else _DURATIONS_AS_PROOF):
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


def _durations(results: Results, first_run: int) -> Iterator[float]:
    """Yield the measured durations of the newest runs."""
    for case in results.cases.values():
        start = bisect_right(case.runs, first_run - 1)
        yield from (seconds for seconds in case.durations[start:] if seconds > 0)


def redundant_summaries(loaded: Loaded) -> set[Path]:
    """Return the --junit reports whose every trial is among the other results of their build."""
    runs, redundant = loaded.results.runs, set()
    times = {run.time for run in runs if run.source not in loaded.summaries}
    for index, summary in enumerate(runs):
        if summary.source is None or summary.source not in loaded.summaries:
            continue
        sources = _possible_sources(loaded, index) if summary.time in times else set()
        if sources and _counts(loaded.results, {index}) <= _counts(loaded.results, sources):
            redundant.add(summary.source)
    return redundant


def _possible_sources(loaded: Loaded, index: int) -> set[int]:
    """A summary has the time of its newest source. Without one, it has to be in the same PATH."""
    summary, sources = loaded.results.runs[index], set()
    argument = bisect_right(loaded.first_runs, index)
    for other, run in enumerate(loaded.results.runs):
        if run.label != summary.label or run.source in loaded.summaries:
            continue
        if summary.time and run.time:
            is_possible = run.time <= summary.time
        else:
            is_possible = bisect_right(loaded.first_runs, other) == argument
        if is_possible:
            sources.add(other)
    return sources


def _counts(results: Results, runs: set[int]) -> Counter[tuple[str, int]]:
    """Count each id's outcomes in these runs. A policy may have turned failures into errors."""
    return Counter(
        (key.id, FAIL if outcome == ERROR else outcome)
        for key, case in results.cases.items()
        for run, outcome in zip(case.runs, case.outcomes, strict=True)
        if run in runs
    )
