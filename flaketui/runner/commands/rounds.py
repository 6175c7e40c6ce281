"""One round of a test command: run it, and read the report that it has just written."""

import asyncio
import glob
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from flaketui.fileio.redaction import Secrets
from flaketui.model.results import Results
from flaketui.model.text import encodable
from flaketui.model.trial import Trial
from flaketui.readers.default_locations import usual_places
from flaketui.readers.paths import Loaded, load
from flaketui.runner.commands.process import Ended, run_to_its_end
from flaketui.store.settings import PLACEHOLDER

# The case that stands for a round which went wrong outside its tests.
THE_COMMAND = "(the test command)"


@dataclass(frozen=True)
class TestCommand:
    __test__ = False

    words: tuple[str, ...]
    folder: Path
    report: str | None = None  # where it writes, if it cannot be told with {report}
    timeout: float | None = None
    failure_exit_codes: tuple[int, ...] = (1,)
    values: Mapping[str, str] = field(default_factory=dict)  # for further placeholders
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Round:
    trials: list[Trial]
    trouble: str | None  # why these trials may not be the whole story
    last_output: str
    warnings: list[str]

    @property
    def error(self) -> Trial | None:
        said = "\n\n".join(filter(None, (self.trouble, self.last_output)))
        return Trial(THE_COMMAND, "error", message=said, not_a_test=True) if self.trouble else None


async def run_round(command: TestCommand) -> Round:
    with tempfile.TemporaryDirectory(prefix="flaketui-", ignore_cleanup_errors=True) as scratch:
        values = {**command.values, "report": os.path.join(scratch, "report.xml")}
        # In one pass, so that a test's name cannot bring a placeholder with it.
        words = [
            PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), word)
            for word in command.words
        ]
        before = _stamps(command, scratch)
        ended = await run_to_its_end(words, command.folder, command.timeout, command.variables)
        fresh = [
            path for path, stamp in _stamps(command, scratch).items() if before.get(path) != stamp
        ]
        loaded = await asyncio.to_thread(load, map(_as_pattern, fresh))
    secrets = Secrets()
    trials = list(_trials_in(loaded.results, secrets))
    trouble = _trouble(command, ended, loaded, trials)
    trouble = trouble and encodable(trouble.replace(scratch + os.sep, ""))
    return Round(trials, trouble, secrets.hide(ended.last_output), list(loaded.notes))


def _as_pattern(path: Path) -> str:
    """A file that is named has to be a report, while one that a glob finds is passed over."""
    stem, last = str(path)[:-1], str(path)[-1]
    return glob.escape(stem) + (f"[{last}]" if last.isalnum() else glob.escape(last) + "*")


def _stamps(command: TestCommand, scratch: str) -> dict[Path, tuple[int, int, int]]:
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


def _trials_in(results: Results, secrets: Secrets) -> Iterator[Trial]:
    for case in results.cases.values():
        for trial in map(case.trial, range(len(case))):
            yield replace(
                trial,
                origin="planned" if trial.origin == "planned" else "retry",
                output=trial.output and secrets.hide(trial.output),
                message=trial.message and secrets.hide(trial.message),
                trace=trial.trace and secrets.hide(trial.trace),
                # They become trials of our own run.
                suite=None,
                run=None,
                time=None,
                commit=None,
                branch=None,
            )


def _trouble(
    command: TestCommand, ended: Ended, loaded: Loaded, trials: Sequence[Trial]
) -> str | None:
    if ended.code is None:
        return f"It timed out after {command.timeout:g} s, and was ended."
    if loaded.unreadable:
        return f"Its report cannot be read: {loaded.unreadable[0]}"
    if not loaded.files:
        return f"It exited {ended.code} and left no fresh report {_where(command)}"
    for run in loaded.results.runs:
        if doubt := run.incomplete or run.replayed:
            return doubt
    if not trials:
        return f"It exited {ended.code}, and its report holds no test."
    if ended.code and ended.code not in command.failure_exit_codes:
        return f"It exited {ended.code}, which is not in failure_exit_codes."
    if ended.code and not any(trial.outcome in ("fail", "error") for trial in trials):
        return f"It exited {ended.code}, and no failure in its report explains that."
    return None


def _where(command: TestCommand) -> str:
    if command.report:
        return f"in {command.report}."
    if _takes_a_path(command):
        return "at {report}."
    return "in the usual places. Put {report} where the command names its report file."
