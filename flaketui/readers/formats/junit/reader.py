"""JUnit XML. A file is one run, and only its elements count: its totals are often wrong."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import NamedTuple
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from flaketui.fileio import limits
from flaketui.model.results import Run
from flaketui.model.trial import Trial
from flaketui.readers import id_collisions, xml_text
from flaketui.readers.formats.junit import (
    junit_case,
    junit_node,
    junit_own,
    junit_pytest,
    junit_scripts,
)
from flaketui.readers.formats.junit.junit_case import FAILURES, seconds
from flaketui.readers.formats.junit.junit_scripts import Runner
from flaketui.readers.reader import Batch
from flaketui.readers.repeats import with_retries_marked
from flaketui.readers.source import RUN_AGAIN, Source, time_if_any

NAME = "JUnit XML"
JSON_KEYS = ()
_SUITES = ("testsuites", "testsuite")
_WITHOUT_TESTS = {"properties", "system-out", "system-err", *FAILURES}
_GO_PANIC = re.compile(r"\ngoroutine \d+ \[running\]:\ntesting\.")


def recognises(source: Source) -> bool:
    return xml_text.root_tag(source) in _SUITES


def read(source: Source) -> Iterator[Batch]:
    root = xml_text.parse(source)
    if root.tag not in _SUITES:
        raise source.error("its root is not <testsuites> or <testsuite>", RUN_AGAIN)
    run, runner = source.new_run(), junit_scripts.runner_of(root)
    junit_scripts.tidy(root, runner)
    trials: list[Trial] = []
    spec = None
    for suite, name, testcases, failures in _suites(source, root):
        run.time = run.time or _time(suite.get("timestamp"))
        if name == "Root Suite":  # Cypress names the spec here, and on no suite after it
            spec = suite.get("file")
        if properties := junit_own.properties_of(suite):
            trials += junit_own.trials_in(source, run, suite, properties)
            continue
        read_suite = partial(_trials, source, run, testcases, name, suite.get("file") or spec)
        is_pytest = not runner and junit_pytest.wrote(root, suite)
        written = (
            junit_pytest.fixed(source, suite, testcases, read_suite) if is_pytest else read_suite()
        )
        if runner or is_pytest:
            trials += written
        elif project := junit_scripts.playwright_project(root, suite, testcases):
            trials += [replace(each, variant=project, file=each.file or name) for each in written]
        elif not source.counted and len({each.case for each in written}) < len(written):
            trials += with_retries_marked(written)
        else:
            trials += written
        if failures:
            said = junit_case.message(failures)
            trials.append(Trial(name or "suite", "fail", message=said, not_a_test=True))
    if runner == "node" and junit_node.hides_a_failure(source, root):
        run.incomplete = source.incomplete("a test with subtests failed, and it does not say which")
    _note_namesakes(source, run, runner, trials)
    if not source.is_summary:
        _note_what_is_lost(source, root, trials)
    yield Batch(run, trials)


def _time(text: str | None) -> datetime | None:
    if text and text.endswith(" GMT"):  # Mocha's: Fri, 25 Dec 2026 08:39:18 GMT
        from email.utils import parsedate_to_datetime

        try:
            text = parsedate_to_datetime(text).isoformat()
        except (ValueError, OverflowError):
            return None
    return time_if_any(text)


class _Suite(NamedTuple):
    element: Element
    name: str  # its own, or that of the nearest suite around it
    testcases: list[Element]
    failures: list[Element]  # outside any testcase


def _suites(source: Source, root: Element) -> Iterator[_Suite]:
    waiting = [(root, "", 1)]
    while waiting:
        suite, outer_name, depth = waiting.pop()
        if depth > limits.NESTING:
            problem = f"its suites nest deeper than the limit of {limits.NESTING}"
            raise source.error(problem, "Check what wrote it.")
        name, testcases = suite.get("name") or outer_name, suite.findall("testcase")
        others = [] if len(testcases) == len(suite) else [e for e in suite if e.tag != "testcase"]
        yield _Suite(suite, name, testcases, [each for each in others if each.tag in FAILURES])
        inner = [each for each in others if each.tag not in _WITHOUT_TESTS]
        waiting += [(child, name, depth + 1) for child in reversed(inner)]


def _trials(
    source: Source, run: Run, testcases: list[Element], suite_name: str, suite_file: str | None
) -> list[Trial]:
    trials: list[Trial] = []
    for testcase in testcases:
        given = testcase.attrib
        name = given.get("name", "")
        case = f"{given.get('classname') or suite_name}::{name}"
        file = given.get("file") or suite_file
        if name and not len(testcase) and given.get("status", "run") == "run":
            # A bare pass, as nearly every testcase is, so it takes the short way.
            try:
                duration: float | None = float(given["time"])
            except (KeyError, ValueError):
                duration = seconds(given.get("time"))
            trials.append(Trial(case, "pass", duration=duration, file=file))
        elif name or junit_case.is_something(testcase):
            attempts = junit_case.attempts(source, testcase, case, file)
            if _GO_PANIC.search(attempts[-1].message or ""):
                run.incomplete = source.incomplete("a panic ended a package's tests early")
            trials += attempts
        else:  # pytest names a testcase when it ends
            run.incomplete = source.incomplete("the runner was stopped in the middle of a test")
    return trials


def _note_namesakes(source: Source, run: Run, runner: Runner | None, trials: list[Trial]) -> None:
    if not (runner or [trial for trial in trials if trial.file]):
        return  # other runners' ids say where a test is, and may be repeated
    files = {trial.case: trial.file for trial in trials}
    shared = id_collisions.in_one_report(trials, not runner) if len(files) < len(trials) else []
    if earlier := source.earlier_reports.namesakes(files, run.time):
        shared += set(earlier).difference(trial.case for trial in trials if trial.not_a_test)
    if shared:
        source.notes.append(id_collisions.warning(shared, is_jest=runner == "jest"))


def _note_what_is_lost(source: Source, root: Element, trials: list[Trial]) -> None:
    if root.get("name", "").lower().startswith("promptfoo"):
        source.notes.append(
            "promptfoo's JUnit export does not say which rows repeat one test. "
            "Give flaketui its JSON: promptfoo eval -o results.json"
        )
    if any(trial.outcome == "fail" for trial in trials):
        return
    claims = (
        each.get(key, "") for each in root.iter("testsuite") for key in ("failures", "errors")
    )
    if any(claim.isdecimal() and claim.strip("0") for claim in claims):
        source.notes.append("Its totals claim a failure that none of its testcases shows.")
