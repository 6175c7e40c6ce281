"""rspec_junit_formatter."""

from xml.etree.ElementTree import Element

from flaketui.model.trial import Trial
from flaketui.readers.formats.junit.suite import JUnitSuite


class RSpecSuite(JUnitSuite):
    """An error outside any example, such as a file that did not load, is only in the totals."""

    @staticmethod
    def is_its_dialect(root: Element, element: Element) -> bool:
        return element.get("name", "").rstrip("0123456789") == "rspec"  # parallel_tests numbers it.

    def own_failure(self) -> list[Trial]:
        claimed, shown = self.element.get("errors", ""), self.element.findall(".//error")
        if not claimed.isdecimal() or float(claimed) <= len(shown):
            return super().own_failure()
        said = "An error occurred outside of examples. Only RSpec's own output has it."
        return [Trial("rspec", "fail", message=said, not_a_test=True)]
