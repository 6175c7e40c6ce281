"""Turns text into `Content` that is safe to draw. All text reaches the screen through here.

Textual reads a plain string as markup, and passes escape sequences on to the terminal.
"""

from collections.abc import Iterable

from rich.cells import cell_len
from textual.content import Content
from textual.style import Style

from flaketui.model.text import visible
from flaketui.tui.styles import MUTED

BLANK = Content("")
_MAX_CHARACTERS = 20_000


def styled(text: str, style: str = "") -> Content:
    """Return the text literally, with control characters made visible and a limit on length."""
    if len(text) > _MAX_CHARACTERS:
        rest = f"\n… and {len(text) - _MAX_CHARACTERS:,} more characters"
        return styled(text[:_MAX_CHARACTERS], style) + styled(rest, MUTED)
    content = Content(visible(text))
    return content.stylize(style) if style else content


def labelled(sentence: str, style: str = "") -> Content:
    """Return the sentence with the words before its first colon in bold, and in this style."""
    return styled(sentence).stylize(f"bold {style}", 0, sentence.find(":") + 1)


def joined(*parts: Content | str) -> Content:
    """Put the parts side by side."""
    return BLANK.join(part if isinstance(part, Content) else styled(part) for part in parts)


def lines(parts: Iterable[Content | str]) -> Content:
    """Put each part on a line of its own."""
    return Content("\n").join(map(joined, parts))


def paragraphs(parts: Iterable[Content]) -> Content:
    """Put a blank line between the parts that are not empty."""
    return Content("\n\n").join(filter(None, parts))


def and_more(total: int, listed: int, noun: str = "more") -> list[Content]:
    """Return the line that ends a list which was cut short, or no line if it is whole."""
    return [styled(f"… and {total - listed:,} {noun}", MUTED)] if total > listed else []


def clickable(content: Content, action: str) -> Content:
    """Make a click run a Textual action, which must never be built from a user's text."""
    return content.stylize(Style.from_meta({"@click": action}))


def fit(content: Content, width: int) -> Content:
    """Pad the content, or cut its end, to exactly this width."""
    return content.truncate(max(1, width), ellipsis=True, pad=True)


def fit_tail(label: str, width: int) -> str:
    """Pad the label, or cut its start, to this width. Test ids differ at their ends."""
    if cell_len(label) > width:
        label = label[-max(1, width - 1) :]
        while label and cell_len(label) > width - 1:
            label = label[1:]
        label = "…" + label
    return label + " " * (width - cell_len(label))
