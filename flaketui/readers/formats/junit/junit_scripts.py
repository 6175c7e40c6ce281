"""What Jest, Vitest, Mocha and Playwright do to a JUnit report."""

import contextlib
import json
from itertools import pairwise, takewhile
from typing import Literal
from xml.etree.ElementTree import Element

from flaketui.readers.formats.junit import junit_node
from flaketui.readers.formats.junit.junit_case import JEST_LOAD_FAILURE, is_script, mark_as_no_test

# Each of these writes a test once, however often it ran.
Runner = Literal["jest", "vitest", "mocha", "node"]

# A report's name can be set, but the order of its suites' attributes cannot.
_JEST = ["name", "errors", "failures", "skipped", "timestamp"]
_VITEST = ["name", "timestamp", "hostname", "tests", "failures", "errors", "skipped", "time"]
_MOCHA = ["name", "tests", "failures", "errors", "skipped", "timestamp", "time"]


def runner_of(root: Element) -> Runner | None:
    first = next(root.iter("testsuite"), root)
    name, attributes = root.get("name"), list(first.attrib)
    if name == "jest tests" or attributes[: len(_JEST)] == _JEST:
        return "jest"
    if name == "vitest tests" or attributes == _VITEST:
        return "vitest"
    if "Mocha Tests" in (name, first.get("name")) or first.get("name") == "Root Suite":
        return "mocha"
    if attributes == _MOCHA and first.get("timestamp", "").endswith(" GMT"):
        return "mocha"
    return "node" if junit_node.wrote(root) else None


def tidy(root: Element, runner: Runner | None) -> None:
    if runner == "node":
        junit_node.tidy(root)
    elif runner == "jest":
        for suite in root.iter("testsuite"):
            _tidy_jest(suite)
    elif runner == "vitest":
        for suite in root.iter("testsuite"):
            _mark_vitest_hooks(suite.findall("testcase"))


def _tidy_jest(suite: Element) -> None:
    testcases = suite.findall("testcase")
    for testcase in testcases:
        for key in ("classname", "name"):
            if testcase.get(key, "").startswith(" "):  # where a describe's title would end
                testcase.set(key, testcase.attrib[key].lstrip())
        for failure in testcase.findall("failure"):
            if (failure.text or "").startswith('{"'):  # a hook's error, as JSON
                with contextlib.suppress(ValueError, KeyError, RecursionError):
                    failure.text = str(json.loads(failure.text or "")["stack"])
    if len(testcases) == 2 and all(
        each.get("classname") == JEST_LOAD_FAILURE for each in testcases
    ):
        suite.remove(testcases[1])  # it is written as an error, and again as a failure


def _mark_vitest_hooks(testcases: list[Element]) -> None:
    """After a file's tests come the describes that failed, each under its own title."""
    last = list(takewhile(lambda each: each.find("failure") is not None, reversed(testcases)))
    paths = (each.get("name", "").split(" > ") for each in testcases if last)
    describes = {outer for path in paths for outer, _ in pairwise(path)}
    for testcase in last:
        is_empty = testcase.findall("failure")[0].get("message", "").startswith("No test found in")
        if is_empty or testcase.get("name") in describes:
            mark_as_no_test(testcase)


def playwright_project(root: Element, suite: Element, testcases: list[Element]) -> str | None:
    """Playwright keeps the project in `hostname`, where other runners keep the machine."""
    name = suite.get("name", "")
    if not is_script(name) or any(each.get("classname") != name for each in testcases):
        return None
    is_playwright = "id" in root.attrib or any(" › " in each.get("name", "") for each in testcases)
    return suite.get("hostname") if is_playwright else None
