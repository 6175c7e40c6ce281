"""What keeps a whole build from being green, and what is worth a note about it."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import islice

from flaketui.analysis.causes import run_label
from flaketui.analysis.grouping.outputs import check_tallies
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.commands import Commands
from flaketui.gate.findings import Circumstances, Finding, Level
from flaketui.model.errors import did_you_mean
from flaketui.model.policy import Policy, Rule
from flaketui.model.results import FAIL, PASS, Run
from flaketui.model.text import one_line
from flaketui.model.words import count, percent, some_of

_LONGEST_BUILD = timedelta(hours=12)


def rule_on_build(
    verdicts: Verdicts, policy: Policy, circumstances: Circumstances
) -> Iterator[Finding]:
    total = Tally.total(case.build for case in verdicts)
    for rule, detail in _doubts(verdicts, total, policy, circumstances):
        yield Finding("undecided", rule, detail)
    for each in policy.rules:
        yield from _unmatched(each, verdicts)
    if reused := _reused(verdicts):
        detail = (
            f"{reused:,} of {count(total.attempted, 'trial')} were reused from earlier runs, so "
            "they miss any change outside the suite, the provider and the watched files."
        )
        yield Finding("note", "reused", detail)
    if stopped := [case.key.label for case in verdicts if verdicts.has_stopped_running(case)]:
        detail = (
            f"Later runs lack {some_of(stopped)}, so an older run stands in. To rule on the "
            "newest alone, give the others as --history."
        )
        yield Finding("note", "stopped_running", detail)
    if verdicts.timeline.build_from is not None and (
        pooling := _several_builds(verdicts.runs_in_build(), circumstances.commands)
    ):
        yield Finding("note", "several_builds", pooling)
    if circumstances.ci_attempt > 1:
        detail = (
            f"This is attempt {circumstances.ci_attempt} of the CI run. Failures in earlier "
            "attempts count only if their results are given too."
        )
        yield Finding("note", "ci_attempt", detail)


def _doubts(
    verdicts: Verdicts, total: Tally, policy: Policy, circumstances: Circumstances
) -> Iterator[tuple[str, str]]:
    for problem in circumstances.unreadable:
        yield "unreadable", one_line(problem, 1000)
    for path in circumstances.empty_paths:
        yield (
            "no_report",
            f"{one_line(path)} holds no report. Check that the tests wrote one there.",
        )
    if not total.measured:
        yield "no_trials", "No trial of this build passed or failed, so nothing is known."
    runs = verdicts.runs_in_build()
    if verdicts.timeline.build_from is None and verdicts.has_history:
        newest = max(runs, key=lambda run: run.time.timestamp() if run.time else 0)
        if not newest.trials:
            yield "empty_run", f"The newest run ({run_label(newest)}) has no trials."
    for run in runs:
        if run.incomplete:
            yield "incomplete", one_line(run.incomplete, 1000)
        if run.replayed:
            yield "replayed", one_line(run.replayed, 1000)
    for lack in missing_shards(runs):
        yield "missing_shard", lack
    if total.errors and total.errors / total.attempted > policy.max_error_rate:
        share = percent(total.errors / total.attempted)
        errored = f"{total.errors:,} of {count(total.attempted, 'trial')} errored ({share})"
        fix = "Run it again once the trouble is over."
        yield "max_error_rate", f"{errored}; max_error_rate is {policy.max_error_rate:g}. {fix}"
    if policy.expect:
        present = {case.key.variant for case in verdicts if case.build.measured}
        for variant in policy.expect:
            if variant not in present:
                yield (
                    "expect",
                    f'The policy expects variant "{one_line(variant)}", which is absent.',
                )
    # A failure that the policy calls infrastructure still made the runner exit with a failure.
    explained = total.failures or verdicts.infrastructure_failures
    for code in dict.fromkeys(circumstances.runner_exits):
        if code and code not in policy.failure_exit_codes:
            yield "runner_exit", f"The runner exited {code}, which is not in failure_exit_codes."
        elif code and not explained:
            yield "runner_exit", f"The runner exited {code}, and no failure here explains that."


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


def missing_shards(runs: Iterable[Run]) -> Iterator[str]:
    present: dict[tuple[str, str, int, str | None], set[int]] = {}
    for run in runs:
        if run.shard:
            present.setdefault((run.label, run.shard.of, run.shard.count, run.commit), set()).add(
                run.shard.index
            )
    for (label, _, shards, _), indexes in present.items():
        absent = (f"{index}/{shards}" for index in range(1, shards + 1) if index not in indexes)
        if missing := list(islice(absent, 100)):
            variant = f" of {one_line(label)}" if label else ""
            fix = "Give every shard's results."
            if sum(other[0] == label for other in present) > 1:
                fix += " Those of another commit, suite, provider or number of runs do not count."
            yield f"Shard {some_of(missing, 10)}{variant} is missing. {fix}"


def _reused(verdicts: Verdicts) -> int:
    timeline = verdicts.timeline
    return sum(
        timeline.step_of(case.trials.runs[place]) >= case.build_from
        and case.outcomes[place] in (PASS, FAIL)
        for case in verdicts
        for place in case.trials.reused_from or ()
    )


def _unmatched(rule: Rule, verdicts: Verdicts) -> Iterator[Finding]:
    name, recorded, matched = f'Rule "{one_line(rule.name)}"', set[str](), False
    for case in verdicts:
        if rule.matches(case.key.id):
            matched = True
            recorded.update(check_tallies(case))
            if recorded.issuperset(rule.checks):
                return
    if not matched:
        yield Finding("note", "unmatched_rule", f"{name} matches no case in these results.")
        return
    unseen = [check for check in rule.checks if check not in recorded]
    detail = f"{name} names checks that its cases never recorded: {some_of(unseen)}."
    others = recorded.difference(rule.checks)
    # A slip of the finger would else switch an invariant off.
    if slip := next(filter(None, (did_you_mean(each, others, "", 0.85) for each in unseen)), ""):
        level: Level = "undecided" if rule.invariant else "note"
        rule_name = "unknown_check" if rule.invariant else "unmatched_rule"
        yield Finding(level, rule_name, f"{detail} {one_line(slip)}")
    else:
        yield Finding("note", "unmatched_rule", detail)
