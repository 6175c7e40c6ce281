"""A DeepEval test run."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from flaketui.fileio.hashing import digest
from flaketui.model.transcript import as_transcript, call_in, messages_in, transcript_of_calls
from flaketui.model.trial import Trial
from flaketui.readers.naming.case_names import disambiguated, made_from, name_from, numbered
from flaketui.readers.naming.repeats import numbered_repeats
from flaketui.readers.parsing import json_text
from flaketui.readers.parsing.json_text import CamelPart, as_text, shaped
from flaketui.readers.reader import TrialBatch
from flaketui.readers.scoring import ScoredTrial, outcome_of, scored_batch
from flaketui.readers.source import Source

NAME = "DeepEval"
JSON_KEYS = ("testCases", "conversationalTestCases", "metricsData", "testFile")
_NAMED_BY_PLACE = re.compile(r"(conversational_)?test_case_\d+")
_PARAMETER_BY_PLACE = re.compile(r"(?<=[\[-])(?:test_case|golden|case)\d+(?=[\]-])")


class _Grade(CamelPart):
    """The verdict of a metric, of a classifier or of the judge of a test's expectations."""

    name: str = "Expectations"
    success: bool | None = None
    score: float | None = None
    threshold: float | None = None
    strict_mode: bool | None = None
    flaky: bool | None = None  # such a metric does not decide its test, even when it errors
    reason: str | None = None
    error: str | None = None
    evaluation_model: str | None = None

    @property
    def value(self) -> float | None:
        if self.error:
            return None
        if self.score is None and self.success is not None:
            return float(self.success)
        return self.score

    @property
    def is_lower_better(self) -> bool:
        """Whether the verdict shows that the threshold is a maximum, as Hallucination's was."""
        if self.error or self.score is None or self.threshold is None or self.success is None:
            return False
        if self.score == self.threshold:
            return bool(self.strict_mode) and self.threshold == 0
        return self.success == (self.score < self.threshold)


class _Case(CamelPart):
    name: str
    success: bool | None = None
    input: Any = None
    scenario: Any = None
    actual_output: Any = None
    expected_output: Any = None
    metrics_data: list[_Grade] | None = None
    classifications: list[_Grade] | None = None
    expectations_data: _Grade | None = None
    tools_called: list[dict[str, Any]] | None = None
    expected_tools: list[dict[str, Any]] | None = None
    expected_outcome: Any = None
    retrieval_context: Any = None
    turns: list[dict[str, Any]] | None = None
    completion_time: float | None = None
    input_token_count: int | None = None
    output_token_count: int | None = None
    token_cost: float | None = None

    @property
    def question(self) -> Any:
        return self.input or self.scenario or (self.turns and self.turns[0].get("content"))

    @property
    def expected(self) -> Any:
        wanted = self.expected_output if self.expected_outcome is None else self.expected_outcome
        if not self.expected_tools:
            return wanted
        calls = [call._asdict() for call in map(call_in, self.expected_tools) if call]
        return {"tool_calls": calls} | ({"output": wanted} if wanted else {})

    @property
    def documents(self) -> Any:
        """What was retrieved. DeepEval's own `context` is what should have been."""
        by_turn = (turn.get("retrievalContext") for turn in self.turns or [])
        every = [text for each in by_turn if isinstance(each, list) for text in each]
        return every or self.retrieval_context

    @property
    def transcript(self) -> Any:
        if not self.turns:
            return transcript_of_calls(self.input, self.tools_called or [], self.actual_output)
        turns = [turn | {"tool_calls": turn.get("toolsCalled")} for turn in self.turns]
        return as_transcript(messages_in(turns))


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


def read(source: Source) -> Iterator[TrialBatch]:
    document = json_text.document(source)
    report = shaped(source, document.get("testRunData", document), _Run, NAME)
    cases = [*report.test_cases, *report.conversational_test_cases]
    repeats, missing = _repeats(cases)
    names = [_name(repeats.get(case.name, case.name), case) for case in cases]
    names = disambiguated(names, [name_from(case.question) for case in cases])
    run = source.new_run()
    run.names_from_inputs = made_from(names, [case.question for case in cases])
    if missing:
        how = f"it lacks {missing:,} of its repeats, as DeepEval leaves out trials whose app raised"
        run.incomplete = source.incomplete(how)
    rows = [_row(case, name, report.test_file) for case, name in zip(cases, names, strict=True)]
    yield scored_batch(source, run, rows)


def _repeats(cases: list[_Case]) -> tuple[dict[str, str], int]:
    """Return the case that each numbered repeat belongs to, and how many repeats are missing.

    Since some may be missing, repeats are known by one input that comes under several numbers.
    """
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
    """Replace the numbers that DeepEval gives to unnamed cases with their content."""
    content = name_from(case.question)
    if not name or _NAMED_BY_PLACE.fullmatch(name):
        return content
    return _PARAMETER_BY_PLACE.sub(lambda _: content, name)


def _row(case: _Case, name: str, file: str | None) -> ScoredTrial:
    every = [*(case.metrics_data or []), *(case.classifications or []), case.expectations_data]
    grades: dict[str, _Grade] = numbered((each.name, each) for each in every if each)
    deciding = {key: each for key, each in grades.items() if not each.flaky}
    errors = [f"{key}: {each.error}" for key, each in deciding.items() if each.error]
    checks = {
        key: each.success
        for key, each in deciding.items()
        if not each.error and each.success is not None
    }
    outcome = outcome_of(checks, grader_failed=bool(errors))
    if not errors and case.success is not None:
        outcome = "pass" if case.success else "fail"
    judges = {each.evaluation_model for each in grades.values() if each.evaluation_model}
    turns = [f"{turn.get('role')}: {turn.get('content')}" for turn in case.turns or []]
    trial = Trial(
        name,
        outcome,
        output="\n".join(turns) if turns else as_text(case.actual_output),
        checks=checks or None,
        reasons={key: each.reason for key, each in grades.items() if each.reason} or None,
        tools=tuple(str(tool.get("name")) for tool in case.tools_called or []) or None,
        judge=", ".join(sorted(judges)) or None,
        scores={key: each.value for key, each in grades.items()} or None,
        duration=case.completion_time,
        input_tokens=case.input_token_count,
        output_tokens=case.output_token_count,
        cost=case.token_cost,
        hash=digest([case.question, case.expected_output]),
        file=file,
        input=case.question or None,
        expected=case.expected,
        context=case.documents,
        transcript=case.transcript,
    )
    if outcome == "error":
        trial = replace(trial, error_kind="judge", message="\n".join(errors))
    elif case.success is None and not checks:
        trial = replace(trial, outcome="skip", message="No metric decides this test.")
    return ScoredTrial(
        trial, lower_is_better={key for key, each in grades.items() if each.is_lower_better}
    )
