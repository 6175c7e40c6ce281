"""Times and durations as people type them."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from flaketui.model.errors import FlaketuiError
from flaketui.model.text import clip

_WRITE_ISO = 'Write it as ISO 8601, such as "2027-01-24T09:30:00Z".'
_SECONDS_IN = {
    **dict.fromkeys(("ns",), 1e-9),
    **dict.fromkeys(("us", "µs", "μs"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
}
_AMOUNT = re.compile(r"\s*(\d{1,12}(?:\.\d+|,\d\d?)?)\s*([^\W\d]+)")  # 120 ms, or 1,5s
_STOPWATCH = re.compile(r"(?:(\d{1,4}):)?(\d\d?):(\d\d(?:[.,]\d+)?)")  # 00:01:30.5, or 1:30
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_UNIX_TIME = re.compile(r"(\d{10})(\d{3}|\d{6}|\d{9})?(?:\.(\d+))?")  # in s, ms, µs or ns
_NUMERIC_DATE = re.compile(r"\D*(\d\d?)[-./](\d\d?)[-./]\d")
# dateutil fills in what is left out. A date is whole if it is the same from both of these.
_DEFAULTS = datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 2, tzinfo=UTC)


def parse_duration(text: str) -> float | None:
    """Return the seconds in a text such as "120ms", "1m 30s" or "00:01:30", or else None."""
    # Runners write "< 1 ms" for the quickest tests, and Java writes ISO 8601's "PT1.2S".
    text = text.strip().lower().lstrip("<~ ").removeprefix("pt")
    if len(text) > 60:
        return None
    if found := _STOPWATCH.fullmatch(text):
        hours, minutes, seconds = (float(each.replace(",", ".")) for each in found.groups("0"))
        return hours * 3600 + minutes * 60 + seconds
    amounts = _AMOUNT.findall(text)
    if not amounts or _AMOUNT.sub("", text) or any(unit not in _SECONDS_IN for _, unit in amounts):
        return None
    return sum(float(number.replace(",", ".")) * _SECONDS_IN[unit] for number, unit in amounts)


def is_day_first(times: Iterable[str]) -> bool | None:
    """Say whether a column's dates start with the day. Return None if none shows it, or both."""
    orders = set()
    for found in filter(None, map(_NUMERIC_DATE.match, times)):
        first, second = map(int, found.groups())
        if max(first, second) > 12:
            orders.add(first > 12)
    return orders.pop() if len(orders) == 1 else None


def parse_time(text: str, name: str = "time", day_first: bool | None = None) -> datetime:
    """Return the time, in UTC unless it says otherwise. An error calls the value `name`."""
    text = text.strip()
    try:
        readings = _readings(text, day_first)
    except (ValueError, OverflowError) as error:
        fix = _WRITE_ISO
        if name == "time" and _is_amount(text):
            fix += ' If it is how long the trial took, name it "duration".'
        raise FlaketuiError(f'{name} cannot be "{clip(text, 60)}"', fix) from error
    if len(readings) > 1:
        days = " or ".join(f"{time.day} {time:%B %Y}" for time in sorted(readings))
        problem = f'{name} "{clip(text, 60)}" is ambiguous: it could be {days}'
        raise FlaketuiError(problem, _WRITE_ISO)
    return readings.pop()


def parse_iso_time(text: str) -> datetime:
    """Return a time that a program wrote, in UTC unless it says otherwise. Raises ValueError."""
    time = datetime.fromisoformat(text.strip())
    if not 1 < time.year < 9999:
        raise ValueError(text)  # moving it to another zone would overflow
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _is_amount(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text)) or parse_duration(text) is not None


def _readings(text: str, day_first: bool | None) -> set[datetime]:
    """Return every time that the text could mean. Raises ValueError if there is none."""
    if found := _UNIX_TIME.fullmatch(text):
        seconds, *fraction = found.groups("")
        return {datetime.fromtimestamp(float(f"{seconds}.{''.join(fraction)}"), UTC)}
    try:
        return {parse_iso_time(text)}
    except ValueError:
        if _is_amount(text) or len(text) > 100:  # dateutil takes 1.5 and 3s for dates
            raise
    from dateutil.parser import parse

    # JavaScript adds the zone's name in brackets, and dateutil reverses the sign of GMT+1.
    text = re.sub(r"(GMT|UTC)(?=[+-])| \(.*\)$", "", text)
    time, other = (parse(text, default=each, tzinfos=_offset) for each in _DEFAULTS)
    if time != other or not 1 < time.year < 9999:
        raise ValueError(text)
    if day_first is False or not _NUMERIC_DATE.match(text):
        return {time}
    from_day = parse(text, default=_DEFAULTS[0], tzinfos=_offset, dayfirst=True)
    from_year = parse(text, default=_DEFAULTS[0], tzinfos=_offset, yearfirst=True)
    return {from_day} if day_first else {time, from_day, from_year}


def _offset(zone: str | None, seconds: int | None) -> int:
    if zone and seconds is None:
        raise ValueError(zone)  # an abbreviation such as CST names several zones
    return seconds or 0
