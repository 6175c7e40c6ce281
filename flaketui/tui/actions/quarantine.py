"""Quarantining the chosen cases, and editing, renewing and releasing their entries."""

from functools import partial

from flaketui.model.case_key import CaseKey
from flaketui.model.words import count
from flaketui.triage.quarantining import subject
from flaketui.triage.targets import Target, chosen_targets, doubtful_targets, obstacle
from flaketui.tui.actions.doubts import doubt_dialog
from flaketui.tui.actions.entry_form import EntryForm
from flaketui.tui.dialogs import Choice, ChoiceDialog
from flaketui.tui.panes.names import own_name
from flaketui.tui.screens.cases import CasesScreen

_ROOM_IN_A_TITLE = 60


def quarantine(screen: CasesScreen) -> None:
    """Quarantine the chosen cases. If entries cover them all, offer what can be done with those."""
    editor, ruling = screen.session.quarantine, screen.triage.ruling
    keys = screen.chosen("edit" if screen.panes.on_entries else "quarantine")
    if not keys:
        return
    chosen = [] if screen.panes.on_entries else chosen_targets(ruling, keys)
    targets = [target for target in chosen if not editor.is_covered(target)]
    obstacles = list(filter(None, (obstacle(target, ruling) for target in targets)))
    doubtful = doubtful_targets(targets, ruling)
    if not targets:
        _offer_changes(screen, screen.panes.chosen_entries())
    elif obstacles:
        screen.refuse(f"{obstacles[0]}. It cannot be quarantined.")
    elif doubtful:
        _confirm(screen, targets, doubtful)
    else:
        _add(screen, targets)


def renew(screen: CasesScreen) -> None:
    if cases := _chosen_entries(screen, "renew"):
        editor = screen.session.quarantine
        tables = {case: editor.renewal(case) for case in cases}
        heading, make_step = f"Renew {_name(cases)}", partial(editor.renew, cases)
        screen.ask(EntryForm(heading, screen.triage, tables, make_step, is_renewal=True))


def release(screen: CasesScreen) -> None:
    if cases := _chosen_entries(screen, "release"):
        screen.stage(screen.session.quarantine.release(cases))


def _name(cases: list[str]) -> str:
    """Name the cases in a dialog's title, which has no room for a long id's module."""
    name = subject(cases)
    return own_name(cases[0]) if len(name) > _ROOM_IN_A_TITLE else name


def _chosen_entries(screen: CasesScreen, verb: str) -> list[str]:
    cases = screen.panes.chosen_entries()
    if not cases and screen.chosen(verb):
        screen.refuse(f"That is not quarantined, so there is nothing to {verb}.")
    return cases


def _offer_changes(screen: CasesScreen, cases: list[str]) -> None:
    entries = "entry" if len(cases) == 1 else "entries"
    choices = [
        Choice(f"Edit the {entries}", partial(_edit, screen, cases), "e"),
        Choice("Renew: more time, and a floor that is no lower", partial(renew, screen), "n"),
        Choice("Release: failures count again", partial(release, screen), "d"),
    ]
    screen.app.push_screen(ChoiceDialog(_name(cases), "Already in quarantine.", choices))


def _edit(screen: CasesScreen, cases: list[str]) -> None:
    editor = screen.session.quarantine
    tables = {case: editor.current(case) for case in cases}
    screen.ask(
        EntryForm(f"Edit {_name(cases)}", screen.triage, tables, partial(editor.change, cases))
    )


def _add(screen: CasesScreen, targets: list[Target]) -> None:
    editor = screen.session.quarantine
    tables = {target.id: editor.proposal(target) for target in targets}
    name = _name(list(tables))
    pane = screen.panes.active
    if pane.problem and not pane.marks and len(targets) > 1:
        name += f": {pane.problem.title}"
    screen.ask(EntryForm(f"Quarantine {name}", screen.triage, tables, partial(editor.add, targets)))


def _confirm(screen: CasesScreen, targets: list[Target], doubtful: list[Target]) -> None:
    """Ask before quarantining the `doubtful` targets, which never passed or have regressed."""
    broken = [target for target in doubtful if target.never_passed]
    consent = "Quarantine it as broken" if broken else "Quarantine the regression"
    if len(targets) > 1:
        consent = "Quarantine them all"
    choices = [
        Choice("Cancel, and fix it instead"),
        Choice(consent, partial(_add, screen, targets)),
    ]
    doubtful_ids = {target.id for target in doubtful}
    if flaky := [target for target in targets if target.id not in doubtful_ids]:
        cases = sum(len(target.cases) for target in flaky)  # as the panes count them
        label = f"Quarantine only the {count(cases, 'flaky case')}"
        choices.insert(0, Choice(label, partial(_add, screen, flaky)))
    advice = ""
    if thin := [case.key for target in broken if target.is_thin for case in target.cases]:
        advice = "These are too few trials to tell broken from flaky."
        if screen.session.reruns.can_run(thin):
            choices.insert(0, Choice("Run more trials first", partial(_rerun, screen, thin)))
        else:
            advice += " To tell, run it a few more times, and open all the reports together."
    screen.app.push_screen(doubt_dialog(doubtful, screen.triage.ruling, choices, advice))


def _rerun(screen: CasesScreen, keys: list[CaseKey]) -> None:
    from flaketui.tui.actions.rerun import offer_reruns  # The runner is slow to import.

    offer_reruns(screen, keys)
