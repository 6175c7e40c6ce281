"""Times as people type them."""

import re
from datetime import UTC, datetime

from flaketui.model.errors import FlaketuiError
from flaketui.model.text import clip

ISO_EXAMPLE = 'ISO 8601, such as "2027-01-24T09:30:00Z"'
_DURATION = re.compile(r"\d+([.,]\d+)?\s*[^\W\d]*|[\d:.]+:[\d.]+")
_SHORT_NUMBERS_FIRST = re.compile(r"[^\d]*\d\d?[-./]\d")
# dateutil fills in what is left out. A date is whole if it is the same from both of these.
_DEFAULTS = datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 2, tzinfo=UTC)


def parse_time(text: str, name: str = "time") -> datetime:
    """Return the time, in UTC unless it says otherwise. An error calls the value `name`."""
    text = text.strip()
    problem = f'{name} cannot be "{clip(text, 60)}"'
    fix = f"Write it as {ISO_EXAMPLE}."
    try:
        readings = _readings(text)
    except (ValueError, OverflowError) as error:
        if name == "time" and _DURATION.fullmatch(text):
            fix += ' If it is how long the trial took, name it "duration", in seconds.'
        raise FlaketuiError(problem, fix) from error
    if len(readings) > 1:
        days = " or ".join(f"{time.day} {time:%B %Y}" for time in sorted(readings))
        raise FlaketuiError(f'{name} "{clip(text, 60)}" is ambiguous: it could be {days}', fix)
    return readings.pop()


def parse_iso_time(text: str) -> datetime:
    """Return a time that a program wrote, in UTC unless it says otherwise. Raises ValueError."""
    time = datetime.fromisoformat(text.strip())
    if not 1 < time.year < 9999:
        raise ValueError(text)  # moving it to another zone would overflow
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _readings(text: str) -> set[datetime]:
    """Return every time that the text could mean. Raises ValueError if there is none."""
    try:
        return {parse_iso_time(text)}
    except ValueError:
        if _DURATION.fullmatch(text):  # dateutil takes 1.5 and 3s for dates
            raise
    from dateutil.parser import parse

    text = re.sub(r"(GMT|UTC)(?=[+-])", "", text)  # dateutil reverses the sign of GMT+1
    time, other = (parse(text, default=each, tzinfos=_offset) for each in _DEFAULTS)
    if time != other or not 1 < time.year < 9999:
        raise ValueError(text)
    if not _SHORT_NUMBERS_FIRST.match(text):
        return {time}
    day_first = parse(text, default=_DEFAULTS[0], tzinfos=_offset, dayfirst=True)
    year_first = parse(text, default=_DEFAULTS[0], tzinfos=_offset, yearfirst=True)
    return {time, day_first, year_first}


def _offset(zone: str | None, seconds: int | None) -> int:
    if zone and seconds is None:
        raise ValueError(zone)  # an abbreviation such as CST names several zones
    return seconds or 0
