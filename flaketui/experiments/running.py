"""Taking a run to its end from the command line, and ruling on what it saved."""

import asyncio
import contextlib
import signal
import threading
from collections.abc import AsyncGenerator, Callable, Iterator
from pathlib import Path
from typing import Protocol

from flaketui.gate.catalogue import RuleId
from flaketui.gate.findings import Finding
from flaketui.gate.ruling import Colour, Ruling
from flaketui.model.text import short_path
from flaketui.model.trial import Trial
from flaketui.runner.worker.parent import StoppedByUserCode
from flaketui.workspace import Workspace

_LACK_OF_EVIDENCE = {RuleId.MAX_ERROR_RATE, RuleId.CHECK_ERROR, RuleId.INCOMPLETE}


class Experiment(Protocol):
    """Strategies, an executor and a results file, put together for a suite or a test command."""

    path: Path | None  # of the results file, once there is one

    def trials(self, rule: Callable[[], Ruling] | None = None) -> AsyncGenerator[Trial, None]:
        """Run the planned trials. Given `rule`, go on with those that the gate needs."""

    def interrupted(self) -> None:
        """Note that the user stopped the run."""

    def conclude(self, ruling: Ruling) -> list[str]:
        """Say what the run came to, and return the warnings for its report."""


def run_to_end(
    run: Experiment, open_results: Callable[[str], Workspace], *, gate: bool
) -> tuple[Workspace, list[str]]:
    """Return the workspace of the saved trials, even after Ctrl+C, and the warnings about them."""
    workspace: Workspace | None = None

    def saved() -> Workspace:
        nonlocal workspace
        assert run.path
        workspace = workspace or open_results(short_path(run.path))
        return workspace

    async def take_trials() -> None:
        nonlocal workspace
        trials = run.trials((lambda: saved().ruling) if gate else None)
        async with contextlib.aclosing(trials):
            async for _ in trials:
                workspace = None

    try:
        with signals_as_interrupts():
            asyncio.run(take_trials())
    except (KeyboardInterrupt, StoppedByUserCode):
        if run.path is None:
            raise
        run.interrupted()
        workspace = None
    return saved(), run.conclude(saved().ruling)


def colour_without_gate(ruling: Ruling, *, fail_on_flaky: bool) -> Colour:
    """Return how `run` exits without --gate, where a flaky case is usually no failure."""
    if any(finding.rule is RuleId.INVARIANT for finding in ruling.findings):
        return "red"
    for case in ruling.verdicts:
        is_bad = case.verdict == "broken" or (fail_on_flaky and case.tally.failures)
        if is_bad and not ruling.excuses(case.key):
            return "red"
    is_unmeasured = any(case.verdict == "unmeasured" for case in ruling.verdicts)
    return "undecided" if is_unmeasured or lacking_evidence(ruling) else "green"


def lacking_evidence(ruling: Ruling) -> list[Finding]:
    """Return the findings of too many errors, of checks that raised, and of runs cut short."""
    return [finding for finding in ruling.findings if finding.rule in _LACK_OF_EVIDENCE]


@contextlib.contextmanager
def signals_as_interrupts() -> Iterator[None]:
    """A child has a session of its own, so a cancelled CI job would leave it running."""
    numbers = []
    if threading.current_thread() is threading.main_thread():
        known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
        numbers = [number for number in known if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
