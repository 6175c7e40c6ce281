"""A suite's provider, judge and checks, loaded in a worker's process to make trials."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from flaketui.model.errors import FlaketuiError
from flaketui.model.trial import Trial
from flaketui.runner import advice
from flaketui.runner.agent import Agent
from flaketui.runner.grading import Grader
from flaketui.runner.judges.judge import Judge
from flaketui.runner.providers.base import ProviderContext
from flaketui.runner.providers.registry import open_provider
from flaketui.runner.providers.retries import Caller
from flaketui.runner.providers.user_threads import UserThreads
from flaketui.runner.replay import scope
from flaketui.runner.replay.recorded import decorated_tools, name_collision_error
from flaketui.runner.replay.recordings import Recordings
from flaketui.runner.suite.exchange import NoAnswer
from flaketui.runner.suite.loading import load_suite
from flaketui.runner.suite.tool_checks import ToolCheck
from flaketui.runner.suite_executor import Setup
from flaketui.store.runs import Recipe


class Session:
    """The `Service` behind a `SuiteExecutor`. A request is a case's id, and its reply a trial."""

    def __init__(self, recipe: Recipe, cases: list[str], is_recording: bool) -> None:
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
        self._grader = Grader(self._threads, self._timeout, judge)
        # Every case's, so that the setup is the same whichever cases are chosen.
        await self._grader.load_functions(self._suite.cases.values())
        code = [provider.source, *(name.source() for name in self._grader.functions)]
        if judge:
            code.append(judge.provider.source)
        return Setup(
            concurrency=self._concurrency,
            timeout=self._timeout,
            advice=self._advice(),
            provider=provider.identity,
            judge=judge and judge.provider.identity,
            checked_tools=self._checked_tools(),
            code=[str(path) for path in code if path],
        )

    async def handle(self, request: str, on_retry: Callable[[str], None]) -> Trial:
        case = self._suite.cases[request]
        trial_scope = scope.Scope(case.id, case.clock, self._recordings)
        with scope.trial(trial_scope, is_alone=self._concurrency == 1):
            try:
                reply = await self._agent.answer(case.request, trial_scope, on_retry)
            except NoAnswer as error:
                trial = self._grader.unanswered(case, error)
            else:
                trial = await self._grader.graded(case, reply, on_retry)
        if self._recordings.failure:
            raise self._recordings.failure
        return trial

    @property
    def has_abandoned_calls(self) -> bool:
        return self._threads.has_abandoned

    def summary(self) -> list[str]:
        sentences = [self._judge.spending() if self._judge else None, self._recordings.summary()]
        return list(filter(None, sentences))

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
