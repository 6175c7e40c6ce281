"""The words that differ between two texts."""

import re
from typing import NamedTuple

from rapidfuzz.distance import Indel, Postfix, Prefix

# Aligning takes quadratic time, so only this much is aligned, from the first difference on.
_MAX_ALIGNED = 20_000
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"  # scripts in which every character is a word
_WORD = re.compile(rf"\s*(?:[^\W{_UNSPACED}]+|`+|\S)|\s+")
_MAX_WORD = 100


class DiffPiece(NamedTuple):
    """A part of both texts. Joining every `old` gives the old text, and likewise `new`."""

    old: str
    new: str

    @property
    def same(self) -> bool:
        return self.old == self.new


def word_diff(old: str, new: str) -> list[DiffPiece]:
    """Split two texts into pieces that are alternately shared and different."""
    start, end = _shared_ends(old, new)
    old_rest, new_rest = old[start : len(old) - end], new[start : len(new) - end]
    old_words = _WORD.findall(old_rest[:_MAX_ALIGNED])
    new_words = _WORD.findall(new_rest[:_MAX_ALIGNED])
    aligned = [
        DiffPiece("".join(old_words[a:b]), "".join(new_words[c:d]))
        for _, a, b, c, d in Indel.opcodes(old_words, new_words).as_list()
    ]
    unaligned = DiffPiece(old_rest[_MAX_ALIGNED:], new_rest[_MAX_ALIGNED:])
    head, tail = old[:start], old[len(old) - end :]
    pieces = _joined([DiffPiece(head, head), *aligned, unaligned, DiffPiece(tail, tail)])
    return _joined([part for piece in _without_islands(pieces) for part in _spaced(piece)])


def _shared_ends(old: str, new: str) -> tuple[int, int]:
    """How many characters both start and end with, counting whole words only."""
    start = Prefix.similarity(old, new)
    start = max(0, old.rfind(" ", 0, start), start - _MAX_WORD)
    end = Postfix.similarity(old[start:], new[start:])
    space = old.find(" ", len(old) - end)
    return start, max(0 if space < 0 else len(old) - space, end - _MAX_WORD)


def _joined(pieces: list[DiffPiece]) -> list[DiffPiece]:
    """Merge neighbouring pieces of the same kind, and drop empty ones."""
    joined: list[DiffPiece] = []
    for piece in pieces:
        if not (piece.old or piece.new):
            continue
        if joined and joined[-1].same == piece.same:
            last = joined.pop()
            piece = DiffPiece(last.old + piece.old, last.new + piece.new)
        joined.append(piece)
    return joined


def _without_islands(pieces: list[DiffPiece]) -> list[DiffPiece]:
    """Absorb short shared pieces between long changes, which only make a diff harder to read."""
    kept: list[DiffPiece] = []
    for piece in pieces:
        if not piece.same and len(kept) >= 2 and _is_island(kept[-2], kept[-1], piece):
            before, island = kept[-2:]
            del kept[-2:]
            piece = DiffPiece(
                before.old + island.old + piece.old, before.new + island.new + piece.new
            )
        kept.append(piece)
    return kept


def _is_island(before: DiffPiece, shared: DiffPiece, after: DiffPiece) -> bool:
    shorter_change = min(max(map(len, before)), max(map(len, after)))
    return len(shared.old) <= 12 and len(shared.old) * 1.5 < shorter_change


def _spaced(piece: DiffPiece) -> list[DiffPiece]:
    """Move a leading space, or a word that only gained or lost a space, out of a change."""
    old, new = piece
    if not piece.same and (shared := _word_after_space(old, new) or _word_after_space(new, old)):
        return [
            DiffPiece(old.removesuffix(shared), new.removesuffix(shared)),
            DiffPiece(shared, shared),
        ]
    if not piece.same and piece.old[:1] == piece.new[:1] == " ":
        return [DiffPiece(" ", " "), DiffPiece(piece.old[1:], piece.new[1:])]
    return [piece]


def _word_after_space(short: str, long: str) -> str:
    return short if long.endswith(short) and long.removesuffix(short)[-1:].isspace() else ""
