"""Zips, read in memory. Nothing in one is ever written to disk."""

import contextlib
import io
import posixpath
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import BinaryIO

from flaketui.fileio import limits
from flaketui.model.errors import FlaketuiError
from flaketui.readers.source import HEAD_BYTES, Source

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)
# zipfile expands Zstandard without a bound, so it is given little at a time.
_STEP_BYTES = 4096
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ZstdError,
    EOFError,
    OSError,
    ValueError,
    OverflowError,
    RuntimeError,
)


class PastLimit(FlaketuiError):
    """A limit was passed. This ends the reading of the outermost zip too."""


@dataclass
class Allowance:
    """What is left of the limits, which one zip shares with all those inside it."""

    expanded_bytes: int
    members: int
    held_bytes: int
    depth: int

    @classmethod
    def of(cls, source: Source) -> "Allowance":
        expanded = max(limits.ARCHIVE_BYTES, limits.ARCHIVE_RATIO * source.size)
        return cls(expanded, limits.ARCHIVE_MEMBERS, limits.DOCUMENT_BYTES, limits.ARCHIVE_DEPTH)


class Archive:
    """An open zip, whose members can be read as sources."""

    def __init__(self, source: Source, opened: zipfile.ZipFile) -> None:
        self._source = source
        self._zip = opened
        self.members = [each for each in opened.infolist() if not each.filename.endswith("/")]
        self.names = {each.filename: each for each in self.members}

    def source(self, member: "str | zipfile.ZipInfo") -> Source:
        """Return a member. Of several that have the given name, it is the last."""
        info = self.names[member] if isinstance(member, str) else member
        outer = self._source
        steps = (step for step in info.filename.replace("\\", "/").split("/") if step != "..")
        path = outer.path.joinpath(*(step.replace(":", "_") for step in steps))
        inner = Source(path, outer.label, outer.scoring, info.file_size, b"", io.BytesIO, info.CRC)
        if info.flag_bits & 1 or info.compress_type not in _METHODS:
            problem = "it is encrypted, or compressed in a way that flaketui does not read"
            raise inner.error(problem, "Zip it again with deflate and no password, or unpack it.")
        head = self._expanded(inner, info, HEAD_BYTES).getvalue()
        beside = partial(self._source_in, posixpath.dirname(info.filename))
        reopen = partial(self._whole, inner, info)
        return replace(inner, head=head, reopen=reopen, zipped_beside=beside)

    def _source_in(self, folder: str, name: str) -> Source | None:
        member = posixpath.join(folder, name)
        return self.source(member) if member in self.names else None

    def _whole(self, inner: Source, info: zipfile.ZipInfo) -> BinaryIO:
        inner.require_size(info.file_size, limits.DOCUMENT_BYTES)
        return self._expanded(inner, info, info.file_size + 1)

    def _expanded(self, inner: Source, info: zipfile.ZipInfo, most: int) -> io.BytesIO:
        held = io.BytesIO()
        with _damage_reported(inner), self._zip.open(info) as stream:
            while held.tell() < most and (step := stream.read(_STEP_BYTES)):
                held.write(step)
        held.seek(0)
        return held


@contextlib.contextmanager
def opened(source: Source, allowance: Allowance) -> Iterator[Archive]:
    """Open a zip, and charge what it holds to the allowance."""
    held = 0 if source.archived_crc is None else source.size
    allowance.depth -= 1
    allowance.held_bytes -= held
    try:
        _require(source, allowance)
        with source.open() as stream:
            with _damage_reported(source):
                zipped = zipfile.ZipFile(stream)
                listed = zipped.infolist()
                # Cut short, a zip of zips ends in an inner one's directory, and passes for it.
                starts_with_file = source.head.startswith(b"PK\x03\x04")
                if starts_with_file and min((m.header_offset for m in listed), default=1):
                    raise zipfile.BadZipFile("it ends in the directory of a zip inside it")
            allowance.members -= len(listed)
            allowance.expanded_bytes -= sum(member.file_size for member in listed)
            _require(source, allowance)
            yield Archive(source, zipped)
    finally:
        allowance.depth += 1
        allowance.held_bytes += held


def _require(source: Source, allowance: Allowance) -> None:
    for left, problem in (
        (allowance.depth, f"zips nest deeper here than the limit of {limits.ARCHIVE_DEPTH}"),
        (allowance.members, f"it holds more than the limit of {limits.ARCHIVE_MEMBERS:,} files"),
        (allowance.held_bytes, "it is over the size limit for a zip inside a zip"),
        (allowance.expanded_bytes, "it expands past the limit for a zip of its size"),
    ):
        if left < 0:
            fix = "If you trust it, unpack it and give flaketui the folder."
            raise PastLimit(problem, fix, file=source.path)


@contextlib.contextmanager
def _damage_reported(source: Source) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        problem = f"the zip is damaged or cut short ({error or type(error).__name__})"
        raise source.error(problem, "Download or make it again.") from error
