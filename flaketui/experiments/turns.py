"""Making two runs call their providers in turns."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass, replace
from itertools import islice

from flaketui.model.trial import Trial
from flaketui.runner.executor import Batch, Executor
from flaketui.runner.suite_executor import SuiteExecutor, in_turns


class Turns:
    """Splits the one batch of each of two executors, and runs the parts in the order ABBAAB...

    So each is as often the first to ask a question, and a steady drift cancels out. Nothing is
    called until both are ready, and `on_start` has returned.
    """

    def __init__(self, on_start: Callable[[], None]) -> None:
        self._on_start = on_start
        self._ready, self._turn = asyncio.Barrier(2), asyncio.Lock()  # a lock is fair
        self._has_started = False
        self._concurrency = 1

    def join(self, executor: SuiteExecutor) -> Executor:
        """Return the executor as one that waits for its turns."""
        self._concurrency = max(self._concurrency, executor.setup.concurrency)
        return _Side(self, executor)

    async def run(self, executor: Executor, batch: Batch) -> AsyncGenerator[Trial, None]:
        await self._ready.wait()
        cases = in_turns(batch.trials)
        while True:
            async with self._turn:
                size = self._concurrency * (2 if self._has_started else 1)
                if not self._has_started:
                    self._on_start()
                    self._has_started = True
                part = Counter(islice(cases, size))
                if not part:
                    return
                async with contextlib.aclosing(executor.run(replace(batch, trials=part))) as trials:
                    async for trial in trials:
                        yield trial


@dataclass(frozen=True)
class _Side:
    turns: Turns
    executor: Executor

    def run(self, batch: Batch) -> AsyncGenerator[Trial, None]:
        return self.turns.run(self.executor, batch)
