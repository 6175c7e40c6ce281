"""Trials for the console, in a child process.

There the user's code is imported afresh, cannot draw on the screen, and can be stopped.
"""

import asyncio
import contextlib
import os
import sys
from collections.abc import AsyncGenerator
from pathlib import Path

import msgspec

from flaketui.model.errors import FlaketuiError
from flaketui.model.text import encodable
from flaketui.model.trial import Trial
from flaketui.runner.session import Job, Run
from flaketui.runner.suite.loading import Suite, load_suite
from flaketui.runner.suite.selection import Selection, select

_LONGEST_LINE = 1 << 30


async def rerun(job: Job, cases: list[str] | None = None) -> AsyncGenerator[Trial, None]:
    """Of these cases, or else of the job's choice. Closing the iterator stops the run.

    Trials that the job resumes or reuses come first.
    """
    try:
        child = await asyncio.create_subprocess_exec(
            # -P: a module in the user's folder must not stand in for one of ours.
            *(sys.executable, "-P", "-m", __name__),
            cwd=job.recipe.folder,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            limit=_LONGEST_LINE,
        )
    except OSError as error:
        raise FlaketuiError(f"The run could not start ({error})") from error
    assert child.stdin
    assert child.stdout
    try:
        child.stdin.write(msgspec.json.encode((job, cases)))
        child.stdin.close()
        async for line in child.stdout:
            if not line.endswith(b"\n"):
                break  # it died while writing
            record: Trial | str = msgspec.json.decode(line, type=Trial | str)
            if isinstance(record, str):
                raise FlaketuiError(record)
            yield record
        if code := await child.wait():
            fix = "Try the suite with `flaketui run` to see what it prints."
            raise FlaketuiError(f"The provider's process died with status {code}", fix)
    finally:
        with contextlib.suppress(ProcessLookupError):
            child.kill()
        await child.wait()


def _serve() -> None:
    job, ids = msgspec.json.decode(sys.stdin.buffer.read(), type=tuple[Job, list[str] | None])
    run = None
    with os.fdopen(os.dup(1), "wb") as parent:
        os.dup2(2, 1)

        def send(record: Trial | str) -> None:
            parent.write(msgspec.json.encode(record) + b"\n")
            parent.flush()

        try:
            suite = load_suite(Path(job.recipe.suite))
            with Run(job, suite, _selection(job, suite, ids)) as run:
                for trial in run.saved():
                    send(trial)
                run.execute(run.missing(), job.origin, send)
        except FlaketuiError as error:
            send(encodable(str(error)))
    if run and run.has_abandoned_calls:
        os._exit(0)


def _selection(job: Job, suite: Suite, ids: list[str] | None) -> Selection:
    chosen = select(suite, job.choice)
    if ids is None or set(ids) == {case.id for case in chosen.cases}:
        return chosen
    if gone := [name for name in ids if name not in suite.cases]:
        raise FlaketuiError(f'it no longer has case "{gone[0]}"', file=suite.path)
    return Selection([suite.cases[name] for name in ids], "cases chosen in the console")


if __name__ == "__main__":
    _serve()
