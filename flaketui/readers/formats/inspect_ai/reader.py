"""Inspect's logs: a `.eval` zip with a file for each sample, or one JSON document."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from flaketui.fileio.redaction import hide_in, hide_in_prompting
from flaketui.model.run import Run
from flaketui.model.trial import Prompting, Trial
from flaketui.model.words import some_of
from flaketui.readers.formats.inspect_ai.samples import ReadSample, read_attempts
from flaketui.readers.formats.inspect_ai.schema import Sample
from flaketui.readers.naming.case_names import disambiguated, made_from, name_from
from flaketui.readers.overlap import related_logs
from flaketui.readers.parsing import json_text
from flaketui.readers.parsing.json_text import Part, as_text, shaped
from flaketui.readers.reader import TrialBatch
from flaketui.readers.scoring import ScoredTrial, as_incomplete, from_cache, scored_batch
from flaketui.readers.source import RUN_AGAIN, Source, time_if_any

NAME = "Inspect"
JSON_KEYS = ("eval_id", "task_id", "task_version")
_T = TypeVar("_T")
_HEADER, _START = "header.json", "_journal/start.json"
_SAMPLE = re.compile(r"samples/.*_epoch_\d+\.json", re.DOTALL)
# Settings that decide how calls are made, and not what they answer.
_TRANSPORT = ("max_connections", "max_retries", "timeout", "attempt_timeout", "extra_headers")


class _Dataset(Part):
    samples: int | None = None
    sample_ids: list[int | str] | None = None


class _Config(Part):
    epochs: int | None = None
    score_on_error: bool | None = None
    limit: Any = None
    sample_id: Any = None


class _Scorer(Part):
    name: str = ""
    metrics: Any = None


class _Eval(Part):
    task: str
    task_id: str | None = None
    task_args: dict[str, Any] | None = None
    task_args_passed: dict[str, Any] | None = None
    solver: str | None = None
    solver_args: dict[str, Any] | None = None
    model: str | None = None
    model_generate_config: dict[str, Any] | None = None
    created: str | None = None
    run_id: str | None = None
    task_file: str | None = None
    revision: dict[str, Any] | None = None
    scorers: list[_Scorer] | None = None
    dataset: _Dataset = msgspec.field(default_factory=_Dataset)
    config: _Config = msgspec.field(default_factory=_Config)


class _Step(Part):
    solver: str = ""
    params: dict[str, Any] | None = None


class _Plan(Part):
    steps: list[_Step] = msgspec.field(default_factory=list)
    config: dict[str, Any] | None = None


class _Header(Part):
    eval: _Eval
    plan: _Plan = msgspec.field(default_factory=_Plan)
    status: str = "started"
    invalidated: bool = False
    results: dict[str, Any] | None = None

    @property
    def generation(self) -> dict[str, Any]:
        """The settings of the model calls, such as the temperature."""
        return (self.eval.model_generate_config or {}) | (self.plan.config or {})


def recognises(source: Source) -> bool:
    if source.archive:
        names = source.archive.names
        return _START in names or (_HEADER in names and any(map(_SAMPLE.fullmatch, names)))
    document = json_text.peek(source)
    spec = document.get("eval") if isinstance(document, dict) else None
    return isinstance(spec, dict) and "task" in spec and ("model" in spec or "run_id" in spec)


def read(source: Source) -> Iterator[TrialBatch]:
    header, raw_samples = _contents(source)
    spec = header.eval
    scores_on_error = spec.config.score_on_error is not False
    samples = [
        each for raw in raw_samples for each in read_attempts(raw, spec.model, scores_on_error)
    ]
    samples.sort(key=lambda each: each.epoch)
    if not samples and header.status == "success":
        raise source.error("it has no samples", f"Leave out --no-log-samples. {RUN_AGAIN}")
    run = _run(source, header, samples)
    scored = scored_batch(source, run, _rows(source, samples, spec)).trials
    trials = [_if_whole(*each, header) for each in zip(scored, samples, strict=True)]
    questions = [each.question for each in samples]
    run.names_from_inputs = made_from([trial.case for trial in trials], questions)
    references = [_reference(*each) for each in zip(trials, samples, strict=True)]
    if samples and all(each.uuid for each in samples):
        source.identity = frozenset(each.copy for each in references), header.status
    log = related_logs.TaskLog(run, spec.task, spec.task_id, *_settings(header), references)
    source.task_logs.append(log)
    yield TrialBatch(run, trials)


def _contents(source: Source) -> tuple[_Header, Iterable[Sample]]:
    if archive := source.archive:
        header = _member(archive.source(_HEADER if _HEADER in archive.names else _START), _Header)
        names = filter(_SAMPLE.fullmatch, archive.names)
        return header, (_member(archive.source(name), Sample) for name in names)
    document = json_text.document(source)
    header = shaped(source, document, _Header, NAME)
    return header, shaped(source, document.get("samples") or [], list[Sample], NAME)


def _member(source: Source, shape: type[_T]) -> _T:
    return shaped(source, json_text.parse(source, source.data()), shape, NAME)


def _run(source: Source, header: _Header, samples: list[ReadSample]) -> Run:
    spec, run = header.eval, source.new_run()
    run.name, run.time = spec.run_id, time_if_any(spec.created)
    if spec.revision and not spec.revision.get("dirty"):
        run.commit = as_text(spec.revision.get("commit"))
    run.prompting = hide_in_prompting(_prompting(header))
    if spec.config.sample_id is not None:
        run.selection = "--sample-id"
    elif spec.config.limit is not None:
        run.selection = "--limit"
    planned = sum(each.row.trial.origin == "planned" for each in samples)
    if shortfall := _shortfall(header, planned):
        run.incomplete = source.incomplete(shortfall)
    cached = sum(each.is_cached for each in samples)
    run.replayed = from_cache(source, cached, len(samples), "Turn off Inspect's cache.")
    return run


def _prompting(header: _Header) -> Prompting:
    def templates(solver: str) -> list[Any]:
        steps = (step for step in header.plan.steps if step.solver.endswith(solver))
        return [(step.params or {}).get("template") for step in steps]

    params = {name: value for name, value in header.generation.items() if name not in _TRANSPORT}
    system = [params.pop("system_message", None), *templates("system_message")]
    texts = (filter(None, map(as_text, each)) for each in (system, templates("prompt_template")))
    system_prompt, prompt = map("\n".join, texts)
    return Prompting(system_prompt, prompt, params)


def _shortfall(header: _Header, held: int) -> str | None:
    """Say how the log falls short of its plan, if it does."""
    results = header.results or {}
    planned = results.get("total_samples")
    if not isinstance(planned, int):
        planned = len(header.eval.dataset.sample_ids or []) * (header.eval.config.epochs or 1)
    holds = f"it holds {held:,} of {planned:,} planned trials"
    if header.status != "success":
        end = "never finished" if header.status == "started" else f'ended as "{header.status}"'
        return f"the run {end}, and {holds}" if planned else f"the run {end}"
    if header.invalidated:
        return "some of its samples are marked as invalid"
    stopped_on_purpose = results.get("early_stopping") is not None
    return holds if held < planned and not stopped_on_purpose else None


def _rows(source: Source, samples: list[ReadSample], spec: _Eval) -> list[ScoredTrial]:
    """Return the samples' rows, with what only the whole log shows: ids, and kinds of scorer."""
    scores = [each.row.trial.scores or {} for each in samples]
    # Ones and zeros could be counts, but not if the task reports their accuracy.
    accuracies = {
        scorer.name
        for scorer in spec.scorers or []
        if re.search(r'[/"]accuracy"', as_text(scorer.metrics) or "")
        and all(each.get(scorer.name) in (None, 0, 1) for each in scores)
    }
    graded = {name for each in scores for name, score in each.items() if score is not None}
    labels = {name for each in samples for name in each.labels} - graded
    if labels:
        source.notes.append(
            "These scorers give words that are not grades, and are not used: "
            f"{some_of(sorted(labels))}."
        )
    rows = []
    for sample, name in zip(samples, _names(samples, spec.dataset), strict=True):
        trial = replace(sample.row.trial, case=f"{spec.task}::{name}", file=spec.task_file)
        if trial.scores:
            kept = {key: score for key, score in trial.scores.items() if key not in labels}
            trial = replace(trial, scores=kept)
        rows.append(sample.row._replace(trial=trial, pass_fail=sample.row.pass_fail | accuracies))
    return rows


