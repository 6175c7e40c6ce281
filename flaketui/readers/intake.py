"""Taking in one file or zip: a report whole or not at all, and never damage in silence."""

import contextlib
import io
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from msgspec.structs import replace

from flaketui.fileio import limits
from flaketui.model.errors import FlaketuiError, file_error
from flaketui.model.results import Results
from flaketui.readers import registry
from flaketui.readers.copies import COUNTED_ONCE, Copies
from flaketui.readers.id_collisions import EarlierReports
from flaketui.readers.loaded import Loaded
from flaketui.readers.reader import Reader
from flaketui.readers.source import HEAD_BYTES, Scoring, Source
from flaketui.store import pulled
from flaketui.store.pulled import PulledArtifact, PulledRun

if TYPE_CHECKING:
    from flaketui.readers.archives import Allowance, Archive

NEVER_SEARCHED = {".git", "node_modules", "__pycache__", "site-packages", "__MACOSX"}
_OUR_OWN = (pulled.FILE_NAME, "flaketui-baseline.json")


@dataclass(frozen=True)
class _Fetched:
    run: PulledRun
    artifact: PulledArtifact


def natural(name: str) -> str:
    """So that run-2 sorts before run-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


class Intake:
    def __init__(self, loaded: Loaded, scoring: Scoring, on_file: Callable[[Path], None]) -> None:
        self._loaded = loaded
        self._scoring = scoring
        self._on_file = on_file
        self._copies = Copies()
        self._pulled: dict[Path, PulledRun | None] = {}
        self._doubted: set[str] = set()
        self._models: dict[tuple[str, str], str] = {}
        self._earlier: dict[str, EarlierReports] = defaultdict(EarlierReports)
        self._reports = 0

    def take_file(self, path: Path, label: str, is_named: bool) -> bool:
        """Whether it is or holds a report, even a damaged one."""
        reports, faults = self._reports, len(self._loaded.unreadable)
        with self._faults_noted(path):
            source = self._source(path, label)
            source.is_named = is_named
            self._take(source, _fetched(source, self._pulled_into(path.parent)), None)
        if self._reports > reports:
            self._loaded.files.append(path)
        return self._reports > reports or len(self._loaded.unreadable) > faults

    @contextlib.contextmanager
    def _faults_noted(
        self, path: Path, passing: tuple[type[Exception], ...] = ()
    ) -> Iterator[None]:
        results = self._loaded.results
        first_run, reports = len(results.runs), self._reports
        try:
            yield
            return
        except passing:
            raise
        except FlaketuiError as error:
            fault = error.with_traceback(None)
        except OSError as error:
            fault = file_error(error, path, "read")
        except (MemoryError, RecursionError):
            problem = "it is too large or too deep for the memory that there is"
            fault = FlaketuiError(problem, "Split the results into several files.", file=path)
        fault.__cause__ = fault.__context__ = None  # they would keep the whole file in memory
        if len(results.runs) > first_run:
            results.drop_runs_from(first_run)
        self._reports = reports
        self._loaded.unreadable.append(fault)

    def _source(self, path: Path, label: str) -> Source:
        with path.open("rb") as stream:
            if stream.seekable():
                size, head = os.fstat(stream.fileno()).st_size, stream.read(HEAD_BYTES)
                return Source(path, label, self._scoring, size, head, lambda: path.open("rb"))
            piped = stream.read(limits.DOCUMENT_BYTES + 1)
        head = piped[:HEAD_BYTES]
        source = Source(path, label, self._scoring, len(piped), head, lambda: io.BytesIO(piped))
        source.require_size(len(piped), limits.DOCUMENT_BYTES)
        return source

    def _pulled_into(self, folder: Path) -> PulledRun | None:
        if folder not in self._pulled:
            note = folder / pulled.FILE_NAME
            is_there = os.path.isfile(note)
            self._pulled[folder] = (
                pulled.parse_pulled(note.read_bytes(), note) if is_there else None
            )
        return self._pulled[folder]

    def _take(
        self, source: Source, fetched: _Fetched | None, allowance: "Allowance | None"
    ) -> None:
        self._on_file(source.path)
        if registry.is_archive(source):
            self._take_archive(source, fetched, allowance)
        elif source.path.name in _OUR_OWN and not source.is_named:
            return
        elif reader := registry.reader_for(source):
            self._read(source, fetched, reader)
        elif source.is_named and fetched is None:
            raise registry.not_results(source)
        elif registry.may_hold_results(source):
            self._loaded.passed_over.append(source.path)

    def _take_archive(
        self, source: Source, fetched: _Fetched | None, allowance: "Allowance | None"
    ) -> None:
        from flaketui.readers import archives

        allowance = allowance or archives.Allowance.of(source)
        with archives.opened(source, allowance) as archive:
            source.archive = archive
            reader = registry.reader_for(source)
            if reader:
                self._read(source, fetched, reader)
            source.archive = None  # The two refer to each other, and cycles are not collected.
            if reader:
                return
            for member in sorted(archive.members, key=lambda each: natural(each.filename)):
                name = PurePosixPath(member.filename)
                if NEVER_SEARCHED.isdisjoint(name.parts) and not name.name.startswith("._"):
                    with self._faults_noted(source.path, passing=(archives.PastLimit,)):
                        inner = archive.source(member)
                        own = _fetched(inner, _pulled_beside(name, archive))
                        self._take(inner, own or fetched, allowance)

    def _read(self, source: Source, fetched: _Fetched | None, reader: Reader) -> None:
        loaded, results = self._loaded, self._loaded.results
        first_run = len(results.runs)
        source.earlier_reports = self._earlier[source.label]
        is_retry = bool(fetched and fetched.artifact.retry) or _is_bazel_retry(source.path)
        _store(reader, source, results, is_retry)
        self._reports += 1
        runs = results.runs[first_run:]
        if not any(run.trials for run in runs):
            loaded.without_trials.append(source.path)
        elif self._copies.is_copy(source, runs, fetched.run.name if fetched else None):
            results.drop_runs_from(first_run)
            loaded.notes[COUNTED_ONCE].append(source.path)
            return
        if fetched:
            for run in runs:
                run.own_name = run.name
                run.name, run.time = fetched.run.name, fetched.run.time
                run.commit = fetched.run.commit
                if fetched.run.incomplete and run.name not in self._doubted:
                    self._doubted.add(run.name)
                    run.incomplete = " ".join(
                        filter(None, (run.incomplete, fetched.run.incomplete))
                    )
        if source.subject:
            task, model = source.subject
            if self._models.setdefault((source.label, task), model) != model:
                source.notes.append(
                    "Its model differs from that of another log of the same task, and their "
                    "trials are pooled. To keep them apart, give each as LABEL=PATH."
                )
        for note in dict.fromkeys(source.notes):
            loaded.notes[note].append(source.path)


def _store(reader: Reader, source: Source, results: Results, is_retry: bool) -> None:
    """Add all that the reader yields to the results."""
    indexes: dict[int, int] = {}  # Each run's index in the results, by its `id`.
    try:
        for run, trials in reader.read(source):
            if id(run) not in indexes:
                indexes[id(run)] = results.start_run(run)
            if is_retry:
                trials = [replace(trial, origin="retry") for trial in trials]
            results.add_all(trials, indexes[id(run)])
    except MemoryError:
        pass  # Its traceback holds all that was parsed, which leaves no room to report it.
    else:
        return
    raise MemoryError


def _fetched(source: Source, run: PulledRun | None) -> _Fetched | None:
    """Also gives the source its leg of the matrix."""
    artifact = run.artifacts.get(source.path.name) if run else None
    if run is None or artifact is None:
        return None
    source.label = "/".join(filter(None, (source.label, artifact.variant)))
    return _Fetched(run, artifact)


def _pulled_beside(name: PurePosixPath, archive: "Archive") -> PulledRun | None:
    note = str(name.parent / pulled.FILE_NAME)
    if note not in archive.names:
        return None
    source = archive.source(note)
    return pulled.parse_pulled(source.data(), source.path)


def _is_bazel_retry(path: Path) -> bool:
    """Bazel moves failed attempts into test_attempts, and leaves the last as test.xml."""
    if path.name == "test.xml":
        return os.path.exists(path.parent / "test_attempts" / "attempt_1.xml")
    return path.parent.name == "test_attempts" and path.name != "attempt_1.xml"
