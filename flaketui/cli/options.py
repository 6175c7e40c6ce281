"""Options that several commands take."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from flaketui.model.errors import FlaketuiError
from flaketui.store.runs import Recipe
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
json_file = click.option(
    "--json",
    "json_file",
    metavar="FILE",
    help="Write the report as JSON. Give - for standard output.",
)
markdown_file = click.option(
    "--out", metavar="FILE", help="Write the report as Markdown. Give - for standard output."
)
case_patterns = click.option(
    "--case",
    "patterns",
    multiple=True,
    metavar="GLOB",
    help="Take only the cases whose ids match. Repeatable.",
)
provider = click.option(
    "--provider",
    metavar="NAME",
    help="The provider for --suite, in place of the one that it names.",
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


def recipe_of(suite: Path | None, provider: str | None) -> Recipe | None:
    """Return the way to run more trials that --suite and --provider name, if they name one."""
    if suite:
        return Recipe(str(suite.absolute()), provider or "", os.getcwd())
    if provider:
        raise FlaketuiError("--provider needs a suite", "Add --suite.")
    return None
