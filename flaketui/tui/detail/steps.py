"""Draws the steps of a transcript: as a conversation, or two side by side."""

from collections.abc import Sequence
from itertools import chain, islice, zip_longest

from textual.content import Content

from flaketui.analysis.diff.transcript_diff import Parting, TranscriptStep, aligned
from flaketui.model.text import one_line
from flaketui.model.transcript import text_of
from flaketui.tui.content import BLANK, fit, joined, lines, styled
from flaketui.tui.detail.routes import Styles
from flaketui.tui.styles import FAINT, KEY, MUTED, UNKNOWN

_MAX_STEPS = 200
_MAX_CHANGES = 12
# The most lines of a step. Prompts and results are long, and seldom where a failure shows.
_LINES = {"system": 2, "tool": 3}
_LINES_OF_OTHERS, _LINES_IN_A_COLUMN = 30, 4
_ROLE_STYLES = {"user": f"bold {UNKNOWN}", "assistant": "bold"}
_INDENT = 2


def conversation(steps: Sequence[TranscriptStep], marks: dict[int, Content], width: int) -> Content:
    """Draw every step, with each of the `marks` above the step of its number."""
    rows = []
    half = _MAX_STEPS // 2
    for step in steps:
        if half < step.number <= len(steps) - half and step.number not in marks:
            if step.number == half + 1:
                rows.append(styled("⋯ steps are left out here; `show --json` has them ⋯", MUTED))
            continue
        if step.number in marks:
            rows.append(marks[step.number])
        rows += _step(step, width, _LINES.get(step.role, _LINES_OF_OTHERS))
    return lines(rows)


def side_by_side(
    parting: Parting, headings: tuple[str, str], styles: Styles, width: int
) -> Content:
    """Draw both transcripts from where they part. Two calls of a tool show what differs."""
    half = max(8, (width - 3) // 2)
    blocks = [
        [[styled(text, f"bold {style}")] for text, style in zip(headings, styles, strict=True)]
    ]
    olds, news = parting.old_rest, parting.new_rest
    # The steps where they part stand level, whatever their kinds.
    pairs = chain(zip_longest(olds[:1], news[:1]), aligned(olds[1:], news[1:]))
    for old, new in islice(pairs, _MAX_STEPS):
        if old and new and old.call and new.call and old.tool == new.tool:
            blocks.append(_two_calls(old, new, styles, half))
        else:
            blocks.append(
                [_step(each, half, _LINES_IN_A_COLUMN) if each else [] for each in (old, new)]
            )
    return lines(
        joined(fit(left, half), styled(" │ ", FAINT), right)
        for block in blocks
        for left, right in zip_longest(*block, fillvalue=BLANK)
    )


def _two_calls(
    old: TranscriptStep, new: TranscriptStep, styles: Styles, width: int
) -> list[list[Content]]:
    changes = new.changes_from(old)
    sides = []
    for side, step in enumerate((old, new)):
        rows = [fit(_title(step), width)]
        for change in changes[:_MAX_CHANGES]:
            value = (change.old, change.new)[side] or "(none)"
            text = f"{change.path}: {value}" if change.path else value
            rows += _body(text, f"bold {styles[side]}", width, _LINES_IN_A_COLUMN)
        if len(changes) > _MAX_CHANGES:
            rows += _body(f"and {len(changes) - _MAX_CHANGES} more", MUTED, width, 1)
        sides.append(rows if changes else [*rows, *_body("the same arguments", MUTED, width, 1)])
    return sides


def _title(step: TranscriptStep) -> Content:
    number, tool = styled(f"{step.number} ", MUTED), one_line(step.tool, 80)
    if step.call:
        return number + styled(f"→ {tool}", KEY)
    if step.role == "tool":
        return number + styled(f"← {tool or 'result'}", MUTED)
    return number + styled(one_line(step.role, 30), _ROLE_STYLES.get(step.role, MUTED))


def _step(step: TranscriptStep, width: int, most_lines: int) -> list[Content]:
    """Draw a step on one line if it fits, and else with its text below its title."""
    title = _title(step)
    text = text_of(step.call.arguments) if step.call else step.text.strip()
    style = MUTED if step.role in _LINES else ""
    if len(text) < width and "\n" not in text:
        row = joined(title, "  ", styled(text, style))
        if row.cell_length <= width:
            return [row]
    return [fit(title, width), *_body(text, style, width, most_lines)]


def _body(text: str, style: str, width: int, most_lines: int) -> list[Content]:
    room = max(4, width - _INDENT)
    kept = text[: room * (most_lines + 1)]
    rows = [row for row in styled(kept, style).wrap(room, overflow="fold") if row.plain.strip()]
    if rows and (len(rows) > most_lines or len(text) > room * (most_lines + 1)):
        rows = rows[:most_lines]
        rows[-1] = rows[-1].truncate(room - 2) + styled(" ⋯", MUTED)
    return [joined(" " * _INDENT, row) for row in rows]