def _names(samples: list[ReadSample], dataset: _Dataset) -> list[str]:
    """Samples without ids are numbered by their place, which reordering would change."""
    ids = [str(each.id) for each in samples]
    size = dataset.samples or len(set(ids))
    if not all(isinstance(each.id, int) and 1 <= each.id <= size for each in samples):
        return ids
    questions = [name_from(each.question) for each in samples]
    return disambiguated(questions, [(each.row.trial.hash or "")[:8] for each in samples], ids)


def _if_whole(trial: Trial, sample: ReadSample, header: _Header) -> Trial:
    if sample.stop_reason == "content_filter":
        return as_incomplete(trial, "was stopped by a content filter")
    if trial.truncated and not header.generation.get("max_tokens"):
        return as_incomplete(trial, "was cut short by a limit that the task did not set")
    return trial


def _reference(trial: Trial, sample: ReadSample) -> related_logs.LoggedTrial:
    # A log that was scored again has the same uuids, and is no copy.
    copy = (sample.uuid, repr(trial.scores)) if sample.uuid else None
    is_spoiled = trial.outcome == "error" or sample.is_invalid
    return related_logs.LoggedTrial(trial.case, (sample.id, sample.epoch), copy, is_spoiled)


def _settings(header: _Header) -> tuple[dict[str, str], set[str]]:
    """Return the run's settings as `TaskLog` wants them, and the names of the chosen ones."""
    spec, steps = header.eval, header.plan.steps
    task_args = spec.task_args or {}
    # Names begin with a digit, so that the parts of a variant come in this order.
    settings = {
        "1 model": spec.model or "",
        "2 solver": spec.solver or "+".join(step.solver for step in steps),
        **_named("3", task_args),
        **_named("4", spec.solver_args or {}),
    }
    passed = task_args if spec.task_args_passed is None else spec.task_args_passed
    chosen = settings.keys() - _named("3", task_args) | _named("3", passed).keys()
    if not spec.solver_args:
        for number, step in enumerate(steps):
            settings |= _named(f"5.{number}", step.params or {})
    return settings | _named("6", header.generation), chosen


def _named(group: str, values: dict[str, Any]) -> dict[str, str]:
    return {f"{group} {key}": name_from({key: hide_in(value)}) for key, value in values.items()}
