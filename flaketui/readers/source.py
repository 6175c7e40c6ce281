"""What a reader is given."""

import io
import os
from collections.abc import Callable, Container, Hashable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from flaketui.fileio import limits
from flaketui.fileio.decoding import TextFile, decode
from flaketui.fileio.times import parse_iso_time
from flaketui.model.errors import FlaketuiError
from flaketui.model.run import Run
from flaketui.model.text import short_path
from flaketui.readers.overlap.related_logs import TaskLog

if TYPE_CHECKING:
    from flaketui.readers.files.archives import Archive

HEAD_BYTES = 1 << 16
RUN_AGAIN = "Run the tests again, and let the runner finish its report."
COUNTED_ONCE = "Results that had already been read were counted once."
_PLAUSIBLE_MILLISECONDS = (1e11, 1e13)  # 1973 to 2286


@dataclass(frozen=True)
class Scoring:
    """The user's choice of what turns scores into outcomes."""

    scorer: str | None = None
    threshold: float | None = None


@dataclass
class Source:
    """One file, on disk or in a zip: its content, and what its reader found beside trials."""

    path: Path  # for a file in a zip, the zip's path and then the file's
    label: str
    scoring: Scoring
    size: int
    head: bytes
    reopen: Callable[[], BinaryIO]
    archived_crc: int | None = None
    is_named: bool = False  # by the user, rather than found in a folder or a zip
    is_gzipped: bool = False  # all else here is then about its content
    archive: "Archive | None" = None  # its members, if the file is a zip
    zipped_beside: Callable[[str], "Source | None"] | None = None  # if the file is in a zip
    json_cache: tuple[Any, bool] | None = None  # kept by `json_text`, so that it parses once
    earlier_parts: Container[Hashable] = frozenset()  # of other files, for `repeats`
    # What the reader found, beside trials.
    parts: set[Hashable] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    identity: Hashable = None  # the same for two exports of one run
    task_logs: list[TaskLog] = field(default_factory=list)  # to relate its runs to other files'
    is_scored: bool = False  # its scores decided some outcomes, so `scoring` applied
    test_files: dict[str, str] | None = None  # by id. Only a test runner's report has it.
    unplaced_ids: set[str] = field(default_factory=set)  # those that are only a test's title
    run_seconds: float | None = None  # Only a test runner's own format says how long it ran.
    is_summary: bool = False  # flaketui wrote it from other results
    counted: int = 0
    blank_lines: int = 0

    @cached_property
    def opening(self) -> str:
        """The head as text, from its first character that is not blank. A zip has none."""
        if self.is_zip:
            return ""
        return self.decoded_head.text.lstrip("\ufeff \t\r\n")

    @cached_property
    def decoded_head(self) -> TextFile:
        is_whole = len(self.head) < HEAD_BYTES
        # A character that was cut in two would make UTF-8 look like another encoding.
        return decode(self.head if is_whole else self.head.rstrip(bytes(range(0x80, 0x100))))

    @property
    def is_zip(self) -> bool:
        return self.head.startswith((b"PK\x03\x04", b"PK\x05\x06"))

    @property
    def name(self) -> str:
        """The file's name, as it would be once unpacked."""
        is_marked = self.is_gzipped and self.path.suffix.lower() == ".gz"
        return self.path.stem if is_marked else self.path.name

    @property
    def suffix(self) -> str:
        return (Path(self.name) if self.is_gzipped else self.path).suffix.lower()

    def beside(self, name: str) -> "Source | None":
        """Return the file of this name in the same folder, on disk or in the zip."""
        if self.zipped_beside:
            return self.zipped_beside(name)
        path = self.path.with_name(name)
        return open_source(path, self.label, self.scoring) if os.path.isfile(path) else None

    def open(self) -> BinaryIO:
        return io.BytesIO(self.head) if len(self.head) < HEAD_BYTES else self.reopen()

    def data(self) -> bytes:
        self.require_size(self.size, limits.DOCUMENT_BYTES)
        with self.open() as stream:
            return stream.read()

    def lines(self) -> Iterator[bytes]:
        return chain.from_iterable(self.batches_of_lines())

    def batches_of_lines(self) -> Iterator[list[bytes]]:
        """Yield lines that end in the byte LF, which takes converting UTF-16."""
        if self.decoded_head.encoding.startswith("utf-16"):
            stream: BinaryIO = io.BytesIO(decode(self.data()).text.encode())
        else:
            self.require_size(self.size, limits.LINES_BYTES)
            stream = self.open()
        with stream:
            while block := stream.read(HEAD_BYTES):
                lines = io.BytesIO(block).readlines()
                if not block.endswith(b"\n"):
                    lines[-1] += stream.readline(limits.DOCUMENT_BYTES + 1)
                    self.require_size(len(lines[-1]), limits.DOCUMENT_BYTES)
                yield lines

    def require_size(self, size: int, limit: int) -> None:
        if size > limit:
            problem = f"it is larger than the limit of {limit // limits.MIB:,} MiB"
            raise self.error(problem, "Split the results into several files.")

    def require_depth(self, depth: int, of: str) -> None:
        """Enforce the limit on nesting. `of` names what nests, such as "suites"."""
        if depth > limits.NESTING:
            problem = f"its {of} nest deeper than the limit of {limits.NESTING}"
            raise self.error(problem, "Check what wrote it.")

    def count_trials(self, number: int) -> None:
        """Enforce the limit on trials that are given as a count: a few bytes can claim any."""
        self.counted += number
        if self.counted > limits.COUNTED_TRIALS:
            problem = f"its counts come to more than the limit of {limits.COUNTED_TRIALS:,} trials"
            raise self.error(problem, "Check the counts, or split the results into several files.")

    def count_blank_line(self) -> None:
        """Enforce the limit on blank lines: a small zip can hold enough to take minutes."""
        self.blank_lines += 1
        if self.blank_lines > limits.BLANK_LINES:
            problem = f"it has more than the limit of {limits.BLANK_LINES:,} blank lines"
            raise self.error(problem, "Delete them.")

    def repeats(self, part: Hashable) -> bool:
        """Say whether this or an earlier file had such a part, as a merged report has its shards'.

        The reader then leaves the part out, and adds `COUNTED_ONCE` to the notes.
        """
        is_known = part in self.parts or part in self.earlier_parts
        self.parts.add(part)
        return is_known

    def new_run(self) -> Run:
        return Run(self.path, self.label)

    def incomplete(self, how: str) -> str:
        """Return the sentence for `Run.incomplete`."""
        return f"{short_path(self.path)} is incomplete: {how}."

    def error(self, problem: str, fix: str, place: str = "") -> FlaketuiError:
        return FlaketuiError(problem, fix, file=self.path, place=place)


def open_source(path: Path, label: str, scoring: Scoring) -> Source:
    """Return the file as a source. A pipe is read whole, since it cannot be opened again."""
    with path.open("rb") as stream:
        if stream.seekable():
            size, head = os.fstat(stream.fileno()).st_size, stream.read(HEAD_BYTES)
            return Source(path, label, scoring, size, head, lambda: path.open("rb"))
        piped = stream.read(limits.DOCUMENT_BYTES + 1)
    source = Source(path, label, scoring, len(piped), piped[:HEAD_BYTES], lambda: io.BytesIO(piped))
    source.require_size(len(piped), limits.DOCUMENT_BYTES)
    return source


def time_if_any(text: str | None) -> datetime | None:
    """Parse a time that a tool wrote. No report is refused for a bad one."""
    try:
        return parse_iso_time(text) if text else None
    except ValueError:
        return None


def time_from_milliseconds(value: Any) -> datetime | None:
    earliest, latest = _PLAUSIBLE_MILLISECONDS
    if isinstance(value, int | float) and earliest < value < latest:
        return datetime.fromtimestamp(value / 1000, UTC)
    return None
