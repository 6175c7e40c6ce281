"""Committing the policy and the baseline, once the user has seen the message and the diff."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Input, Static

from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line, short_path
from flaketui.store.git.branches import current_branch
from flaketui.triage.committing import Commit, CommitRefusedError, prepare_commit
from flaketui.tui.content import paragraphs, styled
from flaketui.tui.dialogs import Dialog, PageDialog
from flaketui.tui.ruling_text import file_diff
from flaketui.tui.screens.base import FullScreen
from flaketui.tui.styles import BAD, GOOD
from flaketui.tui.terminal import with_the_terminal
from flaketui.tui.widgets.page import Page


class _CommitDialog(Dialog):
    """The subject, which can be edited, above the rest of the message and the diff."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,pagedown", "scroll_page(5)"),
        Binding("up,pageup", "scroll_page(-5)"),
    ]

    def __init__(self, commit: Commit, make: Callable[[str], object]) -> None:
        branch = current_branch(commit.repo) or "a detached HEAD"
        super().__init__(f"Commit only {_names(commit)}, on {branch}", accept="commit")
        self._commit, self._make = commit, make
        self._subject = Input(commit.subject, compact=True, select_on_focus=False)
        self._page = Page(paragraphs([styled(commit.body.strip()), file_diff(commit.changes)]))
        self._page.can_focus = False

    def contents(self) -> Sequence[Widget]:
        label = Static(styled("Subject  "), classes="-current")
        return Horizontal(label, self._subject, classes="field intro"), self._page

    def action_scroll_page(self, rows: int) -> None:
        self._page.scroll_by(rows)

    def on_input_submitted(self) -> None:
        self.action_accept()

    def action_accept(self) -> None:
        if self.close():
            self._make(one_line(self._subject.value, 1000).strip() or self._commit.subject)


def commit(screen: FullScreen) -> None:
    """Offer to commit the policy and the baseline, once all edits are written."""
    if screen.triage.steps:
        screen.refuse(f"Your edits are not written yet. {screen.session.keys['write']} does that.")
        return
    try:
        prepared = prepare_commit(screen.triage.workspace)
    except FlaketuiError as error:
        screen.refuse(error)
        return
    screen.app.push_screen(_CommitDialog(prepared, partial(_make, screen, prepared)))


def _make(screen: FullScreen, prepared: Commit, subject: str) -> None:
    def make() -> str:
        print(f"Committing {_names(prepared)}…", flush=True)
        return prepared.make(subject)

    try:
        made = with_the_terminal(screen.app, make)
    except CommitRefusedError as error:
        page = PageDialog("Commit", styled(error.printed), styled(str(error), BAD), is_log=True)
        screen.app.push_screen(page)
        return
    screen.triage.forget_writes()
    screen.redraw_bars()
    screen.say(f"Committed {made}: {subject}", GOOD)


def _names(prepared: Commit) -> str:
    return one_line(" and ".join(short_path(change.path) for change in prepared.changes))
