"""The trials that `run --gate` adds once it has seen the planned ones."""

import msgspec

from flaketui.cli.output import tell
from flaketui.cli.run_stages import run_stage
from flaketui.experiments import stages
from flaketui.model.errors import FlaketuiError
from flaketui.model.trial import Origin
from flaketui.model.words import count, percent
from flaketui.runner.session import Job, Run
from flaketui.runner.suite.loading import Suite
from flaketui.runner.suite.selection import select
from flaketui.triage.staging import Triage
from flaketui.workspace import Workspace


def with_floors(job: Job, before: Workspace) -> Job:
    floors = stages.floor_trials(before.ruling.policy, "", before.ruling.circumstances.today)
    return msgspec.structs.replace(job, floors=floors)


def made_adaptive(job: Job, suite: Suite, before: Workspace) -> Job:
    ruling = before.ruling
    if ruling.baseline is None:
        fix = "--adaptive needs one: run without it, then `flaketui baseline accept` the results."
        raise FlaketuiError("no such file", fix, file=before.baseline_path)
    hashes = {case.id: case.hash for case in select(suite, job.choice).cases}
    few = stages.first_stage(hashes, ruling.policy, ruling.baseline, ruling.circumstances.today)
    return msgspec.structs.replace(
        job, other_runs=few, design=stages.adaptive_design(ruling.baseline)
    )


def settle(run: Run, workspace: Workspace) -> bool:
    """`workspace` holds the planned trials, and takes the others too. False if interrupted."""
    triage, results = Triage(workspace), workspace.loaded.results

    def go_on(plan: dict[str, int], origin: Origin) -> bool:
        finished = run_stage(run, plan, origin, lambda trial: results.add(trial, 0))
        triage.rule_again()
        return finished

    if suspects := stages.second_stage(workspace.ruling):
        tell(
            f"Looking closer at {count(len(suspects), 'case')}: "
            f"{count(sum(suspects.values()), 'more call')}."
        )
        if not go_on(suspects, "adaptive"):
            return False
    if run.job.design:
        tell(_saving(run, workspace))
    if unsettled := stages.unsettled_in_quarantine(workspace.ruling):
        tell(
            f"Retrying {count(len(unsettled), 'quarantined case')} that did not pass, to test the "
            "floor."
        )
    while unsettled:
        if not go_on(dict.fromkeys(unsettled, 1), "retry"):
            return False
        unsettled = stages.unsettled_in_quarantine(workspace.ruling)
    return True


def _saving(run: Run, workspace: Workspace) -> str:
    usual = len(run.cases) * run.job.runs
    made = sum(case.build.attempted for case in workspace.ruling.verdicts)
    against = f"--adaptive took {count(made, 'trial')} in place of {usual:,}"
    if made > usual:
        return f"{against}: {made - usual:,} more, to settle what looked suspect."
    return f"{against}, which saved {count(usual - made, 'call')} ({percent(1 - made / usual)})."
