"""Diffs, drawn. Brackets or bold mark each change, so that none depends on colour."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from textual.content import Content

from flaketui.analysis.diff.call_diff import call_diff
from flaketui.analysis.diff.json_diff import MOST_CHANGES, JsonChange, json_diff
from flaketui.analysis.diff.word_diff import Piece, word_diff
from flaketui.analysis.grouping.outputs import Group
from flaketui.model.results import ERROR, FAIL, PASS
from flaketui.model.text import clip
from flaketui.tui.content import BLANK, FAINT, MUTED, fitted, joined, lines, shown

# By outcome, not by side: the usual red for "removed" would paint the pass as the failure.
_COLOURS = {PASS: "success", FAIL: "error", ERROR: "accent"}
_COLOURS_WHEN_ALIKE = "primary", "warning"
_CONTEXT = 160
_LONGEST_CHANGE = 2_000
_MOST_CHARACTERS = 12_000
_DIVIDER = shown(" │ ", FAINT)

Row = tuple[Content, Content]


def change_styles(old_outcome: int, new_outcome: int) -> tuple[str, str]:
    colours = _COLOURS[old_outcome], _COLOURS[new_outcome]
    old, new = _COLOURS_WHEN_ALIKE if old_outcome == new_outcome else colours
    return f"$text-{old} on ${old} 15%", f"$text-{new} on ${new} 15%"


def diff_content(old: Group, new: Group, width: int, *, side_by_side: bool) -> Content:
    pen = _Pen(*change_styles(old.outcome, new.outcome), width, side_by_side)
    changes = json_diff(old.text, new.text)
    if changes:
        return pen.json(changes)
    pieces = call_diff(old.text, new.text) or word_diff(old.text, new.text)
    words = pen.words(list(_shortened(pieces)))
    if old.text == new.text:
        return lines([shown("The text is the same.", MUTED), words])
    if changes is not None:
        return lines([shown("The same JSON; only spacing or key order differs.", MUTED), words])
    return words


@dataclass(frozen=True)
class _Pen:
    old_style: str
    new_style: str
    width: int
    side_by_side: bool

    def words(self, pieces: list[Piece]) -> Content:
        return self._columns(self._rows(pieces)) if self.side_by_side else self._inline(pieces)

    def json(self, changes: list[JsonChange]) -> Content:
        drawn: list[Content] = []
        room = _MOST_CHARACTERS
        for change in changes:
            if room < 0:
                break
            path = shown(f"{clip(change.path, 200)}  ", "bold")
            old, new = change.old or "", change.new or ""
            are_sentences = all(side.startswith('"') and " " in side for side in (old, new))
            pieces = list(_shortened(word_diff(old, new) if are_sentences else [Piece(old, new)]))
            room -= sum(len(piece.old) + len(piece.new) for piece in pieces)
            if self.side_by_side:
                left, right = self._rows(pieces)[0]
                drawn.append(self._columns([(left and path + left, right and path + right)]))
            else:
                drawn.append(path + self._inline(pieces))
        if len(drawn) < len(changes) or len(changes) == MOST_CHANGES:
            drawn.append(shown("⋯ and more changes ⋯", MUTED))
        return lines(drawn)

    def _marked(self, piece: Piece) -> Row:
        return self._change(piece.old, "[-{}-]", self.old_style), self._change(
            piece.new, "{{+{}+}}", self.new_style
        )

    def _change(self, text: str, brackets: str, style: str) -> Content:
        if not text:
            return BLANK
        if text.isspace():
            text = text.replace(" ", "·").replace("\t", "→").replace("\n", "↵\n")
        return (
            shown(text, f"bold {style}")
            if self.side_by_side
            else shown(brackets.format(text), style)
        )

    def _inline(self, pieces: list[Piece]) -> Content:
        return joined(
            *(piece.old if piece.same else joined(*self._marked(piece)) for piece in pieces)
        )

    def _rows(self, pieces: list[Piece]) -> list[Row]:
        """Cut at the line ends that both sides share, so that they stay level."""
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

    def _columns(self, rows: list[Row]) -> Content:
        half = max(4, (self.width - _DIVIDER.cell_length) // 2)
        return lines(
            joined(fitted(old.rstrip(), half), _DIVIDER, new.rstrip())
            for row in rows
            for old, new in zip_longest(*(side.wrap(half) for side in row), fillvalue=BLANK)
        )


def _shortened(pieces: list[Piece]) -> Iterator[Piece]:
    room = _MOST_CHARACTERS
    for index, piece in enumerate(pieces):
        if room < 0:
            note = f"\n⋯ {sum(not each.same for each in pieces[index:]):,} more changes ⋯"
            yield Piece(note, note)
            return
        if piece.same:
            text = _abridged(piece.old, _CONTEXT, "the same")
            piece = Piece(text, text)
        else:
            old, new = (_abridged(side, _LONGEST_CHANGE, "not shown") for side in piece)
            piece = Piece(old, new if old != new else new + "…")  # the difference was cut out
        room -= len(piece.old) + len(piece.new)
        yield piece


def _abridged(text: str, kept: int, why: str) -> str:
    if len(text) <= kept * 3:
        return text
    return f"{text[:kept]} ⋯ {len(text) - 2 * kept:,} characters {why} ⋯ {text[-kept:]}"
