from tests.readers.formats.junit.samples import FAILURE, outside_any_test, suite
from tests.readers.samples import outcomes, read


def test_failed_subtests_are_one_failure_of_their_test():
    failed = [("test_a (unit='in')", FAILURE), ("test_a [why] (i=2)", "<error/>")]
    loaded = read(
        suite('name="m" file="m.py"', *failed, ("setUpClass (m.Other)", "<error/>"), "test_b")
    )
    assert outcomes(loaded) == {"m::test_a": "F", "m::setUpClass": "F", "m::test_b": "P"}
    assert outside_any_test(loaded) == ["m::setUpClass"]


def test_other_runners_keep_their_parameters():
    assert outcomes(read(suite('name="m"', ("adds (1, 2)", FAILURE)))) == {"m::adds (1, 2)": "F"}
