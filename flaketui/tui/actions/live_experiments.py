"""Making experiments behind the screen. Their trials never join the results."""

from collections.abc import Awaitable, Callable

from flaketui.tui.actions.live_run import LiveRun
from flaketui.tui.screens.cases import CasesScreen


def stop_or_refuse(screen: CasesScreen, action: str) -> bool:
    """Return whether something is being run. It is stopped if this action started it."""
    session = screen.session
    live = session.live_run if session.run_progress else None
    if live and live.action == action:
        live.stop()
    elif live:
        screen.refuse(f"Trials are being run already. {session.keys[live.action]} stops them.")
    return live is not None


class LiveExperiments(LiveRun):
    """Takes the place of a rerun, since tests that run side by side may disturb each other."""

    def __init__(self, screen: CasesScreen, action: str) -> None:
        """`action` names the key that started them, which also stops them."""
        super().__init__(screen, 0, is_build=False)
        self.action, self._status = action, "preparing"

    @property
    def progress(self) -> str | None:
        return None if self._has_ended else self._status

    def begin(self, work: Callable[[], Awaitable[str]]) -> None:
        """Start `work`, which calls `show` at each step and returns what to tell the user."""

        async def to_its_end() -> str:
            try:
                return await work()
            finally:
                self.show(self._status)  # what is known after a cancellation

        self._launch(to_its_end)

    def show(self, status: str) -> None:
        """Put the status in the top line, and draw the detail again."""
        self._status = status
        if self._screen.app.is_running:
            self._screen.on_cursor_moved()

    def stop(self) -> None:
        super().stop()
        self._screen.say("Stopped. The Why tab has what is known so far.")
