"""Testing a fix, for `verify` and for the console."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence

from flaketui.analysis.case_verdict import worst_first
from flaketui.analysis.fixes import while_it_failed
from flaketui.experiments.engine import run_strategies
from flaketui.experiments.reruns import Reruns
from flaketui.experiments.verify import old_code
from flaketui.experiments.verify.plan import plan_for
from flaketui.experiments.verify.proof import (
    MOST_PASSES,
    Basis,
    Doubt,
    Outcome,
    Proof,
    Stage,
    from_reproduction,
    straight_passes,
)
from flaketui.experiments.why.explanation import Explanation, Result
from flaketui.experiments.why.investigation import BUDGET_SECONDS
from flaketui.experiments.why.lab import Lab
from flaketui.experiments.why.remembered import remember
from flaketui.experiments.why.reported import reported_failure
from flaketui.experiments.why.runners import PytestRunner, Runner, Stack, runners_for
from flaketui.gate.ruling import Ruling
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line
from flaketui.model.trial import Trial
from flaketui.model.words import some_of
from flaketui.runner.checkout import Checkout
from flaketui.runner.conditions import Conditions
from flaketui.runner.executor import Batch
from flaketui.store.git.committed import commit_named
from flaketui.store.runs import USUAL_RUNS
from flaketui.workspace import Workspace

_RUNS_BEFORE_A_SEARCH = 3

OnStep = Callable[[Proof], None]


def variants_to_verify(ruling: Ruling, case: str) -> list[CaseKey]:
    """Return every suite and variant in which the id has failed, or else its worst."""
    cases = worst_first(ruling.verdicts.variants_of(case))
    failed = [each for each in cases if while_it_failed(each.periods()).failures]
    return [each.key for each in failed or cases[:1]]


class Verification:
    """Tests the fix of one id, variant by variant. Making it runs none of the user's code."""

    def __init__(self, workspace: Workspace, reruns: Reruns, keys: Sequence[CaseKey]) -> None:
        runners = runners_for(keys, reruns, workspace.repo)
        self.cases = [CaseVerification(workspace, reruns, runner) for runner in runners]

    @property
    def proofs(self) -> list[Proof]:
        return [case.proof for case in self.cases]

    @property
    def outcome(self) -> Outcome:
        outcomes = {proof.outcome for proof in self.proofs}
        if "still_fails" in outcomes:
            return "still_fails"
        return "fixed" if outcomes == {"fixed"} else "undecided"

    def can_release(self, ruling: Ruling) -> bool:
        """Say whether there is an entry, and every variant that it names has been shown fixed."""
        keys = [proof.key for proof in self.proofs]
        entry = next(filter(None, map(ruling.policy.entry_for, keys)), None)
        if entry is None or self.outcome != "fixed":
            return False
        has_variants = {key.variant for key in keys}.issuperset(entry.variants)
        suites = {key.suite for key in keys}
        return has_variants and ("" in suites or suites.issuperset(entry.suite))

    async def run(self, on_step: OnStep) -> None:
        """Fill in `proofs`. If this is cancelled, they hold what is known by then."""
        try:
            for case in self.cases:
                await case.run(on_step)
        finally:
            for proof in self.proofs:
                if not proof.is_done:
                    proof.doubt, proof.search, proof.is_done = "cancelled", None, True


