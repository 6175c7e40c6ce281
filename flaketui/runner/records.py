"""Writing trial records, and reading back a file that this module wrote."""

import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from flaketui.fileio.files import write_whole
from flaketui.fileio.redaction import hide_in, hide_in_name, hide_in_trials
from flaketui.model.errors import FlaketuiError, file_error
from flaketui.model.text import encodable
from flaketui.model.trial import RECORD_FORMAT, Header, Plan, Trial
from flaketui.runner.project_files import ProjectFiles
from flaketui.store.ci import ci_build
from flaketui.store.git.branches import current_branch
from flaketui.store.git.repo import Repo
from flaketui.store.runs import Recipe, RunStore, new_run_name


class RecordWriter:
    """The results file of one run. Each trial is on disk when `save` returns.

    A test runner's plan is known only once it has started. So trials wait until `start` has
    written the header with the plan, and a file that was cut short never looks complete.
    """

    def __init__(self, path: Path, header: Header, *, append_at: int | None = None) -> None:
        """Create the file, or with `append_at`, continue an existing one from that byte."""
        self.path = path
        self.header = header
        self._encoder = msgspec.json.Encoder()
        self._waiting: list[Trial] | None = None if append_at else []
        if append_at is None and os.path.lexists(path):
            fix = "Delete it, or name another file."
            raise FlaketuiError("this already exists", fix, file=path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if append_at is not None:
                os.truncate(path, append_at)
            self._stream = path.open("xb" if append_at is None else "ab", buffering=0)
        except OSError as error:
            raise file_error(error, path, "write") from error

    def start(self, plan: Plan | None = None) -> None:
        """Write the header and the trials that waited for it. Only the first call counts."""
        if self._waiting is None:
            return
        waiting, self._waiting = self._waiting, None
        if plan is not None:
            self.header = msgspec.structs.replace(self.header, plan=plan)
        self._write([hide_in(self.header, hide_in_name), *waiting])

    def save(self, trials: Iterable[Trial]) -> None:
        trials = hide_in_trials(list(trials))
        if self._waiting is None:
            self._write(list(trials))
        else:
            self._waiting += trials

    def close(self) -> None:
        self._stream.close()

    def _write(self, records: list[Header | Trial]) -> None:
        try:
            write_whole(self._stream, self._encoder.encode_lines(records))
        except OSError as error:
            raise file_error(error, self.path, "write") from error


def new_header(
    repo: Repo, suite: str, selection: str | None = None, left_out: Collection[Path] = ()
) -> Header:
    """Return the header of a run that starts now. `left_out` is as for `ProjectFiles`."""
    ci, attempt = ci_build(os.environ), os.environ.get("GITHUB_RUN_ATTEMPT", "")
    return Header(
        RECORD_FORMAT,
        suite=encodable(suite),
        run=new_run_name(),
        time=datetime.now(UTC).isoformat(timespec="milliseconds"),
        commit=repo.commit(),
        branch=ci.branch or current_branch(repo),
        changes=ProjectFiles(repo, left_out).uncommitted_changes(),
        selection=selection,
        ci_run=ci.id,
        ci_attempt=int(attempt) if attempt.isdecimal() else 0,
    )


def plan_for_tests(runs: Mapping[str, int], floors: Mapping[str, int]) -> Plan:
    """Return a test runner's plan, from each case's planned trials and `floor_trials`."""
    runs = {encodable(case): trials for case, trials in runs.items()}
    floors = {case: needed for case, needed in floors.items() if needed and case in runs}
    return Plan(list(runs), 0, runs, floors)


def open_test_records(repo: Repo, header: Header, path: Path | None, command: str) -> RecordWriter:
    """Create a test run's file, by default in the repo's store, and note the run there.

    The console takes runs with the same `command` for the history of one another.
    """
    store, name = RunStore(repo), str(header.run)
    try:
        writer = RecordWriter(path or store.test_results_path(name), header)
    except FlaketuiError:
        if path:
            raise
        # CI often has no writable home.
        writer = RecordWriter(Path(tempfile.mkdtemp(prefix="flaketui-"), f"{name}.jsonl"), header)
    results = os.path.realpath(writer.path)
    store.remember_tests(
        name, Recipe(hide_in_name(command), "", str(repo.here), results, is_of_tests=True)
    )
    return writer


def read_header(path: Path) -> Header | None:
    """Return the file's header, or None if it has none that this version can read."""
    try:
        with path.open("rb") as stream:
            line = stream.readline()
        header = msgspec.json.decode(line, type=Header)
    except (OSError, ValueError, msgspec.DecodeError):
        return None
    return header if line.endswith(b"\n") and header.flaketui <= RECORD_FORMAT else None


def read_trials(path: Path) -> Iterator[Trial]:
    """Yield the trials after the header, without a last line that was cut short."""
    decode = msgspec.json.Decoder(Trial).decode
    number = 0
    try:
        with path.open("rb") as stream:
            for number, line in enumerate(stream, 1):
                if number > 1 and line.endswith(b"\n") and line.strip():
                    yield decode(line)
    except OSError as error:
        raise file_error(error, path, "read") from error
    except (ValueError, msgspec.DecodeError) as error:
        problem, fix = f"this is not a trial ({error})", "Delete the line, or name another file."
        raise FlaketuiError(problem, fix, file=path, place=f"line {number}") from error
