"""unittest-xml-reporting, which Django projects use too."""

import re
from xml.etree.ElementTree import Element

from flaketui.model.trial import Trial
from flaketui.readers.formats.junit.suite import JUnitSuite

_SUBTEST = re.compile(r"(\w+) [\[(].*[\])]", re.DOTALL)
_STARTED = re.compile(r".*-\d{14}")


class XmlRunnerSuite(JUnitSuite):
    """A test whose subtests fail is written as one testcase for each, named by its parameters."""

    @staticmethod
    def is_its_dialect(root: Element, element: Element) -> bool:
        is_python = element.get("file", "").endswith(".py")
        return is_python or _STARTED.fullmatch(element.get("name", "")) is not None

    def trials(self) -> list[Trial]:
        kept = []
        tests: dict[tuple[str | None, str], Element] = {}
        for testcase in self.testcases:
            subtest = _SUBTEST.fullmatch(testcase.get("name", ""))
            if subtest is None or not self.failures(testcase):
                kept.append(testcase)
                continue
            test = tests.setdefault((testcase.get("classname"), subtest[1]), testcase)
            if test is testcase:
                testcase.set("name", subtest[1])
                kept.append(testcase)
            else:
                test.extend(self.failures(testcase))
        self.testcases = kept
        return super().trials()
