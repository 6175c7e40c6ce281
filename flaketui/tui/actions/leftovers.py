"""Offering the edits that were staged when an earlier console was ended."""

from functools import partial

from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line
from flaketui.model.words import count
from flaketui.triage.kept_edits import KeptEdits, Leftover
from flaketui.tui.dialogs import Choice, ChoiceDialog
from flaketui.tui.screens.base import FullScreen

_MOST_LISTED = 6


def offer_leftovers(screen: FullScreen, kept: KeptEdits) -> None:
    """Offer to stage again the edits that an earlier console did not write."""
    try:
        leftover = kept.leftover()
    except FlaketuiError as error:
        screen.refuse(f"Edits from an earlier console cannot be read. {error}")
        return
    if leftover is None:
        return
    steps = leftover.steps
    rows = [f"Another console left {count(len(steps), 'edit')} staged and not written:"]
    rows += [f"  {one_line(step.description, 70)}" for step in steps[:_MOST_LISTED]]
    if steps[_MOST_LISTED:]:
        rows.append(f"  … and {len(steps) - _MOST_LISTED:,} more")
    choices = [
        Choice("Stage them again", partial(_restore, screen, kept, leftover)),
        Choice("Ask me next time"),
        Choice("Discard them", leftover.discard),
    ]
    screen.app.push_screen(ChoiceDialog("Restore your staged edits?", "\n".join(rows), choices))


def _restore(screen: FullScreen, kept: KeptEdits, leftover: Leftover) -> None:
    staged, refusals = 0, []
    for step in leftover.steps:
        try:
            staged += screen.triage.stage(step)
        except FlaketuiError as error:
            refusals.append(f'"{step.description}" no longer applies: {error.advice}')
    kept.keep(screen.triage.steps)
    screen.redraw()
    if refusals:
        screen.refuse(f"{refusals[0]} It will be offered again.")
    else:
        leftover.discard()
        screen.say(f"Staged {count(staged, 'edit')} again.")
