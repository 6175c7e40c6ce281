"""`flaketui report`."""

from pathlib import Path

import click

from flaketui.cli import options
from flaketui.cli.output import Destinations, report_files
from flaketui.cli.reading import read_paths, reading_options, required_default_paths
from flaketui.invocation import earlier_runs, open_workspace
from flaketui.readers.paths import without_cycle_collection
from flaketui.reports.formats.as_text import as_text
from flaketui.reports.view.report import Report
from flaketui.workspace import GateOptions, Purpose


@click.command("report")
@click.argument("paths", nargs=-1, metavar="[PATH...]")
@options.pooled
@options.show_all
@report_files
@options.quarantine_file
@options.baseline_file
@reading_options
@without_cycle_collection()
def command(
    paths: tuple[str, ...],
    pooled: bool,
    show_all: bool,
    destinations: Destinations,
    quarantine: Path | None,
    baseline: Path | None,
) -> None:
    """Print what is broken, flaky and stable, and how sure that is.

    Without a PATH, it finds results as the console does. It exits 0 whatever the verdicts are.
    """
    history: tuple[str, ...] = ()
    if not paths:
        paths = required_default_paths()
        history = earlier_runs(paths)
    workspace = open_workspace(
        paths,
        GateOptions(quarantine, baseline=baseline, history=history, pooled=pooled),
        Purpose.BROWSE,
        read=read_paths,
    )
    destinations.protect(workspace.inputs)
    report = Report.of(workspace, show_all=show_all)
    destinations.deliver(report, as_text(report))
