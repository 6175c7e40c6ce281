"""Turning the options of `run`, the policy and the suite's settings into one job."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from flaketui.experiments.strategies import (
    adaptive_design,
    first_stage,
    floor_trials,
    is_wholly_invariant,
)
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.model.policy import Policy
from flaketui.model.trial import Design, Origin
from flaketui.runner.records import read_header
from flaketui.runner.suite.loading import Suite
from flaketui.runner.suite.selection import CaseChoice, Selection, select
from flaketui.store.git.repo import Repo
from flaketui.store.runs import Recipe, RunStore, new_run_name
from flaketui.store.settings import read_repo_recipe
from flaketui.workspace import Workspace


@dataclass(frozen=True)
class RunOptions:
    """The options of `run`. None leaves a setting to the profile, or else to the suite."""

    provider: str | None = None
    runs: int | None = None
    concurrency: int | None = None
    timeout: float | None = None
    sets: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    shard: tuple[int, int] | None = None
    results: Path | None = None
    resume: bool = False
    reuse: bool = False
    record: bool = False
    max_cost: float | None = None
    report: str | None = None
    gate: bool = False
    adaptive: bool = False


@dataclass(frozen=True)
class Job:
    """All that is decided about one run of a suite before it starts."""

    name: str
    recipe: Recipe
    runs: int
    results: Path
    origin: Origin = "planned"
    choice: CaseChoice = field(default_factory=CaseChoice)
    resume: bool = False
    reuse: bool = False
    record: bool = False
    max_cost: float | None = None
    inputs: tuple[Path, ...] = ()  # the gate's files, which shape no answer
    design: Design | None = None
    # These two are as in `Plan`.
    other_runs: dict[str, int] = field(default_factory=dict)
    floors: dict[str, int] = field(default_factory=dict)


def job_for(suite: Suite, options: RunOptions, workspace: Workspace) -> Job:
    """Return the job that the options ask for, under the workspace's policy and baseline."""
    if options.record and options.reuse:
        fix = "A reused trial calls no tool, so nothing of it would be recorded."
        raise FlaketuiError("--record and --reuse do not go together", fix)
    ruling, name, suite_path = workspace.ruling, new_run_name(), os.path.abspath(suite.path)
    policy, today = ruling.policy, ruling.circumstances.today
    choice = _choice(suite, options, policy)
    selection = select(suite, choice)

    store, path = RunStore(workspace.repo), options.results
    if path is None and options.resume:
        path = _latest_run_of(selection, store.results(suite_path))
    path = (path or store.results_path(name)).absolute()
    provider, folder = provider_for(suite, options.provider, workspace.repo)
    recipe = Recipe(
        suite_path, provider, folder, os.path.realpath(path), options.concurrency, options.timeout
    )
    job = Job(
        name,
        recipe,
        options.runs or policy.runs or suite.settings.runs,
        path,
        choice=choice,
        resume=options.resume,
        reuse=options.reuse,
        record=options.record,
        max_cost=options.max_cost,
        inputs=tuple(workspace.inputs),
        floors=floor_trials(policy, "", today, suite.name) if options.gate else {},
    )
    if not options.adaptive:
        return job
    if ruling.baseline is None:
        fix = "--adaptive needs one: run without it, then `flaketui baseline accept` the results."
        raise FlaketuiError("no such file", fix, file=workspace.baseline_path)
    hashes = {CaseKey(case.id, suite=suite.name): case.hash for case in selection.cases}
    other_runs = first_stage(hashes, policy, ruling.baseline, today)
    return replace(job, other_runs=other_runs, design=adaptive_design(ruling.baseline))


def _choice(suite: Suite, options: RunOptions, policy: Policy) -> CaseChoice:
    """A profile's set always takes in the cases that are wholly under an invariant."""
    sets = options.sets or ((policy.set,) if policy.set else ())
    invariants = [case for case in suite.cases if is_wholly_invariant(case, policy)]
    in_every_set = frozenset(invariants if policy.set in sets else ())
    return CaseChoice(sets, options.patterns, options.shard, in_every_set)


def _latest_run_of(wanted: Selection, stored: list[Path]) -> Path | None:
    """Prefer a run of the same cases: a quick run of others must not hide the one to resume."""
    wanted_shard = wanted.shard and (wanted.shard.index, wanted.shard.count)
    for path in stored:
        if header := read_header(path):
            shard = header.shard and (header.shard.index, header.shard.count)
            if (header.selection, shard) == (wanted.described, wanted_shard):
                return path
    return next(iter(stored), None)


def provider_for(suite: Suite, given: str | None, repo: Repo) -> tuple[str, str]:
    """Return the provider's name, and the folder that it is imported from."""
    if named := given or suite.settings.provider:
        return named, str(repo.here)
    if from_repo := read_repo_recipe(repo):
        return from_repo.provider, from_repo.folder
    return "", str(repo.here)
