"""The samples that lm-evaluation-harness writes with --log_samples: one file for each task."""

import contextlib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from flaketui.model.trial import Trial
from flaketui.readers.overlap.related_logs import LoggedTrial, TaskLog
from flaketui.readers.parsing import json_text
from flaketui.readers.parsing.json_text import Part, as_text, shaped
from flaketui.readers.reader import TrialBatch
from flaketui.readers.scoring import ScoredTrial, scored_batch
from flaketui.readers.source import Source, time_if_any

NAME = "lm-evaluation-harness"
JSON_KEYS = ("filtered_resps",)
_FILE_NAME = re.compile(r"samples_(.+)_((\d{4}-\d\d-\d\dT\d\d)-(\d\d)-(\d\d(?:\.\d+)?))")
_NOT_METRICS = {"doc", "prompt_hash", "target_hash"}
# A line has these as the text's log-likelihood and its length.
_PERPLEXITIES = ("word_perplexity", "byte_perplexity", "bits_per_byte")
_LOWER_IS_BETTER = ("ter", "wer", "cer", "brier_score", *_PERPLEXITIES)
_NO_VERDICT = "A perplexity neither passes nor fails. Give --scorer and --threshold."


class _Line(Part):
    """One document's answer, as one filter extracted and scored it."""

    doc_id: int | str
    resps: list[Any]  # for each request, its answers
    filtered_resps: list[Any]
    arguments: dict[str, dict[str, Any]] | list[list[Any]] = msgspec.field(default_factory=list)
    target: Any = None
    filter: str = ""
    metrics: list[str] | None = None
    doc_hash: str | None = None


class _Size(Part):
    effective: int = 0


class _Summary(Part):
    """The file results_DATE.json, which a run writes beside its samples."""

    model_name: str | None = None
    sizes: dict[str, _Size] = msgspec.field(default_factory=dict, name="n-samples")
    results: dict[str, dict[str, Any]] = msgspec.field(default_factory=dict)  # by "METRIC,FILTER"


_Scored = tuple[_Line, dict[str, float | None]]


def recognises(source: Source) -> bool:
    first = json_text.peek(source)
    if isinstance(first, list) and first:  # Before version 0.4.3, the file is one array.
        first = first[0]
    return isinstance(first, dict) and {"doc_id", "filtered_resps"} <= first.keys()


def read(source: Source) -> Iterator[TrialBatch]:
    named = _FILE_NAME.match(source.name)
    task = named[1] if named else source.name.partition(".")[0].removeprefix("samples_")
    summary = _summary(source, named[2]) if named else _Summary()
    run = source.new_run()
    run.time = time_if_any(":".join(named.group(3, 4, 5))) if named else None
    answers = _answers(source)
    filters = {line.filter for lines in answers for line, _ in lines}
    listed = {key.rpartition(",")[2] for key in summary.results.get(task, ()) if "," in key}
    # In early versions, a line does not name its filter.
    filter_count = len(filters) if "" in filters else len(filters | listed)
    trials = [_trial(task, lines, filter_count > 1, summary.model_name) for lines in answers]
    planned = summary.sizes.get(task, _Size()).effective
    if len(trials) < planned:
        run.incomplete = source.incomplete(f"it has {len(trials):,} of {planned:,} samples")
    elif any(len(lines) < filter_count for lines in answers):
        run.incomplete = source.incomplete("some samples lack one of its filters")
    scores = [each for trial in trials for each in (trial.scores or {}).items()]
    names = {name for name, _ in scores}
    lower = {name for name in names if name.partition(".")[0] in _LOWER_IS_BETTER}
    pass_fail = names - lower - {name for name, score in scores if score not in (0, 1, None)}
    samples = [LoggedTrial(trial.case, None, None, False) for trial in trials]
    settings = {"model": summary.model_name or _model_of_folder(source)}
    source.task_logs.append(TaskLog(run, task, None, settings, {"model"}, samples))
    rows = [ScoredTrial(trial, _is_perplexity(trial.scores), pass_fail, lower) for trial in trials]
    yield scored_batch(source, run, rows)


def _summary(source: Source, date: str) -> _Summary:
    beside = source.beside(f"results_{date}.json")
    if beside is None:
        return _Summary()
    return shaped(beside, json_text.document(beside), _Summary, NAME)


