"""Undoing staged edits, and writing them once the user has seen the diff."""

from functools import partial

from textual.content import Content

from flaketui.model.errors import FlaketuiError
from flaketui.model.text import short_path
from flaketui.model.words import some_of
from flaketui.triage.staging import ChangedOnDiskError, PendingWrite
from flaketui.tui.content import (
    and_more,
    lines,
    styled,
)
from flaketui.tui.dialogs import Choice, PageDialog
from flaketui.tui.ruling_text import ruling_line
from flaketui.tui.screens.base import FullScreen
from flaketui.tui.styles import (
    BAD,
    GOOD,
    MUTED,
    WARNING,
)

_DIFF_STYLES = {"+": GOOD, "-": BAD, "@": MUTED}
_MAX_DIFF_LINES = 2_000
_NO_CHANGE = "The edits leave the files as they are."


def undo(screen: FullScreen) -> None:
    if step := screen.triage.undo():
        screen.redraw()
        screen.say(f"Undone: {step.description}")
    else:
        screen.refuse("No edit is staged, so there is nothing to undo.")


def write(screen: FullScreen) -> None:
    """Show what would be written, and write it if the user accepts."""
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
    screen.app.push_screen(PageDialog(heading, _diff(pending), _consequences(pending), accept))


def _write_accepted(screen: FullScreen, pending: PendingWrite) -> None:
    try:
        screen.triage.write(pending)
    except ChangedOnDiskError:
        write(screen)  # The user has not seen the diff against this version.
    except FlaketuiError as error:
        _refuse_to_write(screen, error)
    else:
        screen.redraw()
        written = f"Written. To commit it: {screen.triage.commit_command()}"
        screen.say(written if pending.changes else _NO_CHANGE, GOOD)


def _refuse_to_write(screen: FullScreen, error: FlaketuiError) -> None:
    screen.refuse(f"{error} Your edits stay staged." if screen.triage.steps else error)


def _diff(pending: PendingWrite) -> Content:
    diff = []
    for change in pending.changes:
        if len(pending.changes) > 1:
            diff.append(f"@@ {short_path(change.path)}")
        diff += change.diff
    rows = [styled(line, _DIFF_STYLES.get(line[:1], "")) for line in diff[:_MAX_DIFF_LINES]]
    rows += and_more(len(diff), _MAX_DIFF_LINES, "more lines")
    return lines(rows) if rows else styled(_NO_CHANGE, MUTED)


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
