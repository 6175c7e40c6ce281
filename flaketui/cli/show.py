"""`flaketui show`."""

from pathlib import Path

import click

from flaketui.cli import options
from flaketui.cli.output import Destinations, warn, write_report
from flaketui.cli.reading import read_paths, reading_options, required_default_paths
from flaketui.invocation import earlier_runs, open_workspace
from flaketui.readers.paths import without_cycle_collection
from flaketui.reports.commands.evidence import CaseEvidence
from flaketui.reports.commands.evidence_markdown import as_markdown
from flaketui.workspace import GateOptions, Purpose


@click.command("show")
@click.argument("case")
@click.argument("paths", nargs=-1, metavar="[PATH...]")
@click.option(
    "--json",
    "json_file",
    metavar="FILE",
    help="Write the evidence as JSON. Give - for standard output.",
)
@options.quarantine_file
@options.baseline_file
@reading_options
@without_cycle_collection()
def command(
    case: str,
    paths: tuple[str, ...],
    json_file: str | None,
    quarantine: Path | None,
    baseline: Path | None,
) -> None:
    """Print all the evidence on one case, as Markdown.

    CASE is its id, its pytest node id or a name that no other test has. Without a PATH, it finds
    results as the console does.
    """
    history: tuple[str, ...] = ()
    if not paths:
        paths = required_default_paths()
        history = earlier_runs(paths)
    gating = GateOptions(quarantine, baseline=baseline, history=history)
    workspace = open_workspace(paths, gating, Purpose.BROWSE, read=read_paths)
    Destinations(json_file, None).protect(workspace.inputs)
    warn(workspace.warnings)
    evidence = CaseEvidence(case, workspace)
    if json_file != "-":
        write_report("-", as_markdown(evidence))
    if json_file is not None:
        write_report(json_file, evidence.as_json())
