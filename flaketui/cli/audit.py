"""`flaketui quarantine audit`."""

import sys
from pathlib import Path

import click

from flaketui.cli import options
from flaketui.cli.output import Destinations, warn, write_report
from flaketui.cli.reading import read_paths, reading_options
from flaketui.gate.exits import EXIT_CODES
from flaketui.invocation import open_workspace
from flaketui.reports.commands.audit_report import audit_as_json, audit_as_markdown, audit_as_text
from flaketui.reports.formats import github
from flaketui.triage.audit import audit_of
from flaketui.workspace import GateOptions, Purpose


@click.command("audit")
@options.evidence
@options.pooled
@reading_options
@options.quarantine_file
@options.json_file
@options.markdown_file
def command(
    paths: tuple[str, ...],
    pooled: bool,
    quarantine: Path | None,
    json_file: str | None,
    out: str | None,
) -> None:
    """Review every entry and rule, and who changed it.

    It exits 1 if an entry has expired, or will within seven days. With --from, it also exits 1 if
    a case is under its floor or fails in a new way.
    """
    destinations = Destinations(json_file, out)
    gating = GateOptions(quarantine, pooled=pooled)
    workspace = open_workspace(paths, gating, Purpose.EVIDENCE, read=read_paths)
    destinations.protect(workspace.inputs)
    audit = audit_of(workspace)
    warn(audit.warnings)
    if "-" not in (json_file, out):
        click.echo(audit_as_text(audit), nl=False)
    markdown = audit_as_markdown(audit)
    if json_file is not None:
        write_report(json_file, audit_as_json(audit))
    if out is not None:
        write_report(out, markdown)
    github.add_to_summary(markdown)
    sys.exit(EXIT_CODES["red" if audit.needing_attention else "green"])
