import os
import re
from collections.abc import Sequence
from pathlib import Path

import click

from flaketui.analysis.matrix import matrix_of
from flaketui.cli import options
from flaketui.cli.console import open_console
from flaketui.cli.output import Destinations, tell, write_report
from flaketui.cli.reading import read_paths, reading_options
from flaketui.invocation import open_workspace
from flaketui.model.errors import FlaketuiError
from flaketui.reports.matrix_report import matrix_as_json, matrix_as_text
from flaketui.workspace import GateOptions, Purpose


@click.command("compare")
@click.argument("paths", nargs=-1, required=True, metavar="PATH PATH...")
@click.option(
    "--json", "json_file", metavar="FILE", help="Write the matrix as JSON; - is standard output."
)
@click.option("--tui", is_flag=True, help="Open the matrix in the console.")
@options.quarantine_file
@reading_options
def command(
    paths: tuple[str, ...], json_file: str | None, tui: bool, quarantine: Path | None
) -> None:
    """Show which cases really differ between prompts, models or commits.

    Each PATH or LABEL=PATH is a version, held against the first. Given one PATH, its variants or
    commits are the versions. Exits 0 whatever differs.
    """
    workspace = open_workspace(
        _labelled(paths) if paths[1:] else paths,
        GateOptions(quarantine),
        Purpose.EVIDENCE,
        read=read_paths,
    )
    Destinations(json_file, None).protect(workspace.inputs)
    ruling = workspace.ruling
    matrix = matrix_of(
        ruling.verdicts, None if paths[1:] else ruling.baseline, ruling.policy.false_alarm_rate
    )
    if matrix is None or workspace.loaded.empty_paths:
        fix = "Give two paths with results, or one with several variants or commits."
        raise FlaketuiError(
            "It holds no results"
            if workspace.loaded.empty_paths
            else "These results are all of one version",
            fix,
            file=", ".join(workspace.loaded.empty_paths),
        )
    for warning in workspace.warnings:
        tell(f"Warning: {warning}")
    if json_file is not None:
        write_report(json_file, matrix_as_json(matrix, workspace.warnings))
    if tui:
        open_console(workspace, action="matrix")
    elif json_file != "-":
        click.echo(matrix_as_text(matrix), nl=False)


def _labelled(paths: Sequence[str]) -> list[str]:
    """A path without a label is named by its last part, or by all of it if that is not enough."""
    stems = [Path(path).stem for path in paths]
    labelled = []
    for path, stem in zip(paths, stems, strict=True):
        has_label = re.match(r"[^=/\\]+=.", path) and not os.path.exists(path)
        name = stem if stems.count(stem) == 1 and stem.strip("*") else path
        label = re.sub(r"[=/\\*?\[]+", " ", name).strip() or "here"
        labelled.append(path if has_label else f"{label}={path}")
    return labelled
