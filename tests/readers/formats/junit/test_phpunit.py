import pytest

from tests.readers.samples import outcomes, read

STAND_IN = "PHPUnit\\Framework\\WarningTestCase"


@pytest.mark.parametrize(
    ("owner", "said", "expected"),
    [
        (STAND_IN, "The data provider is invalid.", {"Tax::testRates": "F"}),
        (STAND_IN, "No tests found in class Tax.", {"Tax::testRates": "S"}),
        ("Tax", "assertFoo() is deprecated.", {"c::t": "P"}),
    ],
)
def test_a_warning_in_place_of_tests_is_no_pass(owner, said, expected):
    testcase = f'<testcase name="t" class="{owner}" classname="c" assertions="0">'
    testcase += f"<warning>{said}</warning></testcase>"
    xml = f'<testsuite name="Tax::testRates">{testcase}</testsuite>'
    assert outcomes(read(xml)) == expected
