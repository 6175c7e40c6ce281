"""Text from outside: decoding it, and keeping it from acting on a terminal."""

import codecs
import re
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
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int = 200) -> str:
    return visible(clip(text, limit)).replace("\n", "↵")


def encodable(text: str) -> str:
    """Replace lone surrogates, which no file can hold."""
    return _SURROGATE.sub("\ufffd", text)


def encoding_of(head: bytes) -> str:
    """The codec for a file that starts so. Decoding with it keeps a byte-order mark."""
    if head.startswith(codecs.BOM_UTF16_LE) or head[1:4:2] == b"\0\0":
        return "utf-16-le"
    if head.startswith(codecs.BOM_UTF16_BE) or head[0:3:2] == b"\0\0":
        return "utf-16-be"
    return "utf-8"


def decoded(data: bytes) -> str:
    """A file's text without its byte-order mark. Bytes that are no text are replaced."""
    return data.decode(encoding_of(data), errors="replace").removeprefix("\ufeff")


def short_path(path: Path) -> str:
    """The path as the user would type it from the current folder."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
