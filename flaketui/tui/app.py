"""The console as a whole: its theme, its palette, and the way out."""

import shlex
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.theme import Theme

from flaketui.model.errors import FlaketuiError, did_you_mean
from flaketui.model.text import short_path
from flaketui.model.words import count
from flaketui.store.settings import UserSettings, save_theme
from flaketui.triage.staging import Triage
from flaketui.tui import themes
from flaketui.tui.dialogs import Choice, ChoiceDialog
from flaketui.tui.key_order import AppWithOrderedKeys
from flaketui.tui.keys import ACTIONS, Keymap, textual_action
from flaketui.tui.panes.listing import CASE_PANES
from flaketui.tui.screens.base import FullScreen
from flaketui.tui.screens.cases import CasesScreen
from flaketui.tui.screens.loading import LoadEnded, LoadingScreen
from flaketui.tui.session import Opening, Session
from flaketui.tui.terminal import ENDING_SIGNALS, handling
from flaketui.workspace import Workspace

if TYPE_CHECKING:
    from flaketui.triage.kept_edits import KeptEdits

_SECONDS_BETWEEN_DISK_CHECKS = 1


def _new_session(read: Callable[[], Workspace], keys: Keymap, opening: Opening) -> Session:
    """Read the results, and work out all that the first frame needs."""
    session = Session(Triage(read()), keys, opening)
    for pane in CASE_PANES:
        session.listing.keys(pane, session.triage.ruling)
    return session


class _QuitDialog(ChoiceDialog):
    """Has a type of its own, so that a second Ctrl+C quits."""


