"""What the history store keeps of a failure: enough to know it again, and none of its values."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from flaketui.analysis.grouping.signatures import mask
from flaketui.model.failure import Failure

_MOST_READ, _MOST_KEPT = 2_000, 200
_START_OF_A_VALUE = 16  # characters, since a message may shorten the value that it repeats
_TYPE = re.compile(r"[\w.$:\\+-]{1,200}")
# Only a plain quotation is known to end where it seems to. Any other quotation mark or bracket
# may hold more of its kind, or close on a later line, so the rest of the line goes with it.
_PLAIN_QUOTATION = re.compile(r"""(?<!\S)(['"`])[^'"`\\]*\1(?=[\s.,:;]|$)(?!.*['"`])""")
_OPENING = r"""["`“”„‘«‹「<\[{(]|(?<![^\W\d_])'|\b[bfru]'"""  # noqa: RUF001
_BEFORE_VALUES = r"[!=]?=|\b(?:assert|expected|expecting|actual|received|got|want|wanted)\b"
_VALUES = re.compile(f"(?:{_OPENING}|(?P<kept>{_BEFORE_VALUES})).*", re.IGNORECASE)
_BEFORE_COMPARISON = re.compile(r"^.*(?=[!=]= #$)")
_ADDRESS = re.compile(r"\S*[@/\\]\S*")


def shareable(failure: Failure) -> Failure:
    """Return the type and the first line, without numbers, addresses, or values that it quotes.

    A failure that is already so stays the same, so a new one can be compared with a stored one.
    """
    kind = failure.type if _TYPE.fullmatch(failure.type or "") else None
    return Failure(kind, _masked_line((failure.message or "")[:_MOST_READ].strip()) or None)


def cut_at_values(message: str, values: Iterable[object]) -> str:
    """End the message where it starts to repeat a text in these values, which may be nested."""
    message = message[:_MOST_READ]
    for text in _texts_in(values):
        start = text.strip()[:_START_OF_A_VALUE]
        if start and start in message:
            # A short value such as "no" is also a part of many words.
            pattern = re.escape(start)
            if len(start) < _START_OF_A_VALUE:
                pattern = rf"(?<![a-zA-Z]){pattern}(?![a-zA-Z])"
            message = re.sub(f"{pattern}.*", "#", message, flags=re.DOTALL)
    return message


def _texts_in(values: Iterable[object]) -> Iterator[str]:
    waiting = list(values)
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            waiting += value.values()
        elif isinstance(value, list | tuple):
            waiting += value


@lru_cache(maxsize=1024)
def _masked_line(message: str) -> str:
    line = _PLAIN_QUOTATION.sub("#", next(iter(message.splitlines()), ""))
    line = _VALUES.sub(lambda values: f"{values['kept'] or ''} #", line)
    line = _BEFORE_COMPARISON.sub("# ", line)
    words = ("#" if _ADDRESS.fullmatch(word) else word for word in line.split())
    return mask(" ".join(words))[:_MOST_KEPT].rstrip()
