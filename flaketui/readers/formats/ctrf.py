"""CTRF, the Common Test Report Format."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from flaketui.model.text import clip
from flaketui.model.trial import Outcome, Trial
from flaketui.readers.formats.junit.playwright import MEANT_SKIPS, NEVER_RAN
from flaketui.readers.formats.junit.suite import SETUP_PHRASE, is_script, stopped_early
from flaketui.readers.naming.id_collisions import with_files_as_suites
from flaketui.readers.naming.repeats import (
    as_attempts,
    numbered_apart,
    with_repeats_joined,
    without_addresses,
)
from flaketui.readers.parsing import json_text
from flaketui.readers.parsing.failures import as_fields, parse_failure
from flaketui.readers.parsing.json_text import CamelPart, as_text, shaped
from flaketui.readers.reader import TrialBatch
from flaketui.readers.source import RUN_AGAIN, Source, time_from_milliseconds, time_if_any

NAME = "CTRF"
JSON_KEYS = ("reportFormat", "specVersion", "retryAttempts", "rawStatus")
_STATUSES: dict[str, Outcome] = {
    "passed": "pass",
    **dict.fromkeys(("failed", "timedout"), "fail"),
    **dict.fromkeys(("skipped", "pending"), "skip"),
    **dict.fromkeys(("other", "interrupted"), "error"),
}
_NEVER_REPEAT = ("jest", "vitest", "mocha", "cypress")


class _Attempt(CamelPart):
    status: str
    duration: float | None = None
    message: str | None = None
    trace: str | None = None
    stdout: list[Any] | str | None = None


class _Test(_Attempt, kw_only=True):
    name: str
    suite: str | list[str] | None = None
    file_path: str | None = None
    browser: str | None = None
    device: str | None = None
    flaky: bool | None = None
    retries: Annotated[int, msgspec.Meta(ge=0)] | None = None
    retry_attempts: list[_Attempt] | None = None
    test_id: Any = None
    parameters: Any = None
    raw_status: Any = None
    extra: Any = None


class _Results(CamelPart):
    tests: list[_Test]
    tool: dict[str, Any] = msgspec.field(default_factory=dict)
    summary: dict[str, Any] = msgspec.field(default_factory=dict)
    environment: dict[str, Any] | None = None


class _Report(CamelPart):
    results: _Results
    timestamp: str | None = None


def recognises(source: Source) -> bool:
    document = json_text.peek(source)
    if not isinstance(document, dict):
        return False
    inner = document.get("results")
    return document.get("reportFormat") == "CTRF" or (
        isinstance(inner, dict) and "tool" in inner and ("tests" in inner or "summary" in inner)
    )


def read(source: Source) -> Iterator[TrialBatch]:
    document = json_text.document(source)
    report = shaped(source, document, _Report, "a CTRF reporter")
    tool, tests = str(report.results.tool.get("name")).lower(), report.results.tests
    run = source.new_run()
    run.time = time_from_milliseconds(report.results.summary.get("start"))
    run.time = run.time or time_if_any(report.timestamp)
    run.commit = as_text((report.results.environment or {}).get("commit")) or None
    failed = report.results.summary.get("failed")
    trials = []
    for test, (case, variant) in zip(tests, _identities(tests, tool), strict=True):
        trials += _attempts(source, test, tool, case, variant)
    trials = without_addresses(trials)
    if tool == "playwright" and any(map(_never_ran, tests)):
        run.stopped_early = stopped_early(source, NEVER_RAN)
    if isinstance(failed, int) and failed > 0 and all(t.outcome != "fail" for t in trials):
        run.incomplete = source.incomplete("its summary has failures, and its tests have none")
    if tool == "pytest":
        trials = with_repeats_joined(trials)
    elif tool in _NEVER_REPEAT and all(trial.file for trial in trials):
        trials = numbered_apart(trials)
    yield TrialBatch(run, with_files_as_suites(source, trials, tool in _NEVER_REPEAT))


def _attempts(source: Source, test: _Test, tool: str, case: str, variant: str) -> list[Trial]:
    listed = test.retry_attempts or []
    retries = test.retries
    if retries is None:  # the list may or may not end with the final attempt
        ends_with_final = bool(listed) and listed[-1].status == test.status == "passed"
        retries = len(listed) - ends_with_final
    if test.flaky and test.status == "passed":
        retries = max(retries, 1)
    source.count_trials(retries)
    earlier = listed[:retries]
    earlier += [_Attempt("failed")] * (retries - len(earlier))
    attempts = [*earlier, test]
    if tool == "playwright" and "fail" in (_annotations(test) or ()):
        final = replace(test, status=str(test.raw_status or test.status))
        attempts = [_against_expectation(each) for each in (*earlier, final)]
    trials = []
    for attempt in attempts:
        outcome = _STATUSES.get(attempt.status.lower())
        if outcome is None:
            problem = f'status cannot be "{clip(attempt.status, 60)}"'
            raise source.error(problem, RUN_AGAIN, f'test "{clip(test.name, 60)}"')
        lines = attempt.stdout if isinstance(attempt.stdout, list) else [attempt.stdout]
        trials.append(
            Trial(
                case,
                outcome,
                variant,
                output="\n".join((as_text(line) or "").rstrip("\n") for line in lines) or None,
                duration=None if attempt.duration is None else attempt.duration / 1000,
                file=test.file_path,
                not_a_test=outcome == "fail" and SETUP_PHRASE.search(test.name) is not None,
                **as_fields(parse_failure(attempt.trace or attempt.message, attempt.message)),
            )
        )
    return as_attempts(trials)


def _annotations(test: _Test) -> list[Any] | None:
    """Return the types of Playwright's annotations, or None if the report leaves them out."""
    annotations = test.extra.get("annotations") if isinstance(test.extra, dict) else None
    if not isinstance(annotations, list):
        return None
    return [each.get("type") for each in annotations if isinstance(each, dict)]


