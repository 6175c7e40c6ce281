"""A DeepEval test run."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from flaketui.model.trial import Trial
from flaketui.readers import json_text
from flaketui.readers.case_names import digest, disambiguated, name_from, numbered
from flaketui.readers.json_text import CamelPart, as_text, shaped
from flaketui.readers.reader import Batch
from flaketui.readers.repeats import numbered_repeats
from flaketui.readers.scoring import Row, outcome_of, scored_batch
from flaketui.readers.source import Source

NAME = "DeepEval"
JSON_KEYS = ("testCases", "conversationalTestCases", "metricsData", "testFile")
_NAMED_BY_PLACE = re.compile(r"(conversational_)?test_case_\d+")
_PARAMETER_BY_PLACE = re.compile(r"(?<=[\[-])(?:test_case|golden|case)\d+(?=[\]-])")


class _Metric(CamelPart):
    name: str
    success: bool | None = None
    score: float | None = None
    reason: str | None = None
    error: str | None = None
    evaluation_model: str | None = None


class _Case(CamelPart):
    name: str
    success: bool | None = None
    input: Any = None
    scenario: Any = None
    actual_output: Any = None
    expected_output: Any = None
    metrics_data: list[_Metric] | None = None
    tools_called: list[dict[str, Any]] | None = None
    turns: list[dict[str, Any]] | None = None
    completion_time: float | None = None

    @property
    def question(self) -> Any:
        return self.input or self.scenario or (self.turns and self.turns[0].get("content"))


class _Run(CamelPart):
    test_cases: list[_Case] = msgspec.field(default_factory=list)
    conversational_test_cases: list[_Case] = msgspec.field(default_factory=list)
    test_file: str | None = None


def recognises(source: Source) -> bool:
    document = json_text.peek(source)
    inner = document.get("testRunData", document) if isinstance(document, dict) else None
    return (
        isinstance(inner, dict)
        and "testCases" in inner
        and not inner.keys().isdisjoint(("conversationalTestCases", "metricsScores", "testPassed"))
    )


def read(source: Source) -> Iterator[Batch]:
    document = json_text.document(source)
    report = shaped(source, document.get("testRunData", document), _Run, "DeepEval")
    cases = [*report.test_cases, *report.conversational_test_cases]
    repeats, missing = _repeats(cases)
    names = [_name(repeats.get(case.name, case.name), case) for case in cases]
    names = disambiguated(names, [name_from(case.question) for case in cases])
    run = source.new_run()
    if missing:
        how = f"it lacks {missing:,} of its repeats, as DeepEval leaves out trials whose app raised"
        run.incomplete = source.incomplete(how)
    rows = [_row(case, name, report.test_file) for case, name in zip(cases, names, strict=True)]
    yield scored_batch(source, run, rows)


def _repeats(cases: list[_Case]) -> tuple[dict[str, str], int]:
    """Repeats may be missing here, so one input under several numbers is the sign of them."""
    questions = {case.name: digest(case.question) for case in cases}
    groups = numbered_repeats(questions)
    counts = {
        repeated.planned
        for repeated, names in groups.items()
        if len(names) > 1 and len({questions[name] for name in names}) == 1
    }
    found = {repeated: names for repeated, names in groups.items() if repeated.planned in counts}
    return (
        {name: repeated.case for repeated, names in found.items() for name in names},
        sum(repeated.planned - len(names) for repeated, names in found.items()),
    )


def _name(name: str, case: _Case) -> str:
    content = name_from(case.question)
    if not name or _NAMED_BY_PLACE.fullmatch(name):
        return content
    return _PARAMETER_BY_PLACE.sub(lambda _: content, name)


def _row(case: _Case, name: str, file: str | None) -> Row:
    metrics: dict[str, _Metric] = numbered((m.name, m) for m in case.metrics_data or [])
    errors = [f"{key}: {each.error}" for key, each in metrics.items() if each.error]
    checks = {
        key: each.success
        for key, each in metrics.items()
        if not each.error and each.success is not None
    }
    reasons = [each.reason for key, each in metrics.items() if checks.get(key) is False]
    outcome = outcome_of(checks, judge_failed=bool(errors) or case.success is None)
    if not errors and case.success is not None:
        outcome = "pass" if case.success else "fail"
    judges = {each.evaluation_model for each in metrics.values() if each.evaluation_model}
    scores = {key: None if each.error else each.score for key, each in metrics.items()}
    spoken = [f"{turn.get('role')}: {turn.get('content')}" for turn in case.turns or []]
    trial = Trial(
        name,
        outcome,
        output="\n".join(spoken) if spoken else as_text(case.actual_output),
        message="\n".join(filter(None, [*reasons, *errors])) or None,
        checks=checks or None,
        tools=tuple(str(tool.get("name")) for tool in case.tools_called or []) or None,
        judge=", ".join(sorted(judges)) or None,
        score=next(iter(scores.values()), None),
        duration=case.completion_time,
        hash=digest([case.question, case.expected_output]),
        file=file,
    )
    return Row(trial, scores)
