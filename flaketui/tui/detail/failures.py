"""What explains a trial besides its message: its graders' reasons, and its trace."""

from textual.content import Content

from flaketui.analysis.grouping.outputs import Group
from flaketui.model.text import clip
from flaketui.tui.content import (
    styled,
)
from flaketui.tui.styles import (
    MUTED,
)

_MAX_REASON, _MAX_TRACE = 2_000, 8_000


def trace_of(group: Group) -> str:
    failure = group.first.failure() if group.first else None
    return (failure.trace or "") if failure else ""


def explanation(group: Group) -> list[Content]:
    """Return the graders' reasons and the trace of the group's first trial."""
    rows = [
        styled(f"{check.name}: ", "bold") + styled(clip(check.reason, _MAX_REASON))
        for check in group.example.checks
        if check.reason
    ]
    if trace := trace_of(group):
        rows.append(styled(clip(trace, _MAX_TRACE), MUTED))
    return rows
