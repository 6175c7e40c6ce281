"""Our two themes, and which one suits the terminal."""

import os

from textual.theme import Theme

DARK = Theme(
    name="flaketui-dark",
    primary="#7aa7f5",
    secondary="#6cc5d4",
    accent="#bb9af0",
    success="#7fcf8e",
    warning="#e8bd6a",
    error="#f27d88",
    foreground="#d8dee9",
    background="#14171f",
    surface="#1c202b",
    panel="#272d3c",
    dark=True,
    variables={
        "text-primary": "#8ab4fa",
        "text-accent": "#c4a7f5",
        "text-success": "#86d595",
        "text-warning": "#ecc375",
        "text-error": "#f58a94",
    },
)
LIGHT = Theme(
    name="flaketui-light",
    primary="#2459c4",
    secondary="#12707f",
    accent="#7442c8",
    success="#1c7a38",
    warning="#946200",
    error="#c42b3a",
    foreground="#20252f",
    background="#fcfcfa",
    surface="#f1f2f4",
    panel="#dfe3ea",
    dark=False,
    variables={
        "text-primary": "#2459c4",
        "text-accent": "#7442c8",
        "text-success": "#176e31",
        "text-warning": "#875900",
        "text-error": "#bb2433",
    },
)


def for_this_terminal() -> str:
    """Name the theme that suits the background, which many terminals give in COLORFGBG."""
    background = os.environ.get("COLORFGBG", "").rpartition(";")[2]
    return LIGHT.name if background in ("7", "15") else DARK.name
