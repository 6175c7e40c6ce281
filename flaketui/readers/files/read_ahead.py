"""Parsing large results on a second core, while this process stores their trials.

The child process is only a shortcut. Whatever it cannot read cleanly, the parent reads as usual,
so the results and the errors are the same with it and without it.
"""

import contextlib
import gc
import os
import pickle
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from flaketui.model.errors import FlaketuiError
from flaketui.model.kinds import Packed, PackedTrials
from flaketui.model.run import Run
from flaketui.readers import registry
from flaketui.readers.formats import records
from flaketui.readers.formats.junit import reader as junit
from flaketui.readers.reader import Reader, TrialBatch
from flaketui.readers.source import Scoring, Source, open_source

LEAST_BYTES = 16 << 20  # With less, starting a process costs more than it saves.
_PIPE_BYTES = 1 << 20  # how far the child may get ahead
_READERS: tuple[object, ...] = (junit, records)
_FINDINGS = ("parts", "notes", "test_files", "unplaced_ids", "is_summary")  # all that they set


class ChildGaveUp(Exception):
    """What the child has given of a file is void, and the parent must read the file itself."""


class _Trials(NamedTuple):
    """One batch."""

    run: int  # its place among the file's runs
    new_run: Run | None  # given with the run's first batch
    packed: bytes  # as MessagePack, which is several times quicker than pickle


class _End(NamedTuple):
    """What is known once a file has been read. Until then, a reader may change its runs."""

    runs: list[Run]
    findings: dict[str, Any]


# Each answer comes after the number of its file. None says that the child gave up on that file.
_Answer = _Trials | _End | None


class ReadAhead:
    """Hands over the child's trials. The files must be asked for in the order of `paths`."""

    def __init__(self, paths: Sequence[Path] = (), answers: IO[bytes] | None = None) -> None:
        self._numbers = {path: number for number, path in enumerate(paths)}
        self._answers = answers

    def read(self, reader: Reader, source: Source) -> Iterator[TrialBatch]:
        """Yield what the reader makes of the source. After `ChildGaveUp`, call this again."""
        number = self._numbers.pop(source.path, None)
        if number is None or reader not in _READERS:
            yield from reader.read(source)
            return
        runs: list[Run] = []
        while isinstance(answer := self._next_answer(number), _Trials):
            if answer.new_run:
                answer.new_run.label = source.label
                runs.append(answer.new_run)
            packed = msgspec.msgpack.decode(answer.packed, type=Packed)
            yield TrialBatch(runs[answer.run], PackedTrials(packed))
        # The child cannot know whether an earlier file had some of the same parts.
        if answer is None or any(part in source.earlier_parts for part in answer.findings["parts"]):
            raise ChildGaveUp
        vars(source).update(answer.findings)
        for run, final in zip(runs, answer.runs, strict=True):
            final.label, final.trials = run.label, run.trials
            for name in Run.__slots__:
                setattr(run, name, getattr(final, name))

    def _next_answer(self, wanted: int) -> _Answer:
        """Pass over the answers for files that were not asked for."""
        number, answer = -1, None
        while self._answers and number < wanted:
            try:
                number, answer = pickle.load(self._answers)
            except (EOFError, pickle.UnpicklingError):  # The child died.
                self._answers = None
        return answer if number == wanted else None


@contextlib.contextmanager
def reading_ahead(paths: Sequence[Path]) -> Iterator[ReadAhead]:
    """Start a child on some of the files, if they are large enough for that to pay."""
    files = [path for path in dict.fromkeys(paths) if _is_for_the_child(path)]
    # Parsing XML is slower than storing its trials, so the parent parses one such file in four.
    share = [path for number, path in enumerate(files) if number % 4 or path.suffix != ".xml"]
    if sum(map(os.path.getsize, files)) < LEAST_BYTES or not share or os.cpu_count() == 1:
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


def _is_for_the_child(path: Path) -> bool:
    return path.suffix in (".xml", ".jsonl") and os.path.isfile(path)


def serve(paths: Sequence[Path], pipe: IO[bytes]) -> None:
    """Send the answers for each of the files."""
    for number, path in enumerate(paths):
        for answer in _answers_for(path):
            pickle.dump((number, answer), pipe)
        pipe.flush()


def _answers_for(path: Path) -> Iterator[_Answer]:
    runs: dict[int, tuple[int, Run]] = {}  # by `id`
    try:
        source = open_source(path, "", Scoring())
        reader = registry.reader_for(source)
        if reader is None or reader not in _READERS:
            yield None
            return
        for run, trials in reader.read(source):
            packed = Packed.of(trials)
            if not all(packed.fingerprints):
                yield None
                return
            new_run = None if id(run) in runs else run
            place, _ = runs.setdefault(id(run), (len(runs), run))
            yield _Trials(place, new_run, msgspec.msgpack.encode(packed))
        findings = {name: getattr(source, name) for name in _FINDINGS}
        yield _End([run for _, run in runs.values()], findings)
    except (FlaketuiError, OSError, OverflowError, UnicodeError):
        yield None


if __name__ == "__main__":
    # Under its own name, so that the parent finds the classes of what is pickled.
    from flaketui.readers.files import read_ahead

    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):  # A user's pipes may have used up their allowance.
            fcntl.fcntl(sys.stdout, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    gc.disable()
    read_ahead.serve(pickle.load(sys.stdin.buffer), sys.stdout.buffer)
