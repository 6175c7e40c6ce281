"""Reading one file or zip into the results. A report is added whole, or named as unreadable."""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Set
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from flaketui.fileio.redaction import hide_in_trials
from flaketui.model.errors import FlaketuiError, file_error
from flaketui.model.results import Results
from flaketui.model.run import Run
from flaketui.readers import registry
from flaketui.readers.files import unread
from flaketui.readers.files.read_ahead import ChildGaveUp, ReadAhead
from flaketui.readers.loaded import Loaded
from flaketui.readers.naming.id_collisions import IdCollisions
from flaketui.readers.overlap.copies import MADE_FROM_OTHERS, Copies
from flaketui.readers.overlap.related_logs import TaskLog, relate
from flaketui.readers.overlap.twins import Twins, without_tests
from flaketui.readers.reader import Reader, TrialBatch
from flaketui.readers.source import COUNTED_ONCE, Scoring, Source, open_source
from flaketui.store import pulled
from flaketui.store.pulled import PulledArtifact, PulledRun

if TYPE_CHECKING:
    from flaketui.readers.files.archives import Allowance, Archive

_ATTEMPT = re.compile(r"(.*)attempt-(\d{1,4})(?!\d)")
_GZIP = b"\x1f\x8b"
NEVER_SEARCHED = {".git", "node_modules", "__pycache__", "site-packages", "__MACOSX"}
# Our own files, and Playwright's recording of a browser, which holds whatever the pages loaded.
NOT_RESULTS = (pulled.FILE_NAME, "flaketui-baseline.json", "trace.zip")


class _Download(NamedTuple):
    """Where `pull` got a file."""

    run: PulledRun
    artifact: PulledArtifact


