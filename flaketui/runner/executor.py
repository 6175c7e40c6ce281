"""The interface between deciding which trials to run, and running them."""

from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass
from typing import Protocol

from flaketui.model.trial import Origin, Trial


@dataclass(frozen=True)
class Batch:
    """Trials to run next, and the conditions to run them under."""

    trials: Mapping[str, int]  # how many of each case
    origin: Origin = "planned"

    @property
    def size(self) -> int:
        return sum(self.trials.values())


class Executor(Protocol):
    """Runs the user's code in a child process, so that it can be ended and cannot change ours."""

    def run(self, batch: Batch) -> AsyncGenerator[Trial, None]:
        """Yield each trial as it ends, with the batch's origin.

        Closing the generator ends the calls that are still running. An executor that cannot pick
        cases, as a test command cannot, yields the trials of the other cases too.
        """
