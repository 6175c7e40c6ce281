"""One row of promptfoo's results, as a trial."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from flaketui.model.transcript import as_data, as_transcript, messages_in, transcript_of_calls
from flaketui.model.trial import Trial
from flaketui.readers.naming.case_names import numbered
from flaketui.readers.parsing.failures import as_fields, parse_failure
from flaketui.readers.parsing.json_text import CamelPart, as_text
from flaketui.readers.parsing.outages import is_outage
from flaketui.readers.scoring import as_incomplete

_ERROR = 2  # of failureReason
_USERS_CODE = ("file://", "python:", "exec:", "golang:", "ruby:")  # how such providers' ids start
_JUDGED = (
    *("llm-rubric", "model-graded", "g-eval", "factuality", "answer-relevance", "context-"),
    *("similar", "classifier", "moderation", "select-best"),
)
# Most graders do not flag an outage, but give the provider's error as their reason for failing.
_PROVIDER_ERROR = re.compile(
    r"(?:[A-Zx]\w+ ){0,3}API (?:call |response )?error[: ]"
    r"|Rate limit exceeded|Could not perform remote grading|No output$"
)
# These graders state their measure in every real verdict, so any other reason is an outage.
_MEASURES = {
    "similar": ("Similarity", "Distance"),
    "context-faithfulness": ("Faithfulness",),
    "context-recall": ("Recall",),
    "context-relevance": ("Context relevance", "Relevance"),
    "answer-relevance": ("Relevance",),
}


class _Grading(CamelPart):
    score: float | None = None
    reason: Any = None
    assertion: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    component_results: "list[_Check] | None" = None


class _Check(_Grading, kw_only=True, rename={"passed": "pass"}):
    passed: bool

    @property
    def name(self) -> str:
        assertion = self.assertion or {}
        return str(assertion.get("metric") or assertion.get("type") or "assertion")

    @property
    def kind(self) -> str:
        return str((self.assertion or {}).get("type")).removeprefix("not-").partition(":")[0]

    @property
    def is_judged(self) -> bool:
        return self.kind.startswith(_JUDGED)

    @property
    def grader_failed(self) -> bool:
        if (self.metadata or {}).get("graderError"):
            return True
        reason = as_text(self.reason)
        if not (self.is_judged and reason):
            return False
        if self.kind in _MEASURES and not self.passed and self.score == 0:
            return not reason.startswith(_MEASURES[self.kind])
        return bool(_PROVIDER_ERROR.match(reason))


class _Test(CamelPart, rename={"asserts": "assert"}):
    description: Any = None
    vars: dict[str, Any] | None = None
    threshold: float | None = None
    options: dict[str, Any] | None = None
    asserts: Any = None


class _Response(CamelPart):
    output: Any = None
    error: Any = None
    cached: bool | None = None
    finish_reason: str | None = None
    token_usage: dict[str, Any] | None = None
    metadata: Any = None


class ResultRow(CamelPart):
    """One answer of one provider to one test, as promptfoo writes it."""

    success: bool
    id: str | None = None
    error: Any = None
    failure_reason: int | None = None
    score: float | None = None
    named_scores: dict[str, float | None] | None = None
    latency_ms: float | None = None
    cost: float | None = None
    test_idx: int | None = None
    prompt_idx: int | None = None
    repeat_index: int | None = None
    repeat_group_id: str | None = None
    provider: dict[str, Any] | str | None = None
    prompt: dict[str, Any] | None = None
    description: Any = None
    vars: dict[str, Any] | None = None
    test_case: _Test | None = None
    response: _Response | None = None
    grading_result: _Grading | None = None

    @property
    def test(self) -> _Test:
        return self.test_case or _Test()


def first_of(value: Any, *keys: str) -> str:
    """Name a provider or a prompt, which is text or else an object with some of these keys."""
    if isinstance(value, dict):
        return next((str(value[key]) for key in keys if value.get(key)), "")
    return as_text(value) or ""


def trial_of(row: ResultRow, case: str, variant: str, content_hash: str) -> Trial:
    """Return the row as a trial of this case."""
    response = row.response or _Response()
    calls = _tool_calls(response.output)
    asked = _asked(row)
    usage = {key: n for key, n in (response.token_usage or {}).items() if isinstance(n, int)}
    trial = Trial(
        case,
        "pass",
        variant,
        output=_output(response.output, calls),
        tools=tuple(name for name, _ in calls) or None,
        model=first_of(row.provider, "id") or None,
        duration=None if row.latency_ms is None else row.latency_ms / 1000,
        input_tokens=usage.get("prompt"),
        output_tokens=usage.get("completion"),
        cost=row.cost or None,  # it is 0 when the price is unknown
        truncated=response.finish_reason == "length",
        hash=content_hash,
        input=asked,
        expected=_expected(row.test.asserts),
        context=_context(row, response),
        transcript=_transcript(asked, calls, response.output),
    )
    grading = row.grading_result
    # Old versions give no failureReason, but grade only what was answered.
    is_ungraded = not row.failure_reason and row.error and not grading
    if not row.success and (row.failure_reason == _ERROR or response.error or is_ungraded):
        return _unanswered(trial, as_text(row.error or response.error) or "")
    if row.success and grading and grading.reason == "No assertions":
        return replace(trial, outcome="skip", message="The test has no assertions.")
    trial = _graded(trial, row)
    if response.finish_reason == "content_filter":
        return as_incomplete(trial, "was stopped by a content filter")
    return trial


def _asked(row: ResultRow) -> Any:
    """Return the prompt as it was sent. That of a chat is JSON."""
    raw = (row.prompt or {}).get("raw")
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        chat = json.loads(raw or "")
        if chat and all(isinstance(each, dict) and "role" in each for each in chat):
            return as_transcript(messages_in(as_data(chat)))
    return raw or row.test.vars or row.vars or None


def _expected(asserts: Any) -> dict[str, Any] | None:
    """Return each assertion's value by its type. Their other keys may hold a judge's settings."""
    listed = (
        [each for each in asserts if isinstance(each, dict)] if isinstance(asserts, list) else []
    )
    values = (
        (str(each.get("type")), _expected(each.get("assert")) or each.get("value", True))
        for each in listed
    )
    return numbered(values) or None


def _context(row: ResultRow, response: _Response) -> Any:
    """Return the documents that the provider reported, else the variable that promptfoo grades."""
    reported = response.metadata.get("context") if isinstance(response.metadata, dict) else None
    return reported or (row.vars or row.test.vars or {}).get("context") or None


def _transcript(asked: Any, calls: list[tuple[str, Any]], output: Any) -> Any:
    made = [{"name": name, "arguments": arguments} for name, arguments in calls]
    if not isinstance(asked, list):
        return transcript_of_calls(asked, made, None)
    if len(asked) < 3 and not made:
        return None
    answer = {"role": "assistant", "content": None if made else as_text(output), "tool_calls": made}
    return as_transcript(messages_in([*asked, answer]))


def _unanswered(trial: Trial, error: str) -> Trial:
    """The user's own provider fails the test when it crashes. Anything else is an outage."""
    failure = parse_failure(error)
    trial = replace(trial, **as_fields(failure))
    is_crash = failure.type and failure.type != "Error" and not is_outage(failure)
    if is_crash and (trial.model or "").startswith(_USERS_CODE):
        return replace(trial, outcome="fail")
    return replace(trial, outcome="error", error_kind="provider")


