"""The one door through which text reaches the screen.

Textual reads a plain string as markup, and passes escape sequences on to the terminal.
"""

from collections.abc import Iterable

from rich.cells import cell_len
from textual.content import Content
from textual.style import Style

from flaketui.model.results import CaseKey
from flaketui.model.text import one_line, visible

MUTED, FAINT = "$foreground 65%", "$foreground 25%"
KEY = "bold $text-primary"
GOOD, BAD, WARY, UNKNOWN = "$text-success", "$text-error", "$text-warning", "$text-accent"
VERDICT_STYLES = {
    "broken": BAD,
    "flaky": WARY,
    "stable": GOOD,
    "unmeasured": UNKNOWN,
    "skipped": MUTED,
}
LEVEL_STYLES = {"red": BAD, "undecided": WARY, "green": GOOD, "note": MUTED}
BLANK = Content("")

_LONGEST_SHOWN = 20_000


def shown(text: str, style: str = "") -> Content:
    if len(text) > _LONGEST_SHOWN:
        rest = f"\n… and {len(text) - _LONGEST_SHOWN:,} more characters"
        return shown(text[:_LONGEST_SHOWN], style) + shown(rest, MUTED)
    content = Content(visible(text))
    return content.stylize(style) if style else content


def joined(*parts: Content | str) -> Content:
    return BLANK.join(part if isinstance(part, Content) else shown(part) for part in parts)


def lines(parts: Iterable[Content | str]) -> Content:
    return Content("\n").join(map(joined, parts))


def clickable(content: Content, action: str) -> Content:
    """`action` is always our own, never built from a user's text."""
    return content.stylize(Style.from_meta({"@click": action}))


def fitted(content: Content, width: int) -> Content:
    return content.truncate(max(1, width), ellipsis=True, pad=True)


def tail_fitted(label: str, width: int) -> str:
    """Test ids differ at their ends, so a long one loses its start."""
    if cell_len(label) > width:
        label = label[-max(1, width - 1) :]
        while label and cell_len(label) > width - 1:
            label = label[1:]
        label = "…" + label
    return label + " " * (width - cell_len(label))


def key_fitted(key: CaseKey, width: int) -> str:
    """A long variant must not push the case's own name out."""
    if not key.variant or cell_len(key.label) <= width:
        return tail_fitted(key.label, width)
    case, variant = one_line(key.id, 300), one_line(key.variant, 300)
    room = max(width // 3, width - cell_len(case) - 3)
    return tail_fitted(f"{case} ({tail_fitted(variant, room).rstrip()})", width)
