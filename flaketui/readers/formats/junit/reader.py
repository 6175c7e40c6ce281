"""JUnit XML. A file is one run, and only its elements are trials: its totals are often wrong."""

import re
from collections.abc import Iterator
from datetime import datetime
from xml.etree.ElementTree import Element

from flaketui.fileio.hashing import digest
from flaketui.model.run import Run
from flaketui.model.trial import Trial
from flaketui.readers.formats.junit.ctest import CTestSuite
from flaketui.readers.formats.junit.dotnet import DotNetSuite
from flaketui.readers.formats.junit.go import GoSuite
from flaketui.readers.formats.junit.jest import JestSuite
from flaketui.readers.formats.junit.mocha import ROOT_SUITE, MochaSuite
from flaketui.readers.formats.junit.node import NodeSuite
from flaketui.readers.formats.junit.phpunit import PhpUnitSuite
from flaketui.readers.formats.junit.playwright import PlaywrightSuite
from flaketui.readers.formats.junit.pytest import PytestSuite
from flaketui.readers.formats.junit.rspec import RSpecSuite
from flaketui.readers.formats.junit.suite import FAILURES, JUnitSuite, shows_a_failure
from flaketui.readers.formats.junit.summary import SummarySuite
from flaketui.readers.formats.junit.vitest import VitestSuite
from flaketui.readers.formats.junit.xmlrunner import XmlRunnerSuite
from flaketui.readers.naming.id_collisions import with_files_as_suites
from flaketui.readers.naming.repeats import without_addresses
from flaketui.readers.parsing import xml_text
from flaketui.readers.reader import TrialBatch
from flaketui.readers.source import COUNTED_ONCE, RUN_AGAIN, Source, time_if_any

NAME = "JUnit XML"
JSON_KEYS = ()
_SUITES = ("testsuites", "testsuite")
_WITHOUT_TESTS = {"testcase", "properties", "system-out", "system-err", *FAILURES}
_NAMED_ZONE = re.compile(r"(\d{4}-[\d:.T -]+\d) ?[A-Z]{2,5}([+-][\d:]+)?")
# The first that claims a suite reads it.
_DIALECTS: tuple[type[JUnitSuite], ...] = (
    SummarySuite,
    JestSuite,
    VitestSuite,
    MochaSuite,
    NodeSuite,
    PytestSuite,
    PlaywrightSuite,
    GoSuite,
    RSpecSuite,
    PhpUnitSuite,
    XmlRunnerSuite,
    DotNetSuite,
    CTestSuite,
    JUnitSuite,
)


def recognises(source: Source) -> bool:
    return xml_text.root_tag(source) in _SUITES


def read(source: Source) -> Iterator[TrialBatch]:
    root = xml_text.parse(source)
    if root.tag not in _SUITES:
        raise source.error("its root is not <testsuites> or <testsuite>", RUN_AGAIN)
    run = source.new_run()
    trials: list[Trial] = []
    writes_tests_once = False
    for suite in _suites(source, run, root):
        run.time = run.time or _time(suite.element.get("timestamp"))
        own = suite.trials() + suite.own_failure()
        if isinstance(suite, SummarySuite):
            trials += own
        elif _is_copy(suite, own):
            source.notes.append(COUNTED_ONCE)
        else:
            _check_totals(suite, own)
            trials += without_addresses(own)
        writes_tests_once |= suite.writes_tests_once
    if root.get("name", "").lower().startswith("promptfoo"):
        source.notes.append(
            "promptfoo's JUnit export does not say which rows repeat one test. "
            "Give flaketui its JSON: promptfoo eval -o results.json"
        )
    yield TrialBatch(run, with_files_as_suites(source, trials, writes_tests_once))


def _time(text: str | None) -> datetime | None:
    """Parse a timestamp. A zone's name is ambiguous, so such a time is read as UTC."""
    time = time_if_any(text)
    if time or not text:
        return time
    if named := _NAMED_ZONE.fullmatch(text):  # TestNG: 2026-12-13T09:00:00 CET
        return time_if_any(named[1] + (named[2] or ""))
    from email.utils import parsedate_to_datetime

    try:  # Mocha: Fri, 25 Dec 2026 08:39:18 GMT
        return time_if_any(parsedate_to_datetime(text).isoformat())
    except (ValueError, OverflowError):
        return None


def _suites(source: Source, run: Run, root: Element) -> Iterator[JUnitSuite]:
    """Yield every element that could hold testcases, in the file's order."""
    waiting: list[tuple[Element, str, tuple[str, ...], int]] = [(root, "", (), 1)]
    spec_file = None
    while waiting:
        element, name, titles, depth = waiting.pop()
        source.require_depth(depth, "suites")
        name = element.get("name") or name
        if element.tag == "testsuite":
            titles = (*titles, element.get("name", ""))
        if name == ROOT_SUITE:  # Cypress names the spec here, and on no suite after it.
            spec_file = element.get("file")
        testcases = element.findall("testcase")
        if len(testcases) < len(element):
            inner = [each for each in element if each.tag not in _WITHOUT_TESTS]
            waiting += [(child, name, titles, depth + 1) for child in reversed(inner)]
        dialect = next(each for each in _DIALECTS if each.is_its_dialect(root, element))
        file = element.get("file") or spec_file
        yield dialect(source, run, root, element, name, titles, file, testcases)


def _is_copy(suite: JUnitSuite, trials: list[Trial]) -> bool:
    """Say whether the suite was read before: with the same time, durations and results."""
    given = suite.element.attrib
    seconds = sum([trial.duration or 0 for trial in trials]) if given.get("timestamp") else 0
    if not seconds > 0:
        return False
    others = [(trial.case, trial.outcome) for trial in trials if trial.outcome != "pass"]
    facts = [given.get(key) for key in ("name", "timestamp", "hostname", "file")]
    return suite.source.repeats(digest([facts, seconds, len(trials), trials[0].case, others]))


def _check_totals(suite: JUnitSuite, trials: list[Trial]) -> None:
    """Mark the run as incomplete if a suite counts failures that it does not show."""
    element = suite.element
    counts = (element.get(key, "") for key in ("failures", "errors"))
    claimed = sum(float(each) for each in counts if each.isdecimal())
    if claimed <= sum(trial.outcome == "fail" for trial in trials if claimed):
        return
    shown = sum(map(shows_a_failure, element.iter()))
    # Runners disagree on how the totals of nested suites add up.
    is_nested = element.find("testsuite") is not None
    if shown < claimed and not (is_nested and shown):
        suite.mark_incomplete("its totals count a failure that none of its testcases shows")
