"""Running the experiments of `why` behind the screen."""

from functools import partial

from flaketui.experiments.why.explanation import Explanation
from flaketui.experiments.why.investigation import Investigation, one_case_of_each_problem
from flaketui.model.errors import FlaketuiError
from flaketui.model.words import count
from flaketui.reports.commands import why_text
from flaketui.tui.actions.live_experiments import LiveExperiments, stop_or_refuse
from flaketui.tui.dialogs import Choice, ChoiceDialog
from flaketui.tui.screens.cases import CasesScreen


def investigate(screen: CasesScreen) -> None:
    """Explain one chosen case of each problem, or stop the experiments that are being made."""
    session = screen.session
    if stop_or_refuse(screen, "investigate"):
        return
    if screen.panes.on_entries:
        screen.refuse("Choose a case in one of the other panes, not an entry.")
    elif chosen := screen.chosen("investigate"):
        keys = one_case_of_each_problem(session.ruling.problems, chosen) or chosen[:1]
        try:
            investigation = Investigation(screen.triage.workspace, session.reruns, keys)
        except FlaketuiError as error:
            screen.refuse(error)
            return
        start = partial(_start, screen, investigation)
        if any(runner.is_paid for runner in investigation.runners):
            choices = [Choice("Run the experiments", start), Choice("Cancel")]
            plan = " ".join(why_text.announcement(investigation))
            screen.app.push_screen(ChoiceDialog("Investigate? It may cost money", plan, choices))
        else:
            start()


def _start(screen: CasesScreen, investigation: Investigation) -> None:
    session, explanations = screen.session, investigation.explanations
    session.explanations |= {found.key: found for found in explanations}
    session.plan_of_experiments = " ".join(why_text.announcement(investigation))
    live = LiveExperiments(screen, "investigate")

    def on_step(_: Explanation) -> None:
        live.show(f"investigating: {count(sum(each.runs for each in explanations), 'run')}")

    async def work() -> str:
        await investigation.run(on_step)
        return "The experiments have ended. The Why tab has what they showed."

    live.begin(work)
    if screen.panes.active.case not in session.explanations:
        screen.panes.go_to(explanations[0].key)
        screen.follow_panes()
    screen.on_cursor_moved()
    screen.action_tab("Why")
