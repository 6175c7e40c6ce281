"""Running a suite's cases in a worker."""

import contextlib
from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from flaketui.model.trial import Origin, Trial
from flaketui.runner.budget import Budget, BudgetSpent
from flaketui.runner.checkout import Checkout
from flaketui.runner.conditions import cpu_load
from flaketui.runner.executor import Batch, Listener
from flaketui.runner.suite.cases import Case
from flaketui.runner.worker.parent import Worker
from flaketui.store.runs import Recipe


class Setup(msgspec.Struct, frozen=True):
    """What is known of a run only once its provider, judge and checks are loaded."""

    concurrency: int
    timeout: float
    advice: list[str]
    provider: object  # these two are identities: when one changes, old trials no longer apply
    judge: object
    checked_tools: set[str]  # those that checks name, where the suite declares none
    code: str | None  # the file that defines the provider's function
    grading_code: list[str]  # those that define the checks' functions and the judge's
    sends_vars: bool


class SuiteExecutor:
    """The `Executor` of a suite. Entering it loads the user's code, and finds what is unusable."""

    setup: Setup

    def __init__(
        self,
        recipe: Recipe,
        cases: Sequence[Case],
        listener: Listener,
        *,
        record: bool,
        checkout: Checkout | None = None,
        budget: Budget | None = None,
    ) -> None:
        """With a `checkout`, the suite and the code are that commit's, and so must `cases` be."""
        if checkout:
            suite, folder = checkout.path(recipe.suite), checkout.path(recipe.folder)
            recipe = replace(recipe, suite=str(suite), folder=str(folder))
        self._variables = checkout.variables if checkout else {}
        self._hashes = {case.id: case.hash for case in cases}
        self._listener = listener
        self._budget = budget or Budget()
        self._worker: Worker[Setup, Trial] = Worker(
            "flaketui.runner.worker.suite_service:SuiteService",
            (recipe, list(self._hashes), record, self._budget.is_limited),
            (recipe.folder, str(Path(recipe.suite).parent)),
            (Setup, Trial),
            listener,
        )
        self._worker.variables = self._variables
        self.summary = self._worker.summary

    async def __aenter__(self) -> "SuiteExecutor":
        try:
            self.setup = await self._worker.start()
        except BaseException:
            await self._worker.stop()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._worker.stop()

    async def run(self, batch: Batch) -> AsyncGenerator[Trial, None]:
        variables = self._variables | batch.conditions.variables
        if batch.fresh_process or variables != self._worker.variables:
            await self._worker.stop()
        self._worker.variables = variables
        trials = self._trials(in_turns(batch.trials), batch.size, batch.origin, is_reused=False)
        with cpu_load(batch.conditions):
            async with contextlib.aclosing(trials):
                async for trial in trials:
                    yield trial

    def grade_again(self, stored: Sequence[Trial]) -> AsyncGenerator[Trial, None]:
        """Yield each of these reused trials as its case's checks grade it now."""
        return self._trials(stored, len(stored), "planned", is_reused=True)

    async def _trials(
        self, requests: Iterable[str | Trial], size: int, origin: Origin, *, is_reused: bool
    ) -> AsyncGenerator[Trial, None]:
        setup, budget, left = self.setup, self._budget, size
        affordable = partial(budget.affordable, is_reused=is_reused)
        replies = self._worker.map(requests, setup.concurrency, setup.timeout, affordable)
        self._listener.calls_started(size)
        try:
            async with contextlib.aclosing(replies):
                async for request, reply in replies:
                    trial = replace(self._trial_for(request, reply), origin=origin)
                    budget.pay(trial)
                    left -= 1
                    yield trial
                    self._listener.trial_ended(trial)
        finally:
            self._listener.calls_ended()
        if left:
            raise budget.refusal or BudgetSpent

    def _trial_for(self, request: str | Trial, reply: Trial | None) -> Trial:
        """The id is set again, since the child hides whatever in it looks like a secret."""
        if isinstance(request, str):
            return replace(reply or self._froze(request), case=request)
        return replace(
            self._trial_for(request.case, reply),
            reused=True,
            reused_from=request.reused_from,
            reused_index=request.reused_index,
        )

    def _froze(self, case: str) -> Trial:
        message = f"timed out after {self.setup.timeout:g} s, and blocked its whole process"
        return Trial(case, "error", message=message, error_kind="timeout", hash=self._hashes[case])


def in_turns(trials: Mapping[str, int]) -> Iterator[str]:
    """Yield each case so many times, round by round, so that an outage does not land on one."""
    left = dict(trials)
    while left := {case: number - 1 for case, number in left.items() if number > 0}:
        yield from left
