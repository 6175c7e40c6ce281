"""The two ways to find a key: the help page and the command palette."""

from typing import get_args

from textual.command import CommandPalette

from flaketui.store.settings import user_settings_path
from flaketui.tui.content import (
    BLANK,
    joined,
    lines,
    styled,
)
from flaketui.tui.dialogs import PageDialog
from flaketui.tui.keys import ACTIONS, Scope
from flaketui.tui.screens.base import FullScreen
from flaketui.tui.styles import (
    BAD,
    GOOD,
    KEY,
    MUTED,
    UNKNOWN,
    WARNING,
)

_SIGNS = [
    ("✗", BAD, "Broken: it failed, and never passed"),
    ("~", WARNING, "Flaky: it passed, and also failed"),
    ("!", UNKNOWN, "Trials errored; errors are never part of the rate"),
    ("?", UNKNOWN, "Unmeasured: it only errored"),
    ("✓", GOOD, "Stable: it passed every time that it ran"),
    ("Q", UNKNOWN, "Quarantined"),
    ("╌╌━━●━━╌", WARNING, "From 0% to 100%: the rate, in its 95% interval"),
    ("◆ → ▶", KEY, "The two outputs in the diff: [-only in ◆-]{+only in ▶+}"),
]


def help(screen: FullScreen) -> None:
    """Show the keys in force, and what the signs mean."""
    rows = []
    for scope in get_args(Scope):
        rows.append(styled(scope, "bold"))
        for name, action in ACTIONS.items():
            if action.scope == scope:
                keys = screen.session.keys.every(name)
                rows.append(joined(styled(f"  {keys:<11} ", KEY), action.help))
        rows.append(BLANK)
    rows.append(styled("Signs", "bold"))
    rows += [joined(styled(f"  {sign:<11} ", style), meaning) for sign, style, meaning in _SIGNS]
    rows += [BLANK, styled(f"The theme and keys are set in {user_settings_path()}", MUTED)]
    screen.app.push_screen(PageDialog("Keys and signs", lines(rows)))


def palette(screen: FullScreen) -> None:
    screen.app.push_screen(CommandPalette())
