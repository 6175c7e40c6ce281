import pytest

from tests.readers.samples import outcomes, read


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
