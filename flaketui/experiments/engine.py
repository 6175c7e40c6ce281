"""The one loop that runs trials: ask a strategy for a batch, run it, and ask again."""

import contextlib
from collections.abc import AsyncGenerator, Callable, Iterable

from flaketui.experiments.strategies import SoFar, Strategy
from flaketui.gate.ruling import Ruling
from flaketui.model.trial import Trial
from flaketui.runner.executor import Batch, Executor


async def run_strategies(
    strategies: Iterable[Strategy],
    executor: Executor,
    rule: Callable[[], Ruling] | None = None,
    on_batch: Callable[[Batch], None] = lambda batch: None,
) -> AsyncGenerator[Trial, None]:
    """Run each strategy to its end, in order, and yield the trials as they finish.

    `rule` must return the ruling on all trials so far, so the caller keeps each trial before it
    asks for the next. Only `fixed` strategies do without it. Closing the generator stops the run.
    """
    for strategy in strategies:
        batches: list[Batch] = []
        while batch := strategy(SoFar(tuple(batches), rule or _no_ruling)):
            on_batch(batch)
            batches.append(batch)
            gave_a_trial = has_broken = False
            async with contextlib.aclosing(executor.run(batch)) as trials:
                async for trial in trials:
                    gave_a_trial |= trial.case in batch.trials
                    has_broken |= trial.not_a_test and trial.outcome == "error"
                    yield trial
            if has_broken or not gave_a_trial:
                break  # the strategy would ask for the same again, and learn no more


def _no_ruling() -> Ruling:
    raise TypeError("This strategy looks at the results, so run_strategies needs `rule`.")
