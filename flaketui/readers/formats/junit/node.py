"""Node's own test runner."""

import re
from xml.etree.ElementTree import Element

from flaketui.model.failure import Failure
from flaketui.model.trial import Trial
from flaketui.readers.formats.junit.suite import JUnitSuite, is_script
from flaketui.readers.parsing.failures import parse_failure

_NO_DESCRIBE = "test"
_TOTALS = re.compile(rb"<!-- fail (\d{1,9}) -->\s*<!-- cancelled (\d{1,9}) -->")
_CAUSE_TYPE = re.compile(r"^ +cause: (\w*Error)\b", re.MULTILINE)


class NodeSuite(JUnitSuite):
    """Every version gets the ids that Node 26 writes. Before it, each classname is "test"."""

    writes_tests_once = True

    @staticmethod
    def is_its_dialect(root: Element, element: Element) -> bool:
        first = next(element.iter("testcase"), None)
        return (
            first is not None
            and not root.attrib
            and list(first.attrib)[:3] == ["name", "time", "classname"]
            and all("disabled" in suite.attrib for suite in element.iter("testsuite"))
        )

    def trials(self) -> list[Trial]:
        classname = _unescaped(".".join(self.titles)) or _NO_DESCRIBE
        for testcase in self.testcases:
            testcase.attrib |= {
                "name": _unescaped(testcase.get("name", "")),
                "classname": classname,
            }
        if self.element is self.root and self._hides_a_failure():
            self.mark_incomplete("a test with subtests failed, and it does not say which")
        return super().trials()

    def failures(self, testcase: Element) -> list[Element]:
        is_todo = testcase.find("skipped[@type='todo']") is not None  # Node lets a todo fail.
        return [] if is_todo else super().failures(testcase)

    def failure(self, element: Element) -> Failure:
        """The text is a dump of Node's own error object, in which the test's is the cause."""
        trace = (element.text or "").strip()
        cause = _CAUSE_TYPE.search(trace)
        said = parse_failure(_unescaped(element.get("message", "")))
        return Failure(cause[1] if cause else said.type, said.message, trace or None)

    def is_outside_any_test(self, testcase: Element, failure: Element) -> bool:
        is_file = not self.titles and is_script(testcase.get("name", ""))
        is_thrown = failure.get("type") == "testCodeFailure"
        if is_file and (failure.get("message") == "test failed" or not is_thrown):
            return True
        return "at Suite.runInAsyncScope" in (failure.text or "")

    def _hides_a_failure(self) -> bool:
        """A test with subtests is written as a suite, and its own failure is only in the totals."""
        totals = _TOTALS.search(self.source.data()[-1000:])
        tests = (*self.root.iter("testcase"), *self.root.iter("testsuite"))
        shown = sum(each.find(".//failure") is not None for each in tests)
        return totals is not None and int(totals[1]) + int(totals[2]) > shown


def _unescaped(text: str) -> str:
    """Before Node 26, quotes are escaped twice."""
    return text.replace("&quot;", '"')
