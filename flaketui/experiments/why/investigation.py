"""Running the search for each case within a time budget, for `why` and for the console."""

import asyncio
import contextlib
import dataclasses
import time
from collections.abc import Callable, Sequence
from functools import partial

from flaketui.analysis.case_verdict import worst_first
from flaketui.analysis.grouping.problems import Problem, Problems
from flaketui.experiments.engine import run_strategies
from flaketui.experiments.reruns import Reruns
from flaketui.experiments.why import reproducing, search
from flaketui.experiments.why.explanation import Explanation
from flaketui.experiments.why.lab import Lab, differences
from flaketui.experiments.why.remembered import remember
from flaketui.experiments.why.reported import Reported, reported_failure
from flaketui.experiments.why.runners import Runner, Stack, runners_for
from flaketui.gate.ruling import Ruling
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line
from flaketui.runner.checkout import Checkout
from flaketui.runner.executor import Batch, Executor
from flaketui.store.git.base import base_commit, untracked_files
from flaketui.store.git.committed import commit_named
from flaketui.workspace import Workspace

BUDGET_SECONDS = 300
MOST_CALLS = search.MOST_PAID_RUNS + reproducing.MOST_PAID_RUNS  # for each case of a suite
_SHARE_FOR_THE_SEARCH = 0.9  # of the budget; the rest is for the line that reproduces it
_LEAST_SHARE_OF_A_CASE = 0.25  # a few answers are worth more than many that were cut short
_OF_ORDER = ("polluter", "needs_setup", "repeat")

