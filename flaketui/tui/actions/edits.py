"""Undoing staged edits, and writing them once the user has seen the diff."""

from functools import partial

from textual.content import Content

from flaketui.model.errors import FlaketuiError
from flaketui.model.text import short_path
from flaketui.model.words import some_of
from flaketui.triage.staging import ChangedOnDiskError, PendingWrite
from flaketui.tui.actions.merge import offer_merge
from flaketui.tui.content import (
    lines,
    styled,
)
from flaketui.tui.dialogs import Choice, PageDialog
from flaketui.tui.ruling_text import file_diff, ruling_line
from flaketui.tui.screens.base import FullScreen
from flaketui.tui.styles import (
    BAD,
    GOOD,
    MUTED,
    WARNING,
)

_NO_CHANGE = "The edits leave the files as they are."


def undo(screen: FullScreen) -> None:
    if step := screen.triage.undo():
        screen.redraw()
        screen.say(f"Undone: {step.description}")
    else:
        screen.refuse("No edit is staged, so there is nothing to undo.")


def write(screen: FullScreen) -> None:
    """Show what would be written, and write it if the user accepts."""
    screen.follow_disk()
    if screen.triage.is_in_conflict:
        offer_merge(screen)
        return
    try:
        pending = screen.triage.prepare_write()
    except FlaketuiError as error:
        _refuse_to_write(screen, error)
        return
    if not screen.triage.steps:
        screen.refuse("No edit is staged, so there is nothing to write.")
        return
    heading = f"Write {' and '.join(short_path(change.path) for change in pending.changes)}"
    accept = Choice("write", partial(_write_accepted, screen, pending))
    diff = file_diff(pending.changes) or styled(_NO_CHANGE, MUTED)
    screen.app.push_screen(PageDialog(heading, diff, _consequences(pending), accept))


def _write_accepted(screen: FullScreen, pending: PendingWrite) -> None:
    try:
        screen.triage.write(pending)
    except ChangedOnDiskError:
        write(screen)  # The user has not seen the diff against this version.
    except FlaketuiError as error:
        _refuse_to_write(screen, error)
    else:
        screen.redraw()
        screen.say(_written(screen, pending) if pending.changes else _NO_CHANGE, GOOD)


def _written(screen: FullScreen, pending: PendingWrite) -> str:
    files = " and ".join(short_path(change.path) for change in pending.changes)
    if not screen.triage.can_commit:
        return f"Written: {files}."
    return f"Written: {files}. {screen.session.keys['commit']} commits that, and nothing else."


def _refuse_to_write(screen: FullScreen, error: FlaketuiError) -> None:
    screen.refuse(f"{error} Your edits stay staged." if screen.triage.steps else error)


def _consequences(pending: PendingWrite) -> Content:
    rows = [ruling_line(pending.result.ruling, "Afterwards: ")]
    if pending.clashes:
        clash = f"The file changed on disk, also in {some_of(pending.clashes)}."
        rows.append(styled(f"{clash} Writing replaces that change with yours.", f"bold {BAD}"))
    elif pending.changed_on_disk:
        rows.append(
            styled("The file changed on disk. Those changes are kept, beside yours.", WARNING)
        )
    return lines(rows)
