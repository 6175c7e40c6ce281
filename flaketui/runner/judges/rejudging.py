"""Asking a judge about outputs that already exist. The product is never called."""

import asyncio
import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from flaketui.fileio.redaction import Secrets
from flaketui.model.errors import FlaketuiError
from flaketui.runner import advice
from flaketui.runner.judges.judge import Judge
from flaketui.runner.providers.base import ProviderContext
from flaketui.runner.providers.user_threads import Interrupted, UserThreads
from flaketui.runner.schedule import work_through
from flaketui.runner.suite.exchange import Message, NoVerdict
from flaketui.runner.suite.loading import Suite
from flaketui.runner.suite.rubric import JudgeCheck, Judgement
from flaketui.runner.suite.settings import JUDGE_EXAMPLE
from flaketui.runner.suite.user_code import importing_from, stdout_to_stderr


class Question(NamedTuple):
    check: JudgeCheck
    conversation: Sequence[Message]
    output: str


class Bench:
    """One judge, ready to be asked."""

    def __init__(self, judge: Judge, loop: asyncio.Runner) -> None:
        self.judge = judge
        self.advice = list(advice.on_judge(judge.name))
        self.troubles: list[str] = []
        self._loop = loop

    def ask(
        self,
        questions: Sequence[Question],
        times: int,
        on_answer: Callable[[Judgement | NoVerdict], None],
        on_retry: Callable[[str], None],
    ) -> list[list[Judgement]]:
        """For each question, the judgements that came. The rest are in `troubles`."""
        answers: list[list[Judgement]] = [[] for _ in questions]

        async def ask_one(number: str) -> None:
            try:
                judgement = await self.judge.judge(*questions[int(number)], on_retry)
            except NoVerdict as trouble:
                self.troubles.append(str(trouble))
                on_answer(trouble)
            else:
                answers[int(number)].append(judgement)
                on_answer(judgement)

        plan = {str(number): times for number in range(len(questions))}
        try:
            self._loop.run(work_through(plan, self.judge.concurrency, ask_one))
        except Interrupted:
            raise KeyboardInterrupt from None
        return answers


@contextlib.contextmanager
def bench(suite: Suite, name: str | None) -> Iterator[Bench]:
    """`name` stands in for the suite's judge. Meanwhile, what is printed goes to standard error."""
    settings = suite.settings
    if name:
        _refuse_recorded_name(name)
    name = name or (settings.judge.provider if settings.judge else None)
    if name is None:
        fix = f"Give --judge, or add [judge] with {JUDGE_EXAMPLE}."
        raise FlaketuiError("it names no judge", fix, file=suite.path)
    threads, secrets = UserThreads(), Secrets()
    with (
        stdout_to_stderr(),
        importing_from([str(Path.cwd()), str(suite.path.absolute().parent)]),
        contextlib.closing(threads),
        asyncio.Runner() as loop,
    ):
        try:
            context = ProviderContext(suite, (), threads, secrets)
            judge = loop.run(Judge.open(name, context, settings.timeout))
            try:
                yield Bench(judge, loop)
            finally:
                loop.run(judge.provider.close())
        except FlaketuiError as error:
            error.args = (secrets.hide(str(error)),)
            raise


def _refuse_recorded_name(name: str) -> None:
    """The gate names a judge as its trials do, which does not say how to call it."""
    plain = re.sub(r"#[0-9a-f]{6}$", "", name)
    is_callable = re.search(r":|^(openai|anthropic)/|^\$\{", plain)
    if is_callable and plain == name:
        return
    call = (
        f"write {plain}, which is today's version of it"
        if is_callable
        else f"write openai/{plain}, anthropic/{plain}, module:function or a URL"
    )
    raise FlaketuiError(
        "this is how results name a judge, not how to call one",
        "To hold its stored verdicts against today's judge, run `flaketui judge compare PATH` on "
        f"results that it judged, without --judge. To call it, {call}.",
        place=f"--judge {name}",
    )
