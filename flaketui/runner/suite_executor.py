"""Running a suite's cases in a worker."""

import contextlib
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from flaketui.model.trial import Trial
from flaketui.runner.checkout import Checkout
from flaketui.runner.conditions import cpu_load
from flaketui.runner.executor import Batch, Listener
from flaketui.runner.suite.cases import Case
from flaketui.runner.worker import Worker
from flaketui.store.runs import Recipe


class Setup(msgspec.Struct, frozen=True):
    """What is known of a run only once its provider, judge and checks are loaded."""

    concurrency: int
    timeout: float
    advice: list[str]
    provider: object  # these two are identities: when one changes, old trials no longer apply
    judge: object
    checked_tools: set[str]  # those that checks name, where the suite declares none
    code: list[str]  # the files that define the user's functions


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
    ) -> None:
        """With a `checkout`, the suite and the code are that commit's, and so must `cases` be."""
        if checkout:
            suite, folder = checkout.path(recipe.suite), checkout.path(recipe.folder)
            recipe = msgspec.structs.replace(recipe, suite=str(suite), folder=str(folder))
        self._variables = checkout.variables if checkout else {}
        self._hashes = {case.id: case.hash for case in cases}
        self._listener = listener
        self._worker: Worker[Setup, Trial] = Worker(
            "flaketui.runner.session:Session",
            (recipe, list(self._hashes), record),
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
        setup = self.setup
        replies = self._worker.map(in_turns(batch.trials), setup.concurrency, setup.timeout)
        self._listener.calls_started(batch.size)
        try:
            async with contextlib.AsyncExitStack() as stack:
                stack.enter_context(cpu_load(batch.conditions))
                stack.push_async_callback(replies.aclose)
                async for case, reply in replies:
                    # The id is set again, since the child hides whatever in it looks like a secret.
                    trial = reply or self._froze(case)
                    trial = msgspec.structs.replace(trial, case=case, origin=batch.origin)
                    yield trial
                    self._listener.trial_ended(trial)
        finally:
            self._listener.calls_ended()

    def _froze(self, case: str) -> Trial:
        message = f"timed out after {self.setup.timeout:g} s, with its whole process frozen"
        return Trial(case, "error", message=message, error_kind="timeout", hash=self._hashes[case])


def in_turns(trials: Mapping[str, int]) -> Iterator[str]:
    """Yield each case so many times, round by round, so that an outage does not land on one."""
    left = dict(trials)
    while left := {case: number - 1 for case, number in left.items() if number > 0}:
        yield from left
