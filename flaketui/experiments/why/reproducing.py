"""The shell line that reproduces a failure. It is given only once it has been seen to."""

import math
import os
import shutil
from pathlib import Path

from msgspec.structs import replace

from flaketui.experiments.why.explanation import Explanation
from flaketui.experiments.why.reported import Reported
from flaketui.experiments.why.runners import Runner
from flaketui.model.words import shell_line
from flaketui.runner.commands.rounds import TestCommand, run_round
from flaketui.runner.conditions import BUSY_PROCESSES, Conditions
from flaketui.runner.process import split_variables

MOST_PAID_RUNS = 10
_MOST_RUNS = 100
_CHANCE_OF_NO_FAILURE = 0.01
_SURE_AFTER = 3  # failures with no pass
_MOST_SUSPECTS = 20
_LOAD = (
    f'for _ in $(seq {BUSY_PROCESSES}); do yes >/dev/null & busy="$busy $!"; done; '
    'trap "kill $busy" EXIT; trap exit INT'
)


async def reproducing_line(
    found: Explanation, runner: Runner, reported: Reported, here: Path
) -> str | None:
    """Return a line that has just failed in the same way in the folder `here`, if one does."""
    shell = shutil.which("bash") or shutil.which("sh")
    failing = found.failing or _short_suspect(found)
    if failing is None or shell is None:
        return None
    essential = replace(
        failing,
        hash_seed=failing.hash_seed if found.trigger == "hash_seed" else None,
        random_seed=failing.random_seed if found.trigger == "random_seed" else None,
    )
    runs = min(_runs_to_fail(found), MOST_PAID_RUNS if runner.is_paid else _MOST_RUNS)
    # The seeds that the experiments held fixed are shown only if the failure needs them.
    for conditions in dict.fromkeys([essential] if runner.is_paid else [essential, failing]):
        ours = runner.command(conditions, runs, is_ours=True)
        loops = 1 if runner.is_paid else runs
        report = ours.report and str(ours.folder / ours.report)
        words = (shell, "-c", line_for(ours, conditions, loops, here))
        done = await run_round(TestCommand(words, here, report))
        trials = [trial for trial in done.trials if trial.case == found.key.id]
        if "fail" in map(reported.result_of, trials):
            shown = runner.command(conditions, runs, is_ours=False)
            return line_for(shown, conditions, loops, here)
    return None


def _short_suspect(found: Explanation) -> Conditions | None:
    """Return the order that a search which was cut short had come down to, if it fits a line."""
    suspect = found.suspect
    if suspect and 0 < len(suspect.before) <= _MOST_SUSPECTS and not found.tally(suspect).passes:
        return suspect
    return None


def _runs_to_fail(found: Explanation) -> int:
    """Return how many runs will almost surely hold a failure."""
    if found.failing is None:
        return 1
    runs = found.when_failing
    if not runs.passes and found.trigger != "load" and runs.failures >= _SURE_AFTER:
        return 1
    highest_pass_rate = runs.interval[1]
    return math.ceil(math.log(_CHANCE_OF_NO_FAILURE) / math.log(min(highest_pass_rate, 0.99)))


def line_for(command: TestCommand, conditions: Conditions, loops: int, here: Path) -> str:
    """Return a line for a POSIX shell, which leaves that shell as it was."""
    variables, words = split_variables(command.words)
    settings = (conditions.variables | variables).items()
    assignments = (f"{name}={shell_line([value])}" for name, value in settings)
    run = " ".join([*assignments, shell_line(words)])
    steps = [f"for _ in $(seq {loops}); do {run} || exit; done" if loops > 1 else run]
    if conditions.load:
        steps.insert(0, _LOAD)
    if command.folder != here:
        steps.insert(0, f"{shell_line(['cd', os.path.relpath(command.folder, here)])} || exit")
    return run if steps == [run] else f"({'; '.join(steps)})"
