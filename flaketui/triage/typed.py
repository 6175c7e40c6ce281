"""Dates, shares and lists as people type them into a form or an option."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta

from flaketui.fileio.times import parse_time
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import clip
from flaketui.triage.quarantining import Terms


def _refusal(name: str, text: str, fix: str) -> FlaketuiError:
    return FlaketuiError(f'{name} cannot be "{clip(text, 40)}"', fix)


def parse_terms(typed: Mapping[str, str | None], today: date) -> Terms:
    """Turn the typed fields of an entry into its terms. A field that was not given stays None."""
    expires, floor = typed.get("expires"), typed.get("floor")
    return Terms(
        typed.get("owner"),
        typed.get("reason"),
        None if expires is None else parse_expiry(expires, today),
        None if floor is None else parse_share("The floor", floor),
        typed.get("issue"),
    )


def parse_expiry(text: str, today: date) -> date:
    """Read a date, or a number of days from today."""
    days = re.fullmatch(r"\+?(\d{1,5}) ?(?:d|days?)?", text.strip())
    fix = f"Give a date such as {today + timedelta(14)}, or days such as 14d."
    try:
        day = today + timedelta(int(days[1])) if days else parse_time(text, "The expiry").date()
    except FlaketuiError as error:
        raise FlaketuiError(error.problem, fix) from error
    if day < today:
        raise _refusal("The expiry", text, f"That is in the past: today is {today} (UTC).")
    return day


def parse_share(name: str, text: str) -> float:
    """Parse 0.8, 80% or 8/10. `name` says in an error which field it was."""
    typed = text.replace(" ", "").replace(",", ".")
    top, slash, bottom = typed.replace("%", "/100").partition("/")
    try:
        share = float(top) / float(bottom if slash else 1)
    except (ValueError, ZeroDivisionError):
        share = -1
    if not 0 <= share <= 1:
        raise _refusal(name, text, "Give a share from 0 to 1, as 0.8, 80% or 8/10.")
    # Down, so that 2/3 is met by two passes in three.
    short = round(share, 6)
    return short if short <= share + 1e-15 else round(short - 1e-6, 6)


def parse_whole(name: str, text: str) -> int:
    if not re.fullmatch(r"-?\d{1,9}", text.strip()):
        raise _refusal(name, text, "Give a whole number.")
    return int(text)


def parse_number(name: str, text: str, lowest: float = -math.inf) -> float:
    """A comma is refused, since 1,200 has two meanings."""
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not (math.isfinite(number) and number >= lowest):
        bound = f", {lowest:g} or more" if math.isfinite(lowest) else ""
        raise _refusal(name, text, f"Give a number{bound}, such as 0.5.")
    return number


def parse_word(name: str, text: str, words: Sequence[str]) -> str:
    """Return the first of the words that starts with the text."""
    for word in words:
        if word.startswith(text.lower()):
            return word
    raise _refusal(name, text, f"Give {' or '.join(words)}.")


def parse_list(text: str) -> list[str]:
    """Separated by commas. An item that holds one goes in double quotes."""
    items = next(csv.reader([text], skipinitialspace=True), [])
    return [item.strip() for item in items if item.strip()]


def list_text(items: Iterable[object]) -> str:
    """Join the items with commas, and quote them as CSV does, so that they can be typed back."""

    def cell(item: object) -> str:
        row = io.StringIO()
        csv.writer(row, lineterminator="").writerow([item])
        return row.getvalue()

    return ", ".join(map(cell, items))