OnStep = Callable[[Explanation], None]  # hears of each step, and of each case that is done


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
        """`base` is a git ref, to use in place of the usual base. Raises if no case can be run."""
        self._repo = repo = workspace.repo
        refusals = _refusals(keys, reruns)
        if keys and len(refusals) == len(keys):
            raise refusals[keys[0]]
        self.runners = runners_for([key for key in keys if key not in refusals], reruns, repo)
        self.budget = budget
        default_branch = workspace.ruling.policy.default_branch
        self.base = commit_named(repo, base) if base else base_commit(repo, default_branch)
        self.explanations = [Explanation(key, base=self.base) for key in keys]
        for found in self.explanations:
            if found.key in refusals:
                found.stage, found.trouble = "done", str(refusals[found.key])
        self._workspace = workspace
        self._checkouts: dict[bool, Checkout] = {}  # by whether it has the user's changes

    async def run(self, on_step: OnStep) -> None:
        """Fill in `explanations`. If this is cancelled, they hold what is known by then."""
        now = asyncio.get_running_loop().time
        self._deadline = now() + self.budget
        self._end_of_searches = now() + self.budget * _SHARE_FOR_THE_SEARCH
        runnable = (found for found in self.explanations if found.stage == "waiting")
        waiting = list(zip(self.runners, runnable, strict=True))
        with contextlib.ExitStack() as self._shared:
            try:
                while waiting and (left := self._end_of_searches - now()) > 0:
                    share = max(left / len(waiting), self.budget * _LEAST_SHARE_OF_A_CASE)
                    await self._explain(*waiting[0], now() + min(share, left), on_step)
                    del waiting[0]
            finally:
                for _, found in waiting:
                    found.stage = "done"
                    found.stopped = "cancelled" if now() < self._end_of_searches else "budget"

    async def _explain(
        self, runner: Runner, found: Explanation, end_of_share: float, on_step: OnStep
    ) -> None:
        started = time.monotonic()
        reported = await asyncio.to_thread(reported_failure, self._workspace, found.key)

        def on_run() -> None:
            # A case that is close to its answer may use the time of those after it.
            is_close = found.suspect or found.trigger
            timer.reschedule(self._end_of_searches if is_close else end_of_share)
            on_step(found)

        try:
            found.stage = "preparing"
            on_step(found)
            untracked = await asyncio.to_thread(untracked_files, self._repo)
            try:
                async with asyncio.timeout_at(end_of_share) as timer, Stack() as stack:
                    await self._search(runner, found, reported, stack, on_run)
            except TimeoutError:
                found.stopped = "budget"
            new_files = await asyncio.to_thread(untracked_files, self._repo) - untracked
            found.stage, found.left_in_tree = "reproducing", tuple(sorted(new_files))
            on_step(found)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout_at(self._deadline):
                    line = reproducing.reproducing_line(found, runner, reported, self._repo.here)
                    found.reproduce = await line
        except FlaketuiError as error:
            found.trouble = str(error)
        except asyncio.CancelledError:
            found.stopped = "cancelled"
            raise
        finally:
            found.stage, found.seconds = "done", time.monotonic() - started
            remember(self._repo, found, reported.signature)
        on_step(found)

    async def _search(
        self,
        runner: Runner,
        found: Explanation,
        reported: Reported,
        stack: Stack,
        on_run: Callable[[], None],
    ) -> None:
        here, base = await runner.here(stack), await self._at_base(runner, found, stack)
        leads = runner.leads(reported)
        has_copy = bool(leads.every_test) and await self._can_copy(runner, stack)
        leads = dataclasses.replace(leads, has_base=base is not None, has_copy=has_copy)
        strategy = search.Search(leads, found)
        lab = Lab(here, base, partial(self._in_a_copy, runner, stack))
        lab.seconds_of_all = reported.seconds_of_all or None

        def on_batch(batch: Batch) -> None:
            found.stage, found.running = "searching", batch.conditions
            lab.watches_state = bool(found.suspect and found.suspect.before)
            on_run()

        try:
            async for trial in run_strategies([strategy], lab, on_batch=on_batch):
                result = reported.result_of(trial)
                if result == "other" and found.running and found.running.at_base:
                    found.base_trouble = one_line(str(trial.failure), 300)
                elif result == "other" and found.running and found.running.is_in_the_tree:
                    found.trouble = one_line(str(trial.failure), 300)
                strategy.record(result)
                if found.failing and found.passing and found.trigger in _OF_ORDER:
                    found.state = differences(lab.states[found.failing], lab.states[found.passing])
                self._heed_doubt(found)
        finally:
            strategy.conclude()
            self._heed_doubt(found)

    async def _at_base(self, runner: Runner, found: Explanation, stack: Stack) -> Executor | None:
        """Return the executor of the base, or note why there is none."""
        if self.base is None:
            return None
        try:
            checkout = await self._checkout(self.base, with_changes=False)
            executor = await runner.at_base(stack, checkout)
            if executor is None:
                await self._in_a_copy(runner, stack)  # a case that git ignores is in no commit
        except FlaketuiError as error:
            found.base_trouble = str(error)
            return None
        if executor is None:
            found.blame, found.is_new = "this_change", True
            return None
        found.base_trouble = checkout.doubt
        return None if found.base_trouble else executor

    async def _can_copy(self, runner: Runner, stack: Stack) -> bool:
        """Make the copy before any test has run, since a test may edit a file that git tracks."""
        try:
            await self._in_a_copy(runner, stack)
        except FlaketuiError:
            return False
        return True

    async def _in_a_copy(self, runner: Runner, stack: Stack) -> Executor:
        checkout = await self._checkout(commit_named(self._repo, "HEAD"), with_changes=True)
        executor = await runner.at_base(stack, checkout)
        if executor is None:
            raise FlaketuiError("git does not track the file of this case")
        return executor

    async def _checkout(self, commit: str, *, with_changes: bool) -> Checkout:
        """Return the checkout that every case of the investigation shares."""
        if with_changes not in self._checkouts:
            checkout = Checkout(self._repo, commit, with_changes=with_changes)
            await asyncio.to_thread(self._shared.enter_context, checkout)
            self._checkouts[with_changes] = checkout
        return self._checkouts[with_changes]

    def _heed_doubt(self, found: Explanation) -> None:
        """Take back the blame if what ran at the base may not have been its code."""
        base = self._checkouts.get(False)
        if base and not found.is_new and (doubt := base.doubt):
            found.blame, found.base_trouble = "unknown", doubt


def _refusals(keys: Sequence[CaseKey], reruns: Reruns) -> dict[CaseKey, FlaketuiError]:
    """Return why each case that nothing can run cannot be."""
    refusals = {}
    for key in keys:
        try:
            reruns.sources([key])
        except FlaketuiError as error:
            refusals[key] = error
    return refusals
