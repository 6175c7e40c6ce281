"""`flaketui verify`: test a fix."""

import asyncio
import contextlib
import sys
from pathlib import Path

import click

from flaketui.cli import options
from flaketui.cli.output import Destinations, tell, warn, write_report
from flaketui.cli.progress import status_line
from flaketui.cli.reading import read_paths, required_default_paths
from flaketui.experiments.reruns import Reruns
from flaketui.experiments.running import signals_as_interrupts
from flaketui.experiments.verify.verification import Verification, variants_to_verify
from flaketui.gate.exits import EXIT_CODES
from flaketui.invocation import earlier_runs, open_workspace
from flaketui.model.text import short_path
from flaketui.model.words import quarantine_command
from flaketui.reports.commands import verify_text
from flaketui.triage.quarantining import Quarantining
from flaketui.triage.staging import Triage
from flaketui.triage.targets import case_named
from flaketui.workspace import GateOptions, Purpose

_COLOURS = {"fixed": "green", "still_fails": "red", "undecided": "undecided"}


@click.command("verify")
@click.argument("case")
@options.evidence
@click.option("--release", is_flag=True, help="Release the case from quarantine if it is fixed.")
@click.option("--suite", type=options.FILE, help="The suite that has the case.")
@options.provider
@click.option(
    "--json", metavar="FILE", help="Write the findings as JSON. Give - for standard output."
)
def command(
    case: str,
    paths: tuple[str, ...],
    release: bool,
    suite: Path | None,
    provider: str | None,
    json: str | None,
) -> None:
    """Test a fix, under the conditions that made the case fail.

    CASE must pass often enough in a row to rule out luck. --from names results in which it failed.
    Without that, it finds results as the console does.
    It exits 0 if the case is fixed, 1 if it still fails, and 3 if that is undecided.
    """
    recipe = options.recipe_of(suite, provider)
    history: tuple[str, ...] = ()
    if not paths:
        paths = required_default_paths()
        history = earlier_runs(paths)
    workspace = open_workspace(paths, GateOptions(history=history), Purpose.BROWSE, read=read_paths)
    warn(workspace.warnings)
    Destinations(json, None).protect(workspace.inputs)
    case = case_named(case, workspace)
    keys = variants_to_verify(workspace.ruling, case)
    verification = Verification(workspace, Reruns(workspace, recipe), keys)
    for line in verify_text.announcement(verification):
        tell(line)
    with contextlib.suppress(KeyboardInterrupt), signals_as_interrupts(), status_line() as show:
        asyncio.run(verification.run(lambda proof: show(verify_text.progress(proof))))
    if json != "-":
        write_report("-", verify_text.as_text(verification))
    is_released = False
    if verification.can_release(workspace.ruling):
        if is_released := release:
            _release(Triage(workspace), keys[0].id)
        else:
            tell(f"To release it: {quarantine_command('remove', case)}")
    elif release:
        tell(verify_text.why_not_released(verification, workspace.ruling))
    if json is not None:
        write_report(json, verify_text.as_json(verification, is_released=is_released))
    sys.exit(EXIT_CODES[_COLOURS[verification.outcome]])


def _release(triage: Triage, case: str) -> None:
    step = Quarantining(triage).release([case])
    triage.stage(step)
    triage.write_unattended()
    tell(f"Wrote {short_path(triage.workspace.policy_path)}: {step.description}.")
    tell(f"To commit it: {triage.commit_command()}")
