"""Options that several commands take."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from flaketui.workspace import GateOptions

Command = Callable[..., Any]

FILE = click.Path(dir_okay=False, readable=False, path_type=Path)

quarantine_file = click.option(
    "--quarantine",
    type=FILE,
    help="The file of the policy and the quarantine.  [default: the nearest quarantine.toml]",
)
baseline_file = click.option(
    "--baseline",
    type=FILE,
    help="The file of the baseline.  [default: the nearest flaketui-baseline.json]",
)
profile = click.option("--profile", metavar="NAME", help="Apply this profile of the policy.")
pooled = click.option(
    "--pooled", is_flag=True, help="Take all the trials as one build, whenever they ran."
)
show_all = click.option(
    "--all", "show_all", is_flag=True, help="List every problem and every case."
)
evidence = click.option(
    "--from",
    "paths",
    multiple=True,
    metavar="PATH",
    help="Take these results as the evidence. Repeatable.",
)
_GATE = {
    "quarantine": quarantine_file,
    "baseline": baseline_file,
    "history": click.option(
        "--history",
        multiple=True,
        metavar="PATH",
        help="Take these results as earlier builds. Repeatable.",
    ),
    "profile": profile,
    "partial": click.option(
        "--partial", is_flag=True, help="Allow the build to lack some of the baseline's cases."
    ),
    "runner_exits": click.option(
        "--runner-exit",
        "runner_exits",
        type=int,
        multiple=True,
        metavar="N",
        help="The test runner's exit code, so that a crash is not green. Repeatable.",
    ),
    "base": click.option(
        "--base",
        metavar="REF",
        help="Note where the policy, quarantine or baseline is looser than at this git ref.",
    ),
}


def gate_options(command: Command) -> Command:
    """Add the gate's options. They reach the command as one `GateOptions`, named `gating`."""

    @functools.wraps(command)
    def with_gating(**given: Any) -> Any:
        gating = GateOptions(**{name: given.pop(name) for name in _GATE})
        return command(gating=gating, **given)

    decorated: Command = with_gating
    for option in reversed(_GATE.values()):
        decorated = option(decorated)
    return decorated
