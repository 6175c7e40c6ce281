from tests.readers.formats.junit.samples import FAILURE, suite
from tests.readers.samples import outcomes, read


def test_rows_that_share_a_name_are_numbered():
    loaded = read(suite('name="a.dll"', "Rows", ("Rows", FAILURE), "Rows"))
    assert outcomes(loaded) == {"a.dll::Rows": "P", "a.dll::Rows #2": "F", "a.dll::Rows #3": "P"}
