"""What both full screens have: the ruling on top, a line for news, and staging and writing."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.content import Content
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Input, Static

from flaketui.gate.ruling import Ruling
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import short_path
from flaketui.model.words import count, some_of
from flaketui.triage.staging import ChangedOnDiskError, PendingWrite, Step
from flaketui.tui.case_content import ruling_line
from flaketui.tui.content import BAD, GOOD, MUTED, WARY, lines, shown
from flaketui.tui.keys import Scope
from flaketui.tui.screens.dialogs import Form, FormDialog, PageDialog
from flaketui.tui.screens.help import help_page
from flaketui.tui.session import Session
from flaketui.tui.widgets.bars import Hint, HintLine, TopLine

_DIFF_STYLES = {"+": GOOD, "-": BAD, "@": MUTED}
_MOST_DIFF_LINES = 2_000


class FullScreen(Screen[None], inherit_bindings=False):
    SCOPES: ClassVar[tuple[Scope, ...]]
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]  # noqa: RUF012 - Textual's own

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.triage = session.triage
        self.keys = session.keys
        self._top_line = TopLine()
        self._news = Static(id="news")
        self._hint_line = HintLine(session.keys)
        self._ruling_shown: Ruling | None = None

    def body(self) -> Sequence[Widget]:
        raise NotImplementedError

    def hints(self) -> Sequence[Hint]:
        raise NotImplementedError

    def status(self) -> list[str]:
        staged = len(self.triage.steps)
        stale = self.triage.is_stale and f"file changed on disk: see {self.keys['write']}"
        said = [self.session.run_progress, stale, staged and f"{count(staged, 'edit')} staged"]
        return [each for each in said if each]

    def compose(self) -> ComposeResult:
        yield from (self._top_line, *self.body(), self._news, self._hint_line)

    def redraw(self) -> None:
        """After the policy or the trials have changed."""
        self.redraw_bars()

    def redraw_bars(self) -> None:
        if self._ruling_shown is not self.triage.ruling:
            self._ruling_shown = self.triage.ruling
            self._top_line.show_ruling(self.triage.ruling, self.triage.workspace.title)
        self._top_line.show_status(self.status())
        staged = [("write", "write"), ("undo", "undo")] if self.triage.steps else []
        if isinstance(self.focused, Input):  # letters are text there, not commands
            self._hint_line.show(self.hints())
        else:
            self._hint_line.show([*staged, *self.hints(), ("help", "help"), ("quit", "quit")])

    def follow_disk(self) -> None:
        was_stale = self.triage.is_stale
        if self.triage.follow_disk():
            self.redraw()
            self.say("The policy or the baseline changed on disk, and was read again.")
        elif self.triage.is_stale != was_stale:
            self.redraw_bars()

    def say(self, news: str, style: str = "") -> None:
        """Shown until the next key."""
        self._news.update(shown(news, style))
        self._news.display = True

    def refuse(self, why: str | FlaketuiError) -> None:
        self.say(str(why), WARY)

    def clear_news(self) -> None:
        self._news.display = False

    def ask(self, form: Form) -> None:
        self.app.push_screen(FormDialog(form, self.stage, self.triage.preview))

    def stage(self, step: Step) -> None:
        try:
            changed = self.triage.stage(step)
        except FlaketuiError as error:
            self.refuse(error.advice)
            return
        if changed:
            self.staged()
        self.say(f"Staged: {step.description}" if changed else "That changes nothing.")

    def staged(self) -> None:
        self.redraw()

    def action_undo(self) -> None:
        if step := self.triage.undo():
            self.redraw()
            self.say(f"Undone: {step.description}")
        else:
            self.refuse("No edit is staged, so there is nothing to undo.")

    def action_write(self) -> None:
        try:
            pending = self.triage.prepare_write()
        except FlaketuiError as error:
            self._refuse_to_write(error)
            return
        if not self.triage.steps:
            self.refuse("No edit is staged, so there is nothing to write.")
            return
        heading = f"Write {' and '.join(short_path(each.path) for each in pending.changes)}"
        accept = "write", partial(self._write, pending)
        self.app.push_screen(
            PageDialog(heading, _diff(pending), lead=_what_to_know(pending), accept=accept)
        )

    def _write(self, pending: PendingWrite) -> None:
        try:
            self.triage.write(pending)
        except ChangedOnDiskError:
            self.action_write()  # the user has not seen this version's diff
        except FlaketuiError as error:
            self._refuse_to_write(error)
        else:
            self.redraw()
            written = f"Written. To commit it: {self.triage.commit_command()}"
            self.say(written if pending.changes else "The edits leave the files as they are.", GOOD)

    def _refuse_to_write(self, error: FlaketuiError) -> None:
        self.refuse(f"{error} Your edits stay staged." if self.triage.steps else error)

    def action_help(self) -> None:
        self.app.push_screen(PageDialog("Keys and signs", help_page(self.keys)))

    def action_palette(self) -> None:
        from textual.command import CommandPalette  # slow to import

        self.app.push_screen(CommandPalette())

    async def action_quit(self) -> None:
        await self.app.action_quit()


class SideScreen(FullScreen, inherit_bindings=False):
    """One that the user goes to from the cases, and comes back from."""

    def action_open(self) -> None:
        raise NotImplementedError

    def on_row_opened(self) -> None:
        self.action_open()

    def action_next_pane(self) -> None:
        self.focus_next()

    def action_previous_pane(self) -> None:
        self.focus_previous()

    def action_back(self) -> None:
        if self.app.screen is self:
            self.dismiss()

    action_policy = action_explain_ruling = action_back


def _diff(pending: PendingWrite) -> Content:
    diff = []
    for change in pending.changes:
        diff += [f"@@ {short_path(change.path)}"] * (len(pending.changes) > 1) + change.diff
    drawn = [shown(line, _DIFF_STYLES.get(line[:1], "")) for line in diff[:_MOST_DIFF_LINES]]
    if len(diff) > _MOST_DIFF_LINES:
        drawn.append(shown(f"… and {len(diff) - _MOST_DIFF_LINES:,} more lines", MUTED))
    return lines(drawn) if drawn else shown("The edits leave the files as they are.", MUTED)


def _what_to_know(pending: PendingWrite) -> Content:
    said = [ruling_line(pending.result.ruling, "Afterwards: ")]
    if pending.clashes:
        clash = f"The file changed on disk, also in {some_of(pending.clashes)}."
        said.append(shown(f"{clash} Writing replaces that change with yours.", f"bold {BAD}"))
    elif pending.changed_on_disk:
        said.append(shown("The file changed on disk. Those changes are kept, beside yours.", WARY))
    return lines(said)
