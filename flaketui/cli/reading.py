"""How the commands read results."""

import contextlib
import math
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click

from flaketui.cli.output import tell
from flaketui.invocation import latest_run, results_in_default_locations
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import clip, one_line
from flaketui.model.words import count, some_of
from flaketui.readers.paths import Loaded, load
from flaketui.readers.registry import what_we_read
from flaketui.readers.source import Scoring

_Command = TypeVar("_Command", bound=Callable[..., Any])
_SCORING = "flaketui.scoring"
QUIET_SECONDS = 1.0
SECONDS_BETWEEN_LINES = 10.0


def reading_options(command: _Command) -> _Command:
    """Add --threshold and --scorer. Their values reach `read_paths`, not the command."""
    for flag, kind, metavar, described in (
        ("--threshold", float, "SCORE", "The lowest score that passes.  [default: 1]"),
        (
            "--scorer",
            str,
            "NAME",
            "The eval tool's scorer that decides a pass.  "
            "[default: its own verdict, or else every pass/fail scorer]",
        ),
    ):
        command = click.option(
            flag, type=kind, metavar=metavar, help=described, expose_value=False, callback=_remember
        )(command)
    return command


def _remember(context: click.Context, option: click.Parameter, value: Any) -> None:
    if value == "" or (isinstance(value, float) and not math.isfinite(value)):
        raise click.BadParameter(f"it cannot be {value!r}.")
    context.meta[_SCORING] = replace(_scoring(context), **{str(option.name): value})


def _scoring(context: click.Context | None) -> Scoring:
    scoring: Scoring = context.meta.get(_SCORING, Scoring()) if context else Scoring()
    return scoring


class Reading:
    """Reads results and reports how far it is. It may run in another thread than the command."""

    def __init__(self) -> None:
        self._scoring = _scoring(click.get_current_context(silent=True))
        self._status = "Reading the results"
        self._files = 0

    def read(self, paths: Sequence[str]) -> Loaded:
        loaded = load(paths, self._scoring, self._on_file)
        self._status = f"Judging {count(len(loaded.results.cases), 'case')}"
        return loaded

    def progress(self) -> str:
        return self._status

    def _on_file(self, path: Path) -> None:
        self._files += 1
        self._status = f"Reading file {self._files:,}: {one_line(clip(path.name, 50))}"


def read_paths(paths: Sequence[str]) -> Loaded:
    """Read results with the command's options, and show progress if it takes long."""
    reading = Reading()
    with _showing_progress(reading.progress):
        return reading.read(paths)


def read_whole(paths: Sequence[str]) -> Loaded:
    """Read results that are not ruled on. Raise unless there are some, and all are readable."""
    loaded = read_paths(paths)
    if loaded.unreadable:
        raise loaded.unreadable[0]
    if not loaded.files:
        raise FlaketuiError("there are no results", what_we_read(), file=some_of(paths))
    loaded.check_scoring()
    return loaded


def default_paths() -> tuple[str, ...]:
    """Return what the console opens when it is given no PATH, and say what was found."""
    if latest := latest_run():
        tell(f"Found the latest run, {Path(latest).name}.")
        return (latest,)
    found = results_in_default_locations(read_paths)
    if found:
        places = [f"{place} ({count(reports, 'report')})" for place, reports in found.items()]
        tell(f"Found {some_of(places, 10)}.")
    return tuple(found)


def required_default_paths() -> tuple[str, ...]:
    """Return the same, for a command that can do nothing without results."""
    if paths := default_paths():
        return paths
    problem = "there is no stored run, and no report in the usual folders"
    raise FlaketuiError(problem, "Give a PATH, or make results with `flaketui run`.")


@contextlib.contextmanager
def _showing_progress(status_line: Callable[[], str]) -> Iterator[None]:
    """Show progress once a load proves slow. It takes a thread, because one file can take long."""
    done = threading.Event()

    def show() -> None:
        if done.wait(QUIET_SECONDS):
            return
        if sys.stderr.isatty():
            _spin(status_line, done)
        while not done.wait(SECONDS_BETWEEN_LINES):
            tell(status_line())

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _spin(status_line: Callable[[], str], done: threading.Event) -> None:
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(status_line())) as status:
        while not done.wait(0.2):
            status.update(Text(status_line()))
