"""Ways to look at the same results: sorting, marking, copying and comparing."""

from functools import partial
from typing import get_args

from flaketui.analysis.causes import CauseName
from flaketui.model.words import count
from flaketui.tui.dialogs import Choice, ChoiceDialog
from flaketui.tui.panes.listing import BY_CAUSE
from flaketui.tui.screens.cases import CasesScreen


def sort(screen: CasesScreen) -> None:
    screen.session.listing.next_order()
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
    elif screen.chosen("mark") and pane.current:
        pane.marks.symmetric_difference_update([pane.current])
        pane.action_down()


def mark_all(screen: CasesScreen) -> None:
    """Mark the whole pane, or unmark it if it is all marked."""
    pane = screen.panes.active
    if screen.chosen("mark") and pane.marks.issuperset(pane.items):
        pane.marks.difference_update(pane.items)
    else:
        pane.marks.update(pane.items)
    pane.refresh()
    screen.redraw_bars()


def side_by_side(screen: CasesScreen) -> None:
    screen.detail.toggle_side_by_side()
    screen.redraw_bars()
    if not (screen.detail.comparison and screen.detail.comparison.has_diff):
        screen.refuse("There is no diff here: that takes two outputs, or two messages.")


def copy(screen: CasesScreen) -> None:
    """Copy the chosen ids. In the detail, copy the output under the cursor."""
    if screen.in_detail and screen.detail.comparison:
        text = screen.detail.comparison.text()
        what = f"the output ({count(len(text), 'character')})"
    elif keys := screen.chosen("copy"):
        text, what = "\n".join(key.id for key in keys), count(len(keys), "id")
    else:
        return
    screen.app.copy_to_clipboard(text)
    screen.say(f"Copied {what}, if this terminal lets programs copy.")
