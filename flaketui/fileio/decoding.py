"""Turning bytes into text, however the file was saved."""

import codecs
from typing import NamedTuple


class TextFile(NamedTuple):
    """A file's text, with what it takes to write the same bytes again. Line ends are as found."""

    text: str
    encoding: str = "utf-8"
    bom: bytes = b""

    def encoded(self) -> bytes:
        """Return the bytes. A new character that the encoding lacks is written as TOML's escape."""
        return self.bom + self.text.encode(self.encoding, "backslashreplace")


def decode(data: bytes) -> TextFile:
    """Read UTF-8, UTF-16 with its byte-order mark, or a legacy encoding such as Windows-1252."""
    bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    data = data.removeprefix(bom)
    try:
        return TextFile(data.decode(), "utf-8", bom)
    except UnicodeDecodeError:
        import ftfy  # importing it takes longer than a small gate's work, so UTF-8 goes without

    try:
        text, encoding = ftfy.guess_bytes(data)
    except UnicodeDecodeError as error:  # UTF-16 that was cut short
        text, encoding = data.decode("utf-16", "replace"), error.encoding
    if encoding == "utf-16":  # Python would write it back in this machine's byte order
        bom = data[:2]
        encoding = "utf-16-be" if bom == codecs.BOM_UTF16_BE else "utf-16-le"
    return TextFile(text, encoding, bom)
