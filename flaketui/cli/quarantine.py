"""`flaketui quarantine`: add, renew, remove and list entries, and merge a conflict."""

from collections.abc import Sequence
from pathlib import Path

import click

from flaketui.cli import audit, options, resolve
from flaketui.cli.output import warn
from flaketui.cli.reading import read_paths, reading_options
from flaketui.invocation import open_workspace
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import encodable, one_line
from flaketui.project import FileKind
from flaketui.reports.commands.quarantine_text import quarantine_as_text, written_lines
from flaketui.triage.quarantining import Quarantining
from flaketui.triage.staging import Step, Triage
from flaketui.triage.targets import require_noise
from flaketui.triage.typed import parse_terms
from flaketui.workspace import GateOptions, Purpose

_ids = click.argument("ids", nargs=-1, required=True, metavar="ID...")
_expires = click.option(
    "--expires",
    metavar="WHEN",
    help="When the entry ends: a date, or days such as 14d.  [default: 30d]",
)
_floor = click.option(
    "--floor",
    metavar="RATE",
    help="The pass rate under which the case is red again.  [default: from the evidence]",
)


@click.group("quarantine")
def command() -> None:
    """Excuse flaky cases for a time, in quarantine.toml."""


command.add_command(audit.command)
command.add_command(resolve.command)


@command.command()
@_ids
@click.option("--reason", required=True, help="Why the failures are noise.")
@click.option("--owner", help="Who will fix it.  [default: its owner in CODEOWNERS, or else you]")
@options.evidence
@options.pooled
@reading_options
@_expires
@_floor
@click.option(
    "--variant",
    "variants",
    multiple=True,
    metavar="NAME",
    help="Excuse only this variant. Repeatable.  [default: those that failed]",
)
@click.option("--issue", metavar="URL", help="Where the work is tracked.")
@click.option("--broken", is_flag=True, help="Allow a case that never passed, with a floor of 0.")
@click.option(
    "--allow-regression", is_flag=True, help="Allow a case whose pass rate dropped significantly."
)
@options.quarantine_file
def add(
    ids: tuple[str, ...],
    reason: str,
    owner: str | None,
    paths: tuple[str, ...],
    pooled: bool,
    expires: str | None,
    floor: str | None,
    variants: tuple[str, ...],
    issue: str | None,
    broken: bool,
    allow_regression: bool,
    quarantine: Path | None,
) -> None:
    """Quarantine cases, so that their failures are excused.

    An entry excuses the failures that --from shows, until it expires or the case's pass rate drops
    under its floor.
    """
    triage = _open(paths, quarantine, pooled, may_create=["quarantine"])
    editor = Quarantining(triage)
    typed = {"owner": owner, "reason": reason, "expires": expires, "floor": floor, "issue": issue}
    terms = parse_terms(typed, editor.today)
    if not (paths or terms.floor or broken):
        fix = "Give --from with the results, or a --floor above 0, or --broken for a floor of 0."
        raise FlaketuiError("a floor cannot be proposed without results", fix)
    targets = [editor.target(encodable(case), [*map(encodable, variants)]) for case in ids]
    step = editor.add(targets, terms)
    for target in targets:
        require_noise(target, triage.ruling, broken=broken, regressed=allow_regression)
    _write(triage, step, [target.id for target in targets])


@command.command()
@_ids
@options.evidence
@options.pooled
@reading_options
@_expires
@_floor
@options.quarantine_file
def renew(
    ids: tuple[str, ...],
    paths: tuple[str, ...],
    pooled: bool,
    expires: str | None,
    floor: str | None,
    quarantine: Path | None,
) -> None:
    """Give entries more time.

    With --from, it also raises their floors and records which failures they excuse.
    """
    triage = _open(paths, quarantine, pooled, fixing=ids)
    editor = Quarantining(triage)
    terms = parse_terms({"expires": expires, "floor": floor}, editor.today)
    _write(triage, editor.renew(ids, terms), ids)


@command.command()
@_ids
@options.quarantine_file
def remove(ids: tuple[str, ...], quarantine: Path | None) -> None:
    """Release cases, so that their failures count again."""
    triage = _open((), quarantine, fixing=ids)
    _write(triage, Quarantining(triage).release(ids), ())


@command.command("list")
@options.evidence
@options.pooled
@reading_options
@options.quarantine_file
def list_entries(paths: tuple[str, ...], pooled: bool, quarantine: Path | None) -> None:
    """List the entries, and the time that each has left.

    With --from, it also compares each case's pass rate with the one that its entry recorded.
    """
    triage = _open(paths, quarantine, pooled)
    standings = [triage.ruling.standing(case) for case in triage.ruling.policy.quarantine]
    if standings:
        click.echo(quarantine_as_text(standings), nl=False)
    else:
        click.echo("Nothing is quarantined.")


def _open(
    paths: Sequence[str],
    quarantine: Path | None,
    pooled: bool = False,
    fixing: Sequence[str] = (),
    may_create: Sequence[FileKind] = (),
) -> Triage:
    gating = GateOptions(quarantine, pooled=pooled)
    workspace = open_workspace(
        paths, gating, Purpose.EVIDENCE, may_create=may_create, fixing=fixing, read=read_paths
    )
    warn(workspace.warnings)
    return Triage(workspace)


def _write(triage: Triage, step: Step, described: Sequence[str]) -> None:
    """Write the step, and print the terms of the entries in `described`."""
    before = triage.ruling.policy.quarantine
    try:
        changed = triage.stage(step)
    except FlaketuiError as error:  # Its line number is in a text that was never written.
        raise FlaketuiError(error.problem, error.fix, file=triage.workspace.policy_path) from error
    if not changed:
        click.echo("That changes nothing, so nothing was written.")
        return
    triage.write_unattended()
    lines = written_lines(triage, step, described, before)
    click.echo("\n".join(one_line(line, 2000) for line in lines))
