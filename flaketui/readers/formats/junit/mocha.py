"""Mocha's xunit reporter and mocha-junit-reporter, which Cypress uses too."""

import re
from xml.etree.ElementTree import Element

from flaketui.model.failure import Failure
from flaketui.readers.formats.junit.suite import (
    JUnitSuite,
)
from flaketui.readers.parsing.failures import parse_failure

ROOT_SUITE = "Root Suite"
_STACK = re.compile(r"^\w*Error\b", re.MULTILINE)
_ATTRIBUTES = ["name", "tests", "failures", "errors", "skipped", "timestamp", "time"]


class MochaSuite(JUnitSuite):
    """Mocha leaves out retries, so an id that it writes twice is two tests."""

    writes_tests_once = True

    @staticmethod
    def is_its_dialect(root: Element, element: Element) -> bool:
        first = next(root.iter("testsuite"), root)
        if (
            "Mocha Tests" in (root.get("name"), first.get("name"))
            or first.get("name") == ROOT_SUITE
        ):
            return True
        return list(element.attrib) == _ATTRIBUTES and element.attrib["timestamp"].endswith(" GMT")

    def failure(self, element: Element) -> Failure:
        """The xunit reporter writes the message, and then a stack that repeats it."""
        stack = _STACK.search(element.text or "")
        if stack and "message" not in element.attrib:
            return parse_failure(stack.string[stack.start() :])
        return super().failure(element)
