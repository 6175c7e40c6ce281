"""Draws a stack trace: the project's own frames first, then all of it with libraries dimmed."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from rich.cells import cell_len
from textual.content import Content

from flaketui.analysis.grouping.frames import Frame, frames_of
from flaketui.model.text import abridged, clip
from flaketui.tui.content import and_more, joined, lines, styled
from flaketui.tui.styles import BAD, FAINT, KEY, MUTED

_MAX_TRACE, _MAX_LINE, _MAX_OWN_FRAMES = 16_000, 1_000, 5
_HANG = 3
_PYTEST_MARGIN = re.compile(r"E(?: {3,}|$)")
_RULE, _CARETS = re.compile(r"[_ ]{20,}"), re.compile(r"[ ~]*\^[~^]*")
_CAUSE = ("Caused by", "During handling of", "The above exception", "[cause]")


def trace_paragraphs(trace: str, message: str, width: int) -> list[Content]:
    """Return the trace without what `message` has said. Its own frames lead if they are buried."""
    rows = [clip(row, _MAX_LINE) for row in abridged(trace, _MAX_TRACE).splitlines()]
    shown = _without_stray_marks(_without_message(rows, message), width)
    whole = lines(_hanging(row, width) for row in _highlighted(shown))
    frames = frames_of(trace)
    own = list(dict.fromkeys(frame for frame in frames if frame.is_own))
    if not own or (len(frames) == 1 and len(rows) <= _MAX_OWN_FRAMES):
        return [whole]
    listed = [_hanging(_own_frame(frame), width) for frame in own[:_MAX_OWN_FRAMES]]
    return [lines([*listed, *and_more(len(own), _MAX_OWN_FRAMES, "more of yours")]), whole]


def _hanging(row: Content, width: int) -> Content:
    """Wrap a long line so that the rest is indented further, and the trace keeps its shape."""
    if row.cell_length <= width:
        return row
    indent = min(len(row.plain) - len(row.plain.lstrip(" ")), width // 3)
    first, *rest = row[indent:].wrap(width - indent - _HANG, overflow="fold")
    return lines([first.pad_left(indent), *(part.pad_left(indent + _HANG) for part in rest)])


def _own_frame(frame: Frame) -> Content:
    function = styled(f" in {frame.function}") if frame.function else ""
    return joined(styled("at ", MUTED), styled(str(frame), KEY), function)


def _without_message(rows: list[str], message: str) -> list[str]:
    """Leave out the lines that repeat the message. Lines of source and of causes stay."""
    own = message[:_MAX_TRACE].partition("\nCaused by: ")[0]
    said = {line.strip() for line in own.splitlines()} - {""}
    said |= {line.partition(": ")[2] for line in said if line == own.partition("\n")[0]} - {""}
    kept, is_past_a_frame = [], False
    for row in rows:
        is_past_a_frame = is_past_a_frame or bool(frames_of(row))
        margin = _PYTEST_MARGIN.match(row)
        text = row[margin.end() if margin else 0 :].strip()
        may_be_source = row[:1].isspace() and is_past_a_frame
        is_said = text in said or (margin and not text)
        if may_be_source or not is_said:
            kept.append(row.rstrip())
    return "\n".join(kept).strip("\n").splitlines()


def _without_stray_marks(rows: list[str], width: int) -> Iterator[str]:
    """Cut rules to the width, and leave out the carets under a line that has to be wrapped."""
    for above, row in pairwise(["", *rows]):
        if _RULE.fullmatch(row):
            yield row[:width]
        elif not (_CARETS.fullmatch(row) and cell_len(above) > width):
            yield row


def _highlighted(rows: Iterable[str]) -> Iterator[Content]:
    """Python gives a frame's source below it, so indented lines take the style of their frame."""
    style_of_source = ""
    for row in rows:
        if frames := frames_of(row):
            is_own = frames[0].is_own
            has_source_below = row.lstrip(" |").startswith("File ") or ": in " in row
            style_of_source = MUTED if has_source_below and not is_own else ""
            yield styled(row, KEY if is_own else MUTED)
        elif _PYTEST_MARGIN.match(row) or row.lstrip().startswith(_CAUSE):
            yield styled(row, BAD)
        elif _RULE.fullmatch(row):
            yield styled(row, FAINT)
        elif row.lstrip().startswith("> "):  # the failing line, in pytest and Jest
            yield styled(row, "bold")
        else:
            yield styled(row, style_of_source if row[:1].isspace() else "")
