"""The JSON report of Jest, and that of Vitest, which has the same shape."""

import textwrap
from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from flaketui.fileio import limits
from flaketui.model.failure import Failure
from flaketui.model.trial import Trial
from flaketui.readers.formats.junit.suite import JEST_LOAD_FAILURE, stopped_early
from flaketui.readers.naming.id_collisions import with_files_as_suites
from flaketui.readers.naming.project_paths import Place, places_of
from flaketui.readers.naming.repeats import as_attempts, numbered_apart, without_addresses
from flaketui.readers.parsing import json_text
from flaketui.readers.parsing.colours import without_colours
from flaketui.readers.parsing.failures import as_fields, joined, parse_failure
from flaketui.readers.parsing.json_text import CamelPart, shaped
from flaketui.readers.reader import TrialBatch
from flaketui.readers.source import Source, time_from_milliseconds

NAME = "Jest and Vitest JSON"
JSON_KEYS = ("numFailedTestSuites", "numTotalTestSuites", "assertionResults")
_JEST_HOOK = "Test execution failure: could be caused by test hooks like 'afterAll'."
_UNTOLD = "This file failed outside its tests, as in a hook. The JSON report does not say how."
_Titles = Annotated[list[str], msgspec.Meta(max_length=limits.NESTING)]


class _Test(CamelPart):
    # "error" is no test: jest-junit adds such an entry for a file that did not load.
    status: Literal["passed", "failed", "pending", "skipped", "todo", "disabled", "error"]
    title: str = ""
    ancestor_titles: _Titles = msgspec.field(default_factory=list)
    duration: float | None = None
    failure_messages: list[str | None] | None = None
    invocations: Annotated[int, msgspec.Meta(ge=0)] | None = None
    retry_reasons: list[str] | None = None


class _File(CamelPart):
    name: str
    assertion_results: list[_Test]
    status: str = ""
    message: str | None = None
    end_time: float | None = None


class _Report(CamelPart):
    test_results: list[_File]
    success: bool = True
    start_time: float | None = None
    num_total_test_suites: int = 0
    num_failed_test_suites: int = 0
    num_total_tests: int = 0
    was_interrupted: bool = False


def recognises(source: Source) -> bool:
    document = json_text.peek(source)
    return isinstance(document, dict) and {"testResults", "numTotalTests"} <= document.keys()


def read(source: Source) -> Iterator[TrialBatch]:
    document = json_text.document(source)
    is_jest = "wasInterrupted" in document or "numRuntimeErrorTestSuites" in document
    report = shaped(source, document, _Report, "Jest" if is_jest else "Vitest")
    files = report.test_results
    places = places_of(source, [file.name for file in files], "jest" if is_jest else "vitest")
    trials: list[Trial] = []
    for file, place in zip(files, places, strict=True):
        own = _jest_file(source, file, place) if is_jest else _vitest_file(file, place)
        trials += without_addresses(numbered_apart(own))
    run = source.new_run()
    run.time = time_from_milliseconds(report.start_time)
    end = max((file.end_time or 0 for file in files), default=0)
    source.run_seconds = (end - (report.start_time or end)) / 1000
    if how := _early_stop(report, is_jest):
        run.stopped_early = stopped_early(source, how)
    elif how := _gap(report, trials, is_jest):
        run.incomplete = source.incomplete(how)
    yield TrialBatch(run, with_files_as_suites(source, trials, False))


def _jest_file(source: Source, file: _File, place: Place) -> list[Trial]:
    trials = []
    for test in file.assertion_results:
        if test.status == "error":
            continue
        retries = max((test.invocations or 1) - 1, 0)
        source.count_trials(retries)
        # Jest keeps these only with `logErrorsBeforeRetry`.
        earlier = [parse_failure(reason) for reason in (test.retry_reasons or [])[:retries]]
        earlier += [Failure()] * (retries - len(earlier))
        name = " ".join([*test.ancestor_titles, test.title]).lstrip()
        trials += _attempts(test, name, place, earlier, _failures(test))
    before, heading, said = without_colours(file.message or "").partition(JEST_LOAD_FAILURE)
    if file.status == "failed" and (heading or not _has_failed_test(file)):
        case = f"{place.name}::{_JEST_HOOK}" if trials else f"{JEST_LOAD_FAILURE}::{place.name}"
        trials.append(_outside_tests(case, place, textwrap.dedent(said or before)))
    return trials


