"""`flaketui history`."""

from datetime import UTC, datetime, time, timedelta
from itertools import islice
from pathlib import Path

import click
import msgspec

from flaketui import invocation
from flaketui.cli.output import Destinations, warn, write_report
from flaketui.cli.reading import read_whole, reading_options
from flaketui.history.adding import AddOptions
from flaketui.history.store import open_store
from flaketui.history.sync import sync
from flaketui.model.errors import FlaketuiError
from flaketui.project import Project
from flaketui.readers.paths import without_cycle_collection
from flaketui.reports.commands import history_text
from flaketui.store.git.repo import Repo

_MOST_DAYS = 36_500


@click.group("history")
def command() -> None:
    """Store builds, and share them through a git remote."""


@command.command("add")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option(
    "--build", metavar="ID", help="The build's id.  [default: from the results, or else CI]"
)
@click.option(
    "--branch", metavar="NAME", help="The build's branch.  [default: from the results, CI or git]"
)
@click.option(
    "--commit", metavar="ID", help="The build's commit.  [default: from the results, CI or git]"
)
@click.option("--each", is_flag=True, help="Take each file as a build of its own.")
@reading_options
@without_cycle_collection()
def add(
    paths: tuple[str, ...], build: str | None, branch: str | None, commit: str | None, each: bool
) -> None:
    """Store results as a build.

    The PATHs are one build, unless the results name their runs. Outcomes, durations, scores and
    masked failures are stored. Inputs and outputs are not.
    """
    if build and each:
        raise FlaketuiError("--build names one build, and --each makes several", "Drop one.")
    history, loaded = invocation.project_history(), read_whole(paths)
    added = history.add(loaded.results, AddOptions(build, branch, commit, each))
    warn((*loaded.warnings, *history_text.warnings_on(added)))
    click.echo(history_text.added_text(added))


@command.command("sync")
@click.option(
    "--remote", default="origin", show_default=True, metavar="NAME", help="The git remote to use."
)
@click.option("--read-only", is_flag=True, help="Fetch builds, and send none.")
def sync_command(remote: str, read_only: bool) -> None:
    """Exchange builds with a git remote.

    They are kept in its ref refs/flaketui/history. No branch, index or working tree is touched.
    """
    repo = Repo.around(Path.cwd())
    with open_store(repo) as store:
        synced = sync(store, repo, remote, is_read_only=read_only)
    warn(history_text.refusals(synced))
    click.echo(history_text.synced_text(synced, remote, is_read_only=read_only))


@command.command("list")
@click.option(
    "--json",
    "json_file",
    metavar="FILE",
    help="Write the list as JSON. Give - for standard output.",
)
def list_command(json_file: str | None) -> None:
    """List the stored builds, oldest first."""
    project = Project(Path.cwd())
    Destinations(json_file, None).protect([project.policy_path, project.baseline_path])
    builds = invocation.project_history().builds()
    if json_file != "-":
        click.echo(history_text.builds_as_text(builds))
    if json_file is not None:
        write_report(json_file, history_text.builds_as_json(builds))


@command.command("export")
def export() -> None:
    """Print every stored trial, as trial records."""
    records, encoder = invocation.project_history().records(), msgspec.json.Encoder()
    while some := list(islice(records, 10_000)):
        write_report("-", encoder.encode_lines(some).decode())


@command.command("prune")
@click.option(
    "--keep-days",
    type=click.IntRange(0, _MOST_DAYS),
    required=True,
    metavar="N",
    help="Keep today's builds, and those of the N days before.",
)
def prune(keep_days: int) -> None:
    """Drop old builds from this machine.

    The remote keeps them, and `history sync` does not fetch them again.
    """
    first_day = invocation.today() - timedelta(days=keep_days)
    dropped = invocation.project_history().prune(datetime.combine(first_day, time(), UTC))
    click.echo(history_text.pruned_text(dropped, first_day))
