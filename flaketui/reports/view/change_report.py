"""The part of the view model that says what changed, and what got better."""

from collections.abc import Iterator
from typing import NamedTuple

from flaketui.analysis.comparing.what_changed import Change
from flaketui.analysis.diff.word_diff import word_diff
from flaketui.gate.ruling import Ruling
from flaketui.model.text import clip, one_line
from flaketui.model.words import some_of

_MOST_NAMED = 5
_CONTEXT = 30  # characters on each side of a difference
_LONGEST_PIECE, _LONGEST_SIDE = 160, 400


class ChangeRow(NamedTuple):
    """A sentence on what changed, and the diff of each prompt in it. All is safe to print."""

    sentence: str
    diffs: tuple[tuple[str, str], ...] = ()  # each before and after, without long equal stretches


def change_rows(ruling: Ruling) -> Iterator[ChangeRow]:
    """Yield what changed since the baseline or the previous build, and then what got better."""
    changes = ruling.changes
    if ruling.colour == "green":  # Every build has a new commit, which is news only if it failed.
        changes = [change for change in changes if change.kind != "commit"]
    for since in dict.fromkeys(change.since for change in changes):
        own = [change for change in changes if change.since == since]
        phrases = list(dict.fromkeys(change.phrase for change in own))
        named = ", ".join(phrases[:_MOST_NAMED])
        if len(phrases) > _MOST_NAMED:
            named += f" and {len(phrases) - _MOST_NAMED:,} more"
        prompts = [change for change in own if change.kind == "prompt"]
        yield ChangeRow(f"Changed since {since}: {named}", tuple(map(_diff, prompts[:2])))
    if better := ruling.improvements:
        names = [f"{key.label} ({then.fraction} → {now.fraction})" for key, then, now in better]
        yield ChangeRow(f"Got better: {some_of(names, _MOST_NAMED)}")


def _diff(change: Change) -> tuple[str, str]:
    before = after = ""
    pieces = word_diff(change.before, change.after)
    for place, piece in enumerate(pieces):
        if piece.same:
            shared = _context(piece.old, is_first=place == 0, is_last=place == len(pieces) - 1)
            before, after = before + shared, after + shared
        else:
            before += clip(piece.old, _LONGEST_PIECE)
            after += clip(piece.new, _LONGEST_PIECE)
    return one_line(before, _LONGEST_SIDE) or "(none)", one_line(after, _LONGEST_SIDE) or "(none)"


def _context(shared: str, *, is_first: bool, is_last: bool) -> str:
    """Shorten a long equal stretch to the whole words that are next to a difference."""
    if len(shared) <= 2 * _CONTEXT:
        return shared
    start = "" if is_first else shared[:_CONTEXT].rsplit(" ", 1)[0]
    end = "" if is_last else shared[-_CONTEXT:].split(" ", 1)[-1]
    return f"{start}…{end}"
