"""`flaketui console`, and how other commands open the console."""

import gc
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from flaketui.cli import options
from flaketui.cli.large_input import is_large
from flaketui.cli.main import COMMANDS
from flaketui.cli.output import has_terminal, tell
from flaketui.cli.reading import Reading, default_paths, read_paths, reading_options
from flaketui.gate.exits import UNUSABLE
from flaketui.invocation import earlier_runs, open_workspace
from flaketui.model.errors import FlaketuiError, did_you_mean
from flaketui.project import FileKind
from flaketui.store.runs import USUAL_RUNS
from flaketui.store.settings import read_user_settings
from flaketui.triage.targets import require_case
from flaketui.workspace import GateOptions, Purpose, Workspace


@click.command("console")
@click.argument("paths", nargs=-1, metavar="[PATH...]")
@options.gate_options
@options.pooled
@reading_options
@click.option("--case", metavar="ID", help="Start on this case.")
@click.option("--suite", type=options.FILE, help="The suite from which the r key runs more trials.")
@options.provider
@click.option(
    "--runs",
    type=click.IntRange(min=1),
    default=USUAL_RUNS,
    show_default=True,
    metavar="N",
    help="The number of trials that the r key adds.",
)
def command(
    paths: tuple[str, ...],
    gating: GateOptions,
    pooled: bool,
    case: str | None,
    suite: Path | None,
    provider: str | None,
    runs: int,
) -> None:
    """Open results in the console. You can leave this word out.

    Without a PATH, it opens the latest run that flaketui made in this repository. If there is
    none, it looks for results in the usual folders.
    """
    recipe = options.recipe_of(suite, provider)
    if paths and not os.path.exists(paths[0]) and (fix := did_you_mean(paths[0], COMMANDS, "")):
        raise FlaketuiError("no such command, file or folder", fix, file=paths[0])
    if not paths:
        paths = default_paths()
        gating = replace(gating, history=gating.history or earlier_runs(paths))
    gating = replace(gating, pooled=pooled)
    # A large input is read behind the first frame.
    reading = Reading() if has_terminal() and is_large([*paths, *gating.history]) else None

    def load() -> Workspace:
        read = reading.read if reading else read_paths
        files: list[FileKind] = ["quarantine", "baseline"]
        workspace = open_workspace(
            paths, gating, Purpose.BROWSE, may_create=files, read=read, may_conflict=True
        )
        if case is not None:
            require_case(case, workspace)
        return workspace

    _open(load, reading.progress if reading else None, case=case, recipe=recipe, runs=runs)


def open_console(workspace: Workspace, **opening: Any) -> None:
    """Open the console on results that are already read. `opening` are fields of `Opening`."""
    _open(lambda: workspace, None, **opening)


def _open(
    read: Callable[[], Workspace], progress: Callable[[], str] | None, **opening: Any
) -> None:
    gc.disable()  # Starting makes many objects, and almost no garbage.
    try:
        from flaketui.tui.app import Console
        from flaketui.tui.session import Opening

        console = Console(read, read_user_settings(), Opening(**opening), progress)
        if not has_terminal():
            fix = "In a script or in CI, use `flaketui report PATH` or `flaketui gate PATH`."
            raise FlaketuiError("the console needs a terminal", fix)
        console.when_shown = _resume_garbage_collection
        console.run_in_terminal()
    finally:
        gc.enable()
    for line in console.exit_messages():
        tell(line)
    if console.ending_signal:
        sys.exit(128 + console.ending_signal)
    if console.failure:
        raise console.failure
    if opening.get("job") and console.session and console.session.run_failure:
        raise console.session.run_failure
    if console.return_code:
        sys.exit(UNUSABLE)


def _resume_garbage_collection() -> None:
    """Collect only new objects, since scanning a million trials' would make the keys stutter."""
    gc.freeze()
    gc.enable()
