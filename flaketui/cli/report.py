from pathlib import Path

import click

from flaketui.cli import options
from flaketui.cli.output import Destinations, report_files
from flaketui.cli.reading import read_paths, reading_options
from flaketui.invocation import open_workspace
from flaketui.readers.paths import without_cycle_collection
from flaketui.reports.as_text import as_text
from flaketui.reports.report import Report
from flaketui.workspace import GateOptions, Purpose


@click.command("report")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@options.pooled
@report_files
@options.quarantine_file
@options.baseline_file
@reading_options
@without_cycle_collection()
def command(
    paths: tuple[str, ...],
    pooled: bool,
    destinations: Destinations,
    quarantine: Path | None,
    baseline: Path | None,
) -> None:
    """Print what is broken, flaky and stable, why, and how sure that is.

    Exits 0 whatever the verdicts.
    """
    workspace = open_workspace(
        paths,
        GateOptions(quarantine, baseline=baseline, pooled=pooled),
        Purpose.BROWSE,
        read=read_paths,
    )
    destinations.protect(workspace.inputs)
    report = Report.of(workspace)
    destinations.deliver(report, as_text(report))
