"""`flaketui why`: run experiments to explain failures."""

import asyncio
import contextlib
from pathlib import Path

import click

from flaketui.cli import options
from flaketui.cli.output import Destinations, tell, warn, write_report
from flaketui.cli.progress import status_line
from flaketui.cli.reading import read_paths, required_default_paths
from flaketui.experiments.reruns import Reruns
from flaketui.experiments.running import signals_as_interrupts
from flaketui.experiments.why.explanation import Explanation
from flaketui.experiments.why.investigation import (
    BUDGET_SECONDS,
    Investigation,
    OnStep,
    cases_to_explain,
)
from flaketui.invocation import open_workspace
from flaketui.reports.commands import why_text
from flaketui.triage.targets import case_named
from flaketui.workspace import GateOptions, Purpose


@click.command("why")
@click.argument("cases", nargs=-1, metavar="[CASE...]")
@options.evidence
@click.option(
    "--base", metavar="REF", help="The commit before your change.  [default: the merge base]"
)
@click.option(
    "--budget",
    type=click.IntRange(1, 86_400),
    default=BUDGET_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="The time limit for all the experiments together.",
)
@click.option("--suite", type=options.FILE, help="The suite that has the cases.")
@options.provider
@click.option(
    "--json", metavar="FILE", help="Write the findings as JSON. Give - for standard output."
)
def command(
    cases: tuple[str, ...],
    paths: tuple[str, ...],
    base: str | None,
    budget: int,
    suite: Path | None,
    provider: str | None,
    json: str | None,
) -> None:
    """Run experiments to find out what causes a failure.

    It says whether your change is to blame, what triggers the failure, and how to reproduce it.
    Without a CASE, it takes one from each problem that makes the build red. Without --from, it
    finds results as the console does. It exits 0 whatever it finds.
    """
    recipe = options.recipe_of(suite, provider)
    paths = paths or required_default_paths()
    workspace = open_workspace(paths, GateOptions(), Purpose.BROWSE, read=read_paths)
    warn(workspace.warnings)
    Destinations(json, None).protect(workspace.inputs)
    keys = cases_to_explain(workspace.ruling, [case_named(case, workspace) for case in cases])
    investigation = Investigation(workspace, Reruns(workspace, recipe), keys, base, budget)
    for line in why_text.announcement(investigation):
        tell(line)
    unprinted = [] if json == "-" else list(investigation.explanations)
    try:
        with signals_as_interrupts(), contextlib.ExitStack() as status:
            asyncio.run(investigation.run(_printer(unprinted, status)))
    finally:
        for found in unprinted:
            write_report("-", why_text.as_text(found))
        if json is not None:
            write_report(json, why_text.as_json(investigation.explanations))


def _printer(unprinted: list[Explanation], status: contextlib.ExitStack) -> OnStep:
    """Return what shows each step in a status line, and prints each answer as it comes."""
    show = status.enter_context(status_line())

    def on_step(found: Explanation) -> None:
        nonlocal show
        if found.stage != "done":
            blame = "" if found.blame == "unknown" else f"{why_text.blame(found)} "
            show(f"{blame}{why_text.progress(found)} ({found.key.label})")
        elif found in unprinted:
            unprinted.remove(found)
            status.close()
            write_report("-", why_text.as_text(found))
            show = status.enter_context(status_line())

    return on_step
