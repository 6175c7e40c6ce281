"""Choosing which runs are the build, comparing versions, and the health of the builds."""

from collections.abc import Callable

from flaketui.analysis.case_verdict import worst_first
from flaketui.analysis.comparing.matrix import Matrix, matrix_of
from flaketui.analysis.trends.timeline import Timeline
from flaketui.tui.background import Work
from flaketui.tui.dialogs import PageDialog
from flaketui.tui.screens.cases import CasesScreen
from flaketui.tui.screens.health import HealthScreen
from flaketui.tui.screens.matrix import MatrixScreen
from flaketui.tui.widgets.page import WORKING

_ONE_VERSION = "There is one version here. Open several as old=PATH new=PATH, or accept a baseline."


def pooled(screen: CasesScreen) -> None:
    """Switch between ruling on the latest build and on all runs as one."""
    workspace = screen.triage.workspace
    if Timeline.of(workspace.loaded.results).is_pooled:
        screen.refuse("These results are all one build, so there is no other way to rule.")
        return
    workspace.pool(not workspace.options.pooled)
    screen.triage.rule_again()
    screen.redraw()
    screen.say(
        "All runs are one build." if workspace.options.pooled else "Earlier runs are history."
    )


def matrix(screen: CasesScreen) -> None:
    """Open the matrix. Esc gives up the wait for a large one."""
    app, ruling = screen.app, screen.triage.ruling
    today = ruling.circumstances.today
    waiting = PageDialog("Cases × versions", WORKING)

    def compute() -> Matrix | None:
        return matrix_of(
            ruling.verdicts,
            ruling.policy,
            today,
            ruling.baseline,
            ruling.comparison,
            hides_retired=True,
        )

    def show(computed: Callable[[], Matrix | None]) -> None:
        waiting.close()
        if table := computed():
            app.push_screen(MatrixScreen(screen.session, table), lambda _: screen.redraw())
        else:
            screen.refuse(_ONE_VERSION)

    work = Work(app, compute, show, is_slow=screen.session.is_large)
    if work.is_pending:
        app.push_screen(waiting, lambda _: work.cancel())


def health(screen: CasesScreen) -> None:
    """Open the health screen, and afterwards go to the test that was chosen there."""
    shown = HealthScreen(screen.session)

    def come_back(_: None) -> None:
        screen.redraw()
        verdicts = screen.triage.ruling.verdicts
        cases = worst_first(verdicts.variants_of(shown.chosen_test)) if shown.chosen_test else []
        if any(screen.panes.go_to(case.key) for case in cases):
            screen.follow_panes()
        elif cases:
            screen.refuse("The filter hides that test.")

    screen.app.push_screen(shown, come_back)
