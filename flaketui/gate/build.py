"""Findings on which trials make up the build: runs that are empty, older or reused."""

from collections.abc import Iterator
from datetime import timedelta

from flaketui.analysis.causes import run_label
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.catalogue import RuleId
from flaketui.gate.commands import Commands
from flaketui.gate.findings import Circumstances, Finding
from flaketui.model.results import FAIL, PASS, Run
from flaketui.model.words import count, some_of

_LONGEST_BUILD = timedelta(hours=12)


def rule_on_build(verdicts: Verdicts, circumstances: Circumstances) -> Iterator[Finding]:
    runs = verdicts.runs_in_build()
    if verdicts.timeline.build_from is not None:
        if pooling := _several_builds(runs, circumstances.commands):
            yield Finding(RuleId.SEVERAL_BUILDS, pooling)
    elif verdicts.has_history:
        newest = max(runs, key=lambda run: run.time.timestamp() if run.time else 0)
        if not newest.trials:
            yield Finding.of(RuleId.EMPTY_RUN, run=run_label(newest))
    if reused := _reused(verdicts):
        trials = count(sum(case.build.attempted for case in verdicts), "trial")
        yield Finding.of(RuleId.REUSED, reused=reused, trials=trials)
    if stopped := [case.key.label for case in verdicts if verdicts.has_stopped_running(case)]:
        detail = (
            f"Later runs lack {some_of(stopped)}, so an older run stands in. To rule on the "
            "newest alone, give the others as --history."
        )
        yield Finding(RuleId.STOPPED_RUNNING, detail)
    if circumstances.ci_attempt > 1:
        yield Finding.of(RuleId.CI_ATTEMPT, attempt=circumstances.ci_attempt)


def _several_builds(runs: list[Run], commands: Commands) -> str | None:
    sources = {run.source for run in runs if run.source}
    builds = {
        source.parent for each in sources for source in each.parents if source.name == "build"
    }
    for folder in builds:
        if any(folder / "history" in source.parents for source in sources):
            command = commands.gate(folder / "build", [folder / "history"])
            return (
                "The history is pooled with the build, so its failures count as this build's. "
                f"To keep them apart: {command}"
            )
    dated = [(run.time, run.source) for run in runs if run.time and run.source]
    if dated and (last := max(dated))[0] - (first := min(dated))[0] >= _LONGEST_BUILD:
        return (
            f"Runs from {first[0]:%Y-%m-%d} to {last[0]:%Y-%m-%d} are pooled as one build. If the "
            f"earlier ones are history: {commands.gate(last[1], commands.paths[:3])}"
        )
    commits = {run.commit for run in runs} - {None}
    if len(commits) < 2:
        return None
    return (
        f"Results of {len(commits):,} commits are pooled as one build. Give the earlier ones "
        "as --history."
    )


def _reused(verdicts: Verdicts) -> int:
    """Count the build's passes and failures that were reused from earlier runs."""
    timeline = verdicts.timeline
    return sum(
        timeline.step_of(case.trials.runs[place]) >= case.build_from
        and case.outcomes[place] in (PASS, FAIL)
        for case in verdicts
        for place in case.trials.reused_from or ()
    )
