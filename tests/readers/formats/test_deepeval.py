import pytest

from tests.readers.samples import (
    deepeval,
    deepeval_case,
    outcomes,
    read,
)


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({"success": False, "expectationsData": {"success": False, "error": "503"}}, "E"),
        ({"success": False, "expectationsData": {"success": False}}, "F"),
        ({"success": False, "classifications": [{"name": "tone", "error": "503"}]}, "E"),
        ({"metricsData": [{"name": "Tone", "flaky": True, "error": "503"}]}, "P"),
        (
            {"success": None, "metricsData": [{"name": "Tone", "flaky": True, "score": 0}]},
            "S",
        ),
    ],
)
def test_deepeval_s_other_graders(more, expected):
    assert outcomes(read(deepeval(deepeval_case() | more))) == {"test_a": expected}


def test_deepeval_joins_repeats_but_not_parameters():
    loaded = read(
        deepeval(
            deepeval_case("t[x-1-2]"),
            deepeval_case("t[x-2-2]", False, error="judge down"),
            deepeval_case("sum[1-3]", question="1+3"),
            deepeval_case("sum[2-3]", False, question="2+3"),
            deepeval_case("test_case_0", question="why"),
        )
    )
    assert outcomes(loaded) == {"t[x]": "PE", "sum[1-3]": "P", "sum[2-3]": "F", "why": "P"}
