"""`flaketui compare`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from flaketui.analysis.comparing.matrix import Matrix, matrix_of
from flaketui.cli import options
from flaketui.cli.console import open_console
from flaketui.cli.output import Destinations, warn, write_report
from flaketui.cli.reading import read_paths, reading_options
from flaketui.invocation import open_workspace
from flaketui.model.errors import FlaketuiError
from flaketui.readers.files.labels import with_labels
from flaketui.reports.commands.matrix_report import (
    matrix_as_json,
    matrix_as_markdown,
    matrix_as_text,
)
from flaketui.workspace import GateOptions, Purpose, Workspace


@click.command("compare")
@click.argument("paths", nargs=-1, required=True, metavar="PATH PATH...")
@options.json_file
@options.markdown_file
@click.option("--tui", is_flag=True, help="Open the comparison in the console.")
@options.quarantine_file
@options.baseline_file
@options.profile
@reading_options
def command(
    paths: tuple[str, ...],
    json_file: str | None,
    out: str | None,
    tui: bool,
    quarantine: Path | None,
    baseline: Path | None,
    profile: str | None,
) -> None:
    """Say whether a prompt, a model or a commit is worse, and where.

    Each PATH or LABEL=PATH is a version, and is compared with the first. With only one PATH, its
    variants or commits are the versions. It exits 0 whatever differs.
    """
    workspace, matrix = open_comparison(paths, GateOptions(quarantine, profile, baseline=baseline))
    destinations = Destinations(json_file, out)
    destinations.protect(workspace.inputs)
    show_comparison(workspace, matrix, workspace.warnings, destinations, tui=tui)


def open_comparison(paths: Sequence[str], gating: GateOptions) -> tuple[Workspace, Matrix]:
    has_several = len(paths) > 1
    versions = with_labels(paths) if has_several else paths
    workspace = open_workspace(
        versions,
        replace(gating, pooled=True, stored="none"),
        Purpose.EVIDENCE,
        read=read_paths,
    )
    ruling = workspace.ruling
    today = ruling.circumstances.today
    baseline = None if has_several else ruling.baseline
    matrix = matrix_of(ruling.verdicts, ruling.policy, today, baseline, ruling.comparison)
    fix = "Give two paths with results, or one with several variants or commits."
    if empty := workspace.loaded.empty_paths:
        raise FlaketuiError("It holds no results", fix, file=", ".join(empty))
    if matrix is None:
        raise FlaketuiError("These results are all of one version", fix)
    return workspace, matrix


def show_comparison(
    workspace: Workspace,
    matrix: Matrix,
    warnings: list[str],
    destinations: Destinations,
    *,
    tui: bool,
) -> None:
    """Write the comparison to each destination, and print it or open it in the console."""
    json_file, markdown_file = destinations.json_file, destinations.markdown_file
    warn(warnings)
    if json_file is not None:
        write_report(json_file, matrix_as_json(matrix, warnings))
    if markdown_file is not None:
        write_report(markdown_file, matrix_as_markdown(matrix, warnings))
    if tui:
        open_console(workspace, action="matrix")
    elif "-" not in (json_file, markdown_file):
        click.echo(matrix_as_text(matrix), nl=False)
