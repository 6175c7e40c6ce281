"""Opening a workspace for this process: its current folder, its clock and its environment.

Only the ways in use this module. Everything below it is handed these facts.
"""

import os
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, date, datetime
from pathlib import Path

from flaketui.project import FileKind, Project
from flaketui.readers.paths import Loaded, load
from flaketui.workspace import GateOptions, Purpose, Workspace


def today() -> date:
    return datetime.now(UTC).date()


def open_workspace(
    paths: Sequence[str],
    options: GateOptions,
    purpose: Purpose = Purpose.GATE,
    *,
    may_create: Collection[FileKind] = (),
    fixing: Sequence[str] = (),
    read: Callable[[Sequence[str]], Loaded] = load,
) -> Workspace:
    """Read and rule on `paths`. `Project` and `Workspace` explain the arguments."""
    project = Project(Path.cwd(), options.quarantine, options.baseline, may_create)
    attempt = os.environ.get("GITHUB_RUN_ATTEMPT", "")
    ci_attempt = int(attempt) if attempt.isdecimal() else 1
    return Workspace(project, paths, options, purpose, today, ci_attempt, fixing, read)
