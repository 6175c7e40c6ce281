"""Draws the tool calls in which two routes differ."""

from collections.abc import Sequence

from rich.cells import cell_len
from textual.content import Content

from flaketui.analysis.diff.route_diff import AlignedStep, route_diff
from flaketui.analysis.grouping.outputs import Group
from flaketui.model.words import count
from flaketui.reports import route_text
from flaketui.tui.content import (
    fit,
    joined,
    lines,
    styled,
)
from flaketui.tui.detail.tab import Layout
from flaketui.tui.diffs import change_styles
from flaketui.tui.styles import (
    FAINT,
    MUTED,
)

MAX_STEPS = 300
ARROW = styled(route_text.ARROW, MUTED)
# The list's own marks. A green minus for the passing route would be the reverse of git.
OLD, NEW = "◆", "▶"
_LINES_IN_VIEW = 3
_HEIGHT_FOR_ONE_CALL_A_LINE = 20

Part = AlignedStep | str  # calls of one tool, or the note that stands for folded steps
Styles = tuple[str, str]  # of the old side and of the new


def route_diff_page(
    stretches: list[AlignedStep],
    headings: tuple[str, str],
    styles: Styles,
    suspect: str | None,
    layout: Layout,
) -> Content:
    """Draw a diff in columns, one call a line, or wrapped so that the `suspect` tool is in view."""
    is_tall = layout.height >= _HEIGHT_FOR_ONE_CALL_A_LINE
    parts = list(route_text.folded(stretches, kept=6 if is_tall else 2))
    if len(parts) > MAX_STEPS:
        parts[MAX_STEPS:] = [f"⋯ and {len(parts) - MAX_STEPS:,} more steps ⋯"]
    if layout.side_by_side:
        return _columns(parts, headings, styles, layout.width)
    if is_tall and parts:
        return lines(_step(part, styles, on_own_line=True) for part in parts)
    steps = [_step(part, styles, on_own_line=False) for part in parts]
    for index, part in enumerate(parts):
        if isinstance(part, AlignedStep) and part.tool == suspect and part.old != part.new:
            return _wrap_to_show(steps, index, layout.width)
    return wrap_steps(steps, layout.width)


def calls_diff(old: Group, new: Group, width: int) -> Content:
    """Draw a short diff of the routes that led to two outputs."""
    stretches = route_diff(old.example.tools or (), new.example.tools or ())
    old_style, new_style = change_styles(old.outcome, new.outcome)
    steps = []
    for part in list(route_text.folded(stretches, kept=1))[:MAX_STEPS]:
        if isinstance(part, str):
            steps.append(styled(part, MUTED))
        else:
            shared, removed, added = route_text.change_parts(part)
            steps.append(joined(shared, styled(removed, old_style), styled(added, new_style)))
    return wrap_steps(steps, width)


def wrap_steps(steps: Sequence[Content], width: int) -> Content:
    """Join the steps with arrows, and break lines only between them."""
    if not steps:
        return styled("Neither called a tool.", MUTED)
    rows = [steps[0]]
    for step in steps[1:]:
        if rows[-1].cell_length + step.cell_length + 2 * ARROW.cell_length <= width:
            rows[-1] += ARROW + step
        else:
            rows[-1] += ARROW.rstrip()
            rows.append(step)
    return lines(rows)


def _wrap_to_show(steps: list[Content], index: int, width: int) -> Content:
    """Wrap the steps, and fold the first ones until the one at `index` is in the first lines."""

    def wrapped(start: int, end: int) -> Content:
        gap = [styled(f"⋯ {count(start, 'step')} ⋯", MUTED)] if start else []
        return wrap_steps([*gap, *steps[start:end]], width)

    def is_in_view(start: int) -> bool:
        return wrapped(start, index + 1).plain.count("\n") < _LINES_IN_VIEW

    start = 0 if is_in_view(0) else index
    while start > 1 and is_in_view(start - 1):
        start -= 1
    return wrapped(start, len(steps))


def _sides(part: Part) -> tuple[str, str]:
    """Return the part's text in the old route and in the new. A side without it is empty."""
    if isinstance(part, str):
        return part, part
    old, new = (route_text.step_text(part.tool, times) if times else "" for times in part[1:])
    return old, new


def _step(part: Part, styles: Styles, *, on_own_line: bool) -> Content:
    old, new = _sides(part)
    if isinstance(part, str) or old == new:
        indent = "  " if on_own_line else ""
        return styled(indent + old, MUTED if isinstance(part, str) else "")
    if not new:
        return styled(f"{OLD} {old}", styles[0])
    if not old:
        return styled(f"{NEW} {new}", styles[1])
    tool, before, after = route_text.step_text(part.tool, 1), f"×{part.old:,}", f"×{part.new:,}"
    if on_own_line:
        return joined(f"~ {tool} ", styled(before, styles[0]), " → ", styled(after, styles[1]))
    return joined(f"{tool} ", styled(OLD + before, styles[0]), " ", styled(NEW + after, styles[1]))


def _columns(parts: list[Part], headings: tuple[str, str], styles: Styles, width: int) -> Content:
    rows = [[styled(heading, "bold") for heading in headings]]
    for part in parts:
        old, new = _sides(part)
        if old == new:
            rows.append([styled(old, MUTED if isinstance(part, str) else "")] * 2)
        else:
            rows.append([styled(old, f"bold {styles[0]}"), styled(new, f"bold {styles[1]}")])
    half = max(4, min((width - 3) // 2, max(cell_len(left.plain) for left, _ in rows)))
    divider = styled(" │ ", FAINT)
    return lines(
        joined(fit(left, half), divider, fit(right, width - half - 3)) for left, right in rows
    )