def _never_ran(test: _Test) -> bool:
    annotations = _annotations(test)
    if test.status != "skipped" or annotations is None:
        return False
    return not any(each in annotations for each in MEANT_SKIPS)


def _against_expectation(attempt: _Attempt) -> _Attempt:
    """Playwright fails a `test.fail()` that passes or times out, whatever its reporter says."""
    if attempt.status == "passed":
        return replace(attempt, status="failed", message="Expected to fail, but passed.")
    if attempt.status == "failed" and "Test timeout of" not in (attempt.message or ""):
        return replace(attempt, status="passed", message=None, trace=None)
    return attempt


def _identities(tests: list[_Test], tool: str) -> list[tuple[str, str]]:
    """Return each test's id and variant. Tests of one name get what tells them apart."""
    identities = [_identity(test, tool) for test in tests]
    groups: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for place, test in enumerate(tests):
        groups[identities[place], test.file_path].append(place)
    for places in groups.values():
        if len(places) == 1:
            continue
        details = [_parameters(tests[place]) for place in places]
        test_ids = [as_text(tests[place].test_id) or "" for place in places]
        if len(set(test_ids)) > len(set(details)):
            details = test_ids
        if len(set(details)) == 1:
            continue
        for place, detail in zip(places, details, strict=True):
            case, variant = identities[place]
            if detail:
                identities[place] = f"{case} [{detail}]", variant
    return identities


def _parameters(test: _Test) -> str:
    given = test.parameters if isinstance(test.parameters, dict) else {}
    return ", ".join(f"{name}={as_text(given[name])}" for name in sorted(given))


def _identity(test: _Test, tool: str) -> tuple[str, str]:
    suites = test.suite.split(" > ") if isinstance(test.suite, str) else test.suite or []
    spec = next((place for place, name in enumerate(suites) if is_script(name)), None)
    if tool == "playwright" and spec is not None:  # the same id as in its JUnit report
        title = " › ".join([*suites[spec + 1 :], test.name])
        return f"{suites[spec]}::{title}", "/".join(filter(None, suites[:spec]))
    case = "::".join(filter(None, (" > ".join(suites), test.name))) or "unnamed"
    return case, "/".join(filter(None, (test.browser, test.device)))
