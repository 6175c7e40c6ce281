"""Quarantining the chosen cases, and editing, renewing and releasing their entries."""

from functools import partial

from flaketui.model.results import CaseKey
from flaketui.model.words import count, some_of
from flaketui.triage.quarantining import Target, subject
from flaketui.tui.actions.entry_form import EntryForm
from flaketui.tui.dialogs import Choice, ChoiceDialog
from flaketui.tui.screens.cases import CasesScreen


def quarantine(screen: CasesScreen) -> None:
    """Quarantine the chosen cases. If all have entries, offer what can be done with those."""
    editor, policy = screen.session.quarantine, screen.triage.ruling.policy
    keys = screen.chosen("edit" if screen.panes.on_entries else "quarantine")
    if not keys:
        return
    targets = editor.targets(key for key in keys if not policy.entry_for(key))
    if screen.panes.on_entries or not targets:
        _offer_changes(screen, screen.panes.chosen_entries())
    elif obstacles := [obstacle for obstacle in map(editor.obstacle, targets) if obstacle]:
        screen.refuse(f"{obstacles[0]}. It cannot be quarantined.")
    elif any(target.never_passed for target in targets):
        _confirm_broken(screen, targets)
    else:
        _add(screen, targets)


def renew(screen: CasesScreen) -> None:
    if cases := _chosen_entries(screen, "renew"):
        editor = screen.session.quarantine
        tables = {case: editor.renewal(case) for case in cases}
        heading, make_step = f"Renew {subject(cases)}", partial(editor.renew, cases)
        screen.ask(EntryForm(heading, screen.triage, tables, make_step, ("expires", "floor")))


def release(screen: CasesScreen) -> None:
    if cases := _chosen_entries(screen, "release"):
        screen.stage(screen.session.quarantine.release(cases))


def _chosen_entries(screen: CasesScreen, verb: str) -> list[str]:
    cases = screen.panes.chosen_entries()
    if not cases and screen.chosen(verb):
        screen.refuse(f"That is not quarantined, so there is nothing to {verb}.")
    return cases


def _offer_changes(screen: CasesScreen, cases: list[str]) -> None:
    entries = "entry" if len(cases) == 1 else "entries"
    choices = [
        Choice(f"Edit the {entries}", partial(_edit, screen, cases), "e"),
        Choice("Renew: more time, and a fresh floor", partial(renew, screen), "n"),
        Choice("Release: failures count again", partial(release, screen), "d"),
    ]
    screen.app.push_screen(ChoiceDialog(subject(cases), "Already in quarantine.", choices))


def _edit(screen: CasesScreen, cases: list[str]) -> None:
    editor = screen.session.quarantine
    tables = {case: editor.current(case) for case in cases}
    screen.ask(
        EntryForm(f"Edit {subject(cases)}", screen.triage, tables, partial(editor.change, cases))
    )


def _add(screen: CasesScreen, targets: list[Target]) -> None:
    editor = screen.session.quarantine
    tables = {target.id: editor.proposal(target) for target in targets}
    name = targets[0].label if len(targets) == 1 else subject(list(tables))
    screen.ask(EntryForm(f"Quarantine {name}", screen.triage, tables, partial(editor.add, targets)))


def _confirm_broken(screen: CasesScreen, targets: list[Target]) -> None:
    broken = [target for target in targets if target.never_passed]
    passing = [target for target in targets if not target.never_passed]
    names = some_of([f"{target.label} ({target.evidence.fraction})" for target in broken])
    question = f"{names} did not pass. That may be a defect, not noise."
    question += " A floor of 0 excuses every failure."
    # No letter chooses here, so that a reason typed from habit does not count as consent.
    choices = [
        Choice("Cancel, and fix it instead"),
        Choice("Quarantine it as broken", partial(_add, screen, targets)),
    ]
    if passing:
        label = f"Quarantine only the {count(len(passing), 'case')} that passed at times"
        choices.insert(0, Choice(label, partial(_add, screen, passing)))
    if thin := [case.key for target in broken if target.is_thin for case in target.cases]:
        question += " After so few trials, it may yet pass at times"
        if screen.session.reruns.can_run(thin):
            choices.insert(0, Choice("Run more trials first", partial(_rerun, screen, thin)))
        else:
            question += ": run it a few more times, and open all the reports together"
        question += "."
    screen.app.push_screen(ChoiceDialog("Quarantine a broken case?", question, choices))


def _rerun(screen: CasesScreen, keys: list[CaseKey]) -> None:
    from flaketui.tui.actions.rerun import offer_reruns  # The runner is slow to import.

    offer_reruns(screen, keys)
