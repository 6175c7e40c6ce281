"""Running trials behind the screen, and showing them as they come."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import AsyncGenerator, Awaitable, Callable

from msgspec.structs import replace
from textual.worker import Worker

from flaketui.fileio.redaction import hide_in_trials
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.model.trial import Trial
from flaketui.model.words import count
from flaketui.tui.screens.base import FullScreen
from flaketui.tui.screens.cases import CasesScreen
from flaketui.tui.widgets.run_output import RunLog, RunOutput

_SECONDS_BETWEEN_REDRAWS = 0.2


class LiveRun:
    """One batch of trials, from its start until it ends or is stopped.

    The trials are either the build itself, or reruns, which leave the ruling as it is.
    """

    action = "rerun"  # whose key stops it

    def __init__(
        self, screen: CasesScreen, total: int, *, is_build: bool, log: RunLog | None = None
    ) -> None:
        self.is_build, self.was_stopped = is_build, False
        self.outcomes: Counter[str] = Counter()
        self._screen, self._session, self._total = screen, screen.session, total
        self._has_ended = self._is_redraw_due = False
        self._changed_cases: set[CaseKey] = set()
        self._pause = _SECONDS_BETWEEN_REDRAWS
        self.log = log
        self._panel: RunOutput | None = None

    @property
    def progress(self) -> str | None:
        return None if self._has_ended else f"running {self.outcomes.total()}/{self._total}"

    def start(self, work: Callable[[], Awaitable[str]], source: str) -> None:
        """Start `work`, which passes trials to `collect` and returns what to tell the user."""
        running = f"Running {count(self._total, 'trial')} through {source}."
        if self.log:
            keys = self._session.keys
            self.log.command = running
            self._panel = RunOutput(self.log, f"{keys['output']} all output  {keys['rerun']} stop")
            self._screen.mount(self._panel, before="#message")
        else:
            self._screen.say(running)
        self._launch(work)

    def _launch(self, work: Callable[[], Awaitable[str]]) -> None:
        async def supervise() -> None:
            try:
                self._screen.say(await work())
            except FlaketuiError as error:
                self._screen.refuse(error)
                if self.is_build:
                    self._session.run_failure = error
            self._end()

        self._session.live_run = self
        self._screen.redraw_bars()
        self._worker: Worker[None] = self._screen.run_worker(supervise, group="rerun")

    def stop(self) -> None:
        self._worker.cancel()
        self.was_stopped = True
        self._end()
        to_finish = " `flaketui run --resume` runs the rest." if self.is_build else ""
        self._screen.say(f"Stopped. The trials that finished are kept.{to_finish}")

    async def collect(self, trials: AsyncGenerator[Trial, None], run: int | None) -> None:
        """Count the trials, and add them to that run of the results, if one is given."""
        results = self._session.ruling.verdicts.results
        async with contextlib.aclosing(trials):
            async for trial in trials:
                if not self.is_build:
                    # The ruling goes by the build's hash, even if the case has been edited since.
                    trial = replace(trial, hash=None)
                if run is not None:
                    self._changed_cases.add(results.add(hide_in_trials([trial])[0], run))
                self.outcomes[trial.outcome] += 1
                if not self._is_redraw_due:
                    self._is_redraw_due = True
                    self._screen.set_timer(self._pause, self._redraw)
                await asyncio.sleep(0)  # A fast provider must not starve the keys.

    def _end(self) -> None:
        self._has_ended = True
        if self._panel:
            self._panel.remove()
        self._session.forget_patterns()
        self._redraw()

    def _redraw(self) -> None:
        screen, started = self._screen, time.monotonic()
        if self.is_build:
            screen.triage.rule_again()
        changed = None if self.is_build else self._changed_cases
        self._session.listing.note_new_trials(changed, self._session.ruling)
        self._changed_cases, self._is_redraw_due = set(), False
        screen.redraw()
        if not screen.panes.active.items and screen.focused is screen.panes.active:
            screen.enter_pane(screen.panes.first_with_rows())
        if isinstance(screen.app.screen, FullScreen):
            screen.app.screen.redraw_bars()
        # However large the suite is, most of the time stays free for keys.
        self._pause = max(_SECONDS_BETWEEN_REDRAWS, 5 * (time.monotonic() - started))
