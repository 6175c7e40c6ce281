"""Vitest."""

from functools import cached_property
from itertools import pairwise, takewhile
from xml.etree.ElementTree import Element

from flaketui.readers.formats.junit.suite import (
    JUnitSuite,
)

_ATTRIBUTES = ["name", "timestamp", "hostname", "tests", "failures", "errors", "skipped", "time"]


class VitestSuite(JUnitSuite):
    """After a file's tests, Vitest writes each `describe` that failed as one more testcase."""

    writes_tests_once = True
    is_one_file = True

    @staticmethod
    def is_its_dialect(root: Element, element: Element) -> bool:
        return root.get("name") == "vitest tests" or list(element.attrib) == _ATTRIBUTES

    def is_outside_any_test(self, testcase: Element, failure: Element) -> bool:
        return (
            testcase in self._failed_describes
            or failure.get("message", "").startswith("No test found in")
            or super().is_outside_any_test(testcase, failure)
        )

    @cached_property
    def _failed_describes(self) -> set[Element]:
        paths = (each.get("name", "").split(" > ") for each in self.testcases)
        describes = {outer for path in paths for outer, _ in pairwise(path)}
        last_failures = takewhile(self.failures, reversed(self.testcases))
        return {each for each in last_failures if each.get("name") in describes}
