import pytest

from tests.readers.formats.junit.samples import case
from tests.readers.samples import outcomes, read
from tests.support import write


@pytest.mark.parametrize(
    ("root", "expected"),
    [('id=""', {"a.spec.ts::t (x)": "P", "a.spec.ts::t (y)": "P"}), ("", {"a.spec.ts::t": "PP"})],
)
def test_only_playwright_s_hostname_is_a_variant(root, expected):
    suites = "".join(
        f'<testsuite name="a.spec.ts" hostname="{host}">'
        '<testcase classname="a.spec.ts" name="t"/></testsuite>'
        for host in "xy"
    )
    assert outcomes(read(f"<testsuites {root}>{suites}</testsuites>")) == expected


@pytest.mark.parametrize(("annotation", "exit_code"), [("skip", 0), ("fixme", 0), ("slow", 3)])
def test_a_skip_that_nobody_asked_for_never_ran(flaketui, annotation, exit_code):
    skipped = f'<properties><property name="{annotation}" value=""/></properties><skipped/>'
    body = case("a.spec.ts", "ran") + case("a.spec.ts", "t", skipped)
    write(
        "junit.xml",
        f'<testsuites id=""><testsuite name="a.spec.ts">{body}</testsuite></testsuites>',
    )
    assert flaketui("gate", "junit.xml").exit_code == exit_code
