from collections.abc import Sequence
from pathlib import Path

import click

from flaketui.cli import audit, options
from flaketui.cli.output import tell
from flaketui.cli.reading import read_paths, reading_options
from flaketui.invocation import open_workspace
from flaketui.model.errors import FlaketuiError, did_you_mean
from flaketui.model.results import CaseKey
from flaketui.model.text import encodable, one_line, short_path
from flaketui.model.words import some_of
from flaketui.project import FileKind
from flaketui.reports import phrases
from flaketui.reports.as_text import quarantine_as_text
from flaketui.triage.quarantining import Quarantining, Target, cautions
from flaketui.triage.staging import Step, Triage
from flaketui.triage.typed import parse_terms
from flaketui.workspace import GateOptions, Purpose

_ids = click.argument("ids", nargs=-1, required=True, metavar="ID...")
_expires = click.option(
    "--expires", metavar="WHEN", help="A date, or days such as 14d.  [default: 30d]"
)
_floor = click.option(
    "--floor",
    metavar="RATE",
    help="The rate under which it is red again.  [default: from the evidence]",
)


@click.group("quarantine")
def command() -> None:
    """Add, renew, remove, list and audit quarantine entries."""


command.add_command(audit.command)


@command.command()
@_ids
@click.option("--reason", required=True, help="Why this is noise.")
@click.option("--owner", help="Who will fix it.  [default: from CODEOWNERS, else git]")
@options.evidence
@options.pooled
@reading_options
@_expires
@_floor
@click.option(
    "--variant", "variants", multiple=True, metavar="NAME", help="Only this variant. Repeatable."
)
@click.option("--issue", metavar="URL", help="Where the work is tracked.")
@click.option("--broken", is_flag=True, help="Allow a case that never passed, with a floor of 0.")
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
    quarantine: Path | None,
) -> None:
    """Excuse the failures of flaky cases, for a time and above a floor."""
    triage = _open(paths, quarantine, pooled, may_create=["quarantine"])
    editor = Quarantining(triage)
    terms = parse_terms(
        {"owner": owner, "reason": reason, "expires": expires, "floor": floor, "issue": issue},
        editor.today,
    )
    if not (paths or terms.floor or broken):
        fix = "Give --from with the results, or a --floor above 0, or --broken for a floor of 0."
        raise FlaketuiError("without evidence, no floor can be proposed or be 0", fix)
    targets = [editor.target(encodable(case), [*map(encodable, variants)]) for case in ids]
    for target in targets:
        _refuse_covered(target, triage)
        if paths:
            _refuse_unknown(target, triage)
    step = editor.add(targets, terms)
    for target in targets:
        if target.never_passed and not broken:
            raise _never_passed(target)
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
    """Give entries more time and, with --from, a fresh floor."""
    triage = _open(paths, quarantine, pooled, fixing=ids)
    editor = Quarantining(triage)
    _write(
        triage,
        editor.renew(ids, parse_terms({"expires": expires, "floor": floor}, editor.today)),
        ids,
    )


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
    """Show each entry's time left and, with --from, its rate now against then."""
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
    workspace = open_workspace(
        paths,
        GateOptions(quarantine, pooled=pooled),
        Purpose.EVIDENCE,
        may_create=may_create,
        fixing=fixing,
        read=read_paths,
    )
    for warning in workspace.warnings:
        tell(f"Warning: {warning}")
    return Triage(workspace)


def _refuse_covered(target: Target, triage: Triage) -> None:
    entry = triage.ruling.policy.quarantine.get(target.id)
    if entry and all(map(entry.covers, target.variants or [""])):
        fix = "Use `flaketui quarantine renew` for more time, or remove it first."
        raise FlaketuiError(
            f"{target.label} is already quarantined", fix, file=triage.workspace.policy_path
        )


def _refuse_unknown(target: Target, triage: Triage) -> None:
    verdicts, file = triage.ruling.verdicts, some_of(triage.workspace.paths)
    variants = [case.key.variant for case in verdicts.variants_of(target.id)]
    if not variants:
        ids = [key.id for key in verdicts.results.cases]
        ending = next(
            (case for case in ids if case.endswith("::" + target.id.rpartition("::")[2])), None
        )
        fix = (
            f'Did you mean "{ending}"?'
            if ending
            else did_you_mean(target.id, ids, "`flaketui report` lists the ids.")
        )
        raise FlaketuiError(f"there is no case {CaseKey(target.id).label}", fix, file=file)
    for variant in target.variants:
        if variant not in variants:
            fix = f"It has: {some_of(variants, 10)}." if any(variants) else "Leave out --variant."
            raise FlaketuiError(
                f'{CaseKey(target.id).label} has no variant "{variant}"', fix, file=file
            )


def _never_passed(target: Target) -> FlaketuiError:
    worst = next(case for case in target.cases if case.tally.attempted and not case.tally.passes)
    first = "Run more trials to tell, or" if target.is_thin else "Fix it, or"
    return FlaketuiError(
        f"{worst.key.label} did not pass ({worst.tally.fraction}), so it may be a bug",
        f"{first} add --broken to quarantine it with a floor of 0.",
    )


def _write(triage: Triage, step: Step, described: Sequence[str]) -> None:
    before = triage.ruling.policy.quarantine
    try:
        changed = triage.stage(step)
    except FlaketuiError as error:  # its line number is in a text that was never written
        raise FlaketuiError(error.problem, error.fix, file=triage.workspace.policy_path) from error
    if not changed:
        click.echo("That changes nothing, so nothing was written.")
        return
    triage.write_unattended()
    lines = [f"Wrote {short_path(triage.workspace.policy_path)}: {step.description}."]
    for standing in map(triage.ruling.standing, described):
        entry = standing.entry
        terms = f"until {entry.expires}, floor {entry.floor:g}, owner {entry.owner}"
        lines.append(f"  Q {CaseKey(entry.case).label}: {terms}")
        lines += [
            f"    {caution}"
            for caution in cautions(standing, before.get(entry.case), triage.ruling)
        ]
    if triage.workspace.paths:
        lines.append(
            f"{phrases.build_name(triage.ruling).capitalize()} is now "
            f"{triage.ruling.colour.upper()}: {phrases.ruling_reason(triage.ruling)}"
        )
    lines.append(f"To commit it: {triage.commit_command()}")
    click.echo("\n".join(one_line(line, 2000) for line in lines))
