"""The interface between deciding which trials to run, and running them."""

from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from flaketui.model.trial import Origin, Trial
from flaketui.runner.conditions import Conditions


@dataclass(frozen=True)
class Batch:
    """Trials to run next, and the conditions to run them under."""

    trials: Mapping[str, int]  # how many of each case
    origin: Origin = "planned"
    purpose: str = ""  # for the user: why trials are added to the planned ones
    fresh_process: bool = False  # not the one that ran earlier batches
    conditions: Conditions = field(default_factory=Conditions)

    @property
    def size(self) -> int:
        return sum(self.trials.values())


class Executor(Protocol):
    """Runs the user's code in a child process, so that it can be ended and cannot change ours.

    To run another commit's code, give the executor a `Checkout`.
    """

    def run(self, batch: Batch) -> AsyncGenerator[Trial, None]:
        """Yield each trial as it ends, with the batch's origin.

        Closing the generator ends the calls that are still running. An executor that cannot pick
        cases, as a test command cannot, yields the trials of the other cases too.
        """


class Listener:
    """Hears how a run goes. This one ignores it all; the command line's prints it."""

    def say(self, line: str) -> None:
        """Take a sentence for the user."""

    def command_started(self, line: str) -> None:
        """Note the start of a test command, which is given as a shell would take it."""

    def printed(self, text: str) -> None:
        """Take output of the user's code. It may be called from another thread."""

    def calls_started(self, total: int) -> None:
        """Note the start of a batch of calls to a provider."""

    def trial_ended(self, trial: Trial) -> None:
        """Note the trial that one of those calls gave."""

    def retrying(self, reason: str) -> None:
        """Note that one of those calls met a transient error, and is made again."""

    def calls_ended(self) -> None:
        """Note that the batch is over, whether or not it is complete."""
