"""One sample of an Inspect log, as a trial."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any, NamedTuple

from msgspec.structs import replace

from flaketui.fileio.hashing import digest
from flaketui.model.failure import ErrorKind, Failure
from flaketui.model.transcript import as_transcript, messages_in
from flaketui.model.trial import Trial
from flaketui.readers.formats.inspect_ai.schema import OutputChoice, Sample
from flaketui.readers.parsing.failures import as_fields, parse_failure
from flaketui.readers.parsing.json_text import as_text
from flaketui.readers.parsing.outages import is_outage
from flaketui.readers.scoring import ScoredTrial

_GRADES = {
    **dict.fromkeys(("c", "yes", "true", "pass", "correct"), 1.0),
    **dict.fromkeys(("i", "n", "no", "false", "fail", "incorrect"), 0.0),
    "p": 0.5,
}
_SCORER_FAILED = ("grader_failed", "scoring_failed")
_UNGRADED = "Grade not found in model output"  # older versions score this as incorrect
_CUT_SHORT = ("max_tokens", "model_length")


class ReadSample(NamedTuple):
    """What is kept of a sample, whose transcript may be large."""

    row: ScoredTrial
    id: int | str
    epoch: int
    question: str
    uuid: str | None
    is_cached: bool
    is_invalid: bool
    labels: set[str]  # the scores that are words, and no grade
    stop_reason: str | None


def read_attempts(sample: Sample, model: str | None, scores_on_error: bool) -> Iterator[ReadSample]:
    """Yield the failures that --retry-on-error overcame, which outages are not, then the sample."""
    attempts = []
    for number, error in enumerate(sample.error_retries or ()):
        earlier = Sample(
            id=sample.id,
            epoch=sample.epoch,
            input=sample.input,
            target=sample.target,
            choices=sample.choices,
            events=error.events or [],
            uuid=sample.uuid and f"{sample.uuid}-{number}",
            error={"message": error.message, "traceback": error.traceback},
        )
        attempt = _read_sample(earlier, model, scores_on_error)
        if attempt.row.trial.outcome == "fail":
            attempts.append(attempt)
    first, *retries = *attempts, _read_sample(sample, model, scores_on_error)
    yield first
    for each in retries:
        yield each._replace(row=each.row._replace(trial=replace(each.row.trial, origin="retry")))


def _read_sample(sample: Sample, model: str | None, scores_on_error: bool) -> ReadSample:
    """Read a sample of a run of this model. Its trial's id is still only the sample's."""
    choice = sample.output.choices[0] if sample.output and sample.output.choices else None
    scores, pass_fail, labels = _scores(sample)
    trial = replace(_trial(sample, model, choice), scores=scores or None)
    row = ScoredTrial(trial, has_verdict=False, pass_fail=pass_fail)
    if sample.error is not None:
        row = _with_error(row, sample, scores_on_error)
    elif not scores and any(each.reason == "excluded" for each in (sample.scores or {}).values()):
        row = ScoredTrial(replace(trial, outcome="skip", message="It was excluded from scoring."))
    return ReadSample(
        row,
        sample.id,
        sample.epoch,
        "\n".join(sample.question),
        sample.uuid,
        any(call.cache == "read" and call.model == model for call in sample.model_calls),
        sample.invalidation is not None,
        labels,
        choice.stop_reason if choice else None,
    )


def _trial(sample: Sample, model: str | None, choice: OutputChoice | None) -> Trial:
    replies = [message for message in sample.messages if message.role == "assistant"]
    tools = tuple(str(call.get("function")) for each in replies for call in each.tool_calls or [])
    judges = {
        str(call.model)
        for call in sample.model_calls
        if call.role == "grader" or (call.role is None and call.model != model)
    }
    output = choice.message.text if choice else None
    targets = sample.target if isinstance(sample.target, list) else [sample.target]
    target = " or ".join(filter(None, map(as_text, targets)))
    reasons = {
        name: score.explanation
        for name, score in (sample.scores or {}).items()
        if score.explanation and score.explanation != output  # simple scorers only quote it
    }
    trial = Trial(
        str(sample.id),
        "pass",
        output=output,
        message=f"Target: {target}" if target else None,
        reasons=reasons or None,
        tools=tools or None,
        turns=len(replies) or None,
        model=sample.output.model if sample.output and choice else None,
        judge=", ".join(sorted(judges)) or None,
        duration=sample.total_time,
        truncated=bool(choice and choice.stop_reason in _CUT_SHORT),
        hash=digest([sample.question, sample.target, sample.choices]),
        input=_input(sample),
        expected=target or None,
        transcript=_transcript(sample) if tools or len(replies) > 1 else None,
    )
    usage = sample.model_usage.get(model or "")
    if usage is None:
        return trial
    cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
    tokens = usage.input_tokens + cached
    return replace(
        trial, input_tokens=tokens, output_tokens=usage.output_tokens, cost=usage.total_cost
    )


def _input(sample: Sample) -> Any:
    if isinstance(sample.input, str) or len(sample.question) == 1:
        return sample.question[0] or None
    return as_transcript(
        messages_in([each.record for each in sample.input if each.role != "system"])
    )


def _transcript(sample: Sample) -> Any:
    return as_transcript(messages_in([message.record for message in sample.messages]))


def _scores(sample: Sample) -> tuple[dict[str, float | None], set[str], set[str]]:
    """Return every score by name, and the names of the pass/fail ones and of the labels."""
    scores: dict[str, float | None] = {}
    pass_fail, labels = set(), set()
    for scorer, score in (sample.scores or {}).items():
        if score.reason == "excluded":
            continue
        if score.reason in _SCORER_FAILED or (score.explanation or "").startswith(_UNGRADED):
            scores[scorer] = None
            continue
        for name, value in _parts(scorer, score.value).items():
            if isinstance(value, bool | str) and str(value).lower() in _GRADES:
                scores[name] = _GRADES[str(value).lower()]
                pass_fail.add(name)
            else:
                scores[name] = _number(value)
                if isinstance(value, str) and scores[name] is None:
                    labels.add(name)
    return scores, pass_fail, labels


def _parts(scorer: str, value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        value = dict(enumerate(value, 1))
    if isinstance(value, dict):
        return {f"{scorer}.{key}": part for key, part in value.items()}
    return {scorer: value}


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _with_error(row: ScoredTrial, sample: Sample, scores_on_error: bool) -> ScoredTrial:
    """Return the row of a sample that raised: an error, unless the task's own code is at fault."""
    error, calls = sample.error or {}, sample.model_calls
    failure = parse_failure(as_text(error.get("traceback")), as_text(error.get("message")))
    before = takewhile(lambda event: event.event != "error", sample.events)
    was_scoring = any(event.type in ("scorer", "scorers") for event in before)
    call_error = as_text(calls[-1].error) if calls else None
    kind: ErrorKind | None = None
    if call_error:  # the sample's own message is often only "RetryError(<Future ...>)"
        failure = failure._replace(message=call_error)
    if call_error or is_outage(failure):
        kind = "judge" if was_scoring else "provider"
    elif was_scoring:
        kind = "check"
    trial = replace(row.trial, **as_fields(failure))
    if kind is None and scores_on_error and trial.scores:
        return row._replace(trial=trial)
    if kind is None and _was_raised_by_the_task(failure):
        return ScoredTrial(replace(trial, outcome="fail", scores=None))
    trial = replace(trial, outcome="error", error_kind=kind or "crash")
    if was_scoring and trial.scores:  # a scorer that came before may have settled it
        return row._replace(trial=replace(trial, scores=trial.scores | {"scorer": None}))
    return ScoredTrial(replace(trial, scores=None))


def _was_raised_by_the_task(failure: Failure) -> bool:
    """Inspect raises for its own trouble too, such as a sandbox that does not start."""
    frames = [line for line in (failure.trace or "").splitlines() if line.startswith('  File "')]
    return bool(frames) and "inspect_ai" not in frames[-1]
