"""The single lines around a screen: the ruling on top, and key hints at the bottom."""

from collections.abc import Sequence

from textual.content import Content
from textual.widget import Widget

from flaketui.analysis.stats.tally import summarise
from flaketui.gate.ruling import Ruling
from flaketui.model.words import count, percent
from flaketui.reports import phrases, ruling_phrases
from flaketui.tui.content import (
    BLANK,
    clickable,
    fit,
    joined,
    lines,
    styled,
)
from flaketui.tui.keys import Keymap, textual_action
from flaketui.tui.styles import (
    KEY,
    MUTED,
    WARNING,
)

_BADGES = {"green": "$success", "red": "$error", "undecided": "$warning"}
_PADDING, _GAP = 2, 3

Hint = tuple[str, str]  # an action, and what to call it here


def hint(key: str, label: str) -> Content:
    """Draw a key and what it does."""
    return joined(styled(key, KEY), styled(f" {label}", MUTED))


class _Bar(Widget):
    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.auto_links = False  # what is clickable keeps its own colours


class TopLine(_Bar):
    """The ruling on the left, and on the right what changed, or else what it is about.

    What changed is worth a second line, if it does not fit on the first.
    """

    _ruling = _status = _subject = _changed = _rate = BLANK
    _scope = ""
    _trials_counted: object = None

    def show_ruling(self, ruling: Ruling, subject: str) -> None:
        badge = styled(
            f" {ruling.colour.upper()} ", f"bold $background on {_BADGES[ruling.colour]}"
        )
        reason, build = ruling_phrases.ruling_reason(ruling), ruling_phrases.build_name(ruling)
        if build not in reason and build != "this build":
            reason = f"{build}: {reason}"
        self._rate = _rate_against_baseline(ruling)
        self._ruling = clickable(joined(badge, " ", reason), "screen.explain_ruling")
        self._subject = styled(subject, "bold")
        trials = ruling.verdicts, ruling.verdicts.results.trials
        if trials != self._trials_counted:  # an edit changes no count, and there may be many cases
            self._trials_counted = trials
            self._scope = phrases.scope(summarise(case.build for case in ruling.verdicts))
            if ruling.circumstances.main.builds:
                self._scope += f" · with {ruling.circumstances.main.phrase}"
            elif ruling.verdicts.has_history:
                self._scope += f" · {count(len(ruling.verdicts.results.runs), 'run')} in all"
        # Nearly every build has a new commit, which is no news.
        changes = ", ".join(each.phrase for each in ruling.changes if each.kind != "commit")
        self._changed = joined(styled("changed: ", MUTED), changes) if changes else BLANK
        self._lay_out()

    def show_status(self, status: Sequence[str]) -> None:
        drawn = styled("".join(f"  {each}" for each in status), f"bold {WARNING}")
        if drawn != self._status:
            self._status = drawn
            self._lay_out()

    def on_resize(self) -> None:
        self._lay_out()

    def _lay_out(self) -> None:
        self.styles.height = len(self._lines())
        self.refresh()

    def render(self) -> Content:
        return lines(self._lines())

    def _lines(self) -> list[Content]:
        """Draw as much as fits. The ruling's reason gives way to the rate and to the status."""
        width = self.app.size.width - _PADDING
        room = width - self._status.cell_length
        reason = self._ruling.truncate(max(12, room - self._rate.cell_length), ellipsis=True)
        ruling, scope = reason + self._rate, styled(self._scope, MUTED)
        abouts = [joined(self._subject, styled(" · ", MUTED), scope), self._subject, scope]
        # The status comes and goes, and must not move the rows below.
        wanted = joined(self._ruling, self._rate, self._changed).cell_length + _GAP
        second = [fit(self._changed, width)] if self._changed and wanted > width else []
        if self._changed and not second:
            abouts = [self._changed]
        for about in abouts:
            if ruling.cell_length + _GAP + about.cell_length <= room:
                return [joined(fit(ruling, room - about.cell_length), about, self._status), *second]
        return [fit(ruling, max(room, 12)) + self._status, *second]


def _rate_against_baseline(ruling: Ruling) -> Content:
    """Return the mean pass rate of the cases that the baseline has too, now and there."""
    if not (ruling.comparison and any(ruling.comparison.mean_rates)):
        return BLANK
    then, now = map(percent, ruling.comparison.mean_rates)
    return joined(styled(" · ", MUTED), styled(now, "bold"), styled(f" (was {then})", MUTED))


class HintLine(_Bar):
    """The keys that are most useful now. Each can be clicked."""

    def __init__(self, keys: Keymap) -> None:
        super().__init__()
        self._keys = keys
        self._hints: Sequence[Hint] = ()

    def show(self, hints: Sequence[Hint]) -> None:
        """Show hints, the most useful first. The last two stay, however little room there is."""
        if hints != self._hints:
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
