"""A reply, or the lack of one, to a trial."""

import asyncio
import contextlib
import copy
import inspect
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import msgspec

from flaketui.fileio.redaction import Secrets
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import clip, encodable
from flaketui.model.trial import Outcome, Trial
from flaketui.runner.judges.judge import Judge
from flaketui.runner.providers.user_threads import UserThreads
from flaketui.runner.replay.merge_tool_calls import near_miss
from flaketui.runner.suite.cases import Case
from flaketui.runner.suite.checks import PythonCheck, ReplyCheck
from flaketui.runner.suite.exchange import NoAnswer, NoVerdict, Reply
from flaketui.runner.suite.rubric import JudgeCheck
from flaketui.runner.suite.tool_checks import ToolCheck
from flaketui.runner.suite.user_code import FunctionName, described

_CUT_SHORT = "the answer was cut short by a token limit"
_FINISHED = "finished"  # the check that every tool loop has
_LONGEST_MESSAGE = 4000
_SECONDS_TO_CHECK = 5
_WITH_PATTERNS = ("regex", "json_schema")


class Grader:
    def __init__(
        self, threads: UserThreads, secrets: Secrets, timeout: float, judge: Judge | None
    ) -> None:
        self.functions: dict[FunctionName, Callable[..., Any]] = {}
        self._takes_vars: set[FunctionName] = set()
        self._threads = threads
        self._secrets = secrets
        self._timeout = timeout
        self._judge = judge
        self._turn = asyncio.Lock()  # the user's checks need not be thread-safe

    async def load_functions(self, cases: Iterable[Case]) -> None:
        checks = (check for case in cases for check in case.checks.values())
        names = {
            name for each in checks if isinstance(each, PythonCheck) for name in each.functions
        }
        for name in sorted(names):
            function = self.functions[name] = await self._threads.load(name, "check")
            try:
                signature = inspect.signature(function)
                extra: dict[str, object] = {"vars": {}} if "vars" in signature.parameters else {}
                signature.bind("an output", **extra)
            except TypeError as error:
                problem = f"it cannot be called with an output ({error})"
                fix = "Write it as def check(output), or def check(output, vars)."
                raise FlaketuiError(problem, fix, place=f"check {name}") from error
            except ValueError:
                continue  # some built-in functions have no signature to check
            if extra:
                self._takes_vars.add(name)

    async def graded(self, case: Case, reply: Reply, on_retry: Callable[[str], None]) -> Trial:
        if reply.is_finished is False:
            reason = f"{_FINISHED}: was still calling tools at the limit of {reply.turns} turns"
            return self._broken_off(case, reply, reason, reply.seconds, {_FINISHED: False})
        passed = {_FINISHED: True} if reply.is_finished else {}
        remarks = []
        judgement, lacks_verdict = None, False
        remark: str | None
        # The judge comes last, because its reasoning is the long part of the message.
        for name, check in sorted(case.checks.items(), key=lambda each: each[0] == "judge"):
            try:
                if isinstance(check, JudgeCheck):
                    assert self._judge
                    asked = case.request.messages
                    judgement = await self._judge.judge(
                        check, asked, self._safe(reply.text), on_retry
                    )
                    passed[name], remark = judgement.passed, str(judgement)
                else:
                    remark = await self._reason(name, check, case, reply)
                    passed[name] = remark is None
            except NoVerdict as trouble:
                lacks_verdict = True
                remarks.append(f"check {name} gave no verdict: {trouble}")
                continue
            if remark is not None:
                remarks.append(f"{name}: {remark}")
        outcome: Outcome = (
            "fail" if False in passed.values() else "error" if lacks_verdict else "pass"
        )
        if reply.truncated:
            remarks.append(_CUT_SHORT)
        return msgspec.structs.replace(
            self._trial(case, outcome, "; ".join(remarks), reply, reply.seconds),
            output=self._safe(reply.text),
            checks=passed or None,
            judge=judgement.judge if judgement else None,
            score=judgement.score if judgement else None,
        )

    def unanswered(self, case: Case, trouble: NoAnswer) -> Trial:
        return self._broken_off(
            case, trouble.so_far or Reply(""), str(trouble), trouble.seconds, {}
        )

    def _broken_off(
        self, case: Case, reply: Reply, why: str, seconds: float | None, failed: dict[str, bool]
    ) -> Trial:
        """A forbidden call is a failure, although it is the very call that has no recording."""
        remarks = []
        for name, check in case.checks.items():
            with contextlib.suppress(NoVerdict, TypeError, ValueError, RecursionError):
                if isinstance(check, ToolCheck):
                    _require_in_sight(check, reply)
                    if reason := check.violation(reply):
                        failed[name] = False
                        remarks.append(f"{name}: {reason}")
        message = "; ".join([*remarks, why])
        trial = self._trial(case, "fail" if failed else "error", message, reply, seconds)
        return msgspec.structs.replace(trial, checks=failed or None)

    def _trial(
        self, case: Case, outcome: Outcome, message: str, reply: Reply, seconds: float | None
    ) -> Trial:
        calls = reply.tool_calls
        return Trial(
            case.id,
            outcome,
            message=clip(self._safe(message), _LONGEST_MESSAGE) or None,
            tools=None if calls is None else tuple(self._safe(call.step) for call in calls),
            turns=reply.turns,
            model=reply.model and self._safe(reply.model),
            duration=seconds,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            truncated=reply.truncated,
            hash=case.hash,
        )

    def _safe(self, text: str) -> str:
        return encodable(self._secrets.hide(text))

    async def _reason(
        self, kind: str, check: ReplyCheck | PythonCheck | ToolCheck, case: Case, reply: Reply
    ) -> str | None:
        if isinstance(check, PythonCheck):
            for name in check.functions:
                if reason := await self._ask_function(name, case, reply):
                    return reason
            return None
        try:
            if isinstance(check, ToolCheck):
                _require_in_sight(check, reply)
                if (reason := check.violation(reply) or check.omission(reply)) is None:
                    _refuse_slip(check, reply)
                return reason
            if kind not in _WITH_PATTERNS:
                return check(reply)
            with _processor_limit(min(self._timeout, _SECONDS_TO_CHECK)):
                return check(reply)
        except NoVerdict:
            raise
        except Exception as error:  # such as a schema's $ref that leads nowhere
            raise NoVerdict(described(error)) from error

    async def _ask_function(self, name: FunctionName, case: Case, reply: Reply) -> str | None:
        extra = {"vars": copy.deepcopy(case.request.vars)} if name in self._takes_vars else {}
        call = partial(self.functions[name], reply.text, **extra)
        try:
            async with self._turn, asyncio.timeout(self._timeout):
                value, error = await self._threads.call(call)
        except TimeoutError:
            raise NoVerdict(f"{name} timed out after {self._timeout:g} s") from None
        if isinstance(error, AssertionError):
            return f"{name} raised {described(error)}"
        if error is not None:
            raise NoVerdict(f"{name} raised {described(error)}")
        if isinstance(value, str) and value:
            return value
        if type(value).__name__ in ("bool", "bool_"):  # NumPy has its own
            return None if value else f"{name} returned False"
        raise NoVerdict(f"{name} returned {type(value).__name__}, not True, False or a reason")


def _require_in_sight(check: ToolCheck, reply: Reply) -> None:
    """Or never_calls would pass for a tool whose calls nobody sees."""
    if reply.watched is not None and (unseen := sorted(check.tools - reply.watched)):
        _refuse_slip(check, reply)
        raise NoVerdict(f"no tool named {unseen[0]} is marked with @flaketui.recorded")


def _refuse_slip(check: ToolCheck, reply: Reply) -> None:
    """A mistyped tool is never called, so a check that forbids it would always pass."""
    uncalled = check.tools - {call.name for call in reply.tool_calls or ()}
    if slip := near_miss(uncalled, reply.marked):
        name, meant = slip
        raise NoVerdict(
            f'no tool named {name} is marked with @flaketui.recorded. Did you mean "{meant}"?'
        )


@contextlib.contextmanager
def _processor_limit(seconds: float) -> Iterator[None]:
    """A pattern that backtracks holds the whole interpreter, and only a signal stops it."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return

    def give_up(*_: object) -> None:
        raise TimeoutError(f"it was still matching after {seconds:g} s")

    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
