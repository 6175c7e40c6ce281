"""Opening the failing line, the case or the entry in the user's editor."""

import contextlib
import os
import shutil
import subprocess
from functools import partial
from pathlib import Path

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.experiments.reruns import SuiteSource
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.store.toml.statements import line_of
from flaketui.triage import locating
from flaketui.triage.locating import Location
from flaketui.tui.screens.cases import CasesScreen
from flaketui.tui.terminal import with_the_terminal


def edit(screen: CasesScreen) -> None:
    """Open the case under the cursor in the user's editor."""
    key, keys = screen.panes.active.case, screen.session.keys
    if key is None:
        screen.refuse("This pane is empty, so there is nothing to open.")
        return
    if screen.session.run_progress:  # They would stall, and be of two versions of the code.
        screen.refuse(f"Trials are being run. {keys['rerun']} stops them.")
        return
    try:
        location = _location(screen, key)
        _open(screen, location)
    except FlaketuiError as error:
        screen.refuse(error)
        return
    next_step = "" if screen.panes.on_entries else f" {keys['rerun']} runs the case again."
    screen.say(f"Opened {location}.{next_step}")
    screen.follow_disk()


def _location(screen: CasesScreen, key: CaseKey) -> Location:
    workspace = screen.triage.workspace
    if screen.panes.on_entries:
        if key.id not in workspace.ruling.policy.quarantine:
            fix = f"{screen.session.keys['write']} writes it."
            raise FlaketuiError("That entry is not in the file yet", fix)
        line = line_of(workspace.stored.policy_text, ("quarantine", key.id))
        return Location(workspace.policy_path, line or 1)
    case = screen.triage.ruling.verdicts[key]
    if location := locating.failing_line(case, workspace.repo):
        return location
    file = _file_in_suite(screen, case) or locating.source_file(case, workspace.repo)
    if file is None:
        problem = f"The results name no file of this project for {key.label}"
        raise FlaketuiError(problem, "Open the console in the project, or give --suite.")
    return locating.definition(key.id, file)


def _file_in_suite(screen: CasesScreen, case: CaseVerdict) -> Path | None:
    with contextlib.suppress(FlaketuiError):
        source = screen.session.reruns.sources([case.key])[case.key]
        if isinstance(source, SuiteSource):
            return source.suite.cases[case.key.id].file
    return None


def _open(screen: CasesScreen, location: Location) -> None:
    editor = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not editor:
        raise FlaketuiError(f"It is at {location}", "Set $VISUAL or $EDITOR to open it from here.")
    program, *arguments = locating.editor_command(editor, location)
    command = [shutil.which(os.path.expanduser(program)) or program, *arguments]
    try:
        ended = with_the_terminal(screen.app, partial(subprocess.run, command, check=False))
    except OSError as error:
        problem = f"{program} cannot be started ({error.strerror})"
        raise FlaketuiError(problem, f"Check $VISUAL and $EDITOR. It is at {location}.") from error
    if ended.returncode:
        raise FlaketuiError(f"{program} exited with {ended.returncode}, on {location}")
