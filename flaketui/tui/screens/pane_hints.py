"""Which keys the bottom line offers while the cursor is in a pane."""

from flaketui.tui.panes.rows import Fold
from flaketui.tui.panes.stack import PaneStack
from flaketui.tui.session import Session
from flaketui.tui.widgets.bars import Hint

EDITOR_HINT = "edit", "editor"
_MARKS = [("mark", "mark"), ("mark_all", "mark all")]
_LAST_HINTS = [("sort", "sort"), ("next_tab", "tab"), ("zoom", "zoom")]


def pane_hints(session: Session, panes: PaneStack) -> list[Hint]:
    """Return the keys that suit the row under the cursor, the most useful first."""
    pane, ruling = panes.active, session.triage.ruling
    is_running = session.run_progress is not None
    if not ruling.verdicts.results.cases and not pane.items:
        return [("rerun", "stop" if is_running else "run"), ("policy", "policy")]
    hints = [("quarantine", "quarantine")]
    chosen = pane.chosen
    if chosen and (panes.on_entries or all(map(ruling.policy.entry_for, chosen))):
        hints = [("quarantine", "change"), ("renew", "renew"), ("release", "release")]
    if panes.on_entries:
        hints.insert(0, ("review", "review"))
    hints += _MARKS if pane.marks else []
    if isinstance(pane.current, Fold):
        fold = ("left", "fold") if pane.is_unfolded(pane.current) else ("right", "unfold")
        hints = [*hints, fold] if chosen else [fold]
    hints.append(("open", "detail"))
    if not ruling.reds.keys() <= set(pane.under_cursor):
        # On a row that is dealt with, going on is what matters most.
        has_work = panes.on_entries or any(map(ruling.blames, chosen))
        hints.insert(len(hints) if has_work else 0, ("next_red", "next red"))
    if session.live_run and is_running:
        hints.insert(0, (session.live_run.action, "stop"))
    else:
        key = None if panes.on_entries else pane.case
        has_failed = key and ruling.verdicts[key].tally.failures
        hints += [("investigate", "why")] if has_failed else []
        hints += [EDITOR_HINT, ("rerun", "run more")]
    hints += [("filter", "filter"), ("policy", "policy"), *_MARKS, *_LAST_HINTS]
    return list(dict.fromkeys(hints))
