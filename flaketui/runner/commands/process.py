"""Running a command with no shell, and ending all that it started."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from flaketui.model.errors import FlaketuiError

_ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)=(.*)", re.DOTALL)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_SECONDS_TO_END = 3
_BYTES_KEPT = 2000


class Ended(NamedTuple):
    code: int | None  # None if it timed out
    last_output: str


def split_variables(words: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Leading NAME=VALUE words are environment variables, as in a shell, on every system."""
    variables, rest = {}, list(words)
    while rest and (match := _ASSIGNMENT.fullmatch(rest[0])):
        variables[match[1]] = match[2]
        del rest[0]
    return variables, rest


def program_of(words: Sequence[str], folder: Path) -> str:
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


async def run_to_its_end(
    words: Sequence[str], folder: Path, timeout: float | None, variables: Mapping[str, str]
) -> Ended:
    program = program_of(words, folder)
    own_variables, (_, *arguments) = split_variables(words)
    with tempfile.TemporaryFile() as output:  # a pipe would wait on what the command left running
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
        try:
            code = await asyncio.wait_for(child.wait(), timeout)
        except TimeoutError:
            code = None
        finally:
            await _end_group(child)  # a server that it left running would serve the next run
        output.seek(max(0, output.seek(0, os.SEEK_END) - _BYTES_KEPT))
        return Ended(code, _COLOUR.sub("", output.read().decode(errors="replace")).strip())


async def _end_group(child: asyncio.subprocess.Process) -> None:
    if sys.platform == "win32":
        if child.returncode is None:  # once it has ended, its children cannot be found
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True)
    else:
        try:
            with contextlib.suppress(ProcessLookupError, PermissionError, TimeoutError):
                os.killpg(child.pid, signal.SIGTERM)
                await asyncio.wait_for(child.wait(), _SECONDS_TO_END)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
    await child.wait()
