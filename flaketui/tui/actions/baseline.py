"""Accepting the build as the baseline, after a preview."""

from functools import partial

from flaketui.model.errors import FlaketuiError
from flaketui.model.words import some_of
from flaketui.reports.commands.baseline_text import acceptance_lines
from flaketui.triage import accepting
from flaketui.tui.content import (
    BLANK,
    lines,
    styled,
)
from flaketui.tui.dialogs import Choice, ChoiceDialog, PageDialog
from flaketui.tui.ruling_text import ruling_line
from flaketui.tui.screens.cases import CasesScreen
from flaketui.tui.styles import (
    BAD,
    WARNING,
)


def accept(screen: CasesScreen) -> None:
    """Offer to accept the marked cases, or else the whole build."""
    marked = set() if screen.panes.on_entries else set(screen.panes.active.marks)
    try:
        acceptance = accepting.accept(screen.triage.ruling, marked.__contains__ if marked else None)
        ruling = screen.triage.preview(acceptance.step).ruling
    except FlaketuiError as error:
        screen.refuse(error)
        return
    warnings = [styled(warning, WARNING) for warning in acceptance.warnings]
    if acceptance.regressions:
        regressions = some_of(acceptance.regressions, 5)
        warnings.insert(0, styled(f"A regression: {regressions}.", f"bold {BAD}"))
    page = lines([*warnings, *([BLANK] if warnings else []), *acceptance_lines(acceptance)])
    what = "the marked cases into" if marked else "this build as"
    confirm = Choice("stage", partial(_confirm, screen, acceptance))
    afterwards = ruling_line(ruling, "Afterwards: ")
    screen.app.push_screen(PageDialog(f"Accept {what} the baseline", page, afterwards, confirm))


def _confirm(screen: CasesScreen, acceptance: accepting.Acceptance) -> None:
    stage = partial(screen.stage, acceptance.step)
    if not acceptance.regressions:
        stage()
        return
    question = f"It would become normal that {some_of(acceptance.regressions)}."
    choices = [Choice("Cancel, and fix it instead"), Choice("Accept the regression", stage)]
    screen.app.push_screen(ChoiceDialog("Accept a regression?", question, choices))
