"""Draws the diff of two outputs. Brackets or bold mark each change, as well as colour."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from textual.content import Content

from flaketui.analysis.diff.call_diff import call_diff
from flaketui.analysis.diff.json_diff import MOST_CHANGES, JsonChange, json_diff
from flaketui.analysis.diff.word_diff import DiffPiece, word_diff
from flaketui.analysis.grouping.outputs import Group
from flaketui.model.results import ERROR, FAIL, PASS
from flaketui.model.text import clip
from flaketui.tui.content import (
    BLANK,
    fit,
    joined,
    lines,
    styled,
)
from flaketui.tui.styles import (
    FAINT,
    MUTED,
)

# Colours go by outcome, not by side: red for "removed" would paint the pass as the failure.
_COLOURS = {PASS: "success", FAIL: "error", ERROR: "accent"}
_COLOURS_WHEN_ALIKE = "primary", "warning"
_CONTEXT = 160
_LONGEST_CHANGE = 2_000
_MAX_CHARACTERS = 12_000
_DIVIDER = styled(" │ ", FAINT)

Sides = tuple[Content, Content]


def change_styles(old_outcome: int, new_outcome: int) -> tuple[str, str]:
    """Return the styles of text that only the old side has, and only the new."""
    colours = _COLOURS[old_outcome], _COLOURS[new_outcome]
    old, new = _COLOURS_WHEN_ALIKE if old_outcome == new_outcome else colours
    return f"$text-{old} on ${old} 15%", f"$text-{new} on ${new} 15%"


def diff_content(old: Group, new: Group, width: int, *, side_by_side: bool) -> Content:
    """Diff two outputs: by structure if both are JSON or tool calls, else by words."""
    painter = _Painter(*change_styles(old.outcome, new.outcome), width, side_by_side)
    changes = json_diff(old.text, new.text)
    if changes:
        return painter.json(changes)
    pieces = call_diff(old.text, new.text) or word_diff(old.text, new.text)
    words = painter.words(list(_within_limits(pieces)))
    if old.text == new.text:
        return lines([styled("The text is the same.", MUTED), words])
    if changes is not None:
        return lines([styled("The same JSON; only spacing or key order differs.", MUTED), words])
    return words


def text_diff(old: str, new: str, styles: tuple[str, str], width: int) -> Content:
    """Diff two texts by their words, inline."""
    painter = _Painter(*styles, width, side_by_side=False)
    return painter.words(list(_within_limits(word_diff(old, new))))


@dataclass(frozen=True)
class _Painter:
    """Draws the pieces of a diff, inline or in two columns."""

    old_style: str
    new_style: str
    width: int
    side_by_side: bool

    def words(self, pieces: list[DiffPiece]) -> Content:
        return self._columns(self._rows(pieces)) if self.side_by_side else self._inline(pieces)

    def json(self, changes: list[JsonChange]) -> Content:
        drawn: list[Content] = []
        room = _MAX_CHARACTERS
        for change in changes:
            if room < 0:
                break
            path = styled(f"{clip(change.path, 200)}  ", "bold")
            old, new = change.old or "", change.new or ""
            are_sentences = all(side.startswith('"') and " " in side for side in (old, new))
            pieces = list(
                _within_limits(word_diff(old, new) if are_sentences else [DiffPiece(old, new)])
            )
            room -= sum(len(piece.old) + len(piece.new) for piece in pieces)
            if self.side_by_side:
                left, right = self._rows(pieces)[0]
                drawn.append(self._columns([(left and path + left, right and path + right)]))
            else:
                drawn.append(path + self._inline(pieces))
        if len(drawn) < len(changes) or len(changes) == MOST_CHANGES:
            drawn.append(styled("⋯ and more changes ⋯", MUTED))
        return lines(drawn)

    def _marked(self, piece: DiffPiece) -> Sides:
        removed = self._change(piece.old, "[-{}-]", self.old_style)
        return removed, self._change(piece.new, "{{+{}+}}", self.new_style)

    def _change(self, text: str, brackets: str, style: str) -> Content:
        if not text:
            return BLANK
        if text.isspace():
            text = text.replace(" ", "·").replace("\t", "→").replace("\n", "↵\n")
        if self.side_by_side:
            return styled(text, f"bold {style}")
        return styled(brackets.format(text), style)

    def _inline(self, pieces: list[DiffPiece]) -> Content:
        parts = (piece.old if piece.same else joined(*self._marked(piece)) for piece in pieces)
        return joined(*parts)

    def _rows(self, pieces: list[DiffPiece]) -> list[Sides]:
        """Cut both sides at the line ends that they share, so that they stay level."""
        left: list[list[Content | str]] = [[]]
        right: list[list[Content | str]] = [[]]
        for piece in pieces:
            if piece.same:
                first, *others = piece.old.split("\n")
                for side in (left, right):
                    side[-1].append(first)
                    side += [[line] for line in others]
            else:
                for side, change in zip((left, right), self._marked(piece), strict=True):
                    side[-1].append(change)
        return [(joined(*old), joined(*new)) for old, new in zip(left, right, strict=True)]

    def _columns(self, rows: list[Sides]) -> Content:
        half = max(4, (self.width - _DIVIDER.cell_length) // 2)
        return lines(
            joined(fit(old.rstrip(), half), _DIVIDER, new.rstrip())
            for row in rows
            for old, new in zip_longest(*(side.wrap(half) for side in row), fillvalue=BLANK)
        )


def _within_limits(pieces: list[DiffPiece]) -> Iterator[DiffPiece]:
    """Abridge long pieces, and stop once there is too much to show."""
    room = _MAX_CHARACTERS
    for index, piece in enumerate(pieces):
        if room < 0:
            note = f"\n⋯ {sum(not each.same for each in pieces[index:]):,} more changes ⋯"
            yield DiffPiece(note, note)
            return
        if piece.same:
            text = _abridged(piece.old, _CONTEXT, "the same")
            piece = DiffPiece(text, text)
        else:
            old, new = (_abridged(side, _LONGEST_CHANGE, "not shown") for side in piece)
            piece = DiffPiece(old, new if old != new else new + "…")  # the difference was cut out
        room -= len(piece.old) + len(piece.new)
        yield piece


def _abridged(text: str, kept: int, why: str) -> str:
    """Keep both ends of a long text, and say why the middle is left out."""
    if len(text) <= kept * 3:
        return text
    return f"{text[:kept]} ⋯ {len(text) - 2 * kept:,} characters {why} ⋯ {text[-kept:]}"
