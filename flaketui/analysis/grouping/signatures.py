"""A failure's signature: what stays the same each time that a case fails for one reason."""

import re
from functools import lru_cache

from flaketui.analysis.grouping.noise import without_noise
from flaketui.model.results import Evidence
from flaketui.model.text import visible

_MAX_READ, _MAX_KEPT = 5_000, 300
# These tell no failure from another. In JavaScript, even a failed assertion is an "Error".
_PLAIN_TYPES = ("Error", "Exception", "java.lang.Exception", "System.Exception")
_UUID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", re.IGNORECASE)
_WORD = re.compile(r"[A-Za-z0-9]+")
_MASKS = re.compile(r"[-+]?[#…](?:[-+.,:_]?[#…])*")


def signature(evidence: Evidence) -> tuple[str, ...]:
    """Return the exception's type, else the failed checks, else the masked message.

    A failure that reports none of these has an empty signature, which is like no other.
    """
    first_line = (evidence.message or "").strip().partition("\n")[0]
    if evidence.failure_type in _PLAIN_TYPES and first_line:
        return (mask(first_line),)
    if evidence.failure_type:
        return (evidence.failure_type,)
    if evidence.failed_checks:
        return tuple(sorted(evidence.failed_checks))
    message = mask(evidence.message or "")
    return (message,) if message else ()


@lru_cache(maxsize=1024)
def mask(message: str) -> str:
    """Put # for each number, id, address, time and temporary path, and join the lines."""
    text = visible(" ".join(message[:_MAX_READ].split()))
    text = without_noise(_UUID.sub("#", text))
    text = _WORD.sub(lambda word: word[0] if word[0].isalpha() else "#", text)
    return _MASKS.sub("#", text)[:_MAX_KEPT].rstrip()
