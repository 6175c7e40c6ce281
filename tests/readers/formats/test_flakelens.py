import pytest

from tests.readers.samples import (
    flakelens,
    outcomes,
    read,
)


@pytest.mark.parametrize(
    ("failed_checks", "errors", "expected", "is_unsure"),
    [
        ({"a": 5, "b": 2}, 0, "PFFFFF", False),
        ({"a": 3}, 2, "PFFFEE", False),
        ({"a": 1}, 3, "PFEEEE", False),
        ({"a": 1, "b": 1}, 3, "PFFEEE", True),
    ],
)
def test_flakelens_counts_become_trials(report, failed_checks, errors, expected, is_unsure):
    loaded = read(flakelens(passes=1, runs=6, failed_checks=failed_checks, errors=["x"] * errors))
    assert (outcomes(loaded), bool(loaded.warnings)) == ({"a": expected}, is_unsure)
    assert report("report.json")["cases"][0]["failed_checks"] == failed_checks
