"""The weekly review: one entry at a time, of those that need a decision."""

from collections.abc import Callable
from functools import partial

from textual.content import Content

from flaketui.gate.entries import Standing, State
from flaketui.gate.loosening import failures_of
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line
from flaketui.model.words import count, some_of
from flaketui.reports import phrases
from flaketui.triage.audit import due_for_review
from flaketui.triage.quarantining import Terms
from flaketui.triage.staging import Step
from flaketui.tui.content import BLANK, joined, lines, styled
from flaketui.tui.detail.heading import id_lines
from flaketui.tui.detail.history import sparkline
from flaketui.tui.dialogs import Choice, ChoiceDialog
from flaketui.tui.panes.entries import STATE_STYLES
from flaketui.tui.screens.cases import CasesScreen
from flaketui.tui.styles import MUTED

_WIDTH, _LONGEST_FACT, _TREND_WIDTH = 74, 64, 30
_ADVICE: dict[State, str] = {
    "under its floor": "That is more than noise, and renewing will not excuse it.",
    "new failure": "It fails in a way that the entry does not excuse.",
    "expired": "Its failures count again.",
    "expiring": "Has it been fixed, or does it need more time?",
    "earned release": "It has passed often enough in a row to be released.",
    "matches nothing": "These results have no such case.",
}


def review(screen: CasesScreen) -> None:
    """Go through the entries that need attention, one by one."""
    ruling = screen.triage.ruling
    if due := due_for_review(ruling):
        _Review(screen, due).show(0)
    elif ruling.policy.quarantine:
        screen.say("No entry needs attention.")
    else:
        screen.say("Nothing is quarantined, so there is nothing to review.")


class _Review:
    """Steps through the entries, and stages each decision as an edit of its own."""

    def __init__(self, screen: CasesScreen, due: list[Standing]) -> None:
        self._screen, self._due = screen, due
        self._decisions: dict[int, Step] = {}

    def show(self, index: int) -> None:
        screen, keys = self._screen, self._screen.session.keys
        if index == len(self._due):
            reviewed = f"Reviewed {count(index, 'entry', 'entries')}"
            to_write = f" {keys['write']} writes the edits." if self._decisions else ""
            screen.say(f"{reviewed}, and changed {len(self._decisions) or 'none'}.{to_write}")
            return
        standing, editor = self._due[index], screen.session.quarantine
        case = standing.entry.case
        renewal = editor.renewal(case)
        renew = partial(self._decide, index, partial(editor.renew, [case], Terms()))
        release = partial(self._decide, index, partial(editor.release, [case]))
        choices = [
            Choice("Leave it for now", partial(self.show, index + 1), "s"),
            Choice(f"Renew until {renewal['expires']}, floor {renewal['floor']:g}", renew, "n"),
            Choice("Release: its failures count again", release, "d"),
        ]
        if standing.cases:
            choices.append(Choice("Stop, and go to the case", partial(self._visit, standing), "c"))
        if index:
            choices.append(Choice("Back, and undo that one", partial(self._back, index - 1), "u"))
        heading = f"Review: {index + 1} of {len(self._due)}"
        screen.app.push_screen(ChoiceDialog(heading, _facts(standing), choices))

    def _decide(self, index: int, make_step: Callable[[], Step]) -> None:
        try:
            step = make_step()
            if self._screen.triage.stage(step):
                self._decisions[index] = step
        except FlaketuiError as error:
            self._screen.refuse(error.advice)
            return
        self._screen.redraw()
        self.show(index + 1)

    def _back(self, index: int) -> None:
        if self._decisions.pop(index, None):
            self._screen.triage.undo()
            self._screen.redraw()
        self.show(index)

    def _visit(self, standing: Standing) -> None:
        if self._screen.panes.go_to(standing.cases[0].key):
            self._screen.follow_panes()
        else:
            self._screen.refuse("The filter hides that case.")


def _facts(standing: Standing) -> Content:
    entry = standing.entry
    state = styled(f"{standing.state.capitalize()}. ", f"bold {STATE_STYLES[standing.state]}")
    facts: dict[str, Content | str] = {
        "Owner": one_line(entry.owner, _LONGEST_FACT),
        "Reason": one_line(entry.reason, _LONGEST_FACT),
        "Issue": one_line(entry.issue or "", _LONGEST_FACT),
        "Jobs": one_line(some_of(entry.variants, 2), _LONGEST_FACT),
        "Excuses": one_line(failures_of(entry), _LONGEST_FACT),
        "Time": f"since {entry.added} · {phrases.time_left(standing)}",
        "Passed": f"{phrases.then_and_now(standing)} · floor {entry.floor:g}",
        "Trend": sparkline(standing.cases[0], _TREND_WIDTH) if standing.cases else "",
    }
    name = lines(id_lines(CaseKey(one_line(entry.case, 210)), _WIDTH))
    rows = [joined(styled(f"{label:<9}", MUTED), fact) for label, fact in facts.items() if fact]
    return lines([name, joined(state, _ADVICE[standing.state]), BLANK, *rows])
