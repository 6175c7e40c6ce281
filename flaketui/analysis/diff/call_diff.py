"""Two texts that list tool calls, one `name(arguments)` a line. No change spans two calls."""

import re
from collections.abc import Iterator

from rapidfuzz.distance import Indel

from flaketui.analysis.diff.word_diff import Piece, word_diff

_CALL = re.compile(r"([\w.-]+)\(.*\)")
_MOST_CALLS = 500


def call_diff(old: str, new: str) -> list[Piece] | None:
    """As `word_diff`, but a call that only one side has gets a line of its own. None for prose."""
    olds, news = old.split("\n"), new.split("\n")
    is_calls = all(_CALL.fullmatch(lines[-1]) for lines in (olds, news))
    if not is_calls or len(olds) + len(news) > _MOST_CALLS:
        return None
    pieces: list[Piece] = []
    for line in _lines(olds, news):
        pieces += [Piece("\n", "\n"), *line]
    return pieces[1:]


def _lines(olds: list[str], news: list[str]) -> Iterator[list[Piece]]:
    """Equal calls are matched first, and then calls of one tool."""
    for a, b, c, d, is_equal in _stretches(olds, news):
        if is_equal:
            yield from ([Piece(line, line)] for line in olds[a:b])
            continue
        gone, come = olds[a:b], news[c:d]
        for e, f, g, h, is_alike in _stretches(list(map(_name, gone)), list(map(_name, come))):
            if is_alike:
                yield from map(word_diff, gone[e:f], come[g:h])
            else:
                yield from ([Piece(line, "")] for line in gone[e:f])
                yield from ([Piece("", line)] for line in come[g:h])


def _name(line: str) -> str:
    return call[1] if (call := _CALL.fullmatch(line)) else ""


def _stretches(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int, int, bool]]:
    a = c = 0
    for block in Indel.opcodes(old, new).as_matching_blocks():
        yield a, block.a, c, block.b, False
        a, c = block.a + block.size, block.b + block.size
        yield block.a, a, block.b, c, True
