"""The single lines around a screen: the ruling on top, and key hints at the bottom."""

from collections.abc import Sequence

from textual.content import Content
from textual.widget import Widget

from flaketui.analysis.stats.tally import summarise
from flaketui.gate.ruling import Ruling
from flaketui.model.words import count
from flaketui.reports import phrases
from flaketui.tui.content import (
    BLANK,
    clickable,
    fit,
    joined,
    styled,
)
from flaketui.tui.keys import Keymap, textual_action
from flaketui.tui.styles import (
    KEY,
    MUTED,
    WARNING,
)

_BADGES = {"green": "$success", "red": "$error", "undecided": "$warning"}

Hint = tuple[str, str]  # an action, and what to call it here


def hint(key: str, label: str) -> Content:
    """Draw a key and what it does."""
    return joined(styled(key, KEY), styled(f" {label}", MUTED))


class _Bar(Widget):
    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.auto_links = False  # what is clickable keeps its own colours


class TopLine(_Bar):
    """The ruling on the left, and on the right what it is about and the status."""

    _ruling = _status = _subject = BLANK
    _scope = ""
    _trials_counted: object = None

    def show_ruling(self, ruling: Ruling, subject: str) -> None:
        badge = styled(
            f" {ruling.colour.upper()} ", f"bold $background on {_BADGES[ruling.colour]}"
        )
        reason, build = phrases.ruling_reason(ruling), phrases.build_name(ruling)
        if build not in reason and build != "this build":
            reason = f"{build}: {reason}"
        self._ruling = clickable(joined(badge, " ", reason), "screen.explain_ruling")
        self._subject = styled(subject, "bold")
        trials = ruling.verdicts, ruling.verdicts.results.trials
        if trials != self._trials_counted:  # an edit changes no count, and there may be many cases
            self._trials_counted = trials
            self._scope = phrases.scope(summarise(case.build for case in ruling.verdicts))
            if ruling.verdicts.has_history:
                self._scope += f" · {count(len(ruling.verdicts.results.runs), 'run')} in all"
        self.refresh()

    def show_status(self, status: Sequence[str]) -> None:
        self._status = styled("".join(f"  {each}" for each in status), f"bold {WARNING}")
        self.refresh()

    def render(self) -> Content:
        """Draw as much as fits. The ruling is the last to be cut."""
        room = self.size.width - self._status.cell_length
        scope = styled(self._scope, MUTED)
        for about in (joined(self._subject, styled(" · ", MUTED), scope), self._subject, scope):
            if self._ruling.cell_length + about.cell_length + 3 <= room:
                return joined(fit(self._ruling, room - about.cell_length), about, self._status)
        return fit(self._ruling, max(room, 12)) + self._status


class HintLine(_Bar):
    """The keys that are most useful now. Each can be clicked."""

    def __init__(self, keys: Keymap) -> None:
        super().__init__()
        self._keys = keys
        self._hints: Sequence[Hint] = ()

    def show(self, hints: Sequence[Hint]) -> None:
        """Show hints, the most useful first. The last two stay, however little room there is."""
        self._hints = hints
        self.refresh()

    def render(self) -> Content:
        drawn = [
            clickable(hint(self._keys[action], label), f"screen.{textual_action(action)}")
            for action, label in self._hints
        ]
        while len(drawn) > 2 and sum(each.cell_length + 2 for each in drawn) - 2 > self.size.width:
            del drawn[-3]
        return styled("  ").join(drawn)
