import pytest
from hypothesis import given
from hypothesis import strategies as st

from flaketui.analysis.grouping.signatures import mask, signature
from flaketui.model.failure import CheckResult
from flaketui.model.results import Evidence

CHECKS = (CheckResult("tone", False), CheckResult("length", True), CheckResult("cites", False))


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        (Evidence(message="slow", failure_type="TimeoutError", checks=CHECKS), ("TimeoutError",)),
        (Evidence(message="slow", checks=CHECKS), ("cites", "tone")),
        (Evidence(message="No reply\n  in 30s", checks=CHECKS[1:2]), ("No reply in #",)),
        (Evidence(message=" \n", output="hello"), ()),
    ],
)
def test_the_type_comes_first_then_the_failed_checks_then_the_message(evidence, expected):
    assert signature(evidence) == expected


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("waited 30s for 1,200 rows", "waited 29.5 ms for 7 rows"),
        ("off by -0.5", "off by 3"),
        ("dial 10.0.0.7:5432 refused", "dial localhost:61021 refused"),
        ("<Cart at 0x7f3a2c001d90>", "<Cart at 0xabcdef>"),
        (
            "order abcdefab-aaaa-4bbb-accc-abcdefabcdef",
            "order 123e4567-e89b-12d3-a456-426614174000",
        ),
        ("cannot open /tmp/abc/db", "cannot open /tmp/pytest-9/other"),
        ("stale at 2026-01-02T03:04:05Z", "stale at 2027-11-12 13:14"),
        ("等待30秒后超时", "等待5秒后超时"),
    ],
)
def test_what_differs_on_every_run_is_masked(one, other):
    assert mask(one) == mask(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("user_1_email is missing", "user_1_card is missing"),
        ("Assertion failed:\nthe cart is empty", "Assertion failed:\nthe card was charged"),
        ("等待30秒后超时", "扣款30元两次"),
    ],
)
def test_different_words_stay_apart(one, other):
    assert mask(one) != mask(other)


@given(st.text("a1-+#….:/ \n\x1b\ud800é", max_size=30) | st.text(max_size=400))
def test_a_masked_message_is_one_short_line_that_a_file_can_hold(message):
    masked = mask(message)
    assert len(masked.encode().decode()) <= 300
    assert "\n" not in masked
