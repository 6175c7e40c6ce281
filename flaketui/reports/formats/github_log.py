"""The log of a GitHub Actions step, whose runner takes some printed lines for commands."""

import io
import os
import re
import sys
from typing import BinaryIO, TextIO

from flaketui.fileio.streams import FilteredStream

# The runner obeys :: at the start of a line, and the older ##[ anywhere in one.
_COMMAND_START = re.compile(r"(?:^|(?<=\r))[^\S\r\n]*:(?=:)|##(?=\[)", re.MULTILINE)
# What of a line so far could still become one.
_UNFINISHED = re.compile(r"[^\S\r\n]*(:?)")


def in_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def defused(text: str) -> str:
    """Put a space inside whatever would start a command."""
    return _COMMAND_START.sub(r"\g<0> ", text)


def guard_the_log() -> None:
    """Defuse all that this process prints from now on, except through `send`."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if in_actions() and isinstance(stream, io.TextIOWrapper) and not _guard_of(stream):
            stream.flush()
            guarded = io.TextIOWrapper(
                _Guard(stream),  # type: ignore[type-var]
                stream.encoding,
                stream.errors,
                write_through=True,
            )
            setattr(sys, name, guarded)
            if stream is getattr(sys, f"__{name}__"):
                setattr(sys, f"__{name}__", guarded)


def send(commands: list[str]) -> None:
    """Print real commands. They go to standard error, to leave standard output to the report."""
    if not commands:
        return
    sys.stdout.flush()
    sys.stderr.flush()
    # The last line printed may not have ended.
    text = "".join(f"\n{command}" for command in commands) + "\n"
    guard = _guard_of(sys.stderr)
    raw: BinaryIO | None = guard.raw_log if guard else getattr(sys.stderr, "buffer", None)
    if raw is None:
        sys.stderr.write(text)
    else:
        raw.write(text.encode())  # the runner reads UTF-8, whatever the locale
        raw.flush()


def _guard_of(stream: TextIO) -> "_Guard | None":
    buffer = getattr(stream, "buffer", None)
    return buffer if isinstance(buffer, _Guard) else None


class _Guard(FilteredStream):
    """A byte stream that defuses what is written to it."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream)
        self.raw_log = stream.buffer
        self._line = ""  # stands for the line so far, since a command can span two writes

    def filtered(self, text: str) -> str:
        safe = _defused_xml(text) or defused(self._line + text)[len(self._line) :]
        self._line = _stand_in(self._line + safe)
        return safe


def _defused_xml(text: str) -> str | None:
    """Defuse an XML report without changing its meaning. Return None for other text."""
    if not text.startswith("<?xml"):
        return None
    return defused(text.replace("##[", "##&#91;").replace("::", ":&#58;"))


def _stand_in(text: str) -> str:
    """Return a short text that could become a command exactly when the unfinished line could."""
    line = text[max(text.rfind("\n"), text.rfind("\r")) + 1 :]
    unfinished = _UNFINISHED.fullmatch(line)
    return unfinished[1] if unfinished else "x" + line[-2:]
