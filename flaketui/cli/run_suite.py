"""`flaketui run SUITE`, from loading the suite to its last trial."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from flaketui.cli.console import open_console
from flaketui.cli.output import Destinations, tell
from flaketui.cli.reading import read_paths
from flaketui.cli.run_gated import made_adaptive, settle, with_floors
from flaketui.cli.run_job import RunOptions, job_for
from flaketui.cli.run_stages import exiting_despite_hangs, run_planned
from flaketui.invocation import open_workspace
from flaketui.model.text import short_path
from flaketui.runner.session import Run
from flaketui.runner.suite.loading import load_suite
from flaketui.triage.staging import Triage
from flaketui.workspace import Workspace

_NEEDS_THE_GATE = "This run was started with --gate. Add that to finish it."
_WAS_COMPLETE = (
    "Warning: this run was complete, so it is only reported again. A new one with --reuse would "
    "keep its passes and failures, and try any errors again."
)


def run_suite(
    file: Path,
    given: RunOptions,
    before: Workspace,
    destinations: Destinations,
    conclude: Callable[[Workspace, list[str]], NoReturn],
    tui: bool,
    gate: bool,
    adaptive: bool,
) -> NoReturn:
    suite = load_suite(file.absolute())
    job = job_for(suite, given, before.repo, before.ruling.policy)
    job = with_floors(job, before) if gate else job
    job = made_adaptive(job, suite, before) if adaptive else job
    destinations.protect([*suite.files, Path(job.results), *before.inputs])

    def saved() -> Workspace:
        os.chdir(before.repo.here)  # the provider may have left it
        return open_workspace([short_path(Path(job.results))], before.options, read=read_paths)

    if tui:
        open_console(before, recipe=job.recipe, runs=job.runs, job=job)
        conclude(saved(), [])
    run = Run(job, suite)
    with exiting_despite_hangs(run):
        with run:
            finished = run_planned(run)
            was_interrupted = gate and finished and not settle(run, saved())
            workspace = saved()  # anew, since the further trials may have completed the file
        own = workspace.loaded.results.runs[:1]
        if was_interrupted:
            own[0].incomplete = "The run was interrupted."
            Triage(workspace).rule_again()
        if run.resumed and not run.made and finished:
            tell(_NEEDS_THE_GATE if any(each.incomplete for each in own) else _WAS_COMPLETE)
        if spending := run.totals.spending(suite.settings.prices):
            tell(spending)
        os.chdir(before.repo.here)
        conclude(workspace, list(run.totals.warnings()))
