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
    "--quarantine", type=FILE, help="The policy file.  [default: the nearest quarantine.toml]"
)
baseline_file = click.option(
    "--baseline", type=FILE, help="The baseline.  [default: the nearest flaketui-baseline.json]"
)
profile = click.option("--profile", metavar="NAME", help="Apply [policy.profiles.NAME].")
pooled = click.option(
    "--pooled", is_flag=True, help="Take all the trials as one build, whatever their times."
)
show_all = click.option(
    "--all", "show_all", is_flag=True, help="List every problem and case, in text and Markdown."
)
evidence = click.option(
    "--from",
    "paths",
    multiple=True,
    metavar="PATH",
    help="Results to take as evidence. Repeatable.",
)
_GATE = {
    "quarantine": quarantine_file,
    "baseline": baseline_file,
    "history": click.option(
        "--history", multiple=True, metavar="PATH", help="Results of earlier builds. Repeatable."
    ),
    "profile": profile,
    "partial": click.option(
        "--partial", is_flag=True, help="Some of the baseline's cases were not meant to run."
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
        help="Note what is looser than at this git ref: policy, quarantine and baseline.",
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
