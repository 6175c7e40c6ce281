"""JunitXml.TestLogger, for xUnit.net, NUnit and MSTest."""

from xml.etree.ElementTree import Element

from flaketui.readers.formats.junit.suite import JUnitSuite


class DotNetSuite(JUnitSuite):
    """One assembly. The rows of a theory may share a name, and each is written once."""

    writes_tests_once = True
    is_one_file = True

    @staticmethod
    def is_its_dialect(root: Element, element: Element) -> bool:
        return element.get("name", "").endswith(".dll")
