"""The options of `run` to a job for the runner."""

import os
from dataclasses import dataclass
from pathlib import Path

from flaketui.model.errors import FlaketuiError
from flaketui.model.policy import Policy
from flaketui.model.trial import Shard
from flaketui.runner.record_file import read_header
from flaketui.runner.session import NO_PROVIDER, Job
from flaketui.runner.suite.loading import Suite
from flaketui.runner.suite.selection import Choice, Selection, select
from flaketui.store.git.repo import Repo
from flaketui.store.runs import Recipe, RunStore, new_run_name
from flaketui.store.settings import read_repo_recipe


@dataclass(frozen=True)
class RunOptions:
    """None leaves it to the profile, or else the suite."""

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


def job_for(suite: Suite, given: RunOptions, repo: Repo, policy: Policy) -> Job:
    store, name, suite_path = RunStore(repo), new_run_name(), os.path.abspath(suite.path)
    provider, folder = _provider(suite, given, repo)
    choice = Choice(
        given.sets or ((policy.set,) if policy.set else ()), given.patterns, given.shard
    )
    to_resume = given.resume and _latest_like(store.results(suite_path), select(suite, choice))
    path = (given.results or to_resume or store.results_path(name)).absolute()
    return Job(
        name,
        Recipe(
            suite_path, provider, folder, os.path.realpath(path), given.concurrency, given.timeout
        ),
        given.runs or policy.runs or suite.settings.runs,
        str(path),
        choice=choice,
        resume=given.resume,
        reuse=given.reuse,
        record=given.record,
    )


def _latest_like(stored: list[Path], wanted: Selection) -> Path | None:
    """A quick run of other cases must not hide the one that is to be resumed."""

    def part(chosen: str | None, shard: Shard | None) -> object:
        return chosen, shard and (shard.index, shard.count)

    for path in stored:
        header = read_header(path)
        if header and part(header.selection, header.shard) == part(wanted.described, wanted.shard):
            return path
    return next(iter(stored), None)


def _provider(suite: Suite, given: RunOptions, repo: Repo) -> tuple[str, str]:
    """With the folder that it is imported from."""
    if named := given.provider or suite.settings.provider:
        return named, str(repo.here)
    from_repo = read_repo_recipe(repo)
    if from_repo is None or not from_repo.provider:
        raise FlaketuiError(*NO_PROVIDER)
    return from_repo.provider, from_repo.folder