def natural_order(name: str) -> str:
    """Return a sort key that puts run-2 before run-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


class Intake:
    """Adds files to a `Loaded`, and remembers enough of each to relate later files to it."""

    def __init__(
        self,
        loaded: Loaded,
        scoring: Scoring,
        on_file: Callable[[Path], None],
        left_out: Container[Path] = (),
        ahead: ReadAhead | None = None,
        twins: Mapping[Path, Set[str]] | None = None,
    ) -> None:
        self._loaded = loaded
        self._scoring = scoring
        self._on_file = on_file
        self._left_out = left_out
        self._ahead = ahead or ReadAhead()
        self._copies: dict[tuple[str, str | None], Copies] = defaultdict(Copies)
        self._pulled: dict[Path, PulledRun | None] = {}
        self._incomplete_ci_runs: set[tuple[str, int]] = set()
        self._task_logs: list[TaskLog] = []
        self._collisions = IdCollisions()
        self._twins, self._known_twins = Twins(), twins or {}
        self._reports = 0

    def take_file(self, path: Path, label: str, is_named: bool) -> bool:
        """Read the file, and say whether it is or holds a report, even a damaged one."""
        reports, faults = self._reports, len(self._loaded.unreadable)
        with self._errors_recorded(path):
            source = open_source(path, label, self._scoring)
            source.is_named = is_named
            self._take(source, _download_of(source, self._pulled_into(path.parent)), None)
        if self._reports > reports:
            self._loaded.files.append(path)
        return self._reports > reports or len(self._loaded.unreadable) > faults

    def finish(self) -> None:
        """Settle what only all the files together can show."""
        relate(self._task_logs, self._loaded.results)
        self._loaded.twins = self._twins.find(self._loaded.results)
        self._collisions.settle(self._loaded)
        self._loaded.results.compact()

    @contextlib.contextmanager
    def _errors_recorded(
        self, path: Path, propagated: tuple[type[Exception], ...] = ()
    ) -> Iterator[None]:
        """On an error, drop what the block added to the results, and list the file as damaged."""
        results = self._loaded.results
        first_run, reports = len(results.runs), self._reports
        try:
            yield
            return
        except propagated:
            raise
        except FlaketuiError as error:
            fault = error.with_traceback(None)
        except OSError as error:
            fault = file_error(error, path, "read")
        except (MemoryError, RecursionError):
            problem = "it is too large or too deeply nested for the available memory"
            fault = FlaketuiError(problem, "Split the results into several files.", file=path)
        fault.__cause__ = fault.__context__ = None  # They would keep the whole file in memory.
        if len(results.runs) > first_run:
            results.drop_runs_from(first_run)
        self._reports = reports
        self._loaded.unreadable.append(fault)

    def _pulled_into(self, folder: Path) -> PulledRun | None:
        """Return the CI run that `pull` saved in this folder, if it did."""
        if folder not in self._pulled:
            note = folder / pulled.FILE_NAME
            self._pulled[folder] = None
            if os.path.isfile(note):
                self._pulled[folder] = pulled.parse_pulled(note.read_bytes(), note)
        return self._pulled[folder]

    def _take(
        self, source: Source, download: _Download | None, allowance: "Allowance | None"
    ) -> None:
        self._on_file(source.path)
        if source.path.name in NOT_RESULTS and not source.is_named:
            return
        if source.head.startswith(_GZIP):
            from flaketui.readers.files.gzipped import unpacked

            source = unpacked(source, allowance)
        if registry.is_archive(source):
            self._take_archive(source, download, allowance)
        elif reader := registry.reader_for(source):
            self._read(source, download, reader)
        elif source.is_named and download is None:
            raise registry.not_results(source)
        elif error := unread.error_if_results(source):
            self._loaded.unread.append(error)
        elif unread.is_worth_naming(source):
            self._loaded.passed_over.append(source.path)

    def _take_archive(
        self, source: Source, download: _Download | None, allowance: "Allowance | None"
    ) -> None:
        from flaketui.readers.files import archives

        allowance = allowance or archives.Allowance.of(source)
        with archives.opened(source, allowance) as archive:
            source.archive = archive
            reader = registry.reader_for(source)
            if reader:
                self._read(source, download, reader)
            source.archive = None  # The two refer to each other, and cycles are not collected.
            if reader:
                return
            for member in sorted(archive.members, key=lambda each: natural_order(each.filename)):
                name = PurePosixPath(member.filename)
                if NEVER_SEARCHED.isdisjoint(name.parts) and not name.name.startswith("._"):
                    with self._errors_recorded(source.path, propagated=(archives.PastLimit,)):
                        inner = archive.source(member)
                        own = _download_of(inner, _pulled_beside(name, archive))
                        self._take(inner, own or download, allowance)

    def _read(self, source: Source, download: _Download | None, reader: Reader) -> None:
        loaded, results = self._loaded, self._loaded.results
        first_run = len(results.runs)
        self._reports += 1
        if source.path in self._left_out:
            loaded.notes[MADE_FROM_OTHERS].append(source.path)
            return
        copies = self._copies[source.label, download.run.name if download else None]
        source.earlier_parts = copies.identities
        is_retry = bool(download and download.artifact.retry) or _is_bazel_retry(source.path)
        try:
            _store(self._batches(reader, source), results, is_retry)
        except ChildGaveUp:
            results.drop_runs_from(first_run)
            _store(self._batches(reader, source), results, is_retry)
        runs = results.runs[first_run:]
        if any(run.trials for run in runs):
            is_copy = copies.is_copy(source, results, first_run)
        else:
            is_copy = COUNTED_ONCE in source.notes
        if is_copy:
            results.drop_runs_from(first_run)
            loaded.notes[COUNTED_ONCE].append(source.path)
            return
        if not any(run.trials for run in runs):
            loaded.without_trials.append(source.path)
        if not runs:  # The gate learns from its run that a label or a folder was expected.
            runs = [source.new_run()]
            results.start_run(runs[0])
        if source.is_summary:
            loaded.summaries.add(source.path)
        _note_attempt(runs, source.path, download)
        if download:
            self._date_from_ci(runs, download.run)
        if source.test_files is not None:
            self._collisions.note(source, runs[0], first_run)
            self._twins.note(first_run, reader.NAME, source.run_seconds)
        self._task_logs += source.task_logs
        self._loaded.is_scored |= source.is_scored
        for note in dict.fromkeys(source.notes):
            loaded.notes[note].append(source.path)

    def _batches(self, reader: Reader, source: Source) -> Iterator[TrialBatch]:
        if source.path in self._known_twins:
            return without_tests(self._known_twins[source.path], reader.read(source), source)
        return self._ahead.read(reader, source)

    def _date_from_ci(self, runs: list[Run], ci_run: PulledRun) -> None:
        """Give the runs the CI run's name, time and commit. Its gaps are told of once."""
        for run in runs:
            run.own_name = run.name
            run.name, run.time, run.commit = ci_run.name, ci_run.time, ci_run.commit
        # Once for each attempt, since a later attempt makes an earlier one's gaps irrelevant.
        attempt = ci_run.name, runs[0].ci_attempt if runs else 0
        if runs and ci_run.incomplete and attempt not in self._incomplete_ci_runs:
            self._incomplete_ci_runs.add(attempt)
            runs[0].incomplete = f"{runs[0].incomplete or ''} {ci_run.incomplete}".lstrip()


def _note_attempt(runs: list[Run], path: Path, download: _Download | None) -> None:
    """Tell runs that do not know it their CI attempt, from a name such as results-attempt-2."""
    named = _ATTEMPT.match(str(path))
    for run in runs:
        if named:
            run.ci_run, run.ci_attempt = run.ci_run or named[1], run.ci_attempt or int(named[2])
        elif download:
            run.ci_attempt = run.ci_attempt or (2 if download.artifact.retry else 1)


def _store(batches: Iterator[TrialBatch], results: Results, is_retry: bool) -> None:
    """Add all that a reader yields to the results."""
    indexes: dict[int, int] = {}  # Each run's index in the results, by its `id`.
    try:
        for run, trials in batches:
            if id(run) not in indexes:
                indexes[id(run)] = results.start_run(run)
            if is_retry:
                trials = [replace(trial, origin="retry") for trial in trials]
            results.add_all(trials, indexes[id(run)], redact=hide_in_trials)
    except MemoryError:
        pass  # Its traceback holds all that was parsed, which leaves no room to report it.
    else:
        return
    raise MemoryError


def _download_of(source: Source, run: PulledRun | None) -> _Download | None:
    """Find the file among a pulled run's artifacts, and label it with its matrix job."""
    artifact = run.artifacts.get(source.path.name) if run else None
    if run is None or artifact is None:
        return None
    source.label = "/".join(filter(None, (source.label, artifact.variant)))
    return _Download(run, artifact)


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
