"""`flaketui pull`."""

import shlex
from pathlib import Path

import click

from flaketui.cli import options
from flaketui.cli.console import open_console
from flaketui.cli.output import has_terminal, tell
from flaketui.cli.reading import read_paths, reading_options
from flaketui.invocation import open_workspace
from flaketui.model.errors import FlaketuiError
from flaketui.store.git.repo import Repo
from flaketui.workspace import GateOptions, Purpose


@click.command("pull")
@click.argument("run", required=False)
@click.option(
    "--repo",
    "slug",
    metavar="OWNER/NAME",
    help="The repository on GitHub.  [default: this clone's remote]",
)
@click.option(
    "--branch",
    metavar="NAME",
    help="Fetch this branch's latest failed run.  [default: the current branch]",
)
@click.option(
    "--history",
    type=click.IntRange(0, 1000),
    default=0,
    metavar="N",
    help="Also fetch the N runs of the default branch that came before it.",
)
@click.option(
    "--artifact",
    "patterns",
    multiple=True,
    metavar="GLOB",
    help="Take only the artifacts whose names match. Repeatable.",
)
@click.option(
    "--into",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save to DIR/build and DIR/history, and do not open the console.",
)
@options.quarantine_file
@reading_options
def command(
    run: str | None,
    slug: str | None,
    branch: str | None,
    history: int,
    patterns: tuple[str, ...],
    into: Path | None,
    quarantine: Path | None,
) -> None:
    """Fetch a red build's results from GitHub Actions, and open them.

    RUN is the id or the URL of a workflow run. The default is this branch's latest failed run.
    """
    from flaketui.remote import address, cache, pulling  # `--help` must not import httpx

    if into is None and not has_terminal():
        raise FlaketuiError("the console needs a terminal", "In a script or in CI, add --into DIR.")
    if run is not None and branch:
        raise FlaketuiError("a run and --branch do not go together", "Give one of them.")
    where = address.locate(Repo.around(Path.cwd()), run, slug, branch)
    build, earlier = pulling.pull(where, history, patterns, tell)
    if into is None:
        past = tuple(path for each in earlier for path in each.paths)
        workspace = open_workspace(
            build.paths,
            GateOptions(quarantine, history=past),
            Purpose.BROWSE,
            may_create=["quarantine"],
            read=read_paths,
            may_conflict=True,
        )
        workspace.title = build.run.title
        open_console(workspace)
        return
    cache.export(into, build.folder, [each.folder for each in earlier])
    paths = [str(into / "build"), *(["--history", str(into / "history")] if earlier else [])]
    tell(f"To open it: {shlex.join(['flaketui', *paths])}")
    tell(f"To rule on it: {shlex.join(['flaketui', 'gate', *paths])}")
