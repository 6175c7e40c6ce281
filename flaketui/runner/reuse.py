"""Knowing when stored trials still apply, and finding them."""

import contextlib
import glob
import hashlib
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

import msgspec

from flaketui.fileio.hashing import digest
from flaketui.model.errors import FlaketuiError, file_error
from flaketui.model.trial import Header, Trial
from flaketui.readers.formats.record_migration import migrated
from flaketui.runner.project_files import Fingerprints, ProjectFiles
from flaketui.runner.records import RecordWriter, read_header, read_trials
from flaketui.runner.suite.cases import Case
from flaketui.runner.suite.loading import Suite
from flaketui.runner.suite_executor import Setup
from flaketui.store.git.repo import Repo

_WATCHED = Fingerprints("watch", None)  # the setup has the hashes of those files


def setup_hash(suite: Suite, setup: Setup, results: Path, *, is_recording: bool) -> str:
    """Return a hash of all that shapes an answer or its grade, outside the case itself."""
    settings = suite.settings
    tools = [
        [each for each in msgspec.structs.astuple(tool) if not callable(each)]
        for tool in settings.tools
    ]
    recordings = suite.recordings
    # Only where they are used, so that other suites' stored runs keep their hash.
    optional = {
        "judge": setup.judge and settings.judge and [setup.judge, settings.judge.params],
        "tools": [tools, settings.turn_limit] if tools else None,
        "clock": settings.clock and settings.clock.isoformat(),
        # The file grows during a run that records, which must still be able to resume.
        "recordings": is_recording or (recordings.is_file() and _file_hash(recordings)),
    }
    return digest(
        {
            "provider": setup.provider,
            "settings": [settings.system, settings.prompt, settings.vars, settings.params],
            "code": sorted({_file_hash(Path(file)) for file in setup.code}),
            "watched": {name: _file_hash(path) for name, path in _watched(suite, results)},
            **{key: value for key, value in optional.items() if value},
        }
    )


def project_fingerprints(suite: Suite, repo: Repo, left_out: Collection[Path]) -> Fingerprints:
    """Return the fingerprints of the files that may shape an answer, beyond the setup's."""
    if suite.settings.watch:
        return _WATCHED
    found = [ProjectFiles(repo, left_out).fingerprints()]
    folder = suite.path.absolute().parent
    if repo.relative(folder) is None:  # the user's code may be beside the suite
        found.append(ProjectFiles(Repo.around(folder), left_out).fingerprints())
    if not all(each.files for each in found):
        return Fingerprints(None, None)
    return Fingerprints(*map(digest, zip(*found, strict=True)))


def _watched(suite: Suite, results: Path) -> Iterator[tuple[str, Path]]:
    folder = suite.path.parent
    for pattern in suite.settings.watch:
        names = glob.glob(pattern, root_dir=folder, recursive=True)
        if not names:  # a typo would have stale trials reused
            problem, fix = f'"{pattern}" matches no file', "Paths start at the suite's folder."
            raise FlaketuiError(problem, fix, file=suite.path, place="watch")
        for name in names:
            inside = glob.glob(
                os.path.join(glob.escape(name), "**"), root_dir=folder, recursive=True
            )
            for each in map(Path, (name, *inside)):
                path = folder / each
                is_noise = "__pycache__" in each.parts or path.resolve() == results.resolve()
                if path.is_file() and not is_noise:
                    yield each.as_posix(), path


def _file_hash(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise file_error(error, path, "read") from error


def reusable(
    stored: Iterable[Path],
    records: RecordWriter,
    cases: Mapping[str, Case],
    wanted: Mapping[str, int],
) -> Iterator[Trial]:
    """Yield up to `wanted` trials of each case, each answer once, and none that `records` has.

    A file holds the first so many answers that a run got for a case, in their order. So an answer
    is known by its run, its case and its position, however often it has been copied.
    """
    left = dict(wanted)
    taken = Counter(source for source, _ in _answers(records.path, records.header.run, cases))
    for path in stored:
        header = read_header(path)
        if header is None or not _applies(header, records.header) or not any(left.values()):
            continue
        seen: Counter[tuple[str | None, str]] = Counter()
        with contextlib.suppress(FlaketuiError):  # a damaged file only means more calls
            for source, trial in _answers(path, header.run, cases):
                seen[source] += 1
                if seen[source] > taken[source] and left.get(trial.case):
                    taken[source] += 1
                    left[trial.case] -= 1
                    current = migrated(trial, header)
                    yield msgspec.structs.replace(current, reused=True, reused_from=source[0])


def _applies(stored: Header, own: Header) -> bool:
    """Say whether another run tested the same thing as this one."""
    has_same_files = own.files is not None and own.files in (_WATCHED.files, stored.files)
    return stored.run != own.run and stored.setup == own.setup and has_same_files


def _answers(
    path: Path, run: str | None, cases: Mapping[str, Case]
) -> Iterator[tuple[tuple[str | None, str], Trial]]:
    """Yield the file's reusable trials, each with the run that paid for it and its case."""
    for trial in read_trials(path):
        is_current = trial.case in cases and trial.hash == cases[trial.case].hash
        if is_current and trial.origin == "planned" and trial.outcome in ("pass", "fail"):
            yield (trial.reused_from or run, trial.case), trial
