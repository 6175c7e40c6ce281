"""The two ways to find a key: the help page and the command palette."""

from typing import get_args

from textual.command import CommandPalette
from textual.content import Content

from flaketui.store.settings import user_settings_path
from flaketui.tui.content import (
    BLANK,
    joined,
    lines,
    styled,
)
from flaketui.tui.dialogs import PageDialog
from flaketui.tui.keys import ACTIONS, Scope
from flaketui.tui.panes.filters import TERMS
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
    ("▸ ▾", KEY, "A fold: one problem's cases, or one test's variants"),
    ("╌╌━━●━━╌", WARNING, "From 0% to 100%: the rate, in its 95% interval"),
    ("◆ → ▶", KEY, "The two outputs in the diff: [-only in ◆-]{+only in ▶+}"),
]


def help(screen: FullScreen) -> None:
    """Show the keys in force, those of the present place first, and what the signs mean."""
    here = list(dict.fromkeys(name for name, _ in screen.hints()))
    sections = {screen.place: here}
    for scope in sorted(get_args(Scope), key=lambda scope: scope not in screen.SCOPES):
        names = [name for name, action in ACTIONS.items() if action.scope == scope]
        sections[scope] = [name for name in names if name not in here]
    rows = []
    for heading, names in sections.items():
        if names:
            rows += [styled(heading, "bold"), *(_key_line(screen, name) for name in names), BLANK]
    rows.append(styled("The filter keeps what matches all of its terms", "bold"))
    rows += [joined(styled(f"  {term:<15} ", KEY), meaning) for term, meaning in TERMS.items()]
    rows += [BLANK, styled("Signs", "bold")]
    rows += [joined(styled(f"  {sign:<11} ", style), meaning) for sign, style, meaning in _SIGNS]
    rows += [BLANK, styled(f"The theme and keys are set in {user_settings_path()}", MUTED)]
    screen.app.push_screen(PageDialog("Keys and signs", lines(rows)))


def _key_line(screen: FullScreen, name: str) -> Content:
    return joined(styled(f"  {screen.session.keys.every(name):<11} ", KEY), ACTIONS[name].help)


def palette(screen: FullScreen) -> None:
    screen.app.push_screen(CommandPalette())
