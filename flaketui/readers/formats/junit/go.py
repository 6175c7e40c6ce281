"""Go, through gotestsum or go-junit-report."""

import re
from xml.etree.ElementTree import Element

from flaketui.model.failure import Failure
from flaketui.readers.failures import parse_failure
from flaketui.readers.formats.junit.suite import Suite, properties

_PANIC = re.compile(r"\ngoroutine \d+ \[running\]:\ntesting\.")
_PROGRESS = re.compile(r"^ *+(?:=== [A-Z]+ |--- (?:FAIL|PASS|SKIP): ).*\n?", re.MULTILINE)


class GoSuite(Suite):
    """One package. A failure's text is the test's log, and its message is always "Failed"."""

    @staticmethod
    def is_its_dialect(root: Element, element: Element) -> bool:
        return "go.version" in properties(element) or any(
            each.get("message") == "Failed" and not each.get("type")
            for each in element.iterfind("testcase/failure")
        )

    def failure(self, element: Element) -> Failure:
        log = (element.text or "").strip()
        if _PANIC.search(log):
            self.mark_incomplete("a panic ended a package's tests early")
        return Failure(None, parse_failure(_PROGRESS.sub("", log)).message, log or None)
