"""How the commands read results."""

import contextlib
import math
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click

from flaketui.cli.output import tell
from flaketui.model.text import clip, one_line
from flaketui.model.words import count, some_of
from flaketui.readers.default_locations import usual_places
from flaketui.readers.paths import Loaded, load
from flaketui.readers.source import Scoring
from flaketui.store.git.repo import Repo
from flaketui.store.runs import RunStore

_Command = TypeVar("_Command", bound=Callable[..., Any])
_SCORING = "flaketui.scoring"
QUIET_SECONDS = 1.0
SECONDS_BETWEEN_LINES = 10.0


def reading_options(command: _Command) -> _Command:
    """For every command that reads results. They reach `read_paths`, not the command."""
    for flag, kind, metavar, described in (
        ("--threshold", float, "SCORE", "The lowest score that passes.  [default: 1]"),
        (
            "--scorer",
            str,
            "NAME",
            "The scorer that decides.  [default: the tool's own verdict, or its first scorer]",
        ),
    ):
        command = click.option(
            flag, type=kind, metavar=metavar, help=described, expose_value=False, callback=_keep
        )(command)
    return command


def _keep(context: click.Context, option: click.Parameter, value: Any) -> None:
    if value == "" or (isinstance(value, float) and not math.isfinite(value)):
        raise click.BadParameter(f"it cannot be {value!r}.")
    context.meta[_SCORING] = replace(_scoring(context), **{str(option.name): value})


def _scoring(context: click.Context | None) -> Scoring:
    scoring: Scoring = context.meta.get(_SCORING, Scoring()) if context else Scoring()
    return scoring


class Reading:
    """It may be used in another thread than the command's."""

    def __init__(self) -> None:
        self._scoring = _scoring(click.get_current_context(silent=True))
        self._said = "Reading the results"
        self._files = 0

    def read(self, paths: Sequence[str]) -> Loaded:
        loaded = load(paths, self._scoring, self._on_file)
        self._said = f"Judging {count(len(loaded.results.cases), 'case')}"
        return loaded

    def progress(self) -> str:
        return self._said

    def _on_file(self, path: Path) -> None:
        self._files += 1
        self._said = f"Reading file {self._files:,}: {one_line(clip(path.name, 50))}"


def read_paths(paths: Sequence[str]) -> Loaded:
    reading = Reading()
    with _telling(reading.progress):
        return reading.read(paths)


def default_paths() -> tuple[str, ...]:
    """What the console opens when it is given no PATH."""
    repo = Repo.around(Path.cwd())
    if latest := RunStore(repo).latest_results():
        return (str(latest),)
    for folder in dict.fromkeys((repo.here, repo.root)):
        found = {}
        for place in map(os.path.relpath, usual_places(folder)):
            loaded = read_paths([place])
            is_other_file = os.path.isfile(place) and not loaded.files
            if not loaded.empty_paths and not is_other_file:
                found[place] = f"{place} ({count(len(loaded.files), 'report')})"
        if found:
            tell(f"Found {some_of(list(found.values()), 10)}.")
            return tuple(found)
    return ()


def earlier_runs(paths: Sequence[str]) -> tuple[str, ...]:
    """If `paths` is the latest stored run, those of the same suite before it."""
    store = RunStore(Repo.around(Path.cwd()))
    suite = next((each.suite for each in store.recipes() if (each.results,) == tuple(paths)), None)
    return tuple(map(str, store.results(suite)[1:])) if suite else ()


@contextlib.contextmanager
def _telling(said: Callable[[], str]) -> Iterator[None]:
    """Silent for a short load. It has a thread, because one file can take long."""
    done = threading.Event()

    def show() -> None:
        if done.wait(QUIET_SECONDS):
            return
        if sys.stderr.isatty():
            _spin(said, done)
        while not done.wait(SECONDS_BETWEEN_LINES):
            tell(said())

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _spin(said: Callable[[], str], done: threading.Event) -> None:
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(said())) as status:
        while not done.wait(0.2):
            status.update(Text(said()))