def _model_of_folder(source: Source) -> str:
    """The harness names the folder after the model, with two underscores for each slash."""
    folder = source.path.parent.name
    return folder.replace("__", "/") if "__" in folder else ""


def _answers(source: Source) -> list[list[_Scored]]:
    """Return the lines of each answer. Every filter has a line, though the model answered once."""
    is_array = isinstance(json_text.peek(source), list)
    values = enumerate(json_text.document(source), 1) if is_array else None
    answers: dict[tuple[int | str, int], list[_Scored]] = defaultdict(list)
    seen: Counter[tuple[int | str, str]] = Counter()
    for number, value in values or json_text.values_by_line(source):
        line = shaped(source, value, _Line, NAME, f"{'sample' if is_array else 'line'} {number}")
        names = line.metrics or sorted(value.keys() - _NOT_METRICS - set(_Line.__struct_fields__))
        given = {name: _of_one_sample(name, value.get(name)) for name in names}
        # Some metrics exist only for a whole corpus, and a line has just their raw material.
        scores = {name: _number(score) for name, score in given.items() if _is_score(score)}
        seen[line.doc_id, line.filter] += 1
        answers[line.doc_id, seen[line.doc_id, line.filter]].append((line, scores))
    return list(answers.values())


def _of_one_sample(name: str, value: Any) -> Any:
    """Return a perplexity as the harness would give it for this text alone."""
    if name not in _PERPLEXITIES or not isinstance(value, list):
        return value
    with contextlib.suppress(ValueError, TypeError, ArithmeticError):
        likelihood, length = map(float, value)
        loss = -likelihood / length
        return loss / math.log(2) if name == "bits_per_byte" else math.exp(loss)
    return None


def _is_perplexity(scores: dict[str, float | None] | None) -> bool:
    return bool(scores) and all(name in _PERPLEXITIES for name in scores or ())


def _is_score(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(isinstance(each, bool) for each in value)
    return value is None or isinstance(value, int | float)


def _number(value: Any) -> float | None:
    if isinstance(value, list):
        return float(sum(value) / len(value))
    return float(value) if value is not None and abs(value) < 1e300 else None


def _trial(task: str, lines: list[_Scored], has_filters: bool, model: str | None) -> Trial:
    first, _ = lines[0]
    requests = first.arguments
    if isinstance(requests, dict):
        requests = [list(each.values()) for each in requests.values()]
    choices = _choices(requests) if len(requests) == len(first.filtered_resps) else []
    output, expected = as_text(_innermost(first.resps)), first.target
    if (best := _likeliest(first.filtered_resps[: len(choices)])) is not None:
        by_index = {str(index): choice for index, choice in enumerate(choices)}
        output, expected = choices[best], by_index.get(str(expected), expected)
    scores = {
        f"{name}.{line.filter}" if has_filters else name: score
        for line, own in lines
        for name, score in own.items()
    }
    message = None
    if _is_perplexity(scores):
        message = _NO_VERDICT
    elif not scores:
        message = "This task has no metric that scores a single sample."
    return Trial(
        f"{task}::{first.doc_id}",
        "error",
        hash=first.doc_hash and first.doc_hash[:16],
        output=output,
        model=model,
        scores=scores or None,
        error_kind="check",
        message=message,
        input=_innermost(requests[0][:1]) if requests else None,
        expected=expected,
    )


def _innermost(value: Any) -> Any:
    while isinstance(value, list) and len(value) == 1:
        [value] = value
    return value


def _choices(requests: list[list[Any]]) -> list[str | None]:
    """Return the continuations of the prompt or, as in WinoGrande, the prompts of one ending."""
    pairs = [(as_text(each[0]), as_text(each[1])) for each in requests if len(each) > 1]
    if len({ending for _, ending in pairs}) == 1:
        return [prompt for prompt, _ in pairs]
    # For mutual information, the choices are asked again without the prompt.
    return [ending for prompt, ending in pairs if prompt == pairs[0][0]]


def _likeliest(answers: list[Any]) -> int | None:
    """Return the model's choice, if the task has several and gives each a log-likelihood."""
    pairs = [each for each in answers if isinstance(each, list) and len(each) == 2]
    if len(pairs) < 2 or len(pairs) < len(answers):
        return None
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        likelihoods = [float(likelihood) for likelihood, _ in pairs]
        return None if any(map(math.isnan, likelihoods)) else likelihoods.index(max(likelihoods))
    return None
