"""The parts of a message that differ on every run."""

import re
from functools import lru_cache

_NOISE = re.compile(
    r"""
      \b0x[0-9a-fA-F]{6,16}\b                                   # an address in memory
    | (?<=[A-Za-z;]@)[0-9a-f]{6,8}\b                            # the same, as Java prints it
    | (?:\b\d{1,3}(?:\.\d{1,3}){3}|\blocalhost|\[::1\]):\d{2,5}\b   # an address on a network
    | \b\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?:Z|[+-]\d\d:?\d\d)?
    | \b\d\d:\d\d:\d\d(?:[.,]\d{1,9})?\b
    | \b\d{1,12}(?:\.\d{1,20})?\ ?(?:ns|[µu]s|ms|s|secs?|(?:milli)?seconds?)\b
    | (?<![\w.])(?:/private)?(?:/var)?/(?:tmp|folders)/[^\s'":,)]+
    | \b[A-Za-z]:[^\s'"]{0,200}?[\\/]Te?mp[\\/][^\s'":,)]+
    """,
    re.VERBOSE,
)


@lru_cache(maxsize=1024)
def without_noise(message: str) -> str:
    """Mask what differs on every run: addresses, times and temporary paths."""
    return _NOISE.sub("…", message)
