"""Choosing which runs are the build, comparing versions, and the health of the builds."""

from flaketui.analysis.matrix import matrix_of
from flaketui.analysis.trends.timeline import Timeline
from flaketui.analysis.verdicts import worst_first
from flaketui.tui.screens.cases import CasesScreen
from flaketui.tui.screens.health import HealthScreen
from flaketui.tui.screens.matrix import MatrixScreen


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
    ruling = screen.triage.ruling
    today = ruling.circumstances.today
    table = matrix_of(ruling.verdicts, ruling.policy, today, ruling.baseline, ruling.comparison)
    if table:
        screen.app.push_screen(MatrixScreen(screen.session, table), lambda _: screen.redraw())
    else:
        screen.refuse(
            "There is one version here. Open several as old=PATH new=PATH, or accept a baseline."
        )


def health(screen: CasesScreen) -> None:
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
