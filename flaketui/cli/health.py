"""`flaketui health`."""

from pathlib import Path

import click

from flaketui.cli import options
from flaketui.cli.output import Destinations, warn, write_report
from flaketui.cli.reading import read_whole, reading_options
from flaketui.history.project_history import USUAL_DAYS
from flaketui.invocation import project_history
from flaketui.project import Project
from flaketui.readers.paths import without_cycle_collection
from flaketui.reports.commands.health_report import (
    health_as_json,
    health_as_markdown,
    health_as_text,
)


@click.command("health")
@click.argument("paths", nargs=-1, metavar="[PATH...]")
@click.option(
    "--days",
    type=click.IntRange(min=1),
    default=USUAL_DAYS,
    show_default=True,
    metavar="N",
    help="The number of days to look back from the newest build.",
)
@options.json_file
@options.markdown_file
@reading_options
@without_cycle_collection()
def command(paths: tuple[str, ...], days: int, json_file: str | None, out: str | None) -> None:
    """Show what flakiness costs, and which tests to fix first.

    It reads the builds in the PATHs. Without a PATH, it reads the stored history.
    """
    destinations, history = Destinations(json_file, out), project_history()
    project = Project(Path.cwd())
    destinations.protect([project.policy_path, project.baseline_path])
    if paths:
        loaded = read_whole(paths)
        destinations.protect(loaded.files)
        found = history.health(days, loaded.results)
        found.lacks.extend(loaded.warnings)
    else:
        found = history.health(days)
    warn(found.lacks)
    if "-" not in (json_file, out):
        click.echo(health_as_text(found), nl=False)
    if json_file is not None:
        write_report(json_file, health_as_json(found))
    if out is not None:
        write_report(out, health_as_markdown(found))
