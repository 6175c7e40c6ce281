"""Playwright."""

from xml.etree.ElementTree import Element

from msgspec.structs import replace

from flaketui.model.trial import Trial
from flaketui.readers.formats.junit.suite import Suite, is_script


class PlaywrightSuite(Suite):
    """One spec file in one project. The project is in `hostname`, and becomes the variant."""

    @staticmethod
    def is_its_dialect(root: Element, element: Element) -> bool:
        name = element.get("name", "")
        if not is_script(name) or "hostname" not in element.attrib:
            return False
        testcases = element.findall("testcase")
        has_its_titles = any(" › " in each.get("name", "") for each in testcases)
        is_one_spec = all(each.get("classname") == name for each in testcases)
        return is_one_spec and ("id" in root.attrib or has_its_titles)

    def trials(self) -> list[Trial]:
        self.file = self.file or self.name
        return [
            replace(each, variant=self.element.attrib["hostname"]) for each in self.as_written()
        ]
