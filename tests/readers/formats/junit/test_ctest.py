import pytest

from tests.readers.samples import outcomes, read


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        ("Required Files Missing", "F"),
        ("Fixture dependency failed", "F"),
        ("Failed to change working directory", "F"),
        ("SKIP_RETURN_CODE=77", "S"),
        ("SKIP_REGULAR_EXPRESSION_MATCHED", "S"),
    ],
)
def test_a_test_that_ctest_could_not_start_has_failed(reason, expected):
    testcase = f'<testcase name="t" classname="t" status="notrun"><skipped message="{reason}"/>'
    assert outcomes(read(f"<testsuite>{testcase}</testcase></testsuite>")) == {"t::t": expected}
