"""What a trial keeps of its reply, so that edited checks can grade it again."""

from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from flaketui.fileio.hashing import digest
from flaketui.fileio.redaction import hide_in
from flaketui.model.failure import ErrorKind, Failure
from flaketui.model.transcript import as_data
from flaketui.model.trial import Trial
from flaketui.runner.suite.cases import Case
from flaketui.runner.suite.exchange import NoAnswer, ProviderFailed, Reply, ToolCall


class Answer(msgspec.Struct, frozen=True, omit_defaults=True):
    """A trial's `answer`: what checks read of a reply, and the other keys of a record lack."""

    question: str  # see `question_hash`
    calls: tuple[ToolCall, ...] | None = None
    hides_output: bool = False  # it held a secret, so a check would now read another text
    hides_arguments: bool = False  # some were secret or ignored, so no call has its arguments
    is_finished: bool | None = None
    why_incomplete: str | None = None
    known_tools: tuple[str, ...] = ()
    watched_tools: tuple[str, ...] | None = None
    scores: tuple[str, ...] = ()  # the names of those that the provider gave
    reports_cost: bool = False  # the cost is the provider's own figure, not the suite's prices
    # Why there is no output. Without a kind, the product raised.
    failure: Failure | None = None
    error_kind: ErrorKind | None = None
    # A hash of the judge and its rubric, and the names of the further scores that it gave.
    judging: str | None = None
    judge_scores: tuple[str, ...] = ()


def question_hash(case: Case, *, sends_vars: bool) -> str:
    """Return a hash of all that the product gets from the case, which its checks are not."""
    request, clock = case.request, case.clock and case.clock.isoformat()
    return digest([request.system, request.conversation(), clock, sends_vars and request.vars])


def answer_to(question: str, reply: Reply, error: NoAnswer | None = None) -> Answer:
    """Keep what checks read of a reply besides its text. `question` hashes what was asked."""
    calls = reply.tool_calls or ()
    hides_arguments = any(map(_has_hidden_arguments, calls))
    kept = tuple(_kept(call, with_arguments=not hides_arguments) for call in calls)
    watched = reply.watched_tools
    answer = Answer(
        question,
        None if reply.tool_calls is None else kept,
        hide_in(as_data(reply.text)) != reply.text,
        hides_arguments,
        reply.is_finished,
        reply.why_incomplete,
        tuple(sorted(reply.known_tools)),
        None if watched is None else tuple(sorted(watched)),
        tuple(reply.scores),
        reply.cost is not None,
    )
    if isinstance(error, ProviderFailed):
        return replace(answer, failure=error.failure)
    if error:
        return replace(answer, failure=Failure(message=str(error)), error_kind=error.kind)
    return answer


def _has_hidden_arguments(call: ToolCall) -> bool:
    arguments = call.arguments
    is_ignored = isinstance(arguments, dict) and not arguments.keys().isdisjoint(call.ignored)
    is_altered = hide_in(as_data(arguments)) != arguments
    return is_ignored or is_altered or any(map(_has_hidden_arguments, call.inner))


def _kept(call: ToolCall, *, with_arguments: bool) -> ToolCall:
    inner = tuple(_kept(each, with_arguments=with_arguments) for each in call.inner)
    arguments = call.arguments if with_arguments else None
    return ToolCall(call.name, arguments, None, call.turn, call.rejection, inner)


def with_answer(trial: Trial, answer: Answer) -> Trial:
    return replace(trial, answer=hide_in(as_data(answer)))


def answer_in(trial: Trial) -> Answer | None:
    try:
        return msgspec.convert(trial.answer, Answer)
    except msgspec.ValidationError:
        return None


def is_answer_to(question: str, trial: Trial) -> bool:
    """An error is none, unless only its grading went wrong."""
    answer = answer_in(trial)
    if answer is None or answer.question != question:
        return False
    is_ungraded = trial.error_kind in ("check", "judge") and not answer.why_incomplete
    return trial.outcome != "error" or is_ungraded


def is_readable(trial: Trial, case: Case) -> bool:
    """Say whether the trial holds all that the case's checks read."""
    answer = answer_in(trial)
    if answer is None or answer.hides_output:
        return False
    return not (answer.hides_arguments and "tool_args" in case.checks)


def restored(trial: Trial, answer: Answer) -> Reply | NoAnswer:
    """Return what the product gave for this trial."""
    watched = answer.watched_tools
    reply = Reply(
        trial.output or "",
        answer.calls,
        turns=trial.turns,
        model=trial.model,
        input_tokens=trial.input_tokens,
        output_tokens=trial.output_tokens,
        truncated=trial.truncated,
        why_incomplete=answer.why_incomplete,
        seconds=trial.duration or 0.0,
        is_finished=answer.is_finished,
        known_tools=frozenset(answer.known_tools),
        watched_tools=None if watched is None else frozenset(watched),
        context=trial.context,
        transcript=trial.transcript,
        scores=scores_named(trial, answer.scores),
        cost=trial.cost if answer.reports_cost else None,
    )
    if answer.failure is None:
        return reply
    if answer.error_kind:
        error = NoAnswer(str(answer.failure), kind=answer.error_kind)
    else:
        error = ProviderFailed(answer.failure)
    error.so_far, error.seconds = reply, trial.duration
    return error


def scores_named(trial: Trial, names: tuple[str, ...]) -> Mapping[str, float | None]:
    return {name: (trial.scores or {}).get(name) for name in names}
