"""Running a test command, and reading the report that it has just written."""

import asyncio
import glob
import os
import time
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from flaketui.fileio.redaction import hide
from flaketui.model.failure import ErrorKind
from flaketui.model.results import Results
from flaketui.model.text import encodable
from flaketui.model.trial import Trial
from flaketui.model.words import shell_line
from flaketui.readers.files.default_locations import usual_places
from flaketui.readers.paths import Loaded, load_files
from flaketui.readers.runner_output import stopped_at_a_failure, used_cached_results
from flaketui.runner.executor import Batch, Listener
from flaketui.runner.process import Exit, run_process, split_variables
from flaketui.runner.reaper import scratch_folder
from flaketui.store.settings import PLACEHOLDER

# The case that stands for the command as a whole.
THE_COMMAND = "(the test command)"
_EMPTY_ROUNDS_TO_GIVE_UP = 3
_CHARACTERS_KEPT = 2000  # of the output


@dataclass(frozen=True)
class TestCommand:
    """A command that runs tests and writes a report."""

    __test__ = False  # for pytest, which would collect it

    words: tuple[str, ...]
    folder: Path
    report: str | None = None  # where it writes, if it cannot be told with {report}
    timeout: float | None = None
    failure_exit_codes: tuple[int, ...] = (1,)
    is_repeated: bool = False  # then a cached result would count as several trials
    values: Mapping[str, str] = field(default_factory=dict)  # for further placeholders
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Round:
    """What one run of a test command gave."""

    trials: list[Trial]
    trouble: str | None  # why these trials may not be the whole story
    stopped_early: bool  # whether that is because the runner stopped before its last test
    last_output: str
    warnings: list[str]
    seconds: float
    exit_code: int | None = None


class CommandExecutor:
    """The `Executor` of a test command. Each round gives one trial of every test."""

    def __init__(
        self, command: TestCommand, listener: Listener, on_round: Callable[[Round], None]
    ) -> None:
        """`on_round` gets each round before its trials are yielded."""
        self._command = command
        self._listener = listener
        self._on_round = on_round

    async def run(self, batch: Batch) -> AsyncGenerator[Trial, None]:
        rounds, has_seen_tests = max(batch.trials.values()), False
        for number in range(rounds):
            if number == _EMPTY_ROUNDS_TO_GIVE_UP and not has_seen_tests:
                self._listener.say(f"Stopped, since {number} runs in a row gave no test.")
                return
            done = await run_round(self._command)
            has_seen_tests |= bool(done.trials)
            self._on_round(done)
            for trial in done.trials:
                yield trial if batch.origin == "planned" else replace(trial, origin=batch.origin)
            if done.trouble and done.stopped_early:
                yield command_error(done.trouble, "stopped_early")
            elif done.trouble:
                yield command_error(f"{done.trouble}\n\n{done.last_output}".rstrip())


def command_error(message: str, kind: ErrorKind = "crash") -> Trial:
    """Return the trial that records a round which went wrong outside its tests."""
    return Trial(THE_COMMAND, "error", message=message, error_kind=kind, not_a_test=True)


async def run_round(command: TestCommand, listener: Listener | None = None) -> Round:
    """Run the command once, and read only the reports that it wrote or changed.

    A `listener` hears the command, and its output as it comes.
    """
    started = time.monotonic()
    with scratch_folder() as folder:
        scratch = str(folder)
        values = {**command.values, "report": os.path.join(scratch, "report.xml")}
        # In one pass, so that a test's name cannot bring a placeholder with it.
        words = [
            PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), word)
            for word in command.words
        ]
        before = _stamps(command, scratch)
        if listener:
            listener.command_started(shell_line(split_variables(words)[1]))
        on_output = listener.printed if listener else None
        ended = await run_process(
            words, command.folder, command.timeout, command.variables, on_output
        )
        after = _stamps(command, scratch)
        fresh = [path for path, stamp in after.items() if before.get(path) != stamp]
        loaded = await asyncio.to_thread(load_files, fresh)
    trials = list(_trials_in(loaded.results))
    stop = _early_stop(command, ended, loaded, trials)
    trouble = stop or _trouble(command, ended, loaded, trials)
    trouble = trouble and encodable(trouble.replace(scratch + os.sep, ""))
    last_output, seconds = hide(ended.output)[-_CHARACTERS_KEPT:], time.monotonic() - started
    return Round(trials, trouble, bool(stop), last_output, list(loaded.notes), seconds, ended.code)


def _stamps(command: TestCommand, scratch: str) -> dict[Path, tuple[int, int, int]]:
    """Return the files where a report may be, each with what changes when it is written."""
    if command.report:
        found = glob.glob(command.report, root_dir=command.folder, recursive=True)
        places = [command.folder / name for name in (command.report, *found)]
    elif _takes_a_path(command):
        places = [Path(scratch)]
    else:
        places = usual_places(command.folder)
    stamps = {}
    for place in places:
        for path in sorted(place.rglob("*")) if place.is_dir() else [place]:
            if path.is_file():
                status = path.stat()
                stamps[path] = status.st_mtime_ns, status.st_size, status.st_ino
    return stamps


def _takes_a_path(command: TestCommand) -> bool:
    return any("{report}" in word for word in command.words)


def _trials_in(results: Results) -> Iterator[Trial]:
    for case in results.cases.values():
        for trial in map(case.trial, range(len(case))):
            yield replace(
                trial,
                origin="planned" if trial.origin == "planned" else "retry",
                # They become trials of our own run.
                run=None,
                time=None,
                commit=None,
                branch=None,
            )


def _early_stop(
    command: TestCommand, ended: Exit, loaded: Loaded, trials: Sequence[Trial]
) -> str | None:
    """Return how the runner is known to have stopped before its last test, if it did."""
    for run in loaded.results.runs:
        if run.stopped_early:
            return run.stopped_early
    failures = sum(trial.outcome in ("fail", "error") for trial in trials)
    if ended.code and stopped_at_a_failure(command.words, ended.output, failures):
        return (
            "It stopped at a failure, so later tests never ran. Remove what stops it, such as -x "
            "or --bail."
        )
    return None


def _trouble(
    command: TestCommand, ended: Exit, loaded: Loaded, trials: Sequence[Trial]
) -> str | None:
    """Return why a round cannot be trusted, if it cannot."""
    if ended.code is None:
        return f"It timed out after {command.timeout:g} s, and was ended."
    if unread := [*loaded.unreadable, *loaded.unread]:
        return f"Its report cannot be read: {unread[0]}"
    if not loaded.files:
        return f"It exited {ended.code} and left no fresh report {_report_place(command)}"
    for run in loaded.results.runs:
        if doubt := run.incomplete or run.replayed:
            return doubt
    if command.is_repeated and used_cached_results(ended.output):
        return "It repeated cached results. Turn its cache off, as -count=1 does for Go."
    if not trials:
        return f"It exited {ended.code}, and its report holds no test."
    if ended.code and ended.code not in command.failure_exit_codes:
        return f"It exited {ended.code}, which is not in failure_exit_codes."
    if ended.code and not any(trial.outcome in ("fail", "error") for trial in trials):
        return f"It exited {ended.code}, and no failure in its report explains that."
    return None


def _report_place(command: TestCommand) -> str:
    if command.report:
        return f"in {command.report}."
    if _takes_a_path(command):
        return "at {report}."
    return "in the usual places. Put {report} where the command names its report file."
