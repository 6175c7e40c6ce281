"""Turning a reply, or the lack of one, into a trial."""

import asyncio
import contextlib
import copy
import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from flaketui.fileio.redaction import redacted
from flaketui.model.errors import FlaketuiError
from flaketui.model.failure import CheckResult
from flaketui.model.text import clip
from flaketui.model.trial import Trial
from flaketui.runner.grading.answers import answer_to, question_hash, with_answer
from flaketui.runner.grading.evidence import evidence_of
from flaketui.runner.grading.marks import Marks, judgement_in
from flaketui.runner.judges.judge import Judge
from flaketui.runner.providers.user_threads import UserThreads
from flaketui.runner.suite.cases import Case
from flaketui.runner.suite.check_values import Grade, grade_in
from flaketui.runner.suite.checks import PythonCheck, ReplyCheck
from flaketui.runner.suite.exchange import NoAnswer, NoVerdict, ProviderFailed, Reply
from flaketui.runner.suite.rubric import JudgeCheck
from flaketui.runner.suite.settings import Settings
from flaketui.runner.suite.tool_checks import ToolCheck
from flaketui.runner.suite.user_code import FunctionName, describe_error

_FINISHED = "finished"  # the check that every tool loop has
_LONGEST_MESSAGE = 4000
_LONGEST_TRACE = 50_000


class Grader:
    """Makes a case's checks of a reply.

    A trial fails if the product raised or any check fails. Otherwise it is an error if the answer
    is not whole or a check gave no verdict. A failure's `message` says only what failed, so that
    an `infrastructure` pattern cannot match anything else. The rest, such as a judge's reasoning,
    goes in `reasons`.
    """

    def __init__(
        self,
        threads: UserThreads,
        timeout: float,
        judge: Judge | None,
        settings: Settings,
        *,
        sends_vars: bool,
    ) -> None:
        self._settings = settings
        self._sends_vars = sends_vars
        self.functions: dict[FunctionName, Callable[..., Any]] = {}
        self._takes_vars: set[FunctionName] = set()
        self._threads = threads
        self._timeout = timeout
        self._judge = judge
        self._one_at_a_time = asyncio.Lock()  # the user's checks need not be thread-safe

    async def load_functions(self, cases: Iterable[Case]) -> None:
        """Import the cases' Python checks, and refuse any that cannot take an output."""
        names: set[FunctionName] = set()
        for case in cases:
            if isinstance(check := case.checks.get("python"), PythonCheck):
                names.update(check.functions)
        for name in sorted(names):
            self.functions[name] = await self._threads.load(name, "check")
            if _takes_vars(name, self.functions[name]):
                self._takes_vars.add(name)

    async def graded(
        self,
        case: Case,
        given: Reply | NoAnswer,
        on_retry: Callable[[str], None],
        earlier: Trial | None = None,
    ) -> Trial:
        """Return the trial for what the product gave, which an `earlier` trial may have held."""
        question = question_hash(case, sends_vars=self._sends_vars)
        if isinstance(given, NoAnswer):
            trial = self._unanswered(case, given)
            answer = answer_to(question, given.so_far or Reply(""), given)
            return with_answer(trial, answer) if trial.outcome == "fail" else trial
        answer = answer_to(question, given)
        if given.is_finished is False:
            reason = f"was still calling tools at the limit of {given.turns} turns"
            results = [*_violations(case, given), CheckResult(_FINISHED, False, reason)]
            return with_answer(self._trial(case, given, results, {}), answer)
        marks = Marks(case, dict(given.scores))
        await self._mark(marks, _with_called_tools_known(case, given), on_retry, earlier)
        trial = replace(
            self._trial(case, given, marks.results, marks.errors),
            output=redacted(given.text),
            scores=marks.scores or None,
            judge_cost=marks.judge_cost,
        )
        if judgement := marks.judgement:
            reasoning = {"judge": judgement.reasoning} if judgement.reasoning else {}
            reasons = (trial.reasons or {}) | reasoning or None
            trial = replace(trial, judge=judgement.judge, score=judgement.score, reasons=reasons)
            names = tuple(judgement.scores or ())
            answer = replace(answer, judging=marks.judging, judge_scores=names)
        return with_answer(trial, answer)

    async def _mark(
        self, marks: Marks, reply: Reply, on_retry: Callable[[str], None], earlier: Trial | None
    ) -> None:
        if reply.why_incomplete:
            marks.errors[_FINISHED] = NoAnswer(reply.why_incomplete, kind="incomplete")
        elif reply.is_finished:
            marks.results.append(CheckResult(_FINISHED, True))
        for name, check in marks.case.checks.items():
            try:
                if isinstance(check, JudgeCheck):
                    assert self._judge
                    marks.judging = self._judge.hash_of(check)
                    asked = check, marks.case.request.messages, redacted(reply.text)
                    judgement = earlier and judgement_in(earlier, check, marks)
                    judgement = judgement or await self._judge.judge(*asked, on_retry, marks.pay)
                    marks.judgement = judgement
                    marks.add_scores(judgement.scores or {})
                    marks.results.append(CheckResult(name, judgement.passed, judgement.summary))
                else:
                    failure = await self._why_it_fails(check, reply, marks)
                    marks.results.append(CheckResult(name, failure is None, failure))
            except NoVerdict as error:
                marks.errors[name] = NoVerdict(f"check {name} gave no verdict: {error}", error.kind)

    def _unanswered(self, case: Case, error: NoAnswer) -> Trial:
        so_far = error.so_far or Reply("")
        trial = self._trial(case, so_far, _violations(case, so_far), {_FINISHED: error})
        trial = replace(trial, duration=error.seconds)
        if not isinstance(error, ProviderFailed) or trial.outcome == "fail":
            return trial
        failure = error.failure
        return replace(
            trial,
            outcome="fail",
            error_kind=None,
            failure_type=failure.type,
            message=failure.message and _message([failure.message]),
            trace=failure.trace and redacted(failure.trace)[-_LONGEST_TRACE:],
        )

    def _trial(
        self,
        case: Case,
        reply: Reply,
        results: Sequence[CheckResult],
        errors: dict[str, NoAnswer | NoVerdict],
    ) -> Trial:
        """Decide the outcome. `errors` has, by name, the checks that could not be made."""
        calls = reply.tool_calls
        trial = Trial(
            case.id,
            "pass",
            checks={result.name: result.passed for result in results} or None,
            tools=None if calls is None else tuple(redacted(call.label) for call in calls),
            turns=reply.turns,
            model=reply.model and redacted(reply.model),
            duration=reply.seconds,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            cost=self._settings.cost_of(reply),
            truncated=reply.truncated,
            hash=case.hash,
            **evidence_of(case, reply),
        )
        failures = [f"{result.name}: {result.reason}" for result in results if not result.passed]
        if failures:
            if reply.truncated:
                failures.append("the answer was cut short by a token limit")
            reasons = {name: _message([error]) for name, error in errors.items()}
            message = _message(failures)
            return replace(trial, outcome="fail", message=message, reasons=reasons or None)
        if errors:
            kinds = [error.kind for error in errors.values()]
            kind = "check" if "check" in kinds else kinds[0]
            message = _message(errors.values())
            return replace(trial, outcome="error", message=message, error_kind=kind)
        return trial

    async def _why_it_fails(
        self, check: ReplyCheck | PythonCheck, reply: Reply, marks: Marks
    ) -> str | None:
        """Return the reason why the reply fails the check, or None if it passes."""
        if isinstance(check, PythonCheck):
            return await self._call_python_checks(check, reply, marks)
        try:
            return check(reply)
        except NoVerdict:
            raise
        except Exception as error:  # such as a schema's $ref that leads nowhere
            raise NoVerdict(describe_error(error)) from error

    async def _call_python_checks(
        self, check: PythonCheck, reply: Reply, marks: Marks
    ) -> str | None:
        """Call them all, even after a failure, or their scores would be of good answers only."""
        failure, no_verdict = None, None
        for name in dict.fromkeys(check.functions):
            try:
                grade = await self._call_python_check(name, marks.case, reply)
            except NoVerdict as error:
                no_verdict = no_verdict or error
            else:
                failure = failure or grade.failure
                marks.add_scores(grade.scores)
        if no_verdict and not failure:
            raise no_verdict
        return failure

    async def _call_python_check(self, name: FunctionName, case: Case, reply: Reply) -> Grade:
        extra = {"vars": copy.deepcopy(case.request.vars)} if name in self._takes_vars else {}
        call = partial(self.functions[name], reply.text, **extra)
        try:
            async with self._one_at_a_time, asyncio.timeout(self._timeout):
                value, error = await self._threads.call(call)
        except TimeoutError:
            raise NoVerdict(f"{name} timed out after {self._timeout:g} s") from None
        if isinstance(error, AssertionError):
            return Grade(f"{name} raised {describe_error(error)}")
        if error is not None:
            raise NoVerdict(f"{name} raised {describe_error(error)}")
        return grade_in(value, name)