def _graded(trial: Trial, row: ResultRow) -> Trial:
    """Add the assertions' verdicts. promptfoo itself counts a judge's outage as a failure."""
    checks: dict[str, _Check] = numbered((each.name, each) for each in _leaves(row.grading_result))
    down = [each for each in checks.values() if each.grader_failed]
    verdicts = {name: each for name, each in checks.items() if not each.grader_failed}
    judged = {name: each for name, each in verdicts.items() if each.is_judged}
    default_judge = (row.test.options or {}).get("provider")
    judges = {
        first_of((each.assertion or {}).get("provider") or default_judge, "id", "label")
        for each in checks.values()
        if each.is_judged
    }
    scores = dict.fromkeys(checks) | {name: _score(each) for name, each in verdicts.items()}
    for name, score in (row.named_scores or {}).items():
        if name in verdicts or name not in checks:
            scores[name] = score
    reasons = {name: as_text(each.reason) or "" for name, each in judged.items() if each.reason}
    trial = replace(
        trial,
        checks={name: each.passed for name, each in verdicts.items()} or None,
        reasons=reasons or None,
        judge=", ".join(sorted(judges - {""})) or None,
        score=None if down else row.score,
        scores=scores or None,
    )
    failed = [each for each in verdicts.values() if not each.passed]
    # Under a threshold, a failed assertion does not settle the test.
    if down and (row.success or not failed or row.test.threshold is not None):
        return replace(trial, outcome="error", error_kind="judge", message=as_text(down[0].reason))
    if row.success:
        return trial
    message = as_text(row.error or (row.grading_result and row.grading_result.reason))
    if down or message in reasons.values():
        message = "\n".join(as_text(each.reason) or "" for each in failed if not each.is_judged)
    return replace(trial, outcome="fail", message=message or None)


def _score(check: _Check) -> float:
    return float(check.passed) if check.score is None else check.score


def _leaves(grading: _Grading | None) -> Iterator[_Check]:
    parts = (grading.component_results if grading else None) or []
    for part in parts:
        if not part.component_results:
            yield part
        else:  # an assert-set, whose members some versions also list beside it
            yield from (leaf for leaf in _leaves(part) if leaf not in parts)


def _tool_calls(output: Any) -> list[tuple[str, Any]]:
    """Return the name and arguments of each call, in OpenAI's, Anthropic's or Google's shape."""
    listed = output.get("tool_calls", [output]) if isinstance(output, dict) else output
    if not isinstance(listed, list):
        return []
    calls = []
    for each in listed:
        if isinstance(each, dict):
            is_block = each.get("type") in ("tool_use", "function_call")
            call = each if is_block else each.get("function") or each.get("functionCall")
            if isinstance(call, dict) and isinstance(call.get("name"), str):
                arguments = call.get("arguments") or call.get("input") or call.get("args")
                calls.append((call["name"], arguments))
    return calls


def _output(output: Any, calls: list[tuple[str, Any]]) -> str | None:
    """Return the output as text. Calls lose their ids, which would make every output distinct."""
    if not calls or (isinstance(output, list) and len(output) > len(calls)):
        return as_text(output)
    content = as_text(output.get("content")) if isinstance(output, dict) else None
    lines = [f"{name}({as_text(arguments) or ''})" for name, arguments in calls]
    return "\n".join([content, *lines] if content else lines)
