"""`flaketui gate`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

import click

from flaketui.cli import options
from flaketui.cli.output import Destinations, report_files
from flaketui.cli.reading import read_paths, reading_options
from flaketui.gate.exits import EXIT_CODES
from flaketui.invocation import open_workspace
from flaketui.readers.paths import without_cycle_collection
from flaketui.reports.commands.gate_text import gate_text
from flaketui.reports.formats import github
from flaketui.reports.view.report import Report
from flaketui.workspace import GateOptions, Workspace


@click.command("gate")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@options.gate_options
@options.pooled
@options.show_all
@report_files
@reading_options
@without_cycle_collection()
def command(
    paths: tuple[str, ...],
    gating: GateOptions,
    pooled: bool,
    show_all: bool,
    destinations: Destinations,
) -> None:
    """Rule a build green or red, by the policy and the baseline.

    It takes the latest build in the PATHs. It exits 0 for green, 1 for red, 2 for unusable input
    and 3 for undecided.
    """
    workspace = open_workspace(paths, replace(gating, pooled=pooled), read=read_paths)
    destinations.protect(workspace.inputs)
    exit_with_ruling(workspace, destinations, show_all=show_all)


def exit_with_ruling(
    workspace: Workspace,
    destinations: Destinations,
    warnings: Sequence[str] = (),
    *,
    show_all: bool = False,
) -> NoReturn:
    """Print and write the reports, then exit with the ruling's code."""
    report = Report.of(workspace, gated=True, warnings=warnings, show_all=show_all)
    destinations.deliver(report, gate_text(report, workspace.options.base))
    github.publish(report)
    sys.exit(EXIT_CODES[report.ruling.colour])
