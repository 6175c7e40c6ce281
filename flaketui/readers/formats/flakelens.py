"""A flakelens report, which holds counts and no trials."""

from collections.abc import Iterator
from typing import Annotated

import msgspec

from flaketui.model.text import clip
from flaketui.model.trial import Trial
from flaketui.model.words import some_of
from flaketui.readers.parsing import json_text
from flaketui.readers.parsing.json_text import Part, shaped
from flaketui.readers.reader import TrialBatch
from flaketui.readers.source import RUN_AGAIN, Source

NAME = "flakelens"
JSON_KEYS = ("runs_per_case",)
_ERRORS_LISTED = 3
_Count = Annotated[int, msgspec.Meta(ge=0)]


class _Case(Part):
    id: str | int
    passes: _Count
    runs: _Count
    failed_checks: dict[str, _Count] = msgspec.field(default_factory=dict)
    errors: list[str] = msgspec.field(default_factory=list)


class _Report(Part):
    cases: list[_Case]


def recognises(source: Source) -> bool:
    """Our own JSON report has the same keys and more. Reading it would count trials twice."""
    document = json_text.peek(source)
    return (
        isinstance(document, dict)
        and {"runs_per_case", "cases"} <= document.keys()
        and not {"version", "warnings"} <= document.keys()
    )


def read(source: Source) -> Iterator[TrialBatch]:
    report = shaped(source, json_text.document(source), _Report, NAME)
    trials: list[Trial] = []
    unsure = []
    for case in report.cases:
        source.count_trials(case.runs)
        not_passed, listed = case.runs - case.passes, len(case.errors)
        if not_passed < listed:
            place = f'case "{clip(str(case.id), 60)}"'
            raise source.error("its counts do not add up", RUN_AGAIN, place)
        errors = listed
        if listed >= _ERRORS_LISTED:  # the list is cut, but every failure failed some check
            errors = max(listed, not_passed - sum(case.failed_checks.values()))
            if not_passed - errors > max(case.failed_checks.values(), default=0):
                unsure.append(str(case.id))
        trials += _trials(case, not_passed - errors, errors)
    if unsure:
        source.notes.append(
            f"flakelens lists only three errors, so some failures may be errors: {some_of(unsure)}."
        )
    yield TrialBatch(source.new_run(), trials)


def _trials(case: _Case, failures: int, errors: int) -> Iterator[Trial]:
    """Make up trials that have the case's counts."""
    name = str(case.id)
    yield from [Trial(name, "pass", checks=dict.fromkeys(case.failed_checks, True))] * case.passes
    for number in range(failures):
        # Which checks failed together is not recorded, so they are dealt out in turn.
        checks, dealt = {}, 0
        for check, times in case.failed_checks.items():
            checks[check] = (number - dealt) % failures >= times
            dealt += times
        yield Trial(name, "fail", checks=checks)
    for number in range(errors):
        message = case.errors[number] if number < len(case.errors) else None
        message = message or "flakelens kept no message for this error."
        yield Trial(name, "error", message=message, error_kind="provider")
