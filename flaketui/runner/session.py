"""One run of a suite, with each trial saved as soon as it ends."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from flaketui.fileio.redaction import Secrets
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import encodable
from flaketui.model.trial import RECORD_FORMAT, Design, Header, Origin, Plan, Shard, Trial
from flaketui.runner import advice
from flaketui.runner.agent import Agent
from flaketui.runner.grading import Grader
from flaketui.runner.judges.judge import Judge
from flaketui.runner.providers.base import ProviderContext
from flaketui.runner.providers.registry import open_provider
from flaketui.runner.providers.retries import Caller
from flaketui.runner.providers.user_threads import Interrupted, UserThreads
from flaketui.runner.record_file import open_records, read_trials
from flaketui.runner.replay import scope
from flaketui.runner.replay.recorded import decorated_tools, name_collision_error
from flaketui.runner.replay.recordings import Recordings
from flaketui.runner.reuse import reusable, setup_hash
from flaketui.runner.schedule import work_through
from flaketui.runner.suite.cases import Case
from flaketui.runner.suite.documents import digest
from flaketui.runner.suite.exchange import NoAnswer
from flaketui.runner.suite.loading import Suite
from flaketui.runner.suite.selection import Choice, Selection, content_hash, select
from flaketui.runner.suite.tool_checks import ToolCheck
from flaketui.runner.suite.user_code import importing_from, stdout_to_stderr
from flaketui.store.git.repo import Repo
from flaketui.store.runs import Recipe, RunStore

NO_PROVIDER = (
    "nothing is named to answer the prompts",
    "Add --provider module:function, openai/MODEL, anthropic/MODEL or a URL, or set provider in "
    "the suite.",
)


class Job(msgspec.Struct, frozen=True):
    name: str
    recipe: Recipe
    runs: int
    results: str
    origin: Origin = "planned"
    choice: Choice = Choice()
    resume: bool = False
    reuse: bool = False
    other_runs: dict[str, int] = {}
    design: Design | None = None
    record: bool = False
    floors: dict[str, int] = {}


class Run:
    """Entering it finds what is unusable, opens the results file and counts what that holds.

    Until it is left, whatever is printed goes to standard error: the user's code may print.
    """

    def __init__(self, job: Job, suite: Suite, selection: Selection | None = None) -> None:
        self.job = job
        self.suite = suite
        self.selection = selection or select(suite, job.choice)
        self.cases = {case.id: case for case in self.selection.cases}
        floors = {case: need for case, need in job.floors.items() if need and case in self.cases}
        self.plan = Plan(list(self.cases), job.runs, job.other_runs, floors)
        self.provider_name = job.recipe.provider or suite.settings.provider or ""
        self.totals = advice.Totals()
        self.resumed = self.reused = self.made = 0
        self._done: Counter[str] = Counter()
        self._repo = Repo.around(Path(job.recipe.folder))
        files = {case.file for case in self.selection.cases}
        self._files = {file: self._repo.relative(file.absolute()) for file in files}
        self._threads = UserThreads()
        self._secrets = Secrets()

    def __enter__(self) -> "Run":
        if not self.provider_name:
            raise FlaketuiError(*NO_PROVIDER)
        if self.job.record and self.job.reuse:
            fix = "A reused trial calls no tool, so nothing of it would be recorded."
            raise FlaketuiError("--record and --reuse do not go together", fix)
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._hiding_keys())
            setup = self._open_provider_and_checks(stack)
            path, header = Path(self.job.results), self._header(setup)
            self._records = stack.enter_context(open_records(path, header, resume=self.job.resume))
            self._take_stock()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def has_abandoned_calls(self) -> bool:
        """Then the user's code may still be running, and may keep the process from ending."""
        return self._threads.has_abandoned

    def advice(self) -> list[str]:
        settings = self.suite.settings
        notes = [*advice.before_run(self.provider_name, settings), *self._provider.advice]
        if self._judge:
            notes += advice.on_judge(self._judge.name, self.provider_name)
        if self.job.record:
            notes.append("A tool call that has no recording is made for real, once.")
        is_unwatched = not settings.watch and not self._provider.is_only_a_model
        if (self.reused or self.resumed) and is_unwatched:
            notes.append(
                f"{'Reused' if self.reused else 'Saved'} trials miss any change to the code or "
                "data behind the provider. List those files under watch in the suite."
            )
        return notes

    def missing(self) -> dict[str, int]:
        """The job's trials that the file still lacks, for each case."""
        return {case: max(0, self.plan.runs_of(case) - self._done[case]) for case in self.cases}

    def saved(self) -> Iterator[Trial]:
        return read_trials(self._records.path)

    def execute(
        self,
        plan: Mapping[str, int],
        origin: Origin,
        on_trial: Callable[[Trial], None] = lambda trial: None,
        on_retry: Callable[[str], None] = lambda reason: None,
    ) -> None:
        """Run so many trials of each case. Call it again for a further stage."""

        async def run_trial(name: str) -> None:
            case = self.cases[name]
            bare = await self._attempt(case, on_retry)
            trial = msgspec.structs.replace(bare, origin=origin, file=self._files[case.file])
            self._records.save(trial)
            self._count(trial, is_new=True)
            on_trial(trial)

        try:
            self._loop.run(work_through(plan, self.concurrency, run_trial))
        except Interrupted:
            raise KeyboardInterrupt from None

    async def _attempt(self, case: Case, on_retry: Callable[[str], None]) -> Trial:
        own = scope.Scope(case.id, case.clock, self._recordings)
        with scope.trial(own, is_alone=self.concurrency == 1 and not self.has_abandoned_calls):
            try:
                reply = await self._agent.answer(case.request, own, on_retry)
            except NoAnswer as trouble:
                trial = self._grader.unanswered(case, trouble)
            else:
                trial = await self._grader.graded(case, reply, on_retry)
        if self._recordings.failure:
            raise self._recordings.failure
        return trial

    def _open_provider_and_checks(self, stack: contextlib.ExitStack) -> str:
        recipe, settings = self.job.recipe, self.suite.settings
        stack.enter_context(stdout_to_stderr())
        stack.enter_context(importing_from([recipe.folder, str(self.suite.path.absolute().parent)]))
        stack.enter_context(scope.running())
        stack.callback(self._threads.close)
        self._loop = stack.enter_context(asyncio.Runner())
        around = ProviderContext(self.suite, self.selection.cases, self._threads, self._secrets)
        provider = self._provider = self._loop.run(open_provider(self.provider_name, around))
        stack.callback(lambda: self._loop.run(provider.close()))
        asked = recipe.concurrency or settings.concurrency
        self.concurrency = asked or provider.default_concurrency
        self.could_go_faster = not asked and self.concurrency == 1
        timeout = recipe.timeout or settings.timeout
        self._open_agent(Caller(provider, self.concurrency, timeout, settings.retries), timeout)
        judge = self._judge = self._open_judge(stack, around, timeout)
        self._grader = Grader(self._threads, self._secrets, timeout, judge)
        # Every case's, so that the setup is the same whichever cases are chosen.
        self._loop.run(self._grader.load_functions(self.suite.cases.values()))
        code = [provider.source, *(name.source() for name in self._grader.functions)]
        return setup_hash(
            self.suite,
            provider.identity,
            judge and judge.provider.identity,
            [*code, judge.provider.source if judge else None],
            Path(self.job.results),
            is_recording=self.job.record,
        )

    def _open_agent(self, caller: Caller, timeout: float) -> None:
        self._recordings = Recordings(
            self.suite.recordings, self._secrets, is_recording=self.job.record
        )
        self.totals.postscripts.append(self._recordings.summary)
        self._agent = Agent(caller, self.suite.settings, self._threads, timeout)
        if self.job.record:
            self._loop.run(self._agent.load_functions())
        for tool in sorted(decorated_tools()) if self._provider.is_python else ():
            if error := name_collision_error(tool):
                raise error
        checks = (check for case in self.cases.values() for check in case.checks.values())
        if not self.suite.settings.tools:  # or an unknown name has been refused
            names = (each.tools for each in checks if isinstance(each, ToolCheck))
            self.totals.checked_tools.update(*names)

    def _open_judge(
        self, stack: contextlib.ExitStack, around: ProviderContext, timeout: float
    ) -> Judge | None:
        """Not for cases that have no use for it, which then need no key for it."""
        named = self.suite.settings.judge
        if not (named and named.provider and any("judge" in c.checks for c in self.cases.values())):
            return None
        judge = self._loop.run(Judge.open(named.provider, around, timeout))
        stack.callback(lambda: self._loop.run(judge.provider.close()))
        self.totals.postscripts.insert(0, judge.spending)
        return judge

    def _header(self, setup: str) -> Header:
        job, selection = self.job, self.selection
        return Header(
            RECORD_FORMAT,
            suite=encodable(self.suite.name),
            run=job.name,
            time=datetime.now(UTC).isoformat(timespec="milliseconds"),
            commit=self._repo.commit(),
            plan=self.plan if job.origin == "planned" else None,
            design=job.design,
            shard=selection.shard and self._among_its_kind(selection.shard),
            selection=selection.described,
            setup=setup,
            content=content_hash(selection.cases),
        )

    def _among_its_kind(self, shard: Shard) -> Shard:
        """Not by the whole setup, whose addresses may differ from one machine to the next."""
        settings = self.suite.settings
        asked = [settings.system, settings.prompt, settings.vars, settings.params]
        return msgspec.structs.replace(
            shard, of=digest([shard.of, self.job.runs, self.provider_name, asked])
        )

    def _take_stock(self) -> None:
        for trial in self.saved() if self.job.resume else ():
            self._count(trial, is_new=False)
        self.resumed = self._done.total()
        store = RunStore(self._repo)
        if self.job.reuse:
            for trial in reusable(store.results(), self._records, self.cases, self.missing()):
                file = self._files[self.cases[trial.case].file]
                self._records.save(msgspec.structs.replace(trial, file=file))
                self._count(trial, is_new=False)
                self.reused += 1
        # Before the first call, so that a killed run can be found again.
        if self.job.origin == "planned" and self.job.recipe.results and not self.resumed:
            with contextlib.suppress(FlaketuiError):  # a read-only home must not stop the run
                store.remember(self.job.name, self.job.recipe)

    def _count(self, trial: Trial, *, is_new: bool) -> None:
        self._done[trial.case] += trial.origin == self.job.origin
        self.made += is_new
        self.totals.add(trial, is_new=is_new)

    @contextlib.contextmanager
    def _hiding_keys(self) -> Iterator[None]:
        try:
            yield
        except FlaketuiError as error:
            error.args = (self._secrets.hide(str(error)),)
            raise