def _message(parts: Iterable[object]) -> str:
    return clip(redacted("; ".join(map(str, parts))), _LONGEST_MESSAGE)


def _takes_vars(name: FunctionName, function: Callable[..., Any]) -> bool:
    """Tell whether a Python check wants the case's variables, and refuse one that is no check."""
    try:
        signature = inspect.signature(function)
        extra: dict[str, object] = {"vars": {}} if "vars" in signature.parameters else {}
        signature.bind("an output", **extra)
    except TypeError as error:
        problem = f"it cannot be called with an output ({error})"
        fix = "Write it as def check(output), or def check(output, vars)."
        raise FlaketuiError(problem, fix, place=f"check {name}") from error
    except ValueError:
        return False  # some built-in functions have no signature to check
    return bool(extra)


def _with_called_tools_known(case: Case, reply: Reply) -> Reply:
    """Count the tools that were called as known, so that a misspelling of one is noticed.

    A tool that the case itself names is left out: whoever wrote both names means two tools.
    """
    called = {call.name for call in reply.tool_calls or ()}
    named = (check.tools for check in case.checks.values() if isinstance(check, ToolCheck))
    return replace(reply, known_tools=reply.known_tools | called.difference(*named))


def _violations(case: Case, unfinished: Reply) -> list[CheckResult]:
    """Return the checks that an agent had already failed when it was stopped.

    A forbidden call is a failure, even if it is the very call that has no recording.
    """
    results = []
    for name, check in case.checks.items():
        if isinstance(check, ToolCheck) and not check.unseen_tools(unfinished):
            with contextlib.suppress(NoVerdict, TypeError, ValueError, RecursionError):
                if reason := check.violation(unfinished):
                    results.append(CheckResult(name, False, reason))
    return results
