"""A suite's provider, judge and checks, loaded in a worker's process to make trials."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from flaketui.model.errors import FlaketuiError
from flaketui.model.trial import Trial
from flaketui.runner import advice
from flaketui.runner.agent import Agent
from flaketui.runner.budget import RETURN_THE_COST, unknown_cost, unpriced
from flaketui.runner.grading.answers import answer_in, restored
from flaketui.runner.grading.grader import Grader
from flaketui.runner.judges.judge import Judge
from flaketui.runner.providers.base import Provider, ProviderContext
from flaketui.runner.providers.registry import open_provider
from flaketui.runner.providers.retries import Caller
from flaketui.runner.providers.user_threads import UserThreads
from flaketui.runner.replay import scope
from flaketui.runner.replay.recorded import decorated_tools, name_collision_error
from flaketui.runner.replay.recordings import Recordings
from flaketui.runner.suite.exchange import NoAnswer, Reply
from flaketui.runner.suite.loading import load_suite
from flaketui.runner.suite.settings import Settings
from flaketui.runner.suite.tool_checks import ToolCheck
from flaketui.runner.suite_executor import Setup
from flaketui.store.runs import Recipe


class SuiteService:
    """The `Service` behind a `SuiteExecutor`. Its reply is a trial.

    A request is a case's id, or a stored trial whose answer is to be graded again.
    """

    def __init__(
        self, recipe: Recipe, cases: list[str], is_recording: bool, needs_cost: bool
    ) -> None:
        self._needs_cost = needs_cost
        self._recipe = recipe
        self._suite = suite = load_suite(Path(recipe.suite))
        if gone := [case for case in cases if case not in suite.cases]:
            raise FlaketuiError(f'it no longer has case "{gone[0]}"', file=suite.path)
        self._cases = [suite.cases[case] for case in cases]
        self._provider_name = recipe.provider or suite.settings.provider or ""
        self._timeout = recipe.timeout or suite.settings.timeout
        self._is_recording = is_recording
        self._threads = UserThreads()

    async def open(self, stack: contextlib.AsyncExitStack) -> Setup:
        settings = self._suite.settings
        stack.enter_context(scope.running())
        context = ProviderContext(self._suite, self._cases, self._threads)
        provider = self._provider = await open_provider(self._provider_name, context)
        stack.push_async_callback(provider.close)
        chosen = self._recipe.concurrency or settings.concurrency
        self._concurrency = chosen or provider.default_concurrency
        await self._open_agent()
        judge = self._judge = await self._open_judge(stack, context)
        if self._needs_cost:
            _refuse_unpriced(self._provider_name, provider, settings, "prices")
        if self._needs_cost and judge:
            _refuse_unpriced(judge.name, judge.provider, judge.settings, "judge.prices")
        self._grader = Grader(
            self._threads, self._timeout, judge, settings, sends_vars=provider.takes_vars
        )
        # Every case's, so that the setup is the same whichever cases are chosen.
        await self._grader.load_functions(self._suite.cases.values())
        grading_code = [name.source() for name in self._grader.functions]
        if judge:
            grading_code.append(judge.provider.source)
        return Setup(
            concurrency=self._concurrency,
            timeout=self._timeout,
            advice=self._advice(),
            provider=provider.identity,
            judge=judge and judge.provider.identity,
            checked_tools=self._checked_tools(),
            code=str(provider.source) if provider.source else None,
            grading_code=[str(path) for path in grading_code if path],
            sends_vars=provider.takes_vars,
        )

    async def handle(self, request: str | Trial, on_retry: Callable[[str], None]) -> Trial:
        if isinstance(request, Trial):
            return await self._graded_again(request, on_retry)
        case = self._suite.cases[request]
        trial_scope = scope.Scope(case.id, case.clock, self._recordings)
        with scope.trial(trial_scope, is_alone=self._concurrency == 1):
            given: Reply | NoAnswer
            try:
                given = await self._agent.answer(case.request, trial_scope, on_retry)
            except NoAnswer as error:
                given = error
            trial = await self._grader.graded(case, given, on_retry)
        if self._recordings.failure:
            raise self._recordings.failure
        return trial

    @property
    def has_abandoned_calls(self) -> bool:
        return self._threads.has_abandoned

    def summary(self) -> list[str]:
        sentences = [self._judge.spending() if self._judge else None, self._recordings.summary()]
        return list(filter(None, sentences))

    async def _graded_again(self, stored: Trial, on_retry: Callable[[str], None]) -> Trial:
        case, answer = self._suite.cases[stored.case], answer_in(stored)
        assert answer
        trial_scope = scope.Scope(case.id, case.clock, self._recordings)
        with scope.trial(trial_scope, is_alone=self._concurrency == 1):
            return await self._grader.graded(case, restored(stored, answer), on_retry, stored)

    async def _open_agent(self) -> None:
        settings = self._suite.settings
        self._recordings = Recordings(self._suite.recordings, is_recording=self._is_recording)
        caller = Caller(self._provider, self._concurrency, self._timeout, settings.retries)
        self._agent = Agent(caller, settings, self._threads, self._timeout)
        if self._is_recording:
            await self._agent.load_functions()
        if self._provider.is_python:
            for tool in sorted(decorated_tools()):
                if error := name_collision_error(tool):
                    raise error

    async def _open_judge(
        self, stack: contextlib.AsyncExitStack, context: ProviderContext
    ) -> Judge | None:
        """Open none for cases that have no use for it, which then need no key for it."""
        named = self._suite.settings.judge
        if not (named and named.provider and any("judge" in case.checks for case in self._cases)):
            return None
        judge = await Judge.open(named.provider, context, self._timeout)
        stack.push_async_callback(judge.provider.close)
        return judge

    def _advice(self) -> list[str]:
        settings = self._suite.settings
        notes = [*advice.before_run(self._provider_name, settings), *self._provider.advice]
        if self._judge:
            notes += advice.on_judge(self._judge.name, self._provider_name)
        if self._is_recording:
            notes.append("A tool call that has no recording is made for real, once.")
        return notes

    def _checked_tools(self) -> set[str]:
        if self._suite.settings.tools:
            return set()  # an unknown name has been refused already
        checks = (check for case in self._cases for check in case.checks.values())
        return {tool for check in checks if isinstance(check, ToolCheck) for tool in check.tools}


def _refuse_unpriced(name: str, provider: Provider, settings: Settings, table: str) -> None:
    """Refuse a provider whose cost cannot be known. A function may yet say what each call cost."""
    if not provider.reports_usage:
        raise unknown_cost(f"{name} does not report its usage", f"Leave it out. {RETURN_THE_COST}")
    if not settings.prices and not provider.is_python:
        raise unpriced(name, table)
