"""Showing a run on standard error."""

import contextlib
import sys

from flaketui.cli.output import tell
from flaketui.cli.progress import Progress, progress
from flaketui.model.trial import Trial
from flaketui.runner.executor import Listener


class PrintingListener(Listener):
    """Prints what a run says, and shows the progress of each batch of calls."""

    def __init__(self, noun: str = "trial") -> None:
        self._noun = noun
        self._display = contextlib.ExitStack()
        self._progress = Progress(0)

    def say(self, line: str) -> None:
        tell(line)

    def printed(self, text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)

    def calls_started(self, total: int) -> None:
        self._progress = self._display.enter_context(progress(total, noun=self._noun))

    def trial_ended(self, trial: Trial) -> None:
        self._progress.on_trial(trial)

    def retrying(self, reason: str) -> None:
        self._progress.on_retry(reason)

    def calls_ended(self) -> None:
        self._display.close()
