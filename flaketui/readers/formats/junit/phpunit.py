"""PHPUnit."""

from xml.etree.ElementTree import Element

from msgspec.structs import replace

from flaketui.model.trial import Outcome, Trial
from flaketui.readers.formats.junit.suite import JUnitSuite

_STAND_INS = ("WarningTestCase", "ErrorTestCase")


class PhpUnitSuite(JUnitSuite):
    """Before version 10, tests that could not be built are replaced by a testcase that warns."""

    @staticmethod
    def is_its_dialect(root: Element, element: Element) -> bool:
        first = element.find("testcase")
        return first is not None and "class" in first.attrib and "assertions" in first.attrib

    def attempts(self, testcase: Element, passed: Trial) -> list[Trial]:
        if _is_stand_in(testcase):  # They all have one name, and the suite has the test's.
            passed = replace(passed, case=self.name or passed.case, not_a_test=True)
        return super().attempts(testcase, passed)

    def outcome(self, testcase: Element) -> Outcome:
        if _is_stand_in(testcase) and not self.failures(testcase):
            return "skip"
        return super().outcome(testcase)

    def failures(self, testcase: Element) -> list[Element]:
        """PHPUnit also warns of a class that has no tests, which hides nothing."""
        warnings = testcase.findall("warning") if _is_stand_in(testcase) else []
        hiding = [each for each in warnings if "No tests found in" not in (each.text or "")]
        return super().failures(testcase) + hiding


def _is_stand_in(testcase: Element) -> bool:
    name = testcase.get("class", "")
    return name.startswith("PHPUnit") and name.endswith(_STAND_INS)
