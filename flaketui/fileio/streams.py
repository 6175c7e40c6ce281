"""Standard output and error: no secret goes out, and a write that fails stops nothing."""

import io
import os
import sys
from typing import TYPE_CHECKING, TextIO

from flaketui.fileio.redaction import hide_known

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class FilteredStream(io.BufferedIOBase):
    """Passes bytes on to a text stream's buffer, once `filtered` has seen them as text."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def filtered(self, text: str) -> str:
        raise NotImplementedError

    def write(self, data: "ReadableBuffer") -> int:
        given, encoding = bytes(data), self._stream.encoding
        text = given.decode(encoding, "surrogateescape")
        safe = self.filtered(text)
        self._stream.buffer.write(
            given if safe == text else safe.encode(encoding, "surrogateescape")
        )
        self._stream.buffer.flush()
        return len(given)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._stream.fileno()

    def isatty(self) -> bool:
        return self._stream.isatty()


class StandardStream(FilteredStream):
    """The bytes under `sys.stdout` or `sys.stderr`.

    After a closed pipe or a full disk, the rest is discarded and `error` says why. So a run that
    was paid for still ends, and report files are still written.
    """

    def __init__(self, stream: io.TextIOWrapper) -> None:
        super().__init__(stream)
        self.error: OSError | None = None

    def filtered(self, text: str) -> str:
        return hide_known(text)

    def write(self, data: "ReadableBuffer") -> int:
        try:
            super().write(data)
        except OSError as error:
            self.error = error
            # Python flushes once more as it exits, and would exit 120 if that failed too.
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())
        return len(bytes(data))


def guard_standard_streams() -> dict[str, StandardStream]:
    """Send all that this process prints through a `StandardStream`. Return each by its name."""
    guards = {}
    for attribute, name in (("stdout", "standard output"), ("stderr", "standard error")):
        stream = getattr(sys, attribute)
        if isinstance(stream, io.TextIOWrapper):
            guards[name] = StandardStream(stream)
            # A CI log may not be UTF-8.
            text = io.TextIOWrapper(guards[name], stream.encoding, "replace", write_through=True)  # type: ignore[type-var]
            setattr(sys, attribute, text)
            setattr(sys, f"__{attribute}__", text)
    return guards
