"""`flaketui run -- COMMAND`: any test runner, so many times over."""

import asyncio
import contextlib
import shlex
import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from flaketui.cli.output import tell
from flaketui.cli.reading import read_paths
from flaketui.cli.run_job import RunOptions
from flaketui.experiments.stages import floor_trials, unsettled_in_quarantine
from flaketui.invocation import open_workspace
from flaketui.model.text import short_path
from flaketui.model.trial import MOST_TRIALS_FOR_A_FLOOR, Trial
from flaketui.model.words import count, some_of
from flaketui.runner.commands.process import program_of, split_variables
from flaketui.runner.commands.records import LateRecords
from flaketui.runner.commands.rounds import Round, TestCommand, run_round
from flaketui.store.runs import USUAL_RUNS
from flaketui.workspace import Workspace

_EMPTY_ROUNDS_TO_GIVE_UP = 3
_LINES_OF_OUTPUT = 12


def run_command(
    words: tuple[str, ...], given: RunOptions, before: Workspace, report: str | None, *, gate: bool
) -> tuple[Workspace, list[str]]:
    """The trials, and the warnings about them."""
    policy, repo = before.ruling.policy, before.repo
    program_of(words, repo.here)
    command = TestCommand(words, repo.here, report, given.timeout, policy.failure_exit_codes)
    runs = given.runs or policy.runs or USUAL_RUNS
    shown = split_variables(words)[1]  # a variable may hold a key
    records = LateRecords(
        repo,
        Path(shown[0]).name,
        given.results and given.results.absolute(),
        floors=floor_trials(policy, "", before.ruling.circumstances.today) if gate else {},
        remembered_as=shlex.join(shown),
    )
    rounds = _Rounds(command, records, runs)

    def saved() -> Workspace:
        records.finish()
        return open_workspace([short_path(records.path)], before.options, read=read_paths)

    tell(f"Running {count(runs, 'time')}, one after another: {shlex.join(shown)}")
    with contextlib.closing(records):
        try:
            with _signals_as_interrupts():
                rounds.run_planned()
                for _ in range(MOST_TRIALS_FOR_A_FLOOR if gate else 0):
                    if not rounds.retry(unsettled_in_quarantine(saved().ruling)):
                        break
        except KeyboardInterrupt:
            tell("Interrupted. The runs that finished are saved.")
            rounds.save(Round([], "It was interrupted.", "", []))
        return saved(), list(rounds.warnings)


class _Rounds:
    def __init__(self, command: TestCommand, records: LateRecords, runs: int) -> None:
        self.warnings: dict[str, None] = {}
        self._command = command
        self._records = records
        self._runs = runs
        self._each_round: Counter[str] = Counter()
        self._troubles: set[str] = set()
        self._has_seen_tests = False

    def run_planned(self) -> None:
        for number in range(1, self._runs + 1):
            done = self._run(f"Run {number}/{self._runs}")
            planned = _planned(done.trials)
            if planned and not self._each_round and not done.trouble:
                self._each_round = planned
                left = self._runs - number + 1
                self._records.begin({case: trials * left for case, trials in planned.items()})
            elif not done.trouble and (lacking := self._each_round - planned):
                said = f"A run lacks tests that the first one had: {some_of(list(lacking))}."
                self.warnings[f"{said} Give tests steady names, and do not stop at a failure."] = (
                    None
                )
            self.save(done)
            if number == _EMPTY_ROUNDS_TO_GIVE_UP < self._runs and not self._has_seen_tests:
                tell(f"Stopped, since {number} runs in a row gave no test.")
                return

    def retry(self, unsettled: list[str]) -> bool:
        """False if there is no need, or no use."""
        if not unsettled:
            return False
        done = self._run(f"Again, to test the floor of {some_of(unsettled)}")
        retries = [msgspec.structs.replace(trial, origin="retry") for trial in done.trials]
        self.save(Round(retries, done.trouble, done.last_output, done.warnings))
        return not done.trouble

    def save(self, done: Round) -> None:
        self._records.save([*done.trials, *filter(None, [done.error])])
        self.warnings |= dict.fromkeys(done.warnings)
        self._has_seen_tests |= bool(done.trials)

    def _run(self, title: str) -> Round:
        started = time.monotonic()
        done = asyncio.run(run_round(self._command))
        outcomes = Counter(trial.outcome for trial in done.trials)
        counts = f" {outcomes['pass']:,} passed, {outcomes['fail']:,} failed." if outcomes else ""
        trouble = f" {done.trouble}" if done.trouble else ""
        tell(f"{title} ({time.monotonic() - started:.1f} s):{counts}{trouble}")
        if done.trouble and done.trouble not in self._troubles:
            self._troubles.add(done.trouble)
            for line in done.last_output.splitlines()[-_LINES_OF_OUTPUT:]:
                tell(f"  | {line}")
        return done


def _planned(trials: list[Trial]) -> Counter[str]:
    """For each case, the trials that every one of its variants has."""
    by_variant = Counter(
        (trial.case, trial.variant)
        for trial in trials
        if trial.origin == "planned" and not trial.not_a_test
    )
    return Counter({case: trials for (case, _), trials in by_variant.most_common()})


@contextlib.contextmanager
def _signals_as_interrupts() -> Iterator[None]:
    """The command has a session of its own, so a cancelled CI job would leave it running."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    usual = [each for each in numbers if is_main and signal.getsignal(each) == signal.SIG_DFL]
    for number in usual:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in usual:
            signal.signal(number, signal.SIG_DFL)
