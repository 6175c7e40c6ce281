"""promptfoo's results, as JSON or as JSON Lines."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from flaketui.model.results import Run
from flaketui.model.trial import Outcome, Trial
from flaketui.readers import json_text
from flaketui.readers.case_names import digest, disambiguated, name_from, numbered
from flaketui.readers.json_text import CamelPart, as_text, shaped, values_by_line
from flaketui.readers.reader import Batch
from flaketui.readers.scoring import Row, from_cache, scored_batch
from flaketui.readers.source import Source, time_if_any

NAME = "promptfoo"
JSON_KEYS = ("evalId", "gradingResult", "promptIdx", "testPassCount")
_ERROR = 2  # of failureReason
_JUDGED = ("llm-rubric", "model-graded", "g-eval", "factuality", "answer-relevance", "context-")


class _Grading(CamelPart):
    score: float | None = None
    reason: Any = None
    assertion: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    component_results: "list[_Check] | None" = None


class _Check(_Grading, kw_only=True, rename={"passed": "pass"}):
    passed: bool


class _Test(CamelPart):
    description: Any = None
    vars: dict[str, Any] | None = None
    threshold: float | None = None
    options: dict[str, Any] | None = None


class _Response(CamelPart):
    output: Any = None
    error: Any = None
    cached: bool | None = None
    finish_reason: str | None = None
    token_usage: dict[str, Any] | None = None


class _Row(CamelPart):
    success: bool
    id: str | None = None
    error: Any = None
    failure_reason: int | None = None
    score: float | None = None
    named_scores: dict[str, float | None] | None = None
    latency_ms: float | None = None
    test_idx: int | None = None
    prompt_idx: int | None = None
    provider: dict[str, Any] | str | None = None
    prompt: dict[str, Any] | None = None
    description: Any = None
    vars: dict[str, Any] | None = None
    test_case: dict[str, Any] | None = None
    response: _Response | None = None
    grading_result: _Grading | None = None


class _Summary(CamelPart):
    results: list[_Row]
    timestamp: str | None = None
    stats: dict[str, Any] = msgspec.field(default_factory=dict)


def _is_row(first: dict[str, Any]) -> bool:
    return "success" in first and not first.keys().isdisjoint(("promptIdx", "gradingResult"))


def recognises(source: Source) -> bool:
    document = json_text.peek(source)
    if not isinstance(document, dict):
        return False
    summary = _summary_in(document)
    stats = summary.get("stats")
    return (
        _is_row(document)
        or ("evalId" in document and "results" in document)
        or ("results" in summary and isinstance(stats, dict) and "successes" in stats)
    )


def _summary_in(document: dict[str, Any]) -> dict[str, Any]:
    """The command wraps the summary, and the Node API does not."""
    inner = document.get("results")
    return inner if isinstance(inner, dict) else document


def read(source: Source) -> Iterator[Batch]:
    if _is_row(json_text.peek(source)):
        yield _read_lines(source)
    else:
        yield _read_document(source, json_text.document(source))


def _read_document(source: Source, document: Any) -> Batch:
    summary = shaped(source, _summary_in(document), _Summary, "promptfoo")
    run = source.new_run()
    run.name, run.time = as_text(document.get("evalId")), time_if_any(summary.timestamp)
    counts = (summary.stats.get(key) for key in ("successes", "failures", "errors"))
    stated = sum(number for number in counts if isinstance(number, int))
    if stated > len(summary.results):
        run.incomplete = source.incomplete(f"it holds {len(summary.results):,} of {stated:,} rows")
    return _batch(source, run, summary.results)


def _read_lines(source: Source) -> Batch:
    rows = [
        shaped(source, value, _Row, "promptfoo", f"line {number}")
        for number, value in values_by_line(source)
    ]
    run = source.new_run()
    places = {row.test_idx for row in rows if row.test_idx is not None}
    if places and max(places) >= len(places):
        run.incomplete = source.incomplete("there are gaps in its testIdx")
    return _batch(source, run, rows)


def _batch(source: Source, run: Run, rows: list[_Row]) -> Batch:
    tests = [shaped(source, row.test_case or {}, _Test, "promptfoo") for row in rows]
    variables = [_own_vars(test.vars or row.vars) for row, test in zip(rows, tests, strict=True)]
    contents = [name_from(each) for each in variables]
    hashes = [digest([own, _asserts(row)]) for own, row in zip(variables, rows, strict=True)]
    names = [
        as_text(test.description or row.description) or content
        for row, test, content in zip(rows, tests, contents, strict=True)
    ]
    cases = disambiguated(names, contents, [each[:8] for each in hashes])
    identities = list(zip(cases, _variants(rows), hashes, strict=True))
    if len(set(Counter(identities).values())) > 1:
        source.notes.append("Its tests were not all run equally often, so it may be cut short.")
    cached = sum(bool(row.response and row.response.cached) for row in rows)
    run.replayed = from_cache(source, cached, len(rows), "Run promptfoo with --no-cache.")
    if rows and all(row.id for row in rows):
        source.identity = frozenset((row.id, row.success) for row in rows)
    read_rows = [
        _row(row, test, *identity)
        for row, test, identity in zip(rows, tests, identities, strict=True)
    ]
    return scored_batch(source, run, read_rows)


def _own_vars(variables: dict[str, Any] | None) -> dict[str, Any]:
    """Without those that promptfoo adds, which differ on every trial."""
    return {
        name: value
        for name, value in (variables or {}).items()
        if not name.startswith("__") and name not in ("_conversation", "sessionId", "sessionIds")
    }


def _asserts(row: _Row) -> list[Any]:
    """The judge is left out: changing it does not make a new case."""
    asserts = (row.test_case or {}).get("assert")
    return [
        {key: value for key, value in each.items() if key != "provider"}
        for each in (asserts if isinstance(asserts, list) else [])
        if isinstance(each, dict)
    ]


def _provider(provider: Any, *keys: str) -> str:
    if isinstance(provider, dict):
        return next((str(provider[key]) for key in keys if provider.get(key)), "")
    return as_text(provider) or ""


def _variants(rows: list[_Row]) -> list[str]:
    providers = [_provider(row.provider, "label", "id") for row in rows]
    prompts = [name_from(_provider(row.prompt, "label", "display")) for row in rows]
    parts = [column for column in (providers, prompts) if len(set(column)) > 1]
    names = [" / ".join(column[place] for column in parts) for place in range(len(rows))]
    # One model listed twice with different settings has only its column to tell it by.
    columns = [f"column {(row.prompt_idx or 0) + 1}" for row in rows]
    return [name.strip() for name in disambiguated(names, columns)]


def _leaves(grading: _Grading | None) -> Iterator[_Check]:
    parts = (grading.component_results if grading else None) or []
    for part in parts:
        if not part.component_results:
            yield part
        else:  # an assert-set, whose members some versions also list beside it
            yield from (leaf for leaf in _leaves(part) if leaf not in parts)


def _judge_failed(check: _Check) -> bool:
    return bool((check.metadata or {}).get("graderError"))


def _outcome(row: _Row, test: _Test, checks: list[_Check]) -> Outcome:
    if any(map(_judge_failed, checks)):
        settled = test.threshold is None and not row.success
        failed = any(not check.passed and not _judge_failed(check) for check in checks)
        return "fail" if settled and failed else "error"
    if row.success:
        return "pass"
    if row.failure_reason == _ERROR or (row.response and row.response.error):
        return "error"
    # Old versions give no failureReason, but grade only what was answered.
    return "error" if not row.failure_reason and row.error and not row.grading_result else "fail"


def _row(row: _Row, test: _Test, case: str, variant: str, content_hash: str) -> Row:
    response = row.response or _Response()
    leaves = list(_leaves(row.grading_result))
    outcome = _outcome(row, test, leaves)
    assertions = [leaf.assertion or {} for leaf in leaves]
    names = (str(each.get("metric") or each.get("type") or "assertion") for each in assertions)
    named: dict[str, _Check] = numbered(zip(names, leaves, strict=True))
    judges = (
        _provider(each.get("provider") or (test.options or {}).get("provider"), "id", "label")
        for each in assertions
        if str(each.get("type")).removeprefix("not-").startswith(_JUDGED)
    )
    calls = _tool_calls(response.output)
    usage = {key: n for key, n in (response.token_usage or {}).items() if isinstance(n, int)}
    reason = row.error or (row.grading_result and row.grading_result.reason)
    trial = Trial(
        case,
        outcome,
        variant,
        output=_output(response.output, calls),
        message=None if outcome == "pass" else as_text(reason),
        checks={name: each.passed for name, each in named.items() if not _judge_failed(each)}
        or None,
        tools=tuple(name for name, _ in calls) or None,
        model=_provider(row.provider, "id") or None,
        judge=", ".join(sorted(set(judges) - {""})) or None,
        score=None if outcome == "error" else row.score,
        duration=None if row.latency_ms is None else row.latency_ms / 1000,
        input_tokens=usage.get("prompt"),
        output_tokens=usage.get("completion"),
        truncated=response.finish_reason == "length",
        hash=content_hash,
    )
    if outcome == "error" and not leaves:
        return Row(trial, {})
    scores = {"score": trial.score, **(row.named_scores or {})}
    for name, each in named.items():
        scores[name] = None if _judge_failed(each) else scores.get(name, each.score)
    return Row(trial, scores)


def _tool_calls(output: Any) -> list[tuple[str, Any]]:
    listed = output.get("tool_calls", [output]) if isinstance(output, dict) else output
    calls = []
    for each in listed if isinstance(listed, list) else []:
        if isinstance(each, dict):
            is_block = each.get("type") in ("tool_use", "function_call")
            call = each if is_block else each.get("function") or each.get("functionCall")
            if isinstance(call, dict) and isinstance(call.get("name"), str):
                arguments = call.get("arguments") or call.get("input") or call.get("args")
                calls.append((call["name"], arguments))
    return calls


def _output(output: Any, calls: list[tuple[str, Any]]) -> str | None:
    """Calls lose their ids, which would make every output distinct."""
    if not calls or (isinstance(output, list) and len(output) > len(calls)):
        return as_text(output)
    said = as_text(output.get("content")) if isinstance(output, dict) else None
    lines = [f"{name}({as_text(arguments) or ''})" for name, arguments in calls]
    return "\n".join([said, *lines] if said else lines)
