"""Sharing a column's rows among its panes. Space goes to what is red."""

from collections.abc import Sequence
from typing import NamedTuple

_BORDER = 2
_FEWEST_WORTH_OPENING = 3


class Needs(NamedTuple):
    """How many of a pane's rows are urgent, and how many it would show if it could."""

    urgent: int
    useful: int


def share(needs: Sequence[Needs], active: int, room: int, *, may_leave_rows: bool) -> list[int]:
    """Return each pane's height, with its border. A height of 1 is only its title."""
    heights = [1] * len(needs)
    heights[active] = 1 + _BORDER

    def grow(rows: list[int], turns: list[int], fewest: int) -> None:
        """Let the panes take a row in turn, until each shows its `rows` or no room is left."""
        for _ in range(room):
            for pane in turns:
                step = 1 if heights[pane] > 1 else _BORDER - 1 + min(fewest, rows[pane])
                is_wanted = rows[pane] and heights[pane] < rows[pane] + _BORDER
                if is_wanted and sum(heights) + step <= room:
                    heights[pane] += step

    panes = list(range(len(needs)))
    # The active pane is being read, so other panes' red rows never squeeze it to a line or two.
    enough = max(needs[active].urgent, min(needs[active].useful, room // 3))
    grow([enough if pane == active else needs[pane].urgent for pane in panes], [*panes, active], 1)
    grow([each.useful for each in needs], [active, active, *panes], _FEWEST_WORTH_OPENING)
    if not may_leave_rows:
        # What is left goes to the same pane whichever is active, so that the others do not jump.
        opened = [pane for pane in reversed(panes) if heights[pane] > 1]
        heights[max(opened, key=heights.__getitem__)] += max(0, room - sum(heights))
    return heights
