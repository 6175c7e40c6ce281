"""Did everything run? The account of what should have been seen in a build, and was not."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, islice

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.catalogue import RuleId
from flaketui.gate.findings import Circumstances, Finding
from flaketui.gate.invariants import account_for_rules
from flaketui.model.policy import Policy
from flaketui.model.results import ERROR, SKIP
from flaketui.model.run import Folder, Run
from flaketui.model.text import one_line
from flaketui.model.words import count, of_variant, percent, some_of


def account_for(
    verdicts: Verdicts, policy: Policy, circumstances: Circumstances
) -> Iterator[Finding]:
    """Yield a finding for each gap in the build's evidence."""
    total, runs = Tally.total(case.build for case in verdicts), verdicts.runs_in_build()
    yield from _on_files(circumstances)
    if total.measured:
        yield from _idle_jobs(verdicts, runs, circumstances.folders)
    else:
        yield Finding.of(RuleId.NO_TRIALS, where="of this build")
    yield from _on_runs(runs)
    # With --partial, each job of a test runner's split may be ruled on alone.
    split = (run for run in runs if run.shard and (run.shard.of or not circumstances.partial))
    yield from missing_shards(split)
    if circumstances.head:
        yield from _other_commits(runs, circumstances.head)
    if total.errors and total.errors / total.attempted > policy.max_error_rate:
        yield Finding.of(
            RuleId.MAX_ERROR_RATE,
            errors=total.errors,
            trials=count(total.attempted, "trial"),
            share=percent(total.errors / total.attempted),
            limit=policy.max_error_rate,
        )
    for variant in policy.expect:
        ran = (case for case in verdicts if case.build.measured and not case.has_stopped_running)
        if not any(case.key.variant == variant for case in ran):
            yield Finding.of(RuleId.EXPECT, variant=one_line(variant))
    # A failure that the policy calls infrastructure still made the runner exit with a failure.
    has_failures = total.failures or verdicts.infrastructure_failures
    for code in filter(None, dict.fromkeys(circumstances.runner_exits)):
        if code not in policy.failure_exit_codes:
            yield Finding.of(
                RuleId.RUNNER_EXIT, code=code, why="which is not in failure_exit_codes"
            )
        elif not has_failures:
            yield Finding.of(RuleId.RUNNER_EXIT, code=code, why="and no failure here explains that")
    yield from account_for_rules(policy, verdicts, is_partial(runs, circumstances))


def is_partial(runs: Sequence[Run], circumstances: Circumstances) -> bool:
    """Say whether cases are expected to be absent: by choice, or for a gap that is reported."""
    has_gap = any(run.stopped_early for run in runs) or any(missing_shards(runs))
    return circumstances.partial or any(run.selection for run in runs) or has_gap


def _on_files(circumstances: Circumstances) -> Iterator[Finding]:
    for problem in circumstances.unreadable:
        yield Finding(RuleId.UNREADABLE, one_line(problem, 1000))
    for problem in circumstances.unread:
        yield Finding(RuleId.UNREAD_RESULTS, one_line(problem, 1000))
    empty_folders = [folder.name for folder in circumstances.folders if not folder.runs]
    for path in (*circumstances.empty_paths, *empty_folders):
        yield Finding.of(RuleId.NO_REPORT, path=one_line(path))


def _idle_jobs(
    verdicts: Verdicts, runs: Sequence[Run], folders: Sequence[Folder]
) -> Iterator[Finding]:
    """Yield a finding for each label and each folder whose reports hold only skips, or nothing."""
    labels = dict.fromkeys(run.label for run in runs if run.label)
    if not labels and not folders:
        return
    active: set[int] = set()  # the runs that attempted some trial
    for trials in verdicts.results.cases.values():
        active.update(compress(trials.runs, map(SKIP.__ne__, trials.outcomes)))
        if len(active) == len(verdicts.results.runs):
            return
    in_build = set(map(id, runs))
    active_runs = map(verdicts.results.runs.__getitem__, active)
    active_labels = {run.label for run in active_runs if id(run) in in_build}
    for label in labels:
        if label not in active_labels:
            yield Finding.of(RuleId.NO_TRIALS, where=f'of "{one_line(label)}"')
    for folder in folders:
        if folder.runs and active.isdisjoint(folder.runs):
            yield Finding.of(RuleId.NO_TRIALS, where=f"in {one_line(folder.name)}")


def _on_runs(runs: Sequence[Run]) -> Iterator[Finding]:
    for run in runs:
        if run.incomplete:
            yield Finding(RuleId.INCOMPLETE, one_line(run.incomplete, 1000))
        if run.stopped_early:
            yield Finding(RuleId.STOPPED_EARLY, one_line(run.stopped_early, 1000))
        if run.replayed:
            yield Finding(RuleId.REPLAYED, one_line(run.replayed, 1000))


def missing_shards(runs: Iterable[Run]) -> Iterator[Finding]:
    """Yield a finding for each split run that lacks some of its shards."""
    splits: dict[tuple[str, str, int, str | None], set[int]] = defaultdict(set)
    for run in runs:
        if run.shard:
            splits[run.label, run.shard.of, run.shard.count, run.commit].add(run.shard.index)
    for (label, of, size, _), present in splits.items():
        absent = (f"{index}/{size}" for index in range(1, size + 1) if index not in present)
        if missing := some_of(list(islice(absent, 100)), 10):
            variant = of_variant(label)
            caution = ""
            if not of:
                caution = " To rule on some of them alone, add --partial."
            elif sum(other[0] == label for other in splits) > 1:
                caution = " Shards of another commit, suite, provider or --runs do not count."
            yield Finding.of(RuleId.MISSING_SHARD, shards=missing, variant=variant, caution=caution)


def _other_commits(runs: Sequence[Run], head: str) -> Iterator[Finding]:
    commits = dict.fromkeys(run.commit for run in runs if run.commit)
    if others := [commit[:12] for commit in commits if not head.startswith(commit.lower())]:
        yield Finding.of(RuleId.OTHER_COMMIT, commits=some_of(others), head=head[:12])


def account_for_case(case: CaseVerdict) -> Iterator[Finding]:
    """Yield a finding for errors that are no outage, and so may hide a failure.

    No allowance for errors covers them, and nor does a quarantine.
    """
    errors = [seen for seen in case.in_build() if seen.outcome == ERROR]
    if unchecked := [seen for seen in errors if seen.evidence.error_kind == "check"]:
        answers, failure = count(len(unchecked), "answer"), one_line(str(unchecked[0].failure()))
        yield Finding.of(RuleId.CHECK_ERROR, case.key, answers=answers, failure=failure)
    if crashes := sum(seen.evidence.error_kind == "crash" for seen in errors):
        detail = f"its process crashed or left no report in {count(crashes, 'trial')}."
        yield Finding(RuleId.INCOMPLETE, detail, case.key)
    if stops := [seen for seen in errors if seen.evidence.error_kind == "stopped_early"]:
        yield Finding(RuleId.STOPPED_EARLY, one_line(str(stops[0].failure()), 1000), case.key)
