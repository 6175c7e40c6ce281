"""From the PATH arguments to trials: files, folders, globs and LABEL=PATH."""

import contextlib
import gc
import glob
import os
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence, Set
from pathlib import Path
from typing import NamedTuple

from flaketui.model.errors import FlaketuiError, file_error
from flaketui.model.run import Folder, Run
from flaketui.model.text import encodable
from flaketui.readers.files.read_ahead import reading_ahead
from flaketui.readers.intake import NEVER_SEARCHED, NOT_RESULTS, Intake, natural_order
from flaketui.readers.loaded import Loaded
from flaketui.readers.overlap.copies import redundant_summaries
from flaketui.readers.source import Scoring

__all__ = ["Loaded", "files_under", "load", "load_files", "without_cycle_collection"]

_SHORT_HASH = 7


class _Match(NamedTuple):
    """A file or a folder that an argument stands for."""

    name: str
    is_folder: bool
    files: list[Path]

    @property
    def is_zip_to_search(self) -> bool:
        path = Path(self.name)
        return path.suffix.lower() == ".zip" and path.name not in NOT_RESULTS


class _Argument(NamedTuple):
    """A PATH or LABEL=PATH, with all that it matches."""

    text: str
    label: str
    pattern: str
    matches: list[_Match]


@contextlib.contextmanager
def without_cycle_collection() -> Iterator[None]:
    """Pause the garbage collector: reading makes millions of objects, and hardly a cycle."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@without_cycle_collection()
def load(
    arguments: Iterable[str],
    scoring: Scoring | None = None,
    on_file: Callable[[Path], None] = lambda _: None,
) -> Loaded:
    """Read the results that the PATH arguments name. `on_file` is told of each file."""
    arguments, scoring = list(arguments), scoring or Scoring()
    loaded = _load(arguments, scoring, on_file, left_out=(), twins={})
    # Only the whole can show that a report is redundant. A pipe cannot be read again.
    if (loaded.summaries or loaded.twins) and all(map(os.path.isfile, loaded.files)):
        redundant, twins = redundant_summaries(loaded), loaded.twins
        if redundant or twins:
            del loaded
            return _load(arguments, scoring, on_file, redundant, twins)
    return loaded


def _load(
    arguments: list[str],
    scoring: Scoring,
    on_file: Callable[[Path], None],
    left_out: Container[Path],
    twins: Mapping[Path, Set[str]],
) -> Loaded:
    loaded = Loaded(scoring=scoring)
    expanded = [_expand(argument, loaded) for argument in arguments]
    every_file = [file for each in expanded for match in each.matches for file in match.files]
    with reading_ahead(every_file) as ahead:
        intake = Intake(loaded, scoring, on_file, left_out, ahead, twins)
        was_report: dict[str, bool] = {}  # by real path, so that a file reached twice counts once
        for argument in expanded:
            _take_argument(argument, intake, loaded, was_report)
    _expand_short_commits(loaded.results.runs)
    intake.finish()
    loaded.results.count_expected_failures()
    return loaded


def _expand(argument: str, loaded: Loaded) -> _Argument:
    label, pattern = _split_label(argument)
    matches = [
        _Match(name, True, list(_walk(name, loaded)))
        if os.path.isdir(name)
        else _Match(name, False, [Path(name)])
        for name in _matches(pattern)
    ]
    return _Argument(argument, label, pattern, matches)


def _take_argument(
    argument: _Argument, intake: Intake, loaded: Loaded, was_report: dict[str, bool]
) -> None:
    """Read the argument's files, and note its folders, or else that it held no report."""
    runs = loaded.results.runs
    loaded.first_runs.append(len(runs))
    reports, folders = 0, []
    for match in argument.matches:
        first, inside = len(runs), 0
        is_named = not match.is_folder and match.name == argument.pattern
        for path in match.files:
            real = os.path.realpath(path)
            if real not in was_report or (is_named and not was_report[real]):
                was_report[real] = intake.take_file(path, argument.label, is_named)
            inside += was_report[real]
        reports += inside
        # Reports that added no run were counted elsewhere, or are named as unreadable.
        is_accounted_for = inside and len(runs) == first
        is_job = match.is_folder or (match.is_zip_to_search and not is_named)
        # "**" matches every folder on the way to the reports.
        if is_job and not is_accounted_for and "**" not in argument.pattern:
            folders.append(Folder(argument.text, match.name, range(first, len(runs))))
    if reports:
        loaded.folders += folders
    else:
        loaded.empty_paths.append(argument.text)


