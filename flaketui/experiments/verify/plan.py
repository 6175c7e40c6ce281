"""Choosing where the conditions of a failure, and its rate, are to come from.

Passes count only under conditions that are known to have made the case fail. Those come from an
earlier `why`, or from making the old code fail, or from a run that was made here.
"""

import os
from typing import NamedTuple

from flaketui.analysis.fixes import while_it_failed
from flaketui.experiments.reruns import Reruns
from flaketui.experiments.verify.old_code import commits_before_the_fix, has_changes
from flaketui.experiments.verify.proof import Basis, from_reproduction, from_results
from flaketui.experiments.why.remembered import Reproduction, recall
from flaketui.experiments.why.reported import Reported
from flaketui.experiments.why.runners import PytestRunner, Runner
from flaketui.store.runs import RunStore
from flaketui.workspace import Workspace


class VerifyPlan(NamedTuple):
    """The commits at which to look for the failure, and the basis if none of them shows it."""

    commits: list[str]
    basis: Basis | None


def plan_for(
    workspace: Workspace, reruns: Reruns, runner: Runner, reported: Reported
) -> VerifyPlan:
    """Decide where to look for the failure. An earlier reproduction may spare the search."""
    repo, key, run = workspace.repo, runner.key, reported.run
    commits = commits_before_the_fix(repo, run) if run else []
    seen = recall(repo, key)
    if seen and _applies(seen, reported, can_look_again=bool(commits)):
        basis = from_reproduction(seen, workspace.ruling.verdicts[key].build)
        if basis:
            return VerifyPlan([], basis)
    if not (run and reruns.can_run([key])):
        return VerifyPlan(commits, None)
    basis = _basis_in_results(workspace, runner, reported)
    # Calls cost money, and no commit has the code of a run with uncommitted changes.
    return VerifyPlan([] if basis and (runner.is_paid or run.has_changes) else commits, basis)


def _applies(seen: Reproduction, reported: Reported, *, can_look_again: bool) -> bool:
    """A failure since the reproduction may have followed a fix that only made it rarer."""
    failed_at = reported.run.time if reported.run else None
    has_failed_since = failed_at is not None and failed_at.timestamp() > seen.seen_at
    is_same_failure = len({reported.signature, seen.signature} - {""}) < 2
    return is_same_failure and not (has_failed_since and can_look_again)


def _basis_in_results(workspace: Workspace, runner: Runner, reported: Reported) -> Basis | None:
    """Return None unless the results were made here, under conditions that can be repeated."""
    repo, key, run, trial = workspace.repo, runner.key, reported.run, reported.trial
    can_set_order = isinstance(runner, PytestRunner)
    if not (run and trial) or trial.worker or (reported.conditions.before and not can_set_order):
        return None
    is_same_commit = run.commit and run.commit == repo.commit() and not run.has_changes
    if is_same_commit and not runner.is_paid and not has_changes(repo):
        return None  # Then passes would only show that something else differs.
    before = while_it_failed(workspace.ruling.verdicts[key].periods())
    own_runs = {recipe.results for recipe in RunStore(repo).recipes()}
    if run.source is None or os.path.realpath(run.source) not in own_runs:
        return None  # The failure may need the machine on which it happened.
    repeats = (key.id,) * reported.repeats if can_set_order else ()
    return from_results(before, reported.conditions, repeats, is_paid=runner.is_paid)
