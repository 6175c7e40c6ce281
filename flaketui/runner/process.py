"""Running a command with no shell, and ending all that it started."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from flaketui.fileio.redaction import remember_variables
from flaketui.model.errors import FlaketuiError
from flaketui.runner.reaper import reaped, scratch_folder

_ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)=(.*)", re.DOTALL)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_SECONDS_TO_END = 3
_BYTES_KEPT = 32_000
_SECONDS_BETWEEN_READS = 0.1


class Exit(NamedTuple):
    """How a command ended."""

    code: int | None  # None if it timed out
    output: str  # its end, without colours


def split_variables(words: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Return the leading NAME=VALUE words as environment variables, and the other words.

    Any secret among them is hidden from now on, like those in our own environment.
    """
    variables, rest = {}, list(words)
    while rest and (match := _ASSIGNMENT.fullmatch(rest[0])):
        variables[match[1]] = match[2]
        del rest[0]
    remember_variables(variables)
    return variables, rest


def find_program(words: Sequence[str], folder: Path) -> str:
    """Return the absolute path of the program that a command names."""
    variables, rest = split_variables(words)
    if not rest:
        raise FlaketuiError("the command names no program", "Write one, such as pytest.")
    name = str(folder / rest[0]) if os.path.dirname(rest[0]) else rest[0]
    if found := shutil.which(name, path=variables.get("PATH")):
        return os.path.abspath(found)
    fix = (
        "Give each word of the command by itself, without quotes around the whole."
        if " " in rest[0]
        else "Check its name, and that it is installed and on the PATH."
    )
    raise FlaketuiError("no such program", fix, file=rest[0] or '""')


async def run_process(
    words: Sequence[str],
    folder: Path,
    timeout: float | None,
    variables: Mapping[str, str],
    on_output: Callable[[str], None] | None = None,
) -> Exit:
    """Run a command until it exits or times out, and then end whatever it left running.

    `on_output` is given whole lines while the command runs.
    """
    program = find_program(words, folder)
    own_variables, (_, *arguments) = split_variables(words)
    with _output_file(on_output) as output:  # a pipe would wait on what the command left running
        try:
            child = await asyncio.create_subprocess_exec(
                program,
                *arguments,
                cwd=folder,
                env={**os.environ, **variables, **own_variables},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise FlaketuiError(f"it could not start ({error})", file=program) from error
        with reaped(child.pid):
            try:
                code = await asyncio.wait_for(child.wait(), timeout)
            except TimeoutError:
                code = None
            finally:
                await _end_group(child)  # a server that it left running would serve the next run
        output.seek(max(0, output.seek(0, os.SEEK_END) - _BYTES_KEPT))
        last_output = output.read().decode(errors="replace")
    return Exit(code, without_colours(last_output).strip())


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


@contextlib.contextmanager
def _output_file(on_output: Callable[[str], None] | None) -> Iterator[BinaryIO]:
    """Yield a temporary file, and pass on the lines that it gains."""
    with scratch_folder() as folder:
        path = folder / "output"
        # Opened twice, so that reading along does not move the place where the command writes.
        with path.open("w+b") as output, path.open("rb") as reader:
            following = on_output and asyncio.create_task(_follow(reader, on_output))
            try:
                yield output
            finally:
                if following and on_output:
                    following.cancel()
                    on_output(_unread(reader).decode(errors="replace"))


async def _follow(reader: BinaryIO, on_output: Callable[[str], None]) -> None:
    while True:
        await asyncio.sleep(_SECONDS_BETWEEN_READS)
        whole, line_end, unfinished = _unread(reader).rpartition(b"\n")
        reader.seek(-len(unfinished), os.SEEK_CUR)  # Half a secret could not be hidden.
        on_output((whole + line_end).decode(errors="replace"))


def _unread(reader: BinaryIO) -> bytes:
    """Return what was written since the last read. Of a flood, return only the last lines."""
    start = os.fstat(reader.fileno()).st_size - _BYTES_KEPT
    if start > reader.tell():
        reader.seek(start)
        reader.readline(_BYTES_KEPT)
    return reader.read(_BYTES_KEPT)


async def _end_group(child: asyncio.subprocess.Process) -> None:
    """Ask the child's process group to end, and kill what is left of it after a few seconds."""
    try:
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError, TimeoutError):
                os.killpg(child.pid, signal.SIGTERM)
                await asyncio.wait_for(child.wait(), _SECONDS_TO_END)
    finally:
        kill_group(child.pid, is_running=child.returncode is None)
    await child.wait()


def kill_group(pid: int, *, is_running: bool) -> None:
    """Kill a process that leads a session of its own, and all that it started."""
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
    elif is_running:  # once it has ended, Windows cannot find its children
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
