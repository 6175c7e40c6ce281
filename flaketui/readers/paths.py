"""From the PATH arguments to trials: files, folders, globs and LABEL=PATH."""

import contextlib
import gc
import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from flaketui.model.errors import FlaketuiError, file_error
from flaketui.model.results import Run
from flaketui.model.text import encodable
from flaketui.readers.intake import NEVER_SEARCHED, Intake, natural_order
from flaketui.readers.loaded import Loaded
from flaketui.readers.source import Scoring

__all__ = ["Loaded", "load", "load_files", "without_cycle_collection"]

_SHORT_HASH = 7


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
    loaded = Loaded()
    intake = Intake(loaded, scoring or Scoring(), on_file)
    was_report: dict[str, bool] = {}  # by real path, so that a file reached twice counts once
    for argument in arguments:
        loaded.first_runs.append(len(loaded.results.runs))
        label, pattern = _split_label(argument)
        found = False
        for path in _files(pattern, loaded):
            real = os.path.realpath(path)
            is_named = path == Path(pattern)
            if real not in was_report or (is_named and not was_report[real]):
                was_report[real] = intake.take_file(path, label, is_named)
            found |= was_report[real]
        if not found:
            loaded.empty_paths.append(argument)
    _expand_short_commits(loaded.results.runs)
    return loaded


@without_cycle_collection()
def load_files(files: Iterable[Path]) -> Loaded:
    """Read those of the files that are reports, as if they had been found in a folder."""
    loaded = Loaded()
    intake = Intake(loaded, Scoring(), lambda _: None)
    for path in files:
        intake.take_file(path, label="", is_named=False)
    return loaded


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


def _files(pattern: str, loaded: Loaded) -> Iterator[Path]:
    if os.path.isdir(pattern):
        yield from _walk(pattern, loaded)
    elif os.path.exists(pattern):
        yield Path(pattern)
    elif re.search(r"[*?\[]", pattern):
        for match in sorted(glob.glob(pattern, recursive=True), key=natural_order):
            if os.path.isdir(match):
                yield from _walk(match, loaded)
            elif os.path.isfile(match):
                yield Path(match)
    else:
        fix = "Check the path, and that the tests wrote their results there."
        raise FlaketuiError("no such file or folder", fix, file=pattern or '""')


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
            # "._name" is macOS's metadata. A dangling link is kept, to be reported.
            if not name.startswith("._") and (os.path.isfile(path) or not os.path.exists(path)):
                yield path
