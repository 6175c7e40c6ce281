"""Diffs texts that list one tool call on each line, so that no change spans two calls."""

import re
from collections.abc import Iterator

from rapidfuzz.distance import Indel

from flaketui.analysis.diff.word_diff import DiffPiece, word_diff

_CALL = re.compile(r"([\w.-]+)\(.*\)")
_MAX_CALLS = 500


def call_diff(old: str, new: str) -> list[DiffPiece] | None:
    """Like `word_diff`, but with a line for each call. Return None unless both texts are calls."""
    olds, news = old.split("\n"), new.split("\n")
    is_calls = all(_CALL.fullmatch(lines[-1]) for lines in (olds, news))
    if not is_calls or len(olds) + len(news) > _MAX_CALLS:
        return None
    pieces: list[DiffPiece] = []
    for line in _lines(olds, news):
        pieces += [DiffPiece("\n", "\n"), *line]
    return pieces[1:]


def _lines(olds: list[str], news: list[str]) -> Iterator[list[DiffPiece]]:
    """Yield each line's pieces. Equal calls are matched first, then calls of the same tool."""
    for a, b, c, d, is_equal in _slices(olds, news):
        if is_equal:
            yield from ([DiffPiece(line, line)] for line in olds[a:b])
            continue
        removed, added = olds[a:b], news[c:d]
        for e, f, g, h, is_alike in _slices(list(map(_tool, removed)), list(map(_tool, added))):
            if is_alike:
                yield from map(word_diff, removed[e:f], added[g:h])
            else:
                yield from ([DiffPiece(line, "")] for line in removed[e:f])
                yield from ([DiffPiece("", line)] for line in added[g:h])


def _tool(line: str) -> str:
    return call[1] if (call := _CALL.fullmatch(line)) else ""


def _slices(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int, int, bool]]:
    """Yield (old start, old end, new start, new end, whether the two slices are equal)."""
    a = c = 0
    for block in Indel.opcodes(old, new).as_matching_blocks():
        yield a, block.a, c, block.b, False
        a, c = block.a + block.size, block.b + block.size
        yield block.a, a, block.b, c, True
