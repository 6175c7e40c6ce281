"""Opening a suite's results file, either as a new one or to finish the run that it holds."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from flaketui.fileio.locks import locked
from flaketui.model.errors import FlaketuiError, file_error
from flaketui.model.trial import Header
from flaketui.runner.records import RecordWriter, read_header

_HEADER_START = b'{"flaketui":'
_START_ANEW = "Start a new run with --reuse, which keeps the trials that still apply."


@contextlib.contextmanager
def open_suite_records(path: Path, header: Header, *, resume: bool) -> Iterator[RecordWriter]:
    """When resuming, the file keeps its own header, which must plan the same run."""
    with contextlib.ExitStack() as stack:
        if not os.path.lexists(path):
            writer = stack.enter_context(contextlib.closing(RecordWriter(path, header)))
            _lock(path, stack)
        elif resume:
            _lock(path, stack)
            writer = stack.enter_context(contextlib.closing(_resumed(path, header)))
        else:
            fix = "Its trials may have been paid for: add --resume, or name another file."
            raise FlaketuiError("this already exists", fix, file=path)
        writer.start()
        yield writer


def _resumed(path: Path, wanted: Header) -> RecordWriter:
    """Continue the file after its last complete line."""
    try:
        with path.open("rb") as stream:
            start = stream.read(len(_HEADER_START))
            stream.seek(0)
            complete_bytes = sum(len(line) for line in stream if line.endswith(b"\n"))
    except OSError as error:
        raise file_error(error, path, "read") from error
    if not complete_bytes and _HEADER_START.startswith(start):
        return RecordWriter(path, wanted, append_at=0)  # it stopped while writing its header
    found = read_header(path)
    if found is None or found.setup is None:
        problem = "this is not a results file that can be resumed"
        raise FlaketuiError(problem, "Name one that `flaketui run` wrote.", file=path)
    if difference := _difference(found, wanted):
        problem, fix = difference
        raise FlaketuiError(f"cannot resume: {problem}", fix, file=path)
    return RecordWriter(path, found, append_at=complete_bytes)


def _difference(found: Header, wanted: Header) -> tuple[str, str] | None:
    """Return how the run in the file differs from the wanted one, and what to do about it."""
    if found.plan and wanted.plan and found.plan.runs != wanted.plan.runs:
        return f"it plans {found.plan.runs:,} trials a case", f"Add --runs {found.plan.runs}."
    if _chosen_cases(found) != _chosen_cases(wanted):
        return f"it was started with {_chosen_cases(found)}", "Choose the same cases."
    if found.content != wanted.content:
        return "the suite's cases have changed", _START_ANEW
    has_other_runs = found.plan and wanted.plan and found.plan.other_runs != wanted.plan.other_runs
    if found.design != wanted.design or has_other_runs:
        return "it was started with another choice of --adaptive, baseline or policy", _START_ANEW
    if found.setup != wanted.setup:
        return "the provider, the suite's settings or a watched file has changed", _START_ANEW
    if found.commit and found.commit != wanted.commit:
        return f"its trials are of commit {found.commit[:12]}, and this tree is not", _START_ANEW
    if found.sources and found.sources != wanted.sources:
        return "the project's files have changed", "Start a new run."
    return None


def _chosen_cases(header: Header) -> str:
    """Return the options that chose a run's cases."""
    shard = f"--shard {header.shard.index}/{header.shard.count}" if header.shard else None
    return " ".join(filter(None, (header.selection, shard))) or "every case"


def _lock(path: Path, stack: contextlib.ExitStack) -> None:
    """Two runs that resumed one file would both pay for what it lacks."""
    try:
        stack.enter_context(locked(path, seconds=0))
    except TimeoutError as error:
        raise FlaketuiError(
            "another run is writing it", "Wait for it to end.", file=path
        ) from error
    except OSError as error:
        raise file_error(error, path, "write") from error
