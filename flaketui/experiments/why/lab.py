"""The executor of an investigation, and what it learns of the state that tests leave behind."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence

from flaketui.model.errors import FlaketuiError
from flaketui.model.trial import Trial
from flaketui.runner.commands.chosen_tests import PytestExecutor, State
from flaketui.runner.conditions import Conditions
from flaketui.runner.executor import Batch, Executor

# Tests may hang in an order that they were never run in, and that must not use up the budget.
_LEAST_SECONDS_FOR_AN_ORDER = 20
_SLOWDOWN_ALLOWED = 5


class Lab:
    """The `Executor` that runs one trial at a time, in the user's tree or in a checkout.

    An experiment may well crash the runner, so one that gives no trial is an errored trial.
    """

    def __init__(
        self,
        here: Executor,
        base: Executor | None,
        open_copy: Callable[[], Awaitable[Executor]] | None = None,
    ) -> None:
        """`open_copy` is called when a run first needs a copy of the user's change."""
        self._here, self._base, self._open_copy = here, base, open_copy
        self._copy: Executor | None = None
        self.states: dict[Conditions, list[State]] = defaultdict(list)
        self.watches_state = False
        self.seconds_of_all: float | None = None  # that the tests take; None sets no time limit
        self._seconds_alone = 0.0

    async def run(self, batch: Batch) -> AsyncGenerator[Trial, None]:
        [case] = batch.trials
        started, limit = time.monotonic(), self._time_limit(batch.conditions)
        try:
            executor = await self._executor_for(batch.conditions)
            trials = await asyncio.wait_for(self._trials(executor, batch), limit)
        except TimeoutError:
            message = f"a run after other tests was ended after {limit:.0f} s"
            trials = [Trial(case, "error", message=message, error_kind="timeout")]
        except FlaketuiError as error:
            trials = [Trial(case, "error", message=str(error), error_kind="crash")]
        if not batch.conditions.before:
            self._seconds_alone = max(self._seconds_alone, time.monotonic() - started)
        # Where the runner retries by itself, only its first attempt met the conditions as set.
        yield trials[0]

    def _time_limit(self, conditions: Conditions) -> float | None:
        if self.seconds_of_all is None or not conditions.before:
            return None
        expected = self._seconds_alone + self.seconds_of_all
        return _LEAST_SECONDS_FOR_AN_ORDER + _SLOWDOWN_ALLOWED * expected

    async def _executor_for(self, conditions: Conditions) -> Executor:
        if conditions.in_a_copy:
            assert self._open_copy
            self._copy = self._copy or await self._open_copy()
            return self._copy
        executor = self._base if conditions.at_base else self._here
        assert executor
        return executor

    async def _trials(self, executor: Executor, batch: Batch) -> list[Trial]:
        if isinstance(executor, PytestExecutor):
            executor.watches_state = self.watches_state and executor is not self._base
        trials = [trial async for trial in executor.run(batch)]
        if isinstance(executor, PytestExecutor) and executor.state:
            self.states[batch.conditions].append(executor.state)
        return trials


def differences(one: Sequence[State], other: Sequence[State]) -> tuple[str, ...]:
    """Name what is constant in one group of runs, and never has that value in the other."""
    if not one or not other:
        return ()
    names: dict[object, str] = {}
    for module in one[0]:
        if any(module not in state for state in (*one, *other)):
            continue
        for name in {**one[0][module], **other[0][module]}:
            values = [{state[module].get(name) for state in runs} for runs in (one, other)]
            if min(map(len, values)) == 1 and values[0].isdisjoint(values[1]):
                # A name that other modules have imported is given once.
                same_value = name, *map(frozenset, values)
                names.setdefault(same_value, f"{module}.{name}" if module else name)
    return tuple(names.values())
