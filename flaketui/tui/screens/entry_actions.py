"""What the quarantine keys do to the chosen cases."""

from collections.abc import Callable, Sequence
from functools import partial

from flaketui.model.results import CaseKey
from flaketui.model.words import count, some_of
from flaketui.triage.quarantining import Quarantining, Target, subject
from flaketui.tui.screens.base import FullScreen
from flaketui.tui.screens.dialogs import Choice, ChoiceDialog
from flaketui.tui.screens.entry_form import EntryForm


class EntryActions:
    def __init__(self, screen: FullScreen, rerun: Callable[[Sequence[CaseKey]], None]) -> None:
        self._screen = screen
        self._triage = screen.triage
        self._editor = Quarantining(screen.triage)
        self._rerun = rerun

    def quarantine(self, keys: Sequence[CaseKey]) -> None:
        fresh = [key for key in keys if not self._triage.ruling.policy.entry_for(key)]
        if not fresh:
            self.offer(list(dict.fromkeys(key.id for key in keys)))
            return
        targets = self._editor.targets(fresh)
        if obstacle := next(filter(None, map(self._editor.obstacle, targets)), None):
            self._screen.refuse(f"{obstacle}. It cannot be quarantined.")
        elif any(target.never_passed for target in targets):
            self._confirm_broken(targets)
        else:
            self._add(targets)

    def offer(self, cases: list[str]) -> None:
        choices = [
            Choice(
                "e",
                "Edit the entry" if len(cases) == 1 else "Edit the entries",
                partial(self._edit, cases),
            ),
            Choice("n", "Renew: more time, and a fresh floor", partial(self.renew, cases)),
            Choice("d", "Release: failures count again", partial(self.release, cases)),
        ]
        self._screen.app.push_screen(
            ChoiceDialog(subject(cases), "Already in quarantine.", choices)
        )

    def renew(self, cases: list[str]) -> None:
        tables = {case: self._editor.renewal(case) for case in cases}
        renew = partial(self._editor.renew, cases)
        self._screen.ask(
            EntryForm(f"Renew {subject(cases)}", self._triage, tables, renew, ("expires", "floor"))
        )

    def release(self, cases: list[str]) -> None:
        self._screen.stage(self._editor.release(cases))

    def _edit(self, cases: list[str]) -> None:
        tables = {case: self._editor.current(case) for case in cases}
        self._screen.ask(
            EntryForm(
                f"Edit {subject(cases)}", self._triage, tables, partial(self._editor.change, cases)
            )
        )

    def _add(self, targets: list[Target]) -> None:
        tables = {target.id: self._editor.proposal(target) for target in targets}
        name = targets[0].label if len(targets) == 1 else subject(list(tables))
        self._screen.ask(
            EntryForm(
                f"Quarantine {name}", self._triage, tables, partial(self._editor.add, targets)
            )
        )

    def _confirm_broken(self, targets: list[Target]) -> None:
        broken = [target for target in targets if target.never_passed]
        passing = [target for target in targets if not target.never_passed]
        names = some_of([f"{target.label} ({target.evidence.fraction})" for target in broken])
        cases = [case for target in broken for case in target.cases]
        once_passed = any(
            case.since or ((was := self._triage.ruling.accepted(case)) and was.passes)
            for case in cases
        )
        danger = "regression" if once_passed else "defect"
        question = (
            f"{names} did not pass. That may be a {danger}, not noise, "
            "and a floor of 0 excuses every failure."
        )
        # No letters choose here: a reason typed from habit must not count as consent.
        choices = [
            Choice("", "Cancel, and fix it instead", lambda: None),
            Choice("", "Quarantine it as broken", partial(self._add, targets)),
        ]
        if passing:
            label = f"Quarantine only the {count(len(passing), 'case')} that passed at times"
            choices.insert(0, Choice("", label, partial(self._add, passing)))
        if thin := [case.key for target in broken if target.is_thin for case in target.cases]:
            question += " After so few trials, it may yet pass at times"
            if self._screen.session.reruns.can_run(thin):
                choices.insert(0, Choice("", "Run more trials first", partial(self._rerun, thin)))
            else:
                question += ": run it a few more times, and open all the reports together"
            question += "."
        self._screen.app.push_screen(ChoiceDialog("Quarantine a broken case?", question, choices))
