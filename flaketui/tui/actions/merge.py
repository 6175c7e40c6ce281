"""Merging a quarantine.toml that git left in conflict: each dispute, and then the diff."""

from functools import partial

from flaketui.model.errors import FlaketuiError, KeyPath
from flaketui.model.text import one_line, short_path
from flaketui.store.policy_merge import Side
from flaketui.triage.resolving import Resolution
from flaketui.triage.staging import FileChange
from flaketui.tui.content import styled
from flaketui.tui.dialogs import Choice, ChoiceDialog, PageDialog
from flaketui.tui.ruling_text import file_diff
from flaketui.tui.screens.base import FullScreen
from flaketui.tui.styles import GOOD


def offer_merge(screen: FullScreen) -> None:
    try:
        resolution = Resolution(screen.triage.workspace.policy_path)
    except FlaketuiError as error:
        screen.refuse(error)
    else:
        _ask(screen, resolution, {})


def _ask(screen: FullScreen, resolution: Resolution, chosen: dict[KeyPath, Side]) -> None:
    """Ask about the next dispute, or show the merge once none is left."""
    conflict = resolution.conflict
    if conflict is None:
        return
    name, disputes = short_path(conflict.path), conflict.disputes
    if len(chosen) == len(disputes):
        _preview(screen, resolution, chosen)
        return
    dispute = disputes[len(chosen)]
    paragraphs = [f"The two sides differ on {one_line(dispute.name, 300)}. Which one stays?"]
    choices = []
    for number, (side, label) in enumerate(conflict.labels.items(), 1):
        paragraphs.append(f"{one_line(label, 60)}:  {one_line(dispute.version(side), 300)}")
        take = partial(_ask, screen, resolution, {**chosen, dispute.path: side})
        choices.append(Choice(f"Take {one_line(label, 60)}", take, str(number)))
    heading = f"Merge {name}: {len(chosen) + 1} of {len(disputes)}"
    screen.app.push_screen(ChoiceDialog(heading, "\n\n".join(paragraphs), choices))


def _preview(screen: FullScreen, resolution: Resolution, chosen: dict[KeyPath, Side]) -> None:
    assert resolution.conflict
    try:
        change = resolution.change(chosen)
    except FlaketuiError as error:
        screen.refuse(error)
        return
    ours, theirs = (one_line(label, 60) for label in resolution.conflict.labels.values())
    intro = styled(f"Git left it in conflict. Merging {theirs} makes this change to {ours}:")
    accept = Choice("merge", partial(_write, screen, resolution, change))
    heading = f"Merge {short_path(change.path)}"
    screen.app.push_screen(PageDialog(heading, file_diff([change]), intro, accept))


def _write(screen: FullScreen, resolution: Resolution, change: FileChange) -> None:
    try:
        resolution.write(change)
    except FlaketuiError as error:
        screen.refuse(error)
        return
    screen.follow_disk()
    screen.redraw_bars()
    screen.say(f"Merged. {resolution.next_step}", GOOD)
