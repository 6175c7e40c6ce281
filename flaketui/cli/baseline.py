"""`flaketui baseline`."""

from dataclasses import replace
from pathlib import Path

import click

from flaketui.cli import options
from flaketui.cli.output import warn
from flaketui.cli.reading import read_paths, reading_options, required_default_paths
from flaketui.invocation import open_workspace
from flaketui.model.baseline import Baseline
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import encodable, one_line, short_path
from flaketui.model.words import some_of
from flaketui.reports.commands.baseline_text import acceptance_lines
from flaketui.triage import accepting, baseline_edits
from flaketui.triage.from_history import accept_history
from flaketui.triage.staging import Step, Triage
from flaketui.workspace import GateOptions, Workspace


@click.group("baseline")
def command() -> None:
    """Record today's pass rates, so that only a real drop is red."""


@command.command()
@click.argument("paths", nargs=-1, metavar="[PATH...]")
@options.case_patterns
@click.option(
    "--from-history",
    is_flag=True,
    help="Use the default branch's latest stored builds, in place of a PATH.",
)
@click.option("--partial", is_flag=True, help="Keep the baseline's cases that these results lack.")
@click.option("--allow-regression", is_flag=True, help="Accept even a significant drop.")
@click.option(
    "--outputs/--no-outputs",
    help="Keep a passing output of each case in the file, to diff against.",
)
@options.baseline_file
@options.quarantine_file
@reading_options
def accept(
    paths: tuple[str, ...],
    patterns: tuple[str, ...],
    from_history: bool,
    partial: bool,
    allow_regression: bool,
    outputs: bool,
    baseline: Path | None,
    quarantine: Path | None,
) -> None:
    """Make one or more complete runs the baseline.

    Without a PATH, it finds results as the console does.
    """
    if from_history and paths:
        raise click.UsageError("--from-history takes no PATH. `flaketui history add` stores one.")
    if from_history and outputs:
        raise click.UsageError("--outputs cannot go with --from-history, which holds no outputs.")
    gating = GateOptions(quarantine, baseline=baseline, partial=partial)
    if from_history:
        gating = replace(gating, stored="all")
    else:
        paths = paths or required_default_paths()
        gating = replace(gating, pooled=True, stored="none")
    workspace = open_workspace(paths, gating, may_create=["baseline"], read=read_paths)
    chosen = accepting.cases_matching(patterns, workspace.ruling) if patterns else None
    if from_history:
        acceptance = accept_history(workspace.ruling, chosen)
    else:
        acceptance = accepting.accept(workspace.ruling, chosen, outputs=outputs)
    if acceptance.regressions and not allow_regression:
        problem = f"that would accept a regression: {some_of(acceptance.regressions, 5)}"
        raise FlaketuiError(
            problem, "If you intend that, add --allow-regression.", file=workspace.baseline_path
        )
    warn((*workspace.warnings, *acceptance.warnings))
    click.echo("\n".join(one_line(line, 2000) for line in acceptance_lines(acceptance)))
    _write(workspace, acceptance.step)


@command.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@click.option("--variant", metavar="NAME", help="Forget only this variant of the cases.")
@options.baseline_file
def forget(ids: tuple[str, ...], variant: str | None, baseline: Path | None) -> None:
    """Take deleted cases out of the baseline."""
    workspace, before = _existing(baseline)
    _write(workspace, baseline_edits.forget(before, ids, variant))


@command.command()
@click.argument("old")
@click.argument("new")
@options.baseline_file
def rename(old: str, new: str, baseline: Path | None) -> None:
    """Keep a renamed case's counts under its new id."""
    workspace, before = _existing(baseline)
    _write(workspace, baseline_edits.rename(before, old, encodable(new)))


def _existing(path: Path | None) -> tuple[Workspace, Baseline]:
    workspace = open_workspace((), GateOptions(baseline=path))
    if workspace.ruling.baseline is None:
        raise FlaketuiError(
            "no such file", "`flaketui baseline accept` makes it.", file=workspace.baseline_path
        )
    return workspace, workspace.ruling.baseline


def _write(workspace: Workspace, step: Step) -> None:
    triage = Triage(workspace)
    if not triage.stage(step):
        click.echo("That changes nothing, so nothing was written.")
        return
    triage.write_unattended()
    name = short_path(workspace.baseline_path)
    click.echo(one_line(f"Wrote {name}. To commit it: {triage.commit_command()}", 2000))
