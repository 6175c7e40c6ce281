"""Ways to look at the same results: sorting, marking, copying and comparing."""

from functools import partial
from typing import get_args

from flaketui.analysis.explaining.causes import CauseName
from flaketui.model.words import count
from flaketui.tui.dialogs import Choice, ChoiceDialog
from flaketui.tui.panes.filters import BY_CAUSE
from flaketui.tui.screens.cases import CasesScreen


def next_red(screen: CasesScreen) -> None:
    if screen.panes.go_to_next_red():
        screen.follow_panes()
    elif screen.triage.ruling.reds:
        screen.refuse(f"The filter hides every red case. {screen.session.keys['back']} clears it.")
    else:
        screen.refuse("No case makes the build red.")


def sort(screen: CasesScreen) -> None:
    screen.session.listing.next_order(screen.triage.ruling)
    screen.redraw()
    screen.say(f"Sorted: {screen.session.listing.order}.")


def cause(screen: CasesScreen) -> None:
    """Offer the causes that occur, and filter by the one that is chosen."""
    counts = screen.session.listing.causes(screen.triage.ruling)
    names = [name for name in get_args(CauseName) if counts[name]]
    if not names:
        screen.refuse("Nothing failed or errored, so there are no causes.")
        return
    choices = [
        Choice(f"{name} ({counts[name]:,})", partial(screen.filter_by, BY_CAUSE + name), str(key))
        for key, name in enumerate(names, 1)
    ]
    question = "Show only the cases with this cause."
    screen.app.push_screen(ChoiceDialog("Filter by cause", question, choices))


def mark(screen: CasesScreen) -> None:
    """Mark or unmark the case. In the detail, pin the output to diff from."""
    pane = screen.panes.active
    if screen.in_detail and screen.detail.comparison:
        screen.detail.pin()
    elif screen.chosen("mark"):
        pane.toggle_marks(pane.under_cursor)
        pane.action_down()


def mark_all(screen: CasesScreen) -> None:
    """Mark the pane's red cases. If they are marked, mark the rest too, and after that none."""
    pane = screen.panes.active
    if pane.listed or screen.chosen("mark"):
        red = list(filter(screen.triage.ruling.blames, pane.listed))
        pane.toggle_marks(pane.listed if pane.marks.issuperset(red) else red)
        screen.redraw_bars()


def side_by_side(screen: CasesScreen) -> None:
    screen.detail.toggle_side_by_side()
    screen.redraw_bars()
    if not (screen.detail.comparison and screen.detail.comparison.has_diff):
        screen.refuse("There is no diff here: that takes two outputs, or two messages.")
    elif screen.detail.side_by_side and not screen.in_detail:
        screen.action_open()  # Two columns need the whole screen.


def copy(screen: CasesScreen) -> None:
    """Copy the open tab's command, or in the detail the output, or else the chosen ids."""
    if screen.detail.command:
        text, what = screen.detail.command, "the command"
    elif screen.in_detail and screen.detail.comparison:
        text = screen.detail.comparison.text()
        what = f"the output ({count(len(text), 'character')})"
    elif keys := screen.chosen("copy"):
        ids = dict.fromkeys(key.id for key in keys)
        text, what = "\n".join(ids), count(len(ids), "id")
    else:
        return
    screen.app.copy_to_clipboard(text)
    screen.say(f"Copied {what}, if this terminal lets programs copy.")
