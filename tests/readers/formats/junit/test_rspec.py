import pytest

from tests.readers.formats.junit.samples import FAILURE, outside_any_test, suite
from tests.readers.samples import read


@pytest.mark.parametrize(
    ("errors", "inner", "expected"),
    [(0, FAILURE, []), (1, "<error/>", []), (1, FAILURE, ["rspec"])],
)
def test_an_error_that_only_the_totals_have_is_outside_any_example(errors, inner, expected):
    loaded = read(suite(f'name="rspec2" errors="{errors}"', ("a", inner)))
    assert (outside_any_test(loaded), loaded.warnings) == (expected, [])
