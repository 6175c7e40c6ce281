"""Gzipped files, which are read as if they had been unpacked. Nothing is written to disk."""

import contextlib
import gzip
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO, cast

from flaketui.fileio import limits
from flaketui.model.errors import FlaketuiError
from flaketui.readers.files import unread
from flaketui.readers.files.archives import Allowance, PastLimit
from flaketui.readers.source import HEAD_BYTES, Source


class _Gunzipped(gzip.GzipFile):
    """A stream that closes the one below it."""

    def close(self) -> None:
        packed = cast("BinaryIO | None", self.fileobj)
        super().close()
        if packed:
            packed.close()


def unpacked(packed: Source, allowance: Allowance | None) -> Source:
    """Return the file's content. What cannot be a report, such as a log or a tar, stays packed."""

    def reopen() -> BinaryIO:
        return cast(BinaryIO, _Gunzipped(fileobj=packed.open()))

    source = replace(packed, reopen=reopen, is_gzipped=True)
    is_meant_as_results = source.is_named or source.suffix in unread.DATA_SUFFIXES
    try:
        with _damage_reported(source), reopen() as stream:
            source.head = stream.read(HEAD_BYTES)
    except FlaketuiError:
        if is_meant_as_results:
            raise
        return packed
    is_archive = source.is_zip or source.head[257:262] == b"ustar"
    may_be_report = source.opening.startswith(("{", "[", "<")) or unread.has_report_after_log(
        source
    )
    if is_archive or not (is_meant_as_results or may_be_report):
        return packed
    _measure(source, allowance or Allowance.of(packed))
    return source


def _measure(source: Source, allowance: Allowance) -> None:
    """Find the true size by expanding it all. The one that gzip states may be false, or wrap."""
    size = checksum = 0
    with _damage_reported(source), source.reopen() as stream:
        while block := stream.read(limits.MIB):
            size, checksum = size + len(block), zlib.crc32(block, checksum)
            source.require_size(size, limits.LINES_BYTES)
            allowance.expanded_bytes -= len(block)
            if allowance.expanded_bytes < 0:
                problem = "it expands past the limit for a packed file of its size"
                raise PastLimit(problem, "If you trust it, unpack it.", file=source.path)
    source.size, source.archived_crc = size, checksum


@contextlib.contextmanager
def _damage_reported(source: Source) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        problem = f"the gzip file is damaged or cut short ({error})"
        raise source.error(problem, "Download or make it again.") from error
