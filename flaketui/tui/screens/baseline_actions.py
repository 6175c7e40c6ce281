"""Accepting the build as the baseline, after a preview."""

from collections.abc import Collection
from functools import partial

from flaketui.model.errors import FlaketuiError
from flaketui.model.results import CaseKey
from flaketui.model.words import some_of
from flaketui.reports.baseline_text import acceptance_lines
from flaketui.triage.accepting import Acceptance, accept
from flaketui.tui.case_content import ruling_line
from flaketui.tui.content import BAD, BLANK, WARY, lines, shown
from flaketui.tui.screens.base import FullScreen
from flaketui.tui.screens.dialogs import Choice, ChoiceDialog, PageDialog


def offer_baseline(screen: FullScreen, marked: Collection[CaseKey]) -> None:
    try:
        acceptance = accept(screen.triage.ruling, marked.__contains__ if marked else None)
        ruling = screen.triage.preview(acceptance.step).ruling
    except FlaketuiError as error:
        screen.refuse(error)
        return
    said = (
        [shown(f"A regression: {some_of(acceptance.regressions, 5)}.", f"bold {BAD}")]
        if acceptance.regressions
        else []
    )
    said += [shown(warning, WARY) for warning in acceptance.warnings]
    page = lines([*said, *([BLANK] if said else []), *acceptance_lines(acceptance)])
    heading = (
        "Accept the marked cases into the baseline"
        if marked
        else "Accept this build as the baseline"
    )
    confirm = "stage", partial(_confirm, screen, acceptance)
    screen.app.push_screen(
        PageDialog(heading, page, lead=ruling_line(ruling, "Afterwards: "), accept=confirm)
    )


def _confirm(screen: FullScreen, acceptance: Acceptance) -> None:
    stage = partial(screen.stage, acceptance.step)
    if not acceptance.regressions:
        stage()
        return
    question = f"It would become normal that {some_of(acceptance.regressions)}."
    choices = [
        Choice("", "Cancel, and fix it instead", lambda: None),
        Choice("", "Accept the regression", stage),
    ]
    screen.app.push_screen(ChoiceDialog("Accept a regression?", question, choices))
