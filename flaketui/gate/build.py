"""Findings on which trials make up the build: runs that are empty, older or reused."""

from collections.abc import Iterator

from flaketui.analysis.change_phrases import run_label
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.catalogue import RuleId
from flaketui.gate.findings import Circumstances, Finding
from flaketui.model.history import MainHistory
from flaketui.model.policy import Policy
from flaketui.model.results import FAIL, PASS
from flaketui.model.words import count, some_of


def rule_on_build(verdicts: Verdicts, circumstances: Circumstances) -> Iterator[Finding]:
    """Yield the findings about how the build was made, such as an empty run or reused trials."""
    builds = verdicts.timeline.builds
    for run in builds.empty_runs() if builds else ():
        yield Finding.of(RuleId.EMPTY_RUN, run=run_label(run))
    if reused := _reused(verdicts):
        trials = count(sum(case.build.attempted for case in verdicts), "trial")
        yield Finding.of(RuleId.REUSED, reused=reused, trials=trials)
    if stopped := [case.key.label for case in verdicts if case.has_stopped_running]:
        detail = (
            f"The latest build lacks {some_of(stopped)}, so the ruling uses an older run's "
            "trials. To rule on the latest alone, give the others as --history."
        )
        yield Finding(RuleId.STOPPED_RUNNING, detail)
    if circumstances.ci_attempt > 1:
        yield Finding.of(RuleId.CI_ATTEMPT, attempt=circumstances.ci_attempt)


def note_on_history(main: MainHistory, policy: Policy) -> Iterator[Finding]:
    """Say which stored builds are the history, or that `excuse_inherited` has none to use."""
    if main.builds:
        yield Finding(
            RuleId.HISTORY, f"The history is {main.phrase} ({main.builds[-1].time.date()})."
        )
    elif policy.excuse_inherited and not main.is_on_main:
        detail = (
            "No build of the default branch is stored, so no failure is excused as inherited. "
            "`flaketui history sync` fetches them."
        )
        yield Finding(RuleId.HISTORY, detail)


def _reused(verdicts: Verdicts) -> int:
    """Count the build's passes and failures that were reused from earlier runs."""
    timeline = verdicts.timeline
    return sum(
        timeline.step_of(case.trials.runs[place]) >= case.build_from
        and case.outcomes[place] in (PASS, FAIL)
        for case in verdicts
        for place in case.trials.reused_from or ()
    )
