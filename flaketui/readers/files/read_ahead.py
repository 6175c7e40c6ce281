"""Parsing a long series of JUnit reports on a second core, ahead of their turn.

The child process is only a shortcut. Whatever it cannot read cleanly, the parent reads as usual,
so the results and the errors are the same with it and without it.
"""

import contextlib
import gc
import os
import pickle
import queue
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from msgspec import msgpack

from flaketui.model.errors import FlaketuiError
from flaketui.model.results import Run
from flaketui.model.trial import Trial
from flaketui.readers.formats.junit import reader as junit
from flaketui.readers.reader import Batch, Reader
from flaketui.readers.source import Scoring, Source, open_source

LEAST_BYTES = 16 << 20  # With less, starting a process costs more than it saves.
_FILES_AHEAD = 4
_FINDINGS = ("parts", "notes", "test_files", "unplaced_ids", "is_summary")


class _Parsed(NamedTuple):
    """All that the JUnit reader made of one file."""

    run: Run
    trials: bytes  # as MessagePack, which is several times quicker than pickle
    findings: dict[str, Any]


class ReadAhead:
    """Hands over the child's reports. They must be asked for in the order of `paths`."""

    def __init__(self, paths: Sequence[Path] = (), answers: IO[bytes] | None = None) -> None:
        self._paths, self._waiting = deque(paths), set(paths)
        self._answers = answers

    def read(self, reader: Reader, source: Source) -> Iterator[Batch]:
        """Return what the reader makes of the source."""
        parsed = self._parsed(source.path) if reader is junit else None
        # The child cannot know whether an earlier file had some of the same suites.
        if parsed is None or any(part in source.earlier_parts for part in parsed.findings["parts"]):
            return reader.read(source)
        vars(source).update(parsed.findings)
        parsed.run.label = source.label
        return iter([Batch(parsed.run, msgpack.decode(parsed.trials, type=list[Trial]))])

    def _parsed(self, path: Path) -> _Parsed | None:
        parsed = None
        while self._answers and path in self._waiting:
            self._waiting.remove(self._paths.popleft())
            try:
                parsed = pickle.load(self._answers)
            except (EOFError, pickle.UnpicklingError):  # The child died.
                parsed, self._answers = None, None
        return parsed


@contextlib.contextmanager
def reading_ahead(paths: Sequence[Path]) -> Iterator[ReadAhead]:
    """Start a child on some of the files, if there is enough XML for that to pay."""
    reports = [path for path in dict.fromkeys(paths) if _is_xml_file(path)]
    # The parent stores every trial, which leaves it the time to parse one file in three.
    share = [path for number, path in enumerate(reports) if number % 3]
    if sum(map(os.path.getsize, reports)) < LEAST_BYTES or not share or os.cpu_count() == 1:
        yield ReadAhead()
        return
    import subprocess

    command = [sys.executable, "-P", "-m", __name__]
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere) as child:
        assert child.stdin is not None
        try:
            with contextlib.suppress(BrokenPipeError), child.stdin:
                pickle.dump(share, child.stdin)
            yield ReadAhead(share, child.stdout)
        finally:
            child.kill()


def _is_xml_file(path: Path) -> bool:
    return path.suffix == ".xml" and os.path.isfile(path)


def parse(path: Path) -> bytes:
    """Return the child's answer for one file."""
    try:
        source = open_source(path, "", Scoring())
        [(run, trials)] = junit.read(source)
        findings = {name: getattr(source, name) for name in _FINDINGS}
        return pickle.dumps(_Parsed(run, msgpack.encode(trials), findings))
    except (FlaketuiError, OSError, UnicodeError):
        return pickle.dumps(None)


def serve() -> None:
    """Parse the files that the parent names. A thread waits on the pipe meanwhile."""
    answers: queue.Queue[bytes] = queue.Queue(_FILES_AHEAD)

    def send() -> None:
        with contextlib.suppress(OSError):
            while answer := answers.get():
                sys.stdout.buffer.write(answer)
                sys.stdout.buffer.flush()
        os._exit(0)  # All is sent, or the parent is gone.

    threading.Thread(target=send).start()
    gc.disable()
    try:
        for path in pickle.load(sys.stdin.buffer):
            answers.put(parse(path))
    finally:
        answers.put(b"")


if __name__ == "__main__":
    # Under its own name, so that the parent finds the class of what is pickled.
    from flaketui.readers.files import read_ahead

    read_ahead.serve()
