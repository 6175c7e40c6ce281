"""CTest."""

from xml.etree.ElementTree import Element

from flaketui.readers.formats.junit.suite import (
    JUnitSuite,
)


class CTestSuite(JUnitSuite):
    """CTest fails a test that could not start, but writes it as a skip."""

    @staticmethod
    def is_its_dialect(root: Element, element: Element) -> bool:
        first = element.find("testcase")
        return first is not None and "status" in first.attrib

    def failures(self, testcase: Element) -> list[Element]:
        skips = [each for each in testcase.findall("skipped") if _could_not_start(testcase, each)]
        return skips + super().failures(testcase)


def _could_not_start(testcase: Element, skipped: Element) -> bool:
    """A true skip names the SKIP_ property that caused it. GoogleTest writes `status` too."""
    reason = skipped.get("message", "")
    is_ctest = testcase.get("classname") == testcase.get("name")
    if is_ctest and testcase.get("status") == "notrun":
        return reason != "" and not reason.startswith(("SKIP_", "Disabled"))
    return reason == "Unable to find executable"
