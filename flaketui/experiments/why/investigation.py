"""Running the search for each case within a time budget, for `why` and for the console."""

import asyncio
import contextlib
import dataclasses
import time
from collections.abc import Callable, Sequence

from flaketui.analysis.grouping.problems import Problem, Problems
from flaketui.analysis.verdicts import worst_first
from flaketui.experiments.engine import run_strategies
from flaketui.experiments.reruns import Reruns
from flaketui.experiments.why import reproducing, search
from flaketui.experiments.why.explanation import Explanation
from flaketui.experiments.why.lab import Lab, differences
from flaketui.experiments.why.remembered import remember
from flaketui.experiments.why.reported import reported_failure
from flaketui.experiments.why.runners import Runner, Stack, runners_for
from flaketui.gate.ruling import Ruling
from flaketui.model.errors import FlaketuiError
from flaketui.model.results import CaseKey
from flaketui.model.text import one_line
from flaketui.runner.checkout import Checkout
from flaketui.runner.executor import Batch, Executor
from flaketui.store.git.base import base_commit
from flaketui.store.git.committed import commit_named
from flaketui.workspace import Workspace

BUDGET_SECONDS = 300
MOST_CALLS = search.MOST_PAID_RUNS + reproducing.MOST_PAID_RUNS  # for each case of a suite
_SHARE_FOR_THE_SEARCH = 0.9  # of the budget; the rest is for the line that reproduces it

OnStep = Callable[[Explanation], None]  # hears of each step before it starts


def cases_to_explain(ruling: Ruling, ids: Sequence[str]) -> list[CaseKey]:
    """Return each id's worst variant, or else one case from each problem that is red."""
    named = [worst_first(ruling.verdicts.variants_of(case))[0].key for case in ids]
    if named:
        return list(dict.fromkeys(named))
    problems = ruling.build_problems
    reds = (key for problem in problems for key in problem.cases if ruling.blames(key))
    tests = [key for key in reds if not ruling.verdicts[key].trials.not_a_test]
    return one_case_of_each_problem(problems, tests)


def one_case_of_each_problem(problems: Problems, keys: Sequence[CaseKey]) -> list[CaseKey]:
    """Return the first of these cases for each problem that is a failure."""
    first: dict[Problem, CaseKey] = {}
    for key in keys:
        for problem in problems.of(key)[:1]:
            if not problem.is_error:
                first.setdefault(problem, key)
    return list(first.values())


class Investigation:
    """Explains some cases' failures, one after another. Making it runs none of the user's code."""

    def __init__(
        self,
        workspace: Workspace,
        reruns: Reruns,
        keys: Sequence[CaseKey],
        base: str | None = None,
        budget: float = BUDGET_SECONDS,
    ) -> None:
        """`base` is a git ref, to use in place of the usual base."""
        self._repo = repo = workspace.repo
        self.runners = runners_for(keys, reruns, repo)
        self.budget = budget
        default_branch = workspace.ruling.policy.default_branch
        self.base = commit_named(repo, base) if base else base_commit(repo, default_branch)
        self.explanations = [Explanation(key, base=self.base) for key in keys]
        self._reported = {key: reported_failure(workspace, key) for key in keys}
        self._checkout: Checkout | None = None

    async def run(self, on_step: OnStep) -> None:
        """Fill in `explanations`. If this is cancelled, they hold what is known by then."""
        deadline = time.monotonic() + self.budget
        waiting = list(zip(self.runners, self.explanations, strict=True))
        with contextlib.ExitStack() as self._shared:
            try:
                while waiting:
                    seconds = (deadline - time.monotonic()) / len(waiting)
                    await self._explain(*waiting.pop(0), seconds, on_step)
            finally:
                for _, found in waiting:
                    found.stage, found.stopped = "done", "cancelled"

    async def _explain(
        self, runner: Runner, found: Explanation, seconds: float, on_step: OnStep
    ) -> None:
        started, reported = time.monotonic(), self._reported[found.key]
        try:
            found.stage = "preparing"
            on_step(found)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds * _SHARE_FOR_THE_SEARCH), Stack() as stack:
                    await self._search(runner, found, stack, on_step)
            found.stage = "reproducing"
            on_step(found)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(started + seconds - time.monotonic()):
                    line = reproducing.reproducing_line(found, runner, reported, self._repo.here)
                    found.reproduce = await line
        except FlaketuiError as error:
            found.trouble = str(error)
        except asyncio.CancelledError:
            found.stopped = "cancelled"
            raise
        finally:
            found.stage, found.seconds = "done", time.monotonic() - started
            remember(self._repo, found)

    async def _search(
        self, runner: Runner, found: Explanation, stack: Stack, on_step: OnStep
    ) -> None:
        reported, strategy = self._reported[found.key], None
        try:
            here, base = await runner.here(stack), await self._at_base(runner, found, stack)
            leads = dataclasses.replace(runner.leads(reported), has_base=base is not None)
            strategy, lab = search.Search(leads, found), Lab(here, base)

            def on_batch(batch: Batch) -> None:
                found.stage, found.running = "searching", batch.conditions
                lab.watches_state = bool(found.suspect and found.suspect.before)
                on_step(found)

            async for trial in run_strategies([strategy], lab, on_batch=on_batch):
                result = reported.result_of(trial)
                if result == "other" and found.running and found.running.at_base:
                    found.base_trouble = one_line(str(trial.failure), 300)
                elif result == "other":
                    found.trouble = one_line(str(trial.failure), 300)
                strategy.record(result)
                self._check(found, lab)
        except asyncio.CancelledError:
            found.stopped = "budget"  # unless the caller finds that it was the user
            raise
        finally:
            if strategy:
                strategy.conclude()

    async def _at_base(self, runner: Runner, found: Explanation, stack: Stack) -> Executor | None:
        """Return the executor of the base, or note why there is none."""
        if self.base is None:
            return None
        try:
            if self._checkout is None:
                checkout = Checkout(self._repo, self.base)
                self._checkout = await asyncio.to_thread(self._shared.enter_context, checkout)
            executor = await runner.at_base(stack, self._checkout)
        except FlaketuiError as error:
            found.base_trouble = str(error)
            return None
        if executor is None:
            found.blame, found.is_new = "this_change", True
            return None
        found.base_trouble = self._checkout.doubt
        return None if found.base_trouble else executor

    def _check(self, found: Explanation, lab: Lab) -> None:
        """Add what only the executors know: the state that was left, and doubts on the base."""
        if found.failing and found.passing and (found.culprits or found.trigger == "repeat"):
            found.state = differences(lab.states[found.failing], lab.states[found.passing])
        if self._checkout and not found.is_new and (doubt := self._checkout.doubt):
            found.blame, found.base_trouble = "unknown", doubt
