"""Offering to run more trials, of the chosen cases or of the whole suite."""

import asyncio
from collections.abc import Sequence
from functools import partial

from flaketui.experiments.jobs import Job
from flaketui.experiments.reruns import Rerun, trials_to_settle
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.model.words import count, some_of
from flaketui.store.settings import REPO_SETTINGS
from flaketui.triage.watching import Watched
from flaketui.tui.actions.live_run import LiveRun
from flaketui.tui.content import lines
from flaketui.tui.dialogs import Choice, ChoiceDialog, PageDialog
from flaketui.tui.screens.cases import CasesScreen
from flaketui.tui.widgets.run_output import RunLog

_TRIALS_WITHOUT_ASKING = 100


def rerun(screen: CasesScreen) -> None:
    """Run more trials of the chosen cases, or stop those that are being run."""
    ruling, live = screen.session.ruling, screen.session.live_run
    if live and live.progress:
        live.stop()
    elif not ruling.verdicts.results.cases:
        _offer_whole_suite(screen)
    elif keys := screen.chosen("run"):
        if screen.panes.on_entries:
            keys = [case.key for key in keys for case in ruling.standing(key.id).cases]
        if keys:
            offer_reruns(screen, keys)
        else:
            screen.refuse("That entry matches no case, so there is nothing to run.")


def output(screen: CasesScreen) -> None:
    """Show the commands of the latest rerun, and what they printed."""
    live = screen.session.live_run
    if live and live.log:
        page = PageDialog("Output of the rerun", lines(live.log.lines), is_log=True)
        screen.app.push_screen(page)
    else:
        screen.refuse(f"Nothing has been rerun yet. {screen.session.keys['rerun']} does that.")


def offer_reruns(screen: CasesScreen, keys: Sequence[CaseKey]) -> None:
    """Rerun these cases. Ask first if there is a choice, or if it takes many trials."""
    session, ruling = screen.session, screen.session.ruling
    if session.run_progress:
        screen.refuse(f"Trials are being run already. {session.keys['rerun']} stops them.")
        return
    usual = session.reruns.runs
    try:
        may_cost = any(each.may_cost for each in session.reruns.plan(keys, usual))
        choices = [_choice(screen, keys, usual, "")]
        to_settle = trials_to_settle([ruling.verdicts[key] for key in keys], ruling)
        if to_settle > usual:
            choices.insert(0, _choice(screen, keys, to_settle, ": enough to settle it"))
    except FlaketuiError as error:
        screen.refuse(error)
        return
    last = session.live_run
    may_mean_resume = last and last.is_build and last.was_stopped
    if may_mean_resume or len(keys) * max(usual, to_settle) > _TRIALS_WITHOUT_ASKING:
        choices.insert(0, Choice("Cancel"))
    if len(choices) == 1:
        choices[0].act()
        return
    question = "Each trial runs the test once, on this machine."
    if may_cost:
        question = "Each trial is a call to the provider, which may cost money."
    screen.app.push_screen(ChoiceDialog(f"Run {count(len(keys), 'case')} again", question, choices))


def _choice(screen: CasesScreen, keys: Sequence[CaseKey], runs: int, remark: str) -> Choice:
    log = RunLog()
    reruns, total = screen.session.reruns.plan(keys, runs, log), len(keys) * runs
    each = f" ({runs} of each)" if len(keys) > 1 else ""
    return Choice(
        f"Run {count(total, 'trial')}{each}{remark}", partial(_run, screen, reruns, total, log)
    )


def _run(screen: CasesScreen, reruns: list[Rerun], total: int, log: RunLog) -> None:
    live = LiveRun(screen, total, is_build=False, log=log)

    async def work() -> str:
        results = screen.session.ruling.verdicts.results
        screen.session.rerun_runs += [each.run for each in reruns if each.run]
        for each in reruns:
            await asyncio.to_thread(screen.session.reruns.note_edits, each)
            await live.collect(each.trials(), results.start_run(each.run) if each.run else None)
        passes, failures, errors = (live.outcomes[name] for name in ("pass", "fail", "error"))
        errored = f", and {errors} errored" if errors else ""
        remark = "They never change the ruling."
        if not all(each.run for each in reruns):
            remark = (
                "This machine may differ from that variant, so reruns do not change its verdict."
            )
        is_edited = all(
            each.run and len(each.run.edited or ()) == len(each.keys) for each in reruns
        )
        subject = "Since the edit, the reruns" if is_edited else "The reruns"
        more = f"{screen.session.keys['output']} shows their output."
        return f"{subject} passed {passes}/{passes + failures}{errored}. {remark} {more}"

    live.start(work, some_of([*dict.fromkeys(each.source for each in reruns)]))


def _offer_whole_suite(screen: CasesScreen) -> None:
    try:
        job = screen.session.reruns.whole_suite()
        watched = job and Watched(job, screen.triage)
    except FlaketuiError as error:
        screen.refuse(error)
        return
    if not watched:
        screen.refuse(f"No suite is known. Give --suite, or name one in {REPO_SETTINGS}.")
        return
    question = (
        f"That is {count(watched.calls, 'call')} to {watched.provider}, which may cost money."
    )
    choices = [Choice("Run the suite", partial(_watch, screen, watched)), Choice("Cancel")]
    screen.app.push_screen(ChoiceDialog("Run the whole suite?", question, choices))


def watch_job(screen: CasesScreen, job: Job) -> None:
    """Run a whole suite, and show it as the build."""
    _watch(screen, Watched(job, screen.triage))


def _watch(screen: CasesScreen, watched: Watched) -> None:
    live = LiveRun(screen, watched.calls, is_build=True)

    async def work() -> str:
        await live.collect(watched.trials(), watched.begin())
        if not watched.end():
            return "The run stopped at --max-cost. To run the rest, raise that and add --resume."
        return f"The run is complete, and saved as {screen.triage.workspace.paths[0]}."

    live.start(work, watched.provider)
    if watched.advice:
        screen.refuse(" ".join(watched.advice))
