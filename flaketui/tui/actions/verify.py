"""Testing a fix behind the screen, as `verify` does."""

from functools import partial

from flaketui.experiments.verify.proof import Proof
from flaketui.experiments.verify.verification import Verification, variants_to_verify
from flaketui.model.errors import FlaketuiError
from flaketui.reports.commands import verify_text
from flaketui.tui.actions.live_experiments import LiveExperiments, stop_or_refuse
from flaketui.tui.dialogs import Choice, ChoiceDialog
from flaketui.tui.screens.cases import CasesScreen


def verify(screen: CasesScreen) -> None:
    """Test the fix of the chosen case or entry, or stop the test that is being made."""
    if stop_or_refuse(screen, "verify"):
        return
    if ids := {key.id for key in screen.chosen("verify")}:
        _offer(screen, *ids)


def _offer(screen: CasesScreen, case: str, *others: str) -> None:
    session = screen.session
    keys = variants_to_verify(session.ruling, case)
    if others or not keys:
        screen.refuse("Choose one case." if others else "That entry matches no case.")
        return
    try:
        verification = Verification(screen.triage.workspace, session.reruns, keys)
    except FlaketuiError as error:
        screen.refuse(error)
        return
    plan = " ".join(verify_text.announcement(verification))
    start = partial(_start, screen, verification, plan)
    if any(each.runner.is_paid for each in verification.cases):
        choices = [Choice("Test the fix", start), Choice("Cancel")]
        screen.app.push_screen(ChoiceDialog("Verify? It may cost money", plan, choices))
    else:
        start()


def _start(screen: CasesScreen, verification: Verification, plan: str) -> None:
    session, first = screen.session, verification.proofs[0].key
    session.proofs |= {proof.key: proof for proof in verification.proofs}
    session.plan_of_experiments = plan
    live = LiveExperiments(screen, "verify")

    def on_step(proof: Proof) -> None:
        live.show("verifying")

    async def work() -> str:
        await verification.run(on_step)
        said = f"{first.id}: {verify_text.HEADLINES[verification.outcome]}"
        if verification.can_release(session.ruling):
            return f"{said} {session.keys['release']} releases it from quarantine."
        return said

    live.begin(work)
    if screen.panes.active.case not in session.proofs:
        screen.panes.go_to(first)
        screen.follow_panes()
    screen.on_cursor_moved()
    screen.action_tab("Why")
