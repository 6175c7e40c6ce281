"""One run of a suite, with each trial saved as soon as it ends."""

import contextlib
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from flaketui.experiments.engine import run_strategies
from flaketui.experiments.jobs import Job
from flaketui.experiments.strategies import GATE_STRATEGIES, fixed
from flaketui.fileio.hashing import digest
from flaketui.fileio.redaction import hide_in_prompting
from flaketui.gate.ruling import Ruling
from flaketui.model.errors import FlaketuiError
from flaketui.model.trial import Header, Plan, Prompting, Shard, Trial
from flaketui.model.words import count, percent
from flaketui.runner import advice
from flaketui.runner.budget import Budget, BudgetSpent
from flaketui.runner.checkout import Checkout
from flaketui.runner.executor import Batch, Executor, Listener
from flaketui.runner.records import RecordWriter, new_header, read_trials
from flaketui.runner.resume import open_suite_records
from flaketui.runner.reuse import Fingerprinted, StoredTrials
from flaketui.runner.suite.loading import Suite
from flaketui.runner.suite.selection import Selection, content_hash, select
from flaketui.runner.suite_executor import SuiteExecutor
from flaketui.store.git.repo import Repo
from flaketui.store.runs import RunStore

_HOW_TO_RESUME = "To run the rest, repeat the command with --resume."
_OUT_OF_MONEY = (
    "Stopped at a cost of {spent}, since another trial could exceed --max-cost {limit:g}. To run "
    "the rest, add --resume, and raise --max-cost or leave it out."
)
_TOO_MANY_FILES = (
    "Warning: nothing is reused, since this folder is outside git and has too many files to check "
    "for changes. List those that matter under watch in the suite."
)
_NEEDS_THE_GATE = "This run was started with --gate. Add that to finish it."
_WAS_COMPLETE = (
    "Warning: this run was complete, so it is only reported again. A new one with --reuse would "
    "keep its passes and failures, and try any errors again."
)