class Console(AppWithOrderedKeys, inherit_bindings=False):
    """The Textual app. It keeps a `failure` for its caller to raise once the screen is gone."""

    TITLE = "flaketui"
    CSS_PATH = "console.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "quit", priority=True),
        Binding("ctrl+z", "suspend_process", priority=True),
    ]
    ENABLE_COMMAND_PALETTE = False  # its key is one of ours, so that it can be remapped

    def __init__(
        self,
        read: Callable[[], Workspace],
        settings: UserSettings,
        opening: Opening,
        progress: Callable[[], str] | None = None,
    ) -> None:
        """If `progress` is given, `read` runs behind a loading screen, which shows it."""
        super().__init__()
        self._keys = Keymap(settings)
        self._start_session = partial(_new_session, read, self._keys, opening)
        self._progress = progress
        self.session = None if progress else self._start_session()
        self.when_shown: Callable[[], None] = lambda: None
        self.failure: BaseException | None = None
        self.ending_signal: int | None = None
        self._kept_edits: KeptEdits | None = None
        self._is_in_terminal = self._has_quit = False
        self.animation_level = "none"
        self.register_theme(themes.DARK)
        self.register_theme(themes.LIGHT)
        self._chosen_theme = settings.theme or themes.for_this_terminal()
        if self._chosen_theme not in self.available_themes:
            names = sorted(self.available_themes)
            fix = did_you_mean(self._chosen_theme, names, f"The themes are: {', '.join(names)}.")
            raise settings.file.error(("theme",), f'there is no theme "{self._chosen_theme}"', fix)
        self.theme = self._chosen_theme

    def run_in_terminal(self) -> None:
        """Run until the user quits. However else it ends, the staged edits are kept."""
        self._is_in_terminal = True
        with handling(ENDING_SIGNALS, self._end_by_signal):
            try:
                self.run()
            finally:
                self._keep_edits()

    def _fatal_error(self) -> None:
        """Leave a crash to the caller. Textual would print every local variable, unredacted."""
        self.failure = self._exception
        self.panic()

    def _end_by_signal(self, number: int) -> None:
        self.ending_signal = number
        self._keep_edits()  # At once, since SIGKILL may follow.
        if self._loop and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self.exit)
        else:
            raise SystemExit(128 + number)

    def _keep_edits(self) -> None:
        if self._kept_edits and self.session:
            self._kept_edits.keep([] if self._has_quit else self.session.triage.steps)

    def _quit(self) -> None:
        self._has_quit = True
        self.exit()

    def get_default_screen(self) -> Screen[None]:
        if self.session:
            return CasesScreen(self.session)
        assert self._progress
        return LoadingScreen(self._start_session, self._progress, self._keys["quit"])

    def on_load_ended(self, event: LoadEnded) -> None:
        if isinstance(event.outcome, Session):
            self.session = event.outcome
            self.push_screen(CasesScreen(self.session))
        else:
            self.failure = event.outcome
            self.exit()

    def on_cases_shown(self) -> None:
        self.when_shown()
        screen = next(each for each in self.screen_stack if isinstance(each, CasesScreen))
        # The first frame needs none of these.
        from flaketui.triage.kept_edits import KeptEdits
        from flaketui.tui.actions.leftovers import offer_leftovers
        from flaketui.tui.following import follow_results

        screen.run_worker(follow_results(screen), group="results")
        if self._is_in_terminal and not screen.session.opening.is_scratch:
            self._kept_edits = KeptEdits(screen.triage.workspace)
            offer_leftovers(screen, self._kept_edits)
        screen.follow_disk()
        if screen.triage.is_in_conflict:
            screen.action_call("write")

    def on_mount(self) -> None:
        self.set_keymap(self._keys.overrides)
        self.set_interval(_SECONDS_BETWEEN_DISK_CHECKS, self._follow_disk)
        self.theme_changed_signal.subscribe(self, self._remember_theme)

    @property
    def _full_screen(self) -> FullScreen:
        return next(each for each in reversed(self.screen_stack) if isinstance(each, FullScreen))

    def _follow_disk(self) -> None:
        self._keep_edits()
        # Not under a dialog, whose choices were made for the policy as it was.
        if self.screen_stack and isinstance(self.screen, FullScreen):
            self.screen.follow_disk()

    def action_suspend_process(self) -> None:
        self._keep_edits()
        super().action_suspend_process()

    def before_key(self) -> None:
        if self.session:
            self._full_screen.clear_message()

    def _remember_theme(self, theme: Theme) -> None:
        if theme.name != self._chosen_theme:
            self._chosen_theme = theme.name
            try:
                save_theme(theme.name)
            except FlaketuiError as error:
                self._full_screen.refuse(f"The theme was not saved. {error}")

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        current = self._full_screen
        for name, action in ACTIONS.items():
            if action.scope in current.SCOPES and action.scope != "Move" and name != "palette":
                key = self._keys[name].replace("[", "\\[")  # The palette reads markup.
                run = partial(current.run_action, textual_action(name))
                yield SystemCommand(action.help, f"Key: {key}", run)
        yield SystemCommand("Change the theme", "It is kept for next time", self.search_themes)

    async def action_quit(self) -> None:
        staged = len(self.session.triage.steps) if self.session else 0
        is_running = self.session and self.session.run_progress
        if isinstance(self.screen, _QuitDialog) or not (staged or is_running):
            self._quit()
            return
        losses = [f"{count(staged, 'staged edit')} would be lost."] if staged else []
        if is_running:
            losses.append("Trials are still being run.")
        choices = [Choice("Stay", key="c"), Choice("Quit anyway", self._quit, "q")]
        if staged and self.screen is self._full_screen:
            write = partial(self._full_screen.action_call, "write")
            choices.insert(0, Choice("Review and write the edits", write, "w"))
        self.push_screen(_QuitDialog("Quit?", " ".join(losses), choices))

    def exit_messages(self) -> list[str]:
        """Return the commands to print once the screen is gone, where they can be copied."""
        if not self.session or self.session.opening.is_scratch:
            return []
        triage, messages, reruns = self.session.triage, [], []
        for run in self.session.rerun_runs:
            if run.source and run.trials:
                path = short_path(run.source)
                reruns.append(f"{run.label}={path}" if run.label else path)
        if reruns:
            command = shlex.join(["flaketui", *triage.workspace.paths, *reruns])
            messages += ["To open these results with their reruns:", f"  {command}"]
        if triage.steps and not self._has_quit:
            messages.append("Your staged edits are kept, and will be offered at the next start.")
        if triage.written_files:
            files = " and ".join(map(short_path, triage.written_files))
            messages += [f"Wrote {files}. To commit:", f"  {triage.commit_command()}"]
        return messages