class CaseVerification:
    """Finds the conditions under which one case failed, and runs it under them."""

    def __init__(self, workspace: Workspace, reruns: Reruns, runner: Runner) -> None:
        self.runner, self.proof = runner, Proof(runner.key)
        self._repo = workspace.repo
        self._reported = reported = reported_failure(workspace, runner.key)
        self._is_pytest = isinstance(runner, PytestRunner)
        self._in_build = workspace.ruling.verdicts[runner.key].build
        self.plan = plan_for(workspace, reruns, runner, reported)

    async def run(self, on_step: OnStep) -> None:
        self._on_step = on_step
        on_step(self.proof)
        try:
            async with Stack() as stack:
                self._here = await self.runner.here(stack)
                self._leads = self.runner.leads(self._reported)
                await self._verify()
        except FlaketuiError as error:
            self._doubt("could_not_run", str(error))
        self.proof.search, self.proof.is_done = None, True

    async def _verify(self) -> None:
        proof, recorded = self.proof, self._reported.conditions
        if not self._is_pytest:
            recorded = Conditions(hash_seed=recorded.hash_seed)
        runs = [recorded] * self._runs_as_reported(recorded)
        if runs and not await self._passes(Stage("as_reported", runs)):
            return
        basis = proof.basis = await self._basis_in_old_code() or self.plan.basis
        if basis is None or len(basis.stages[0].runs) > MOST_PASSES:
            if basis:
                self._doubt("too_rare")
            elif not proof.doubt:
                self._doubt("not_reproduced" if self._reported.run else "never_failed")
            await self._look_for_a_failure()
            return
        for stage in basis.stages:
            if not await self._passes(stage):
                return
        collected = set(self._leads.every_test)
        if gone := [test for test in basis.stages[0].runs[0].before if test not in collected]:
            self._doubt("test_is_gone", some_of(gone))  # It may only have been renamed.
        else:
            proof.outcome, proof.doubt = "fixed", None

    def _runs_as_reported(self, recorded: Conditions) -> int:
        """A failure in the first few runs spares the search, or shows what that would miss."""
        if self.runner.is_paid:
            return 0
        if self.plan.commits and not self._leads.ran_earlier_is_slow:
            return _RUNS_BEFORE_A_SEARCH
        return int(recorded != Conditions())

    async def _passes(self, stage: Stage) -> bool:
        self.proof.stages.append(stage)
        self._on_step(self.proof)
        strategy = straight_passes(self.runner.key.id, stage)
        async for trial in run_strategies([strategy], Lab(self._here, None)):
            if trial.outcome == "pass":
                stage.passes += 1
                self._on_step(self.proof)
            elif trial.outcome == "fail":
                self._failed(trial, stage.runs[stage.passes])
            else:
                self._doubt("could_not_run", str(trial.failure))
        return stage.passes == len(stage.runs)

    async def _basis_in_old_code(self) -> Basis | None:
        self.proof.search = "old_code"
        deadline = asyncio.get_running_loop().time() + BUDGET_SECONDS
        for commit in self.plan.commits:
            found = Explanation(self.runner.key)
            # A commit that cannot be run shows nothing, like one that passes.
            with contextlib.suppress(TimeoutError, FlaketuiError):
                async with asyncio.timeout_at(deadline), Stack() as stack:
                    self.proof.old_commits.append(commit)
                    self._on_step(self.proof)
                    checkout = stack.enter_context(Checkout(self._repo, commit))
                    if there := await self.runner.at_base(stack, checkout):
                        await old_code.search_for_failure(
                            found, self._leads, there, self._reported, self._count_run
                        )
            always_failed = found.failing and not (found.passing or found.when_failing.passes)
            if always_failed and self._is_of_a_worse_commit(commit):
                self.proof.old_commits.remove(commit)
                continue
            if always_failed and not await self._passes_in_a_copy(found):
                self._doubt("needs_the_tree")
                break
            if seen := remember(self._repo, found, self._reported.signature):
                self.proof.search = None
                return from_reproduction(seen, self._in_build, commit)
        self.proof.search = None
        return None

    def _is_of_a_worse_commit(self, commit: str) -> bool:
        """A guessed commit that never passes is not the code of results that hold passes too."""
        is_named = self._reported.run is not None and self._reported.run.commit == commit
        return bool(self._in_build.passes and self._in_build.failures) and not is_named

    async def _passes_in_a_copy(self, found: Explanation) -> bool:
        """The old code may have failed only because a checkout lacks the untracked files."""
        async with Stack() as stack:
            head = commit_named(self._repo, "HEAD")
            copy = stack.enter_context(Checkout(self._repo, head, with_changes=True))
            there = await self.runner.at_base(stack, copy)
            batch = Batch({found.key.id: 1}, "manual", conditions=found.alone)
            trials = [trial async for trial in Lab(there, None).run(batch)] if there else []
        return any(trial.outcome == "pass" for trial in trials)

    async def _look_for_a_failure(self) -> None:
        """No number of passes would show a fix, but one failure still settles it."""
        if self.runner.is_paid:
            await self._passes(Stage("alone", [Conditions()] * USUAL_RUNS, fresh_process=False))
            return
        found = Explanation(self.runner.key)

        def has_failed(trial: Trial, result: Result) -> bool:
            if result == "fail" and found.running:
                self._failed(trial, found.running)
            return self._count_run(trial, result) or result == "fail"

        self.proof.search, self.proof.search_runs = "here", 0
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(BUDGET_SECONDS):
                await old_code.search_for_failure(
                    found, self._leads, self._here, self._reported, has_failed
                )

    def _count_run(self, trial: Trial, result: Result) -> bool:
        self.proof.search_runs += 1
        self._on_step(self.proof)
        return False

    def _failed(self, trial: Trial, conditions: Conditions) -> None:
        proof = self.proof
        proof.outcome, proof.doubt, proof.failed_under = "still_fails", None, conditions
        proof.detail = one_line(str(trial.failure).partition("\n")[0], 300)
        proof.is_same_problem = self._reported.result_of(trial) == "fail"

    def _doubt(self, doubt: Doubt, detail: str = "") -> None:
        self.proof.doubt, self.proof.detail = doubt, one_line(detail, 300)
