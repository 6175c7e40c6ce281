"""Asking a judge about outputs that already exist. The product is never called."""

import asyncio
import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from flaketui.model.errors import FlaketuiError
from flaketui.model.trial import Trial
from flaketui.runner.executor import Listener
from flaketui.runner.judges.judge import Judge
from flaketui.runner.providers.base import ProviderContext
from flaketui.runner.providers.registry import kind_of
from flaketui.runner.providers.user_threads import UserThreads
from flaketui.runner.suite.exchange import ChatMessage, NoVerdict
from flaketui.runner.suite.loading import Suite
from flaketui.runner.suite.rubric import JudgeCheck, Judgement
from flaketui.runner.suite.settings import JUDGE_EXAMPLE, Settings
from flaketui.runner.worker.parent import Worker


class Question(NamedTuple):
    """An output for a judge to grade."""

    check: JudgeCheck
    conversation: Sequence[ChatMessage]
    output: str


class JudgeService:
    """The `Service` of one judge. Its reply is a judgement, or the reason why there is none."""

    def __init__(self, suite: Suite, name: str) -> None:
        self._threads = UserThreads()
        self._suite, self._name = suite, name

    async def open(self, stack: contextlib.AsyncExitStack) -> int:
        """Return how many questions it takes at a time."""
        context = ProviderContext(self._suite, (), self._threads)
        self._judge = await Judge.open(self._name, context, self._suite.settings.timeout)
        stack.push_async_callback(self._judge.provider.close)
        return self._judge.concurrency

    async def handle(
        self, request: tuple[int, Question], on_retry: Callable[[str], None]
    ) -> Judgement | str:
        try:
            return await self._judge.judge(*request[1], on_retry)
        except NoVerdict as error:
            return str(error)

    @property
    def has_abandoned_calls(self) -> bool:
        return self._threads.has_abandoned

    def summary(self) -> list[str]:
        return list(filter(None, [self._judge.spending()]))


class Bench:
    """One judge in a worker, ready to be asked."""

    def __init__(self, suite: Suite, name: str, listener: Listener, loop: asyncio.Runner) -> None:
        self.name = name
        self.troubles: list[str] = []
        self._listener, self._loop, self._timeout = listener, loop, suite.settings.timeout
        # Only what the judge needs, since the suite's checks and tools cannot be pickled.
        kept = {key: getattr(suite.settings, key) for key in ("judge", "retries", "timeout")}
        self._worker: Worker[int, Judgement | str] = Worker(
            f"{__name__}:JudgeService",
            (Suite(suite.path, Settings(**kept), {}), name),
            (str(Path.cwd()), str(suite.path.absolute().parent)),
            (int, Judgement | str),
            listener,
        )

    def open(self) -> None:
        self._concurrency = self._loop.run(self._worker.start())

    def close(self) -> None:
        self._loop.run(self._worker.stop())

    def ask(self, questions: Sequence[Question], times: int) -> list[list[Judgement]]:
        """Return, for each question, the judgements that came. The rest are in `troubles`."""
        self._listener.calls_started(len(questions) * times)
        try:
            answers = self._loop.run(self._ask(questions, times))
        finally:
            self._listener.calls_ended()
        self.close()
        for sentence in self._worker.summary:
            self._listener.say(sentence)
        return answers

    async def _ask(self, questions: Sequence[Question], times: int) -> list[list[Judgement]]:
        answers: list[list[Judgement]] = [[] for _ in questions]
        requests = list(enumerate(questions)) * times
        async for (number, _), reply in self._worker.map(
            requests, self._concurrency, self._timeout
        ):
            if isinstance(reply, Judgement):
                answers[number].append(reply)
                self._listener.trial_ended(Trial("judge", "pass" if reply.passed else "fail"))
            else:
                self.troubles.append(reply or f"timed out after {self._timeout:g} s")
                self._listener.trial_ended(Trial("judge", "error", message=self.troubles[-1]))
        return answers


@contextlib.contextmanager
def bench(suite: Suite, name: str | None, listener: Listener) -> Iterator[Bench]:
    """Open the judge that `name` names, or else the suite's."""
    if name:
        _refuse_recorded_name(name)
    name = name or (suite.settings.judge.provider if suite.settings.judge else None)
    if name is None:
        fix = f"Give --judge, or add [judge] with {JUDGE_EXAMPLE}."
        raise FlaketuiError("it names no judge", fix, file=suite.path)
    with asyncio.Runner() as loop, contextlib.closing(Bench(suite, name, listener, loop)) as opened:
        opened.open()
        yield opened


def _refuse_recorded_name(name: str) -> None:
    """Refuse a judge's name as results give it, which does not say how to call that judge."""
    plain = re.sub(r"#[0-9a-f]{6}$", "", name)
    is_callable = kind_of(plain) is not None
    if is_callable and plain == name:
        return
    call = f"write openai/{plain}, anthropic/{plain}, module:function or a URL"
    if is_callable:
        call = f"write {plain}, which is today's version of it"
    raise FlaketuiError(
        "this is a judge's name in results, and cannot be called",
        "To compare its stored verdicts with today's judge, run `flaketui judge compare PATH` on "
        f"results that it judged, without --judge. To call it, {call}.",
        place=f"--judge {name}",
    )
