"""Numbers, lists and commands as they read in a sentence."""

import math
import shlex
from collections.abc import Iterable, Sequence

from flaketui.model.text import one_line


def count(number: int, noun: str, plural: str = "") -> str:
    """Return a phrase such as "1 case" or "1,200 cases"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def whole_percent(share: float) -> int:
    """Round to a whole percent, but never to 0 or 100 unless that is exact."""
    rounded = round(share * 100)
    return rounded if share in (0, 1) else min(99, max(1, rounded))


def percent(share: float) -> str:
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{whole_percent(share)}%"


def at_least(share: float) -> str:
    """Return a lower bound, rounded down so that it stays true."""
    return f"at least {math.floor(share * 100)}%"


def interval(low: float, high: float) -> str:
    """Return a range such as "40–89%". Bounds near 0% and 100% are rounded outwards."""
    start = math.floor(low * 100) if high == 1 or low < 0.01 else whole_percent(low)
    return f"{start}–{math.ceil(high * 100) if high > 0.99 else whole_percent(high)}%"


def p_value(chance: float) -> str:
    return "p < 0.001" if chance < 0.001 else f"p = {chance:.2g}"


def some_of(names: Sequence[str], limit: int = 3) -> str:
    """List the first names and count the rest. Long names keep their ends, where ids differ."""
    # Test ids differ at their ends.
    shortened = (name if len(name) <= 80 else f"{name[:20]}…{name[-59:]}" for name in names[:limit])
    shown = ", ".join(map(one_line, shortened))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def shell_line(words: Iterable[str]) -> str:
    """Return a command on one line that is safe to print, and gives a shell these very words."""
    return " ".join(map(_shell_word, words))


def _shell_word(word: str) -> str:
    if word == one_line(word, len(word)):
        return shlex.quote(word)
    # bash and zsh read each \xNN inside $'...' as one byte.
    data = word.encode(errors="surrogatepass")
    text = "".join(chr(b) if 32 <= b < 127 and b not in b"\\'" else f"\\x{b:02x}" for b in data)
    return f"$'{text}'"


def quarantine_command(verb: str, case: str, *options: str) -> str:
    """Return a command that is safe to paste, whatever the case's id holds."""
    words = [*options, "--", case] if case.startswith("-") else [case, *options]
    return shell_line(["flaketui", "quarantine", verb, *words])


def of_variant(variant: str) -> str:
    """Return the words that say which variant is meant, if there is one."""
    return f" of {one_line(variant)}" if variant else ""
