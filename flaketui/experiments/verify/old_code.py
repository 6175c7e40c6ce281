"""Finding the code from before a fix, and bringing the failure about again."""

import contextlib
from collections.abc import Callable

from flaketui.experiments.engine import run_strategies
from flaketui.experiments.why.explanation import Explanation, Leads, Result, without_seeds
from flaketui.experiments.why.lab import Lab
from flaketui.experiments.why.reported import Reported
from flaketui.experiments.why.search import Search
from flaketui.model.run import Run
from flaketui.model.trial import Trial
from flaketui.runner.executor import Batch, Executor
from flaketui.runner.project_files import ProjectFiles
from flaketui.store.git.repo import Repo

_FAILURES_FOR_ALWAYS = 10


def commits_before_the_fix(repo: Repo, failed: Run) -> list[str]:
    """Return the commits that may still have the failure, the likeliest first.

    A results file may come from anywhere, so only a commit that HEAD is built on is ever run.
    """
    named = repo.commit_of(failed.commit) if failed.commit else None
    if named and repo.git("merge-base", "--is-ancestor", named, "HEAD") is not None:
        return [named]
    guesses = []
    if failed.time:
        until = failed.time.isoformat(timespec="seconds")
        guesses.append(repo.git("rev-list", "-1", f"--before={until}", "HEAD"))
    if has_changes(repo):
        guesses.append(repo.commit_of("HEAD"))
    guesses.append(repo.commit_of("HEAD^"))
    return list(dict.fromkeys(filter(None, guesses)))


def has_changes(repo: Repo) -> bool:
    return ProjectFiles(repo).uncommitted_changes() is not None


async def search_for_failure(
    found: Explanation,
    leads: Leads,
    executor: Executor,
    reported: Reported,
    is_enough: Callable[[Trial, Result], bool],
) -> None:
    """Make the experiments of `why`, until `is_enough` says so of a trial."""
    search = Search(leads, found)

    def on_batch(batch: Batch) -> None:
        found.running = batch.conditions

    trials = run_strategies([search], Lab(executor, None), on_batch=on_batch)
    try:
        async with contextlib.aclosing(trials):
            async for trial in trials:
                result = reported.result_of(trial)
                search.record(result)
                if is_enough(trial, result) or _always_fails_alone(found):
                    break
    finally:
        search.conclude()


def _always_fails_alone(found: Explanation) -> bool:
    """Then the conditions and the rate are known, and naming a trigger would add nothing."""
    alone = found.over_all_seeds()[without_seeds(found.alone)]
    return alone.failures >= _FAILURES_FOR_ALWAYS and not alone.passes and not found.suspect