@without_cycle_collection()
def load_files(files: Sequence[Path]) -> Loaded:
    """Read those of the files that are reports, as if they had been found in a folder."""
    loaded = _load_files(files, twins={})
    return _load_files(files, loaded.twins) if loaded.twins else loaded


def _load_files(files: Sequence[Path], twins: Mapping[Path, Set[str]]) -> Loaded:
    loaded = Loaded()
    intake = Intake(loaded, Scoring(), lambda _: None, twins=twins)
    for path in files:
        intake.take_file(path, label="", is_named=False)
    intake.finish()
    return loaded


def files_under(arguments: Iterable[str]) -> Iterator[Path]:
    """Yield the files that `load` would look at. A PATH that is not there has none."""
    for argument in arguments:
        with contextlib.suppress(FlaketuiError):
            for match in _expand(argument, Loaded()).matches:
                yield from match.files


def _expand_short_commits(runs: list[Run]) -> None:
    """Some tools record a short hash, which must not pass for another commit than the long one."""
    by_start = {
        run.commit[:_SHORT_HASH]: run.commit for run in runs if run.commit and len(run.commit) >= 40
    }
    for run in runs:
        whole = by_start.get((run.commit or "")[:_SHORT_HASH])
        if whole and run.commit and whole.startswith(run.commit):
            run.commit = whole


def _split_label(argument: str) -> tuple[str, str]:
    """Split LABEL=PATH, unless a file really has that name."""
    match = re.fullmatch(r"([^=/\\]+)=(.+)", argument)
    if match is None or os.path.exists(argument) or next(glob.iglob(argument), None):
        return "", argument
    return encodable(match[1]), os.path.expanduser(match[2])


def _matches(pattern: str) -> list[str]:
    """Return the files and folders that a PATH stands for."""
    if os.path.exists(pattern):
        return [pattern]
    if not re.search(r"[*?\[]", pattern):
        fix = "Check the path, and that the tests wrote their results there."
        raise FlaketuiError("no such file or folder", fix, file=pattern or '""')
    matches = sorted(glob.glob(pattern, recursive=True), key=natural_order)
    matches += _dead_ends(pattern)
    return [match for match in matches if os.path.isdir(match) or _is_file(match)]


def _dead_ends(pattern: str) -> Iterator[str]:
    """Yield the folders that a glob could not enter, so that each is reported as unreadable."""
    for parent in map(str, Path(pattern).parents):
        # Beyond "**", any broken link in the project would match.
        if glob.has_magic(parent) and "**" not in parent:
            for match in sorted(glob.glob(parent)):
                is_closed = os.path.isdir(match) and not os.access(match, os.R_OK | os.X_OK)
                if is_closed or not os.path.exists(match):
                    yield match


def _is_file(path: str | Path) -> bool:
    """A link to nothing counts, so that it is reported. A pipe or a device does not."""
    return os.path.isfile(path) or not os.path.exists(path)


def _walk(top: str, loaded: Loaded) -> Iterator[Path]:
    def unlisted(error: OSError) -> None:
        loaded.unreadable.append(file_error(error, Path(error.filename), "list"))

    visited: set[str] = set()  # links are followed, and may loop
    for folder, subfolders, names in os.walk(top, onerror=unlisted, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(set(subfolders) - NEVER_SEARCHED, key=natural_order)
        for name in sorted(names, key=natural_order):
            path = Path(folder, name)
            # "._name" is macOS's metadata.
            if not name.startswith("._") and _is_file(path):
                yield path
