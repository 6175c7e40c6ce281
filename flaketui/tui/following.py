"""Loading new results behind the screen, and showing them when the user is not in a dialog."""

import asyncio
import time

from flaketui.invocation import paths_now
from flaketui.model.errors import FlaketuiError
from flaketui.triage.new_results import ResultsWatch
from flaketui.tui.background import in_thread
from flaketui.tui.screens.cases import CasesScreen
from flaketui.workspace import Workspace

SECONDS_BETWEEN_POLLS = 0.7
_IDLE_TO_BUSY = 10  # so that looking through a huge folder takes little of the time


async def follow_results(screen: CasesScreen) -> None:
    """Run for as long as the console does."""
    session, pause = screen.session, SECONDS_BETWEEN_POLLS
    watch, last_run = ResultsWatch(screen.triage.workspace, paths_now), None
    while True:
        await asyncio.sleep(pause)
        if session.run_progress:
            continue
        if session.live_run is not last_run:
            last_run = session.live_run
            await in_thread(watch.overlook_changes)
        started, pause = time.monotonic(), SECONDS_BETWEEN_POLLS
        try:
            if new := await in_thread(watch.poll):
                while screen.app.screen is not screen or session.run_progress:
                    await asyncio.sleep(pause)
                _show(screen, new)
                watch.follow(new)
            else:
                pause = max(pause, _IDLE_TO_BUSY * (time.monotonic() - started))
        except FlaketuiError as error:
            screen.refuse(f"The results changed, and the old ones are still shown. {error}")


def _show(screen: CasesScreen, new: Workspace) -> None:
    was, had_reruns = screen.triage.ruling.colour, bool(screen.session.rerun_runs)
    screen.session.move_to(new)
    screen.redraw()
    if not screen.panes.active.items and screen.focused is screen.panes.active:
        screen.enter_pane(screen.panes.first_with_rows())
    sentences = ["Loaded new results."]
    if was != screen.triage.ruling.colour:
        sentences.append(f"The ruling was {was}.")
    if had_reruns:
        sentences.append("Your reruns are no longer counted.")
    screen.say(" ".join([*sentences, *new.warnings[:1]]))
