"""Running trials in this process, and telling the user how that goes."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping

from flaketui.cli.output import tell
from flaketui.cli.progress import progress
from flaketui.gate.exits import UNUSABLE
from flaketui.model.errors import FlaketuiError
from flaketui.model.trial import Origin, Trial
from flaketui.model.words import count
from flaketui.runner.session import Run

_SECONDS_TO_EXIT = 2
_HOW_TO_RESUME = "To run the rest, repeat the command with --resume."


def run_planned(run: Run) -> bool:
    """False if it was interrupted."""
    plan, job = run.missing(), run.job
    shard = run.selection.shard
    part = f" (shard {shard.index}/{shard.count})" if shard else ""
    kept = [
        f"{number:,} {how}"
        for number, how in ((run.resumed, "already saved"), (run.reused, "reused"))
        if number
    ]
    calls = ", ".join([*kept, count(sum(plan.values()), "call")])
    each = "adaptively" if job.design else f"× {count(job.runs, 'trial')}"
    tell(
        f"Running {count(len(run.cases), 'case')}{part} {each} against "
        f"{run.provider_name}: {calls}, {run.concurrency:,} at a time."
    )
    if run.could_go_faster and sum(plan.values()) > 1:
        tell("If the function is safe to call in parallel, --concurrency 8 is faster.")
    for note in run.advice():
        tell(f"Warning: {note}")
    return run_stage(run, plan, job.origin)


def run_stage(
    run: Run,
    plan: Mapping[str, int],
    origin: Origin,
    also: Callable[[Trial], None] = lambda _: None,
) -> bool:
    """False if it was interrupted."""
    try:
        with progress(sum(plan.values())) as shown:

            def on_trial(trial: Trial) -> None:
                shown.on_trial(trial)
                also(trial)

            run.execute(plan, origin, on_trial, shown.on_retry)
    except KeyboardInterrupt:
        tell(f"Interrupted. The trials that finished are saved. {_HOW_TO_RESUME}")
        return False
    except FlaketuiError:
        tell(f"Stopped after {count(shown.done, 'new trial')}. {_HOW_TO_RESUME}")
        raise
    return True


@contextlib.contextmanager
def exiting_despite_hangs(run: Run) -> Iterator[None]:
    """Python waits for ever on a hung thread that the user's code started."""
    code = UNUSABLE
    try:
        yield
    except SystemExit as leaving:
        code = leaving.code if isinstance(leaving.code, int) else code
        raise
    finally:
        owns_the_process = sys.stdout is sys.__stdout__  # not so inside a test runner
        if run.has_abandoned_calls and owns_the_process:
            deadline = threading.Timer(_SECONDS_TO_EXIT, os._exit, [code])
            deadline.daemon = True
            deadline.start()
