from datetime import UTC, datetime

import pytest

from flaketui.fileio.times import is_day_first, parse_duration, parse_time
from flaketui.model.errors import FlaketuiError

TIME = datetime(2026, 12, 26, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "2026-12-26T09:30:00Z",
        "2026/12/26 09:30",
        "12/26/2026 9:30",
        "26.12.2026 09:30",
        "26 Dec 2026, 9:30 AM",
        "Sat Dec 26 2026 10:30:00 GMT+0100 (Central European Standard Time)",
        "2026-12-26 09:30:00 UTC",
        str(int(TIME.timestamp())),
        str(int(TIME.timestamp()) * 1000),
    ],
)
def test_a_time_with_one_meaning_is_read(text):
    assert parse_time(text) == TIME


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("01/02/2027", "2 January 2027 or 1 February 2027"),
        ("26-12-01", "ambiguous"),
        *((text, 'name it "duration"') for text in ("1.5", "3s", "120126", "00:01:30")),
        *((text, "cannot be") for text in ("", "soon", "Dec 26", "2026-12-26 09:30 CST", "9" * 50)),
    ],
)
def test_anything_else_is_refused_with_its_cause(text, said):
    with pytest.raises(FlaketuiError, match=said):
        parse_time(text)


@pytest.mark.parametrize(("other", "month"), [("13/02/2027", 2), ("02/13/2027", 1)])
def test_another_date_of_the_column_settles_the_order(other, month):
    assert parse_time("01/02/2027", day_first=is_day_first(["01/02/2027", other])).month == month


def test_a_column_with_both_orders_settles_nothing():
    assert is_day_first(["13/02/2027", "02/13/2027"]) is None


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("120ms", 0.12),
        ("1,5 s", 1.5),
        ("1m 30s", 90),
        ("< 1 ms", 0.001),
        ("PT1M30S", 90),
        ("01:00:01.2", 3601.2),
        *((text, None) for text in ("12", "1,200 ms", "20 Dec", "3 apples", "")),
    ],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds
