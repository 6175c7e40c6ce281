import pytest

from tests.support import case, rule, workspace


@pytest.mark.parametrize(
    ("planned", "retries", "colour"),
    [
        ("F", "P" * 6 + "F" * 4, "green"),
        ("F", "P" * 5 + "F" * 5, "red"),
        ("F", "P" * 5 + "F" * 5 + "P" * 20, "red"),  # only the first ten count
        ("F", "P" * 9, "red"),  # fewer may have stopped because they passed
        ("FF", "P" * 10, "red"),
    ],
)
def test_a_test_that_failed_its_only_run_is_rated_on_ten_more(planned, retries, colour):
    rows = case("a", planned) + case("a", retries, origin="retry")
    assert workspace(rows, rule("r", ["a"], 0.5)).ruling.colour == colour
