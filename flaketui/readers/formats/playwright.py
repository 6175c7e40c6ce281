"""Playwright's JSON report. Each attempt is a trial, and each project a variant."""

import re
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from flaketui.model.failure import Failure
from flaketui.model.trial import Shard, Trial
from flaketui.readers.formats.junit.playwright import NEVER_RAN
from flaketui.readers.formats.junit.suite import stopped_early
from flaketui.readers.naming.id_collisions import with_files_as_suites
from flaketui.readers.naming.repeats import as_attempts, without_addresses
from flaketui.readers.parsing import json_text
from flaketui.readers.parsing.failures import as_fields, joined, parse_failure
from flaketui.readers.parsing.json_text import CamelPart, shaped
from flaketui.readers.reader import TrialBatch
from flaketui.readers.source import Source, time_if_any

NAME = "Playwright JSON"
JSON_KEYS = ("forbidOnly", "expectedStatus")
_OUTSIDE_TESTS = "playwright::(outside any test)"
# Playwright lists these among its errors, though they only say that it stopped.
_STOP = re.compile(r"Testing stopped early after|Timed out waiting \S+ for the (entire )?test ")
_Status = Literal["passed", "failed", "timedOut", "skipped", "interrupted"]


class _Error(CamelPart):
    message: str | None = None
    stack: str | None = None
    value: str | None = None  # what was thrown, if that was no Error


class _Result(CamelPart):
    status: _Status = "interrupted"  # It has none if the run ended first.
    duration: float | None = None
    error: _Error | None = None
    errors: list[_Error] = msgspec.field(default_factory=list)
    stdout: list[dict[str, str]] = msgspec.field(default_factory=list)
    start_time: str | None = None


class _Test(CamelPart):
    results: list[_Result]
    expected_status: _Status = "passed"
    project_name: str = ""


class _Spec(CamelPart):
    title: str
    tests: list[_Test]


class _Suite(CamelPart):
    title: str
    specs: list[_Spec] = msgspec.field(default_factory=list)
    suites: list[Any] = msgspec.field(default_factory=list)  # shaped once their depth is known


class _Stats(CamelPart):
    start_time: str | None = None
    duration: float = 0
    unexpected: int = 0


class _Shard(CamelPart):
    current: int
    total: int


class _Config(CamelPart):
    shard: _Shard | None = None


class _Report(CamelPart):
    config: _Config
    suites: list[Any]
    errors: list[_Error] = msgspec.field(default_factory=list)
    stats: _Stats = msgspec.field(default_factory=_Stats)


def recognises(source: Source) -> bool:
    document = json_text.peek(source)
    return (
        isinstance(document, dict)
        and isinstance(document.get("config"), dict)
        and "suites" in document
        and ("errors" in document or "projects" in document["config"])
    )


def read(source: Source) -> Iterator[TrialBatch]:
    report = shaped(source, json_text.document(source), _Report, "Playwright")
    run = source.new_run()
    if shard := report.config.shard:
        run.shard = Shard(shard.current, shard.total, of="")
    trials: list[Trial] = []
    starts = [report.stats.start_time]
    for (file, *titles), test in _tests(source, report.suites, ()):
        case = f"{file}::{' › '.join(filter(None, titles))}"
        trials += _attempts(test, Trial(case, "skip", test.project_name, file=file))
        starts += [each.start_time for each in test.results[:1]]
        if _never_ended(test):
            run.stopped_early = stopped_early(source, NEVER_RAN)
    for failure in map(_failure, report.errors):
        if _STOP.match(failure.message or ""):
            run.stopped_early = stopped_early(source, str(failure.message).rstrip("."))
        else:
            trials.append(Trial(_OUTSIDE_TESTS, "fail", not_a_test=True, **as_fields(failure)))
    if report.stats.unexpected and all(trial.outcome != "fail" for trial in trials):
        run.incomplete = source.incomplete("its totals have failures, and its tests have none")
    run.time = min(filter(None, map(time_if_any, starts)), default=None)
    source.run_seconds = report.stats.duration / 1000
    yield TrialBatch(run, with_files_as_suites(source, without_addresses(trials), False))


def _tests(
    source: Source, suites: list[Any], titles: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], _Test]]:
    """Yield each test of each project with its titles, of which the first is its file."""
    source.require_depth(len(titles), "suites")
    for suite in shaped(source, suites, list[_Suite], "Playwright"):
        for spec in suite.specs:
            yield from (((*titles, suite.title, spec.title), test) for test in spec.tests)
        yield from _tests(source, suite.suites, (*titles, suite.title))


def _never_ended(test: _Test) -> bool:
    statuses = {result.status for result in test.results}
    never_began = statuses <= {"skipped"} and test.expected_status != "skipped"
    return never_began or "interrupted" in statuses


def _attempts(test: _Test, skipped: Trial) -> list[Trial]:
    """In a serial group, a test is skipped until the one before it passes. That is no attempt."""
    results = [result for result in test.results if result.status != "skipped"]
    return as_attempts([_attempt(each, test, skipped) for each in results]) or [skipped]


def _attempt(result: _Result, test: _Test, skipped: Trial) -> Trial:
    if result.status == "interrupted":
        message = "The run ended before this test did."
        return replace(skipped, outcome="error", error_kind="stopped_early", message=message)
    trial = replace(
        skipped,
        outcome="pass",
        duration=None if result.duration is None else result.duration / 1000,
        output="".join(each.get("text", "") for each in result.stdout).strip() or None,
    )
    if result.status == test.expected_status:
        return trial
    if result.status == "passed":
        if test.expected_status == "skipped":
            return trial
        return replace(trial, outcome="fail", message="Expected to fail, but passed.")
    errors = result.errors or [result.error or _Error()]
    return replace(trial, outcome="fail", **as_fields(joined([_failure(e) for e in errors])))


def _failure(error: _Error) -> Failure:
    """A timeout names no type. JUnit calls it an Error, and `fails_with` has to match both."""
    failure = parse_failure(error.stack or error.message or error.value)
    return failure._replace(type=failure.type or "Error") if failure.message else failure
