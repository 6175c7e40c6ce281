"""jest-junit."""

import contextlib
import json
from xml.etree.ElementTree import Element

from flaketui.model.failure import Failure
from flaketui.model.trial import Trial
from flaketui.readers.formats.junit.suite import (
    JEST_LOAD_FAILURE,
    JUnitSuite,
)
from flaketui.readers.parsing.failures import parse_failure

# A report's name can be set, but the order of its suites' attributes cannot.
_ATTRIBUTES = ["name", "errors", "failures", "skipped", "timestamp"]


class JestSuite(JUnitSuite):
    """Jest pads titles, writes a hook's error as JSON, and writes a load failure twice."""

    writes_tests_once = True
    is_one_file = True

    @staticmethod
    def is_its_dialect(root: Element, element: Element) -> bool:
        attributes = list(element.attrib)[: len(_ATTRIBUTES)]
        return root.get("name") == "jest tests" or attributes == _ATTRIBUTES

    def trials(self) -> list[Trial]:
        for testcase in self.testcases:
            for key in ("classname", "name"):  # A space stands where a describe's title would end.
                testcase.set(key, testcase.get(key, "").lstrip())
        if [each.get("classname") for each in self.testcases] == [JEST_LOAD_FAILURE] * 2:
            self.testcases.pop()
        return super().trials()

    def failure(self, element: Element) -> Failure:
        if element.text and element.text.startswith('{"'):
            with contextlib.suppress(ValueError, KeyError, RecursionError):
                return parse_failure(str(json.loads(element.text)["stack"]))
        return super().failure(element)
