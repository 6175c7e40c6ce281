"""The demo's line of advice, which follows the cursor."""

from collections.abc import Mapping
from string import Formatter

from textual.widgets import Static

from flaketui.tui.content import joined, styled
from flaketui.tui.keys import Keymap
from flaketui.tui.styles import KEY


class TipLine(Static):
    """Shows the first tip whose name starts the case's id. In a tip, {action} is that key."""

    # Its height is fixed, so that the rows above stay where they are.
    DEFAULT_CSS = "TipLine { height: 2; padding: 0 1; background: $primary 20%; }"

    def __init__(self, tips: Mapping[str, str], keys: Keymap) -> None:
        super().__init__()
        self._tips, self._keys = tips, keys
        self.display = bool(tips)

    def show(self, case: str) -> None:
        tip = next((tip for start, tip in self._tips.items() if case.startswith(start)), None)
        if tip is None:
            return
        parts = []
        for text, action, _, _ in Formatter().parse(tip):
            parts.append(styled(text))
            if action:
                parts.append(styled(f" {self._keys[action]} ", f"{KEY} reverse"))
        self.update(joined(*parts), layout=False)
