"""Running trials behind the screen, and showing them as they come."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from functools import partial

from textual.worker import Worker

from flaketui.experiments.reruns import Rerun, trials_to_settle
from flaketui.model.errors import FlaketuiError
from flaketui.model.results import CaseKey
from flaketui.model.trial import Trial
from flaketui.model.words import count, some_of
from flaketui.runner.session import Job
from flaketui.store.settings import REPO_SETTINGS
from flaketui.triage.watching import Watched
from flaketui.tui.screens.base import FullScreen
from flaketui.tui.screens.dialogs import Choice, ChoiceDialog

_CALLS_WITHOUT_ASKING = 100
_SECONDS_BETWEEN_REDRAWS = 0.2


class Rerunner:
    def __init__(self, screen: FullScreen, on_new_trials: Callable[[], None]) -> None:
        self._screen = screen
        self._session = screen.session
        self._on_new_trials = on_new_trials
        self._worker: Worker[None] | None = None
        self._seen: Counter[str] = Counter()
        self._touched: set[CaseKey] = set()
        self._calls = 0
        self._is_build = self._is_redraw_due = self._was_stopped = False
        self._pause = _SECONDS_BETWEEN_REDRAWS

    @property
    def is_running(self) -> bool:
        return self._session.run_progress is not None

    def start(self, keys: Sequence[CaseKey]) -> None:
        if self.is_running:
            self._screen.refuse(
                f"Trials are being run already. {self._session.keys['rerun']} stops them."
            )
            return
        usual = self._session.reruns.runs
        try:
            may_cost = any(each.may_cost for each in self._session.reruns.plan(keys, usual))
            choices = [self._choice(keys, usual, "")]
            settling = trials_to_settle(
                [self._session.triage.ruling.verdicts[key] for key in keys],
                self._session.triage.ruling,
            )
            if settling > usual:
                choices.insert(0, self._choice(keys, settling, ": enough to settle it"))
        except FlaketuiError as error:
            self._screen.refuse(error)
            return
        may_mean_resume = self._is_build and self._was_stopped
        if may_mean_resume or len(keys) * max(usual, settling) > _CALLS_WITHOUT_ASKING:
            choices.insert(0, Choice("", "Cancel", lambda: None))
        if len(choices) == 1:
            choices[0].act()
            return
        question = (
            "Each trial is a call to the provider, which may cost money."
            if may_cost
            else "Each trial runs the test once, on this machine."
        )
        self._screen.app.push_screen(
            ChoiceDialog(f"Run {count(len(keys), 'case')} again", question, choices)
        )

    def _choice(self, keys: Sequence[CaseKey], runs: int, remark: str) -> Choice:
        reruns, calls = self._session.reruns.plan(keys, runs), len(keys) * runs
        each = f" ({runs} of each)" if len(keys) > 1 else ""
        return Choice(
            "", f"Run {count(calls, 'trial')}{each}{remark}", partial(self._launch, reruns, calls)
        )

    def offer_whole_suite(self) -> None:
        try:
            job = self._session.reruns.whole_suite()
            watched = job and Watched(job, self._session.triage)
        except FlaketuiError as error:
            self._screen.refuse(error)
            return
        if not watched:
            self._screen.refuse(f"No suite is known. Give --suite, or name one in {REPO_SETTINGS}.")
            return
        question = (
            f"That is {count(watched.calls, 'call')} to {watched.provider}, which may cost money."
        )
        choices = [
            Choice("", "Run the suite", partial(self.watch, watched)),
            Choice("", "Cancel", lambda: None),
        ]
        self._screen.app.push_screen(ChoiceDialog("Run the whole suite?", question, choices))

    def watch_job(self, job: Job) -> None:
        self.watch(Watched(job, self._session.triage))

    def watch(self, watched: Watched) -> None:
        async def run() -> str:
            await self._take(watched.trials(), watched.begin())
            if (lacking := watched.calls - self._seen.total()) > 0:
                problem = f"The provider's process ended with {count(lacking, 'trial')} to go"
                raise FlaketuiError(problem, "Try the suite with `flaketui run` to see why.")
            watched.end()
            return f"The run is complete, and saved as {self._session.triage.workspace.paths[0]}."

        self._begin(run, watched.calls, watched.provider, is_build=True)
        if watched.advice:
            self._screen.refuse(" ".join(watched.advice))

    def stop(self) -> None:
        if self._worker:
            self._worker.cancel()
        self._was_stopped = True
        self._end()
        to_finish = " `flaketui run --resume` runs the rest." if self._is_build else ""
        self._screen.say(f"Stopped. The trials that finished are kept.{to_finish}")

    def _launch(self, reruns: list[Rerun], calls: int) -> None:
        async def run() -> str:
            results = self._session.triage.workspace.loaded.results
            self._session.rerun_runs += [each.run for each in reruns if each.run]
            for each in reruns:
                await self._take(each.trials(), results.start_run(each.run) if each.run else None)
            passed = f"{self._seen['pass']}/{self._seen['pass'] + self._seen['fail']}"
            errors = f", and {self._seen['error']} errored" if self._seen["error"] else ""
            remark = "They never change the ruling."
            if not all(each.run for each in reruns):
                remark = "This machine may not be like the variant, so its verdict stays."
            return f"The reruns passed {passed}{errors}. {remark}"

        sources = some_of([*dict.fromkeys(each.source for each in reruns)])
        self._begin(run, calls, sources, is_build=False)

    def _begin(
        self, run: Callable[[], Awaitable[str]], calls: int, source: str, *, is_build: bool
    ) -> None:
        self._seen, self._calls, self._is_build = Counter(), calls, is_build
        self._session.run_progress = f"running 0/{calls}"
        self._screen.say(f"Running {count(calls, 'trial')} through {source}.")
        self._screen.redraw_bars()
        self._worker = self._screen.run_worker(partial(self._supervise, run), group="rerun")

    async def _supervise(self, run: Callable[[], Awaitable[str]]) -> None:
        try:
            self._screen.say(await run())
        except FlaketuiError as error:
            self._screen.refuse(error)
            self._session.run_failure = error if self._is_build else self._session.run_failure
        self._end()

    async def _take(self, trials: AsyncGenerator[Trial, None], run: int | None) -> None:
        results = self._session.triage.workspace.loaded.results
        async with contextlib.aclosing(trials):
            async for trial in trials:
                if run is not None:
                    results.add(trial, run)
                    self._touched.add(CaseKey(trial.case, results.runs[run].label))
                self._seen[trial.outcome] += 1
                self._session.run_progress = f"running {self._seen.total()}/{self._calls}"
                if not self._is_redraw_due:
                    self._is_redraw_due = True
                    self._screen.set_timer(self._pause, self._redraw)
                await asyncio.sleep(0)  # a fast provider must not starve the keys

    def _end(self) -> None:
        self._session.run_progress = None
        self._redraw()

    def _redraw(self) -> None:
        started, self._is_redraw_due = time.monotonic(), False
        if self._is_build:
            self._session.triage.rule_again()
        touched, self._touched = None if self._is_build else self._touched, set()
        self._session.listing.note_new_trials(touched, self._session.triage.ruling)
        self._on_new_trials()
        # However large the suite, most of the time stays free for keys.
        self._pause = max(_SECONDS_BETWEEN_REDRAWS, 5 * (time.monotonic() - started))