def _vitest_file(file: _File, place: Place) -> list[Trial]:
    """Vitest does not count attempts, but a test keeps the errors of them all."""
    trials = []
    for test in file.assertion_results:
        failures = _failures(test)
        earlier, last = [], failures  # Different errors may all be soft assertions of one attempt.
        if test.status == "passed":
            earlier, last = failures, []
        elif test.status == "failed" and len(set(failures)) == 1:
            earlier, last = failures[:-1], failures[-1:]
        name = " > ".join([*filter(None, test.ancestor_titles), test.title])
        trials += _attempts(test, name, place, earlier, last)
    if file.status == "failed" and (file.message or not _has_failed_test(file)):
        trials.append(_outside_tests(f"{place.name}::{place.name}", place, file.message or ""))
    return trials


def _failures(test: _Test) -> list[Failure]:
    return [parse_failure(text) for text in test.failure_messages or ()]


def _has_failed_test(file: _File) -> bool:
    return any(test.status == "failed" for test in file.assertion_results)


def _attempts(
    test: _Test, name: str, place: Place, earlier: list[Failure], last: list[Failure]
) -> list[Trial]:
    """Return a trial for each earlier failure, and one for the attempt that the report tells of."""
    failed = Trial(f"{place.name}::{name}", "fail", file=place.file)
    final = replace(failed, duration=None if test.duration is None else test.duration / 1000)
    if test.status in ("failed", "error"):
        final = replace(final, **as_fields(joined(last or [Failure()])))
    else:
        final = replace(final, outcome="pass" if test.status == "passed" else "skip")
    return as_attempts([*(replace(failed, **as_fields(each)) for each in earlier), final])


def _outside_tests(case: str, place: Place, text: str) -> Trial:
    failure = parse_failure(text.strip() or _UNTOLD)
    return Trial(case, "fail", file=place.file, not_a_test=True, **as_fields(failure))


def _early_stop(report: _Report, is_jest: bool) -> str | None:
    if report.was_interrupted:
        return "Jest was interrupted"
    ran, planned = len(report.test_results), report.num_total_test_suites
    if is_jest and ran < planned:
        return f"Jest ran {ran:,} of {planned:,} files"
    if is_jest:  # To Jest, "pending" is a skip that was meant.
        return None
    for file in report.test_results:
        # A file that Vitest never came to has "passed", with no tests.
        is_unopened = file.status == "passed" and not file.assertion_results and not report.success
        if is_unopened or any(test.status == "pending" for test in file.assertion_results):
            return "Vitest left tests pending"
    return None


def _gap(report: _Report, trials: list[Trial], is_jest: bool) -> str | None:
    """Return how the totals show that something is missing, if they do."""
    files = report.test_results
    if report.num_total_tests > sum(len(file.assertion_results) for file in files):
        return "its totals count tests that it does not list"
    if any(trial.not_a_test for trial in trials):
        return None
    if trials and not report.success and not any(map(_has_failed_test, files)):
        return "it says that the run failed, and none of its tests did"
    if not is_jest and report.num_failed_test_suites > sum(map(_suites_with_failures, files)):
        return "it counts a failed describe, as after a hook, that only --reporter=junit shows"
    return None


def _suites_with_failures(file: _File) -> int:
    """Count the file and its `describe` blocks, as Vitest does, where they hold a failed test."""
    suites = set()
    for test in file.assertion_results:
        if test.status == "failed":
            titles = tuple(test.ancestor_titles)
            suites |= {titles[:depth] for depth in range(len(titles) + 1)}
    return len(suites)