class SuiteRun:
    """The `Run` of a job."""

    def __init__(
        self,
        job: Job,
        suite: Suite,
        listener: Listener | None = None,
        selection: Selection | None = None,
        checkout: Checkout | None = None,
    ) -> None:
        """`selection` stands in for the job's choice of cases. A `checkout` holds its suite."""
        self.job = job
        self.suite = suite
        self.listener = listener or Listener()
        self.provider = job.recipe.provider or suite.settings.provider or ""
        if not self.provider:
            raise FlaketuiError(
                "the suite has no provider",
                "Add --provider module:function, openai/MODEL, anthropic/MODEL or a URL, or set "
                "provider in the suite.",
            )
        self.selection = selection or select(suite, job.choice)
        self.path: Path | None = None
        self._cases = {case.id: case for case in self.selection.cases}
        floors = {case: need for case, need in job.floors.items() if need and case in self._cases}
        self._plan = Plan(list(self._cases), job.runs, job.other_runs, floors)
        self._repo = Repo.around(Path(job.recipe.folder))
        files = {case.file for case in self.selection.cases}
        self._files = {file: self._repo.relative(file.absolute()) for file in files}
        self._budget = Budget(job.max_cost)
        self._executor = SuiteExecutor(
            job.recipe,
            self.selection.cases,
            self.listener,
            record=job.record,
            checkout=checkout,
            budget=self._budget,
        )
        self._totals = advice.Totals()
        self._to_grade_again: list[Trial] = []
        self._done: Counter[str] = Counter()
        self._resumed = self._reused = self._made = 0
        self.is_finished = False

    async def trials(
        self,
        rule: Callable[[], Ruling] | None = None,
        through: Callable[[SuiteExecutor], Executor] = lambda executor: executor,
    ) -> AsyncGenerator[Trial, None]:
        """Yield the resumed and reused trials first, and then each new one once it is saved."""
        job = self.job
        async with contextlib.AsyncExitStack() as stack:
            left_out = [*self.suite.files, job.results, *job.inputs]
            files = Fingerprinted(self.suite, self._repo, left_out)
            if job.reuse and files.fingerprints.files is None:
                self.listener.say(_TOO_MANY_FILES)
            header = self._header(left_out)  # before the user's code can write a file
            executor = await stack.enter_async_context(self._executor)
            self._totals.checked_tools.update(executor.setup.checked_tools)
            header = files.with_hashes(header, executor.setup, job.results, is_recording=job.record)
            writer = stack.enter_context(open_suite_records(job.results, header, resume=job.resume))
            self.path = writer.path
            for trial in self._kept_trials(writer):
                self._count(trial, is_new=False)
                yield trial
            self._remember()
            trials = self._new_trials(through(executor), rule)
            stack.push_async_callback(trials.aclose)
            try:
                async for new in trials:
                    trial = self._save(new, writer)
                    self._count(trial, is_new=True)
                    self._made += 1
                    yield trial
            except BudgetSpent:
                spent, limit = advice.money(self._budget.spent), self._budget.limit
                self.listener.say(_OUT_OF_MONEY.format(spent=spent, limit=limit))
                return
            except FlaketuiError:
                made = count(self._made, "new trial")
                self.listener.say(f"Stopped after {made}. {_HOW_TO_RESUME}")
                raise
        self.is_finished = True

    async def _new_trials(
        self, executor: Executor, rule: Callable[[], Ruling] | None
    ) -> AsyncGenerator[Trial, None]:
        """Grade the stored answers that need it, and only then see which calls are missing."""
        if stored := self._to_grade_again:
            self.listener.say(f"Grading {count(len(stored), 'stored answer')} again.")
            async with contextlib.aclosing(self._executor.grade_again(stored)) as trials:
                async for trial in trials:
                    self._reused += 1
                    yield trial
        strategies = [fixed(self._missing()), *(GATE_STRATEGIES if rule else ())]
        trials = run_strategies(strategies, executor, rule, self._announce)
        async with contextlib.aclosing(trials):
            async for trial in trials:
                yield trial

    def interrupted(self) -> None:
        self.listener.say(f"Interrupted. The trials that finished are saved. {_HOW_TO_RESUME}")

    def conclude(self, ruling: Ruling) -> list[str]:
        say = self.listener.say
        if self.is_finished and self.job.design:
            say(self._adaptive_saving(ruling))
        if self.is_finished and self._resumed and not self._made:
            say(_NEEDS_THE_GATE if ruling.verdicts.results.runs[0].incomplete else _WAS_COMPLETE)
        spending = [self._totals.spending(self.suite.settings.prices), *self._executor.summary]
        spending.append(self._totals.judging())
        if any(spending):
            say(" ".join(filter(None, spending)))
        return list(self._totals.warnings())

    def _header(self, left_out: list[Path]) -> Header:
        job, selection = self.job, self.selection
        settings = self.suite.settings
        prompting = Prompting(settings.system or "", settings.prompt or "", settings.params)
        header = new_header(self._repo, self.suite.name, selection.described, left_out)
        # A trial of another provider says nothing of what the branch's own does.
        is_experiment = settings.provider and self.provider != settings.provider
        return replace(
            header,
            branch=None if is_experiment else header.branch,
            run=job.name,
            plan=self._plan if job.origin == "planned" else None,
            design=job.design,
            prompting=hide_in_prompting(prompting),
            shard=selection.shard and self._with_siblings(selection.shard),
            content=content_hash(selection.cases),
        )

    def _with_siblings(self, shard: Shard) -> Shard:
        """Name the shards that belong together, without addresses, which differ by machine."""
        settings = self.suite.settings
        asked = [settings.system, settings.prompt, settings.vars, settings.params]
        return replace(shard, of=digest([shard.of, self.job.runs, self.provider, asked]))

    def _kept_trials(self, writer: RecordWriter) -> Iterator[Trial]:
        if self.job.resume:
            for trial in read_trials(writer.path):
                self._resumed += 1
                self._budget.pay(trial)
                yield trial
        if self.job.reuse:
            paths = RunStore(self._repo).results()
            stored = StoredTrials(paths, writer, self._cases, self._missing().trials)
            for trial in stored.unchanged(self.suite.settings.prices):
                self._reused += 1
                yield self._save(trial, writer)
            sends_vars = self._executor.setup.sends_vars
            self._to_grade_again = stored.to_grade_again(sends_vars=sends_vars)

    def _remember(self) -> None:
        """Do it before the first call, so that a killed run can be found again."""
        job = self.job
        if job.origin == "planned" and job.recipe.results and not self._resumed:
            with contextlib.suppress(FlaketuiError):  # a read-only home must not stop the run
                RunStore(self._repo).remember(job.name, job.recipe)

    def _missing(self) -> Batch:
        trials = {case: max(0, self._plan.runs_of(case) - self._done[case]) for case in self._cases}
        return Batch(trials, self.job.origin)

    def _save(self, trial: Trial, writer: RecordWriter) -> Trial:
        trial = replace(trial, file=self._files[self._cases[trial.case].file])
        writer.save([trial])
        return trial

    def _count(self, trial: Trial, *, is_new: bool) -> None:
        self._done[trial.case] += trial.origin == self.job.origin
        self._totals.add(trial, is_new=is_new)

    def _announce(self, batch: Batch) -> None:
        calls = count(batch.size, "call")
        if batch.purpose:
            self.listener.say(f"{batch.purpose}: {calls}.")
            return
        job, setup, shard = self.job, self._executor.setup, self.selection.shard
        part = f" (shard {shard.index}/{shard.count})" if shard else ""
        each = "adaptively" if job.design else f"× {count(job.runs, 'trial')}"
        resumed = f"{self._resumed:,} already saved, " if self._resumed else ""
        reused = f"{self._reused:,} reused, " if self._reused else ""
        self.listener.say(
            f"Running {count(len(self._cases), 'case')}{part} {each} against {self.provider}: "
            f"{resumed}{reused}{calls}, {setup.concurrency:,} at a time."
        )
        chose_concurrency = job.recipe.concurrency or self.suite.settings.concurrency
        if setup.concurrency == 1 and not chose_concurrency and batch.size > 1:
            self.listener.say(
                "If the function is safe to call in parallel, --concurrency 8 is faster."
            )
        for note in setup.advice:
            self.listener.say(f"Warning: {note}")

    def _adaptive_saving(self, ruling: Ruling) -> str:
        planned = len(self._cases) * self.job.runs
        made = sum(case.build.attempted for case in ruling.verdicts)
        took = f"--adaptive took {count(made, 'trial')} in place of {planned:,}"
        if made > planned:
            return f"{took}: {made - planned:,} more, for the cases that may have dropped."
        saved = planned - made
        return f"{took}, which saved {count(saved, 'call')} ({percent(saved / planned)})."
