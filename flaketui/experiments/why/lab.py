"""The executor of an investigation, and what it learns of the state that tests leave behind."""

from collections import defaultdict
from collections.abc import AsyncGenerator, Sequence

from flaketui.model.errors import FlaketuiError
from flaketui.model.trial import Trial
from flaketui.runner.commands.chosen_tests import PytestExecutor, State
from flaketui.runner.conditions import Conditions
from flaketui.runner.executor import Batch, Executor


class Lab:
    """The `Executor` that runs one trial at a time, in the user's tree or at the base.

    An experiment may well crash the runner, so one that gives no trial is an errored trial.
    """

    def __init__(self, here: Executor, base: Executor | None) -> None:
        self._here, self._base = here, base
        self.states: dict[Conditions, list[State]] = defaultdict(list)
        self.watches_state = False

    async def run(self, batch: Batch) -> AsyncGenerator[Trial, None]:
        [case] = batch.trials
        executor = self._base if batch.conditions.at_base else self._here
        assert executor
        if isinstance(executor, PytestExecutor):
            executor.watches_state = self.watches_state and executor is self._here
        try:
            trials = [trial async for trial in executor.run(batch)]
        except FlaketuiError as error:
            trials = [Trial(case, "error", message=str(error), error_kind="crash")]
        if isinstance(executor, PytestExecutor) and executor.state:
            self.states[batch.conditions].append(executor.state)
        # Where the runner retries by itself, only its first attempt met the conditions as set.
        yield trials[0]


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
