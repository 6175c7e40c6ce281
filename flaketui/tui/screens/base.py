"""What every full screen has: the ruling on top, a line for messages, and key hints."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import ClassVar

from textual.app import ComposeResult
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Input, Static

from flaketui.gate.ruling import Ruling
from flaketui.model.errors import FlaketuiError
from flaketui.model.words import count
from flaketui.reports import ruling_phrases
from flaketui.triage.staging import Step
from flaketui.tui.background import Work
from flaketui.tui.content import (
    styled,
)
from flaketui.tui.forms import Form, FormDialog
from flaketui.tui.keys import ACTIONS, Scope
from flaketui.tui.session import Session
from flaketui.tui.styles import (
    WARNING,
    WIDE,
)
from flaketui.tui.widgets.bars import Hint, HintLine, TopLine

_ONLY_LOOKING = ("browse", "help")  # the modules of the actions that need not wait for an edit


class FullScreen(Screen[None], inherit_bindings=False):
    """The frame around a screen's `body`, and the methods that actions use to answer the user."""

    SCOPES: ClassVar[tuple[Scope, ...]]
    place = "On this screen"  # heads the first keys in the help
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]  # noqa: RUF012 - Textual's own

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.triage = session, session.triage
        # Textual sets the breakpoint's class only after it has drawn a frame without it.
        self.add_class("-narrow" if self.app.size.width < WIDE else "-wide")
        self._top_line = TopLine()
        self._message = Static(id="message")
        self._hint_line = HintLine(session.keys)
        self._ruling_shown: Ruling | None = None

    def body(self) -> Sequence[Widget]:
        """Return the widgets between the top line and the hints."""
        raise NotImplementedError

    def hints(self) -> Sequence[Hint]:
        """Return the keys worth showing now, the most useful first."""
        raise NotImplementedError

    def status(self) -> list[str]:
        """Return the short notes at the right of the top line."""
        notes = [self.session.run_progress] if self.session.run_progress else []
        if self.session.is_staging:
            notes.append("ruling on the edit…")
        if self.triage.is_in_conflict:
            notes.append(f"policy in conflict: {self.session.keys['write']} merges")
        elif self.triage.is_stale:
            notes.append(f"file changed on disk: see {self.session.keys['write']}")
        if self.triage.steps:
            notes.append(f"{count(len(self.triage.steps), 'edit')} staged")
        return notes

    def compose(self) -> ComposeResult:
        yield from (self._top_line, *self.body(), self._message, self._hint_line)

    def redraw(self) -> None:
        """Draw the screen again, after the policy or the trials have changed."""
        self.redraw_bars()

    def redraw_bars(self) -> None:
        if self._ruling_shown is not self.triage.ruling:
            self._ruling_shown = self.triage.ruling
            self._top_line.show_ruling(self.triage.ruling, self.triage.workspace.title)
        self._top_line.show_status(self.status())
        if isinstance(self.focused, Input):  # Letters are text there, not commands.
            self._hint_line.show(self.hints())
            return
        staged = [("write", "write"), ("undo", "undo")] if self.triage.steps else []
        if not staged and self.triage.can_commit:
            staged = [("commit", "commit")]
        self._hint_line.show([*staged, *self.hints(), ("help", "help"), ("quit", "quit")])

    def follow_disk(self) -> None:
        """Show what others have done to the policy or the baseline."""
        was_stale = self.triage.is_stale
        if self.triage.follow_disk():
            self.redraw()
            self.say("The policy or the baseline changed on disk, and was read again.")
        elif self.triage.is_stale != was_stale:
            self.redraw_bars()

    def say(self, message: str, style: str = "") -> None:
        """Show a message until the next key."""
        self._message.update(styled(message, style))
        self._message.display = True

    def refuse(self, why: str | FlaketuiError) -> None:
        """Say why a key could not act."""
        self.say(str(why), WARNING)

    def clear_message(self) -> None:
        self._message.display = False

    def ask(self, form: Form) -> None:
        """Open a form, and stage its edit if the user accepts it."""
        is_slow = self.session.is_large
        self.app.push_screen(FormDialog(form, self.stage, self.triage.check, is_slow=is_slow))

    def stage(self, step: Step) -> None:
        """Stage an edit, and tell the user what came of it. The cursor moves meanwhile."""
        session, app = self.session, self.app
        session.finish_staging()

        def prepare() -> None:
            ruling_phrases.ruling_reason(self.triage.preview(step).ruling)

        def use(prepared: Callable[[], None]) -> None:
            screens = (each for each in reversed(app.screen_stack) if isinstance(each, FullScreen))
            next(screens)._stage_prepared(step, prepared)  # The user may have left this screen.

        session.staging = Work(app, prepare, use, is_slow=session.is_large)
        self.redraw_bars()

    def _stage_prepared(self, step: Step, prepared: Callable[[], None]) -> None:
        try:
            prepared()
            changed = self.triage.stage(step)
        except FlaketuiError as error:
            self.redraw_bars()
            self.refuse(error.advice)
            return
        if changed:
            self.after_staging()
        self.redraw_bars()
        self.say(f"Staged: {step.description}" if changed else "That changes nothing.")

    def after_staging(self) -> None:
        self.redraw()

    def action_call(self, name: str) -> None:
        """Call the function in `actions/` that has this name."""
        if ACTIONS[name].module not in _ONLY_LOOKING:
            self.session.finish_staging()
        module = import_module(f"flaketui.tui.actions.{ACTIONS[name].module}")
        getattr(module, name)(self)

    async def action_quit(self) -> None:
        await self.app.action_quit()

    async def on_row_opened(self) -> None:
        await self.run_action("open")

    # The main screen overrides the rest. The other screens are opened from it, and go back to it.

    def action_next_pane(self) -> None:
        self.focus_next()

    def action_previous_pane(self) -> None:
        self.focus_previous()

    def action_back(self) -> None:
        if self.app.screen is self:
            self.dismiss()

    def action_right(self) -> None:
        self.focus_next()

    def action_left(self) -> None:
        self.focus_previous()

    action_policy = action_explain_ruling = action_back
