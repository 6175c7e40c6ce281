"""What Node's own test runner does to a JUnit report."""

import re
from xml.etree.ElementTree import Element

from flaketui.fileio import limits
from flaketui.readers.formats.junit.junit_case import is_script, mark_as_no_test
from flaketui.readers.source import Source

_NO_DESCRIBE = "test"
_TOTALS = re.compile(rb"<!-- fail (\d{1,9}) -->\s*<!-- cancelled (\d{1,9}) -->")


def wrote(root: Element) -> bool:
    first = next(root.iter("testcase"), None)
    return (
        first is not None
        and not root.attrib
        and list(first.attrib)[:3] == ["name", "time", "classname"]
        and all("disabled" in suite.attrib for suite in root.iter("testsuite"))
    )


def tidy(root: Element) -> None:
    """Give every version the names that Node 26 writes. Before it, each classname is "test"."""
    waiting: list[tuple[Element, tuple[str, ...]]] = [(root, ())]
    while waiting:
        parent, describes = waiting.pop()
        for child in parent:
            name = child.get("name", "").replace("&quot;", '"')  # escaped twice, before Node 26
            if child.tag == "testcase":
                child.attrib |= {"name": name, "classname": ".".join(describes) or _NO_DESCRIBE}
                _tidy_failure(child, is_top_level=not describes)
            elif child.tag != "testsuite":  # a file's own hook fails inside <undefined name="root">
                waiting.append((child, describes))
            elif len(describes) < limits.NESTING:
                waiting.append((child, (*describes, name)))


def _tidy_failure(testcase: Element, is_top_level: bool) -> None:
    failure = testcase.find("failure")
    if failure is None:
        return
    failure.set("message", failure.get("message", "").replace("&quot;", '"'))
    is_of_file = is_top_level and is_script(testcase.get("name", ""))
    if testcase.find("skipped[@type='todo']") is not None:
        testcase.remove(failure)  # Node runs a todo, and lets it fail
    elif "at Suite.runInAsyncScope" in (failure.text or "") or (
        is_of_file
        and (failure.get("message") == "test failed" or failure.get("type") != "testCodeFailure")
    ):
        mark_as_no_test(testcase)


def hides_a_failure(source: Source, root: Element) -> bool:
    """A test with subtests is written as a suite, and its own failure is only in the totals."""
    totals = _TOTALS.search(source.data()[-1000:])
    tests = (*root.iter("testcase"), *root.iter("testsuite"))
    shown = sum(each.find(".//failure") is not None for each in tests)
    return totals is not None and int(totals[1]) + int(totals[2]) > shown
