"""Text from outside: shortening it, and keeping it from acting on a terminal."""

import re
from collections.abc import Collection
from pathlib import Path

# Controls, invisible spaces, line separators, direction overrides and lone surrogates.
_UNSAFE = re.compile(
    r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff]"
)
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_CONTROL_PICTURES = 0x2400


def _picture(match: re.Match[str]) -> str:
    code = ord(match[0])
    if match[0] == "\t":
        return "    "
    return chr(_CONTROL_PICTURES + code) if code < 0x20 else f"\\u{code:04x}"


def visible(text: str) -> str:
    """Spell out every control character but the line feed."""
    return _UNSAFE.sub(_picture, text)


def clip(text: str, limit: int) -> str:
    """Shorten text to `limit` characters, ending in an ellipsis if it was cut."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def abridged(text: str, limit: int) -> str:
    """Keep about `limit` characters of a long text: its two ends, with a count of the rest."""
    if len(text) <= limit + 100:  # so that a text is abridged only once
        return text
    half = limit // 2
    return f"{text[:half]}\n⋯ {len(text) - 2 * half:,} characters left out ⋯\n{text[-half:]}"


def one_line(text: str, limit: int = 200) -> str:
    """Return text that is safe to print within a line: short, and with no controls."""
    return visible(clip(text, limit)).replace("\n", "↵")


def encodable(text: str) -> str:
    """Replace lone surrogates, which no file can hold."""
    return _SURROGATE.sub("\ufffd", text)


def short_path(path: Path) -> str:
    """Return the path as the user would type it from the current folder."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def common_start(texts: Collection[str]) -> str:
    """Return what all the texts begin with. Python 3.15 deprecates `os.path.commonprefix`."""
    first, last = min(texts, default=""), max(texts, default="")
    differences = (at for at, letter in enumerate(first) if letter != last[at])
    return first[: next(differences, len(first))]
