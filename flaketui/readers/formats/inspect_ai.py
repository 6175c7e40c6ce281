"""Inspect's logs: a `.eval` zip with a file for each sample, or one JSON document."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from flaketui.model.trial import Trial
from flaketui.readers import json_text
from flaketui.readers.case_names import digest, disambiguated, name_from
from flaketui.readers.json_text import Part, as_text, shaped
from flaketui.readers.reader import Batch
from flaketui.readers.scoring import Row, from_cache, scored_batch
from flaketui.readers.source import RUN_AGAIN, Source, time_if_any

_T = TypeVar("_T")
NAME = "Inspect"
JSON_KEYS = ("eval_id", "task_id", "task_version")
_HEADER, _START = "header.json", "_journal/start.json"
_SAMPLE = re.compile(r"samples/.*_epoch_\d+\.json", re.DOTALL)
_GRADES = {"c": 1.0, "yes": 1.0, "true": 1.0, "p": 0.5, "i": 0.0, "n": 0.0, "no": 0.0, "false": 0.0}
_UNGRADED = "Grade not found in model output"  # scored as incorrect, though the judge is at fault


class _Dataset(Part):
    samples: int | None = None
    sample_ids: list[int | str] | None = None


class _Config(Part):
    epochs: int | None = None


class _Eval(Part):
    task: str
    model: str | None = None
    created: str | None = None
    run_id: str | None = None
    task_file: str | None = None
    revision: dict[str, Any] | None = None
    dataset: _Dataset = msgspec.field(default_factory=_Dataset)
    config: _Config = msgspec.field(default_factory=_Config)


class _Header(Part):
    eval: _Eval
    status: str = "started"
    invalidated: bool = False
    results: dict[str, Any] | None = None


class _Message(Part):
    role: str = ""
    content: str | list[dict[str, Any]] = ""
    tool_calls: list[dict[str, Any]] | None = None


class _Choice(Part):
    message: _Message
    stop_reason: str | None = None


class _Output(Part):
    model: str | None = None
    choices: list[_Choice] = msgspec.field(default_factory=list)


class _Score(Part):
    value: Any = None
    explanation: str | None = None


class _Event(Part):
    event: str = ""
    model: Any = None
    role: Any = None
    error: Any = None
    cache: Any = None


class _Usage(Part):
    input_tokens: int = 0
    output_tokens: int = 0


class _Sample(Part):
    id: int | str
    epoch: int
    input: str | list[_Message] = ""
    target: Any = None
    choices: Any = None
    messages: list[_Message] = msgspec.field(default_factory=list)
    output: _Output | None = None
    scores: dict[str, _Score] | None = None
    events: list[_Event] = msgspec.field(default_factory=list)
    model_usage: dict[str, _Usage] = msgspec.field(default_factory=dict)
    total_time: float | None = None
    uuid: str | None = None
    error: dict[str, Any] | None = None


class _Read(NamedTuple):
    """What is kept of a sample, whose transcript may be large."""

    row: Row
    id: int | str
    epoch: int
    question: str
    uuid: str | None
    cached: bool


def recognises(source: Source) -> bool:
    if source.archive:
        names = source.archive.names
        return _START in names or (_HEADER in names and any(map(_SAMPLE.fullmatch, names)))
    document = json_text.peek(source)
    spec = document.get("eval") if isinstance(document, dict) else None
    return isinstance(spec, dict) and "task" in spec and ("model" in spec or "run_id" in spec)


def read(source: Source) -> Iterator[Batch]:
    samples: Iterable[_Sample]
    if archive := source.archive:
        header = _member(archive.source(_HEADER if _HEADER in archive.names else _START), _Header)
        names = filter(_SAMPLE.fullmatch, archive.names)
        samples = (_member(archive.source(name), _Sample) for name in names)
    else:
        document = json_text.document(source)
        header = shaped(source, document, _Header, NAME)
        samples = shaped(source, document.get("samples") or [], list[_Sample], NAME)
    yield _batch(source, header, samples)


def _member(source: Source, shape: type[_T]) -> _T:
    return shaped(source, json_text.parse(source, source.data()), shape, NAME)


def _batch(source: Source, header: _Header, samples: Iterable[_Sample]) -> Batch:
    spec = header.eval
    found = sorted((_read(sample, spec) for sample in samples), key=lambda each: each.epoch)
    if not found and header.status == "success":
        raise source.error("it has no samples", f"Leave out --no-log-samples. {RUN_AGAIN}")
    run = source.new_run()
    run.name, run.time = spec.run_id, time_if_any(spec.created)
    if spec.revision and not spec.revision.get("dirty"):
        run.commit = as_text(spec.revision.get("commit"))
    if shortfall := _shortfall(header, len(found)):
        run.incomplete = source.incomplete(shortfall)
    cached = sum(each.cached for each in found)
    run.replayed = from_cache(source, cached, len(found), "Turn off Inspect's cache.")
    if found and all(each.uuid for each in found):
        source.identity = frozenset((each.uuid, *each.row.scores.items()) for each in found)
    source.subject = spec.task, spec.model or ""
    rows = [
        each.row._replace(trial=replace(each.row.trial, case=f"{spec.task}::{name}"))
        for each, name in zip(found, _names(found, spec.dataset), strict=True)
    ]
    return scored_batch(source, run, rows)


def _shortfall(header: _Header, held: int) -> str | None:
    planned = (header.results or {}).get("total_samples")
    if not isinstance(planned, int):
        spec = header.eval
        planned = len(spec.dataset.sample_ids or []) * (spec.config.epochs or 1)
    holds = f"it holds {held:,} of {planned:,} planned trials"
    if header.status != "success":
        end = "never finished" if header.status == "started" else f'ended as "{header.status}"'
        return f"the run {end}, and {holds}" if planned else f"the run {end}"
    if header.invalidated:
        return "some of its samples are marked as invalid"
    return holds if held < planned else None


def _names(found: list[_Read], dataset: _Dataset) -> list[str]:
    """Samples without ids are numbered by their place, which reordering would change."""
    ids = [str(each.id) for each in found]
    size = dataset.samples or len(set(ids))
    if not all(isinstance(each.id, int) and 1 <= each.id <= size for each in found):
        return ids
    questions = [name_from(each.question) for each in found]
    hashes = [(each.row.trial.hash or "")[:8] for each in found]
    return disambiguated(questions, hashes, ids)


def _text(message: _Message) -> str:
    if isinstance(message.content, str):
        return message.content
    return "\n".join(
        str(part.get("text")) for part in message.content if part.get("type") == "text"
    )


def _number(value: Any) -> float | None:
    if isinstance(value, str) and value.lower() in _GRADES:
        return _GRADES[value.lower()]
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _scores(sample: _Sample) -> dict[str, float | None]:
    scores: dict[str, float | None] = {}
    for scorer, score in (sample.scores or {}).items():
        parts = dict(enumerate(score.value, 1)) if isinstance(score.value, list) else score.value
        if (score.explanation or "").startswith(_UNGRADED):
            scores[scorer] = None
        elif isinstance(parts, dict):
            scores |= {f"{scorer}.{key}": _number(value) for key, value in parts.items()}
        else:
            scores[scorer] = _number(score.value)
    return scores


def _read(sample: _Sample, spec: _Eval) -> _Read:
    calls = [event for event in sample.events if event.event == "model"]
    replies = [message for message in sample.messages if message.role == "assistant"]
    choice = sample.output.choices[0] if sample.output and sample.output.choices else None
    usage = sample.model_usage.get(spec.model or "")
    asked = [sample.input] if isinstance(sample.input, str) else _asked(sample.input)
    judges = {
        str(call.model)
        for call in calls
        if call.role == "grader" or (call.role is None and call.model != spec.model)
    }
    said = _wanted(sample)
    if sample.error is not None:  # its own message is often only "RetryError(<Future ...>)"
        said = as_text((calls and calls[-1].error) or sample.error.get("message"))
    tools = tuple(str(call.get("function")) for each in replies for call in each.tool_calls or [])
    trial = Trial(
        str(sample.id),
        "pass" if sample.error is None else "error",
        output=_text(choice.message) if choice else None,
        message=said,
        tools=tools or None,
        turns=len(replies) or None,
        model=sample.output.model if sample.output and choice else None,
        judge=", ".join(sorted(judges)) or None,
        duration=sample.total_time,
        input_tokens=usage.input_tokens if usage else None,
        output_tokens=usage.output_tokens if usage else None,
        truncated=bool(choice and choice.stop_reason in ("max_tokens", "model_length")),
        hash=digest([asked, sample.target, sample.choices]),
        file=spec.task_file,
    )
    row = Row(trial, _scores(sample) if sample.error is None else {}, has_verdict=False)
    cached = any(call.cache == "read" and call.model == spec.model for call in calls)
    return _Read(row, sample.id, sample.epoch, "\n".join(asked), sample.uuid, cached)


def _wanted(sample: _Sample) -> str | None:
    """The message of a trial that fails."""
    targets = sample.target if isinstance(sample.target, list) else [sample.target]
    wanted = " or ".join(filter(None, map(as_text, targets)))
    return f"Target: {wanted}" if wanted else None


def _asked(messages: list[_Message]) -> list[str]:
    """The system prompt is what is under test, not part of the case."""
    return [_text(message) for message in messages if message.role != "system"]
