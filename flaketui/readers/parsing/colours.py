"""The colour codes that runners leave in failure messages."""

import re

# XML cannot hold the escape character, so each writer has its stand-in: ours is ␛, Gradle's is ?.
_ESCAPE = r"\x1b|␛|#x1B|&(?:amp)?#27;|\\u001[bB]|\[NON-XML-CHAR-0x1B\]"
_COLOUR = re.compile(rf"(?:{_ESCAPE})\[[\d;:]{{0,40}}[mK]|\?\[\d[\d;]{{0,40}}m")


def without_colours(message: str) -> str:
    return _COLOUR.sub("", message) if "[" in message else message
