"""A pydantic-evals report, as its `EvaluationReportAdapter` dumps it."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from flaketui.fileio.hashing import digest
from flaketui.model.failure import ErrorKind
from flaketui.model.trial import Trial
from flaketui.readers.naming.case_names import disambiguated, made_from, name_from
from flaketui.readers.parsing import json_text
from flaketui.readers.parsing.failures import as_fields, joined, parse_failure
from flaketui.readers.parsing.json_text import Part, as_text, shaped
from flaketui.readers.parsing.outages import is_outage
from flaketui.readers.reader import TrialBatch
from flaketui.readers.scoring import ScoredTrial, outcome_of, scored_batch
from flaketui.readers.source import Source

NAME = "pydantic-evals"
JSON_KEYS = ("expected_output", "task_duration", "source_case_name", "evaluator_failures")
_NAMED_BY_PLACE = re.compile(r"Case \d+")


class _Assertion(Part):
    value: bool
    reason: str | None = None
    source: dict[str, Any] | None = None


class _Score(Part):
    value: float | None
    reason: str | None = None


class _EvaluatorFailure(Part):
    name: str = ""
    error_message: str = ""
    error_stacktrace: str | None = None


class _Attempt(Part):
    name: str
    source_case_name: str | None = None
    inputs: Any = None
    expected_output: Any = None


class _Case(_Attempt, kw_only=True):
    assertions: dict[str, _Assertion]
    output: Any = None
    scores: dict[str, _Score] = msgspec.field(default_factory=dict)
    metrics: dict[str, float | None] = msgspec.field(default_factory=dict)
    task_duration: float | None = None
    evaluator_failures: list[_EvaluatorFailure] = msgspec.field(default_factory=list)


class _Failure(_Attempt):
    """An attempt in which the task raised."""

    error_message: str | None = None
    error_stacktrace: str | None = None


class _Report(Part):
    cases: list[_Case]
    failures: list[_Failure] = msgspec.field(default_factory=list)


def recognises(source: Source) -> bool:
    document = json_text.peek(source)
    if not isinstance(document, dict) or not isinstance(cases := document.get("cases"), list):
        return False
    if cases:
        return isinstance(cases[0], dict) and not cases[0].keys().isdisjoint(JSON_KEYS[1:])
    return "failures" in document and "name" in document


def read(source: Source) -> Iterator[TrialBatch]:
    report = shaped(source, json_text.document(source), _Report, NAME)
    attempts: list[_Case | _Failure] = [*report.cases, *report.failures]
    hashes = [digest([each.inputs, each.expected_output]) for each in attempts]
    names = disambiguated([_name(each) for each in attempts], [each[:8] for each in hashes])
    rows = [_row(*each) for each in zip(attempts, names, hashes, strict=True)]
    run = source.new_run()
    run.names_from_inputs = made_from(names, [each.inputs for each in attempts])
    yield scored_batch(source, run, rows)


def _name(attempt: _Attempt) -> str:
    name = attempt.source_case_name or attempt.name
    return name if name and not _NAMED_BY_PLACE.fullmatch(name) else name_from(attempt.inputs)


def _judge(assertion: _Assertion) -> str | None:
    arguments = (assertion.source or {}).get("arguments")
    return as_text(arguments.get("model")) if isinstance(arguments, dict) else None


def _row(attempt: _Case | _Failure, case: str, content_hash: str) -> ScoredTrial:
    asked = Trial(
        case, "fail", hash=content_hash, input=attempt.inputs, expected=attempt.expected_output
    )
    if isinstance(attempt, _Case):
        return _evaluated(attempt, asked)
    failure = parse_failure(attempt.error_stacktrace or attempt.error_message)
    trial = replace(asked, **as_fields(failure))
    if is_outage(failure):
        trial = replace(trial, outcome="error", error_kind="provider")
    return ScoredTrial(trial)


def _evaluated(attempt: _Case, asked: Trial) -> ScoredTrial:
    checks = {name: each.value for name, each in attempt.assertions.items()}
    graded: dict[str, _Assertion | _Score] = {**attempt.scores, **attempt.assertions}
    scores = {name: each.value for name, each in attempt.scores.items()}
    scores |= {name: float(passed) for name, passed in checks.items()}
    tokens = {name: int(n) for name, n in attempt.metrics.items() if n and 0 < n < 1e12}
    trial = replace(
        asked,
        outcome=outcome_of(checks, bool(attempt.evaluator_failures)),
        output=as_text(attempt.output),
        checks=checks or None,
        reasons={name: each.reason for name, each in graded.items() if each.reason} or None,
        judge=next(filter(None, map(_judge, attempt.assertions.values())), None),
        scores=scores or None,
        duration=attempt.task_duration,
        input_tokens=tokens.get("input_tokens"),
        output_tokens=tokens.get("output_tokens"),
        cost=attempt.metrics.get("cost"),
    )
    if trial.outcome == "error":
        raised = attempt.evaluator_failures
        failures = [parse_failure(each.error_stacktrace or each.error_message) for each in raised]
        kind: ErrorKind = "judge" if all(map(is_outage, failures)) else "check"
        trial = replace(trial, error_kind=kind, **as_fields(joined(failures)))
    return ScoredTrial(
        trial, has_verdict=bool(checks or attempt.evaluator_failures), pass_fail=set(checks)
    )
