"""`flaketui quarantine resolve`."""

import sys
from pathlib import Path
from typing import get_args

import click

from flaketui.cli import options
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line, short_path
from flaketui.model.words import some_of
from flaketui.project import Project
from flaketui.store.policy_merge import Conflict, Dispute, Side
from flaketui.triage.resolving import Resolution

_SIDES = click.Choice(get_args(Side))


@click.command("resolve")
@click.option("--keep", type=_SIDES, help="The side that wins where both changed.  [default: ask]")
@options.quarantine_file
def command(keep: Side | None, quarantine: Path | None) -> None:
    """Merge a quarantine.toml that git left in conflict."""
    resolution = Resolution(Project(Path.cwd(), quarantine).policy_path)
    conflict, name = resolution.conflict, short_path(resolution.path)
    if conflict is None:
        click.echo(one_line(f"{name} has no conflict, so nothing was written.", 2000))
        return
    if conflict.disputes and not keep and not sys.stdin.isatty():
        names = some_of([dispute.name for dispute in conflict.disputes], 10)
        fix = "Nothing was written. Choose in a terminal, or give --keep ours or --keep theirs."
        raise FlaketuiError(f"the two sides differ on {names}", fix, file=name)
    choices = {each.path: keep or _ask(conflict, each) for each in conflict.disputes}
    resolution.write(resolution.change(choices))
    click.echo(one_line(f"Merged {name}. {resolution.next_step}".rstrip(), 2000))


def _ask(conflict: Conflict, dispute: Dispute) -> Side:
    click.echo(f"The two sides differ on {one_line(dispute.name, 300)}:")
    for side, label in conflict.labels.items():
        click.echo(f"  {side} ({one_line(label, 60)}): {one_line(dispute.version(side), 1000)}")
    chosen: Side = click.prompt("Keep", type=_SIDES)
    return chosen
