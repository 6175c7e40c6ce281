"""Playwright."""

from xml.etree.ElementTree import Element

from msgspec.structs import replace

from flaketui.model.trial import Trial
from flaketui.readers.formats.junit.suite import JUnitSuite, is_script, properties

MEANT_SKIPS = ("skip", "fixme")  # the annotations of a test that was skipped on purpose
NEVER_RAN = "Playwright skipped tests that are not marked as skip or fixme"


class PlaywrightSuite(JUnitSuite):
    """One spec file in one project. The project is in `hostname`, and becomes the variant."""

    @staticmethod
    def is_its_dialect(root: Element, element: Element) -> bool:
        name = element.get("name", "")
        if not is_script(name):
            return False
        testcases = element.findall("testcase")
        has_its_titles = any(" › " in each.get("name", "") for each in testcases)
        is_one_spec = all(each.get("classname") == name for each in testcases)
        return is_one_spec and ("id" in root.attrib or has_its_titles)

    def trials(self) -> list[Trial]:
        self.file = self.file or self.name
        skipped = (each for each in self.testcases if self.outcome(each) == "skip")
        if any(properties(each).keys().isdisjoint(MEANT_SKIPS) for each in skipped):
            self.mark_stopped(NEVER_RAN)
        return [
            replace(each, variant=self.element.get("hostname", "")) for each in self.as_written()
        ]
