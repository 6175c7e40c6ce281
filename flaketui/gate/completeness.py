"""Did everything run? The account of what should have been seen in a build, and was not."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from flaketui.analysis.grouping.outputs import check_tallies
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.catalogue import RuleId
from flaketui.gate.findings import Circumstances, Finding
from flaketui.model.errors import did_you_mean
from flaketui.model.policy import Policy, Rule
from flaketui.model.results import Run
from flaketui.model.text import one_line
from flaketui.model.words import count, percent, some_of


def account_for(
    verdicts: Verdicts, policy: Policy, circumstances: Circumstances
) -> Iterator[Finding]:
    """Yield a finding for each gap in the build's evidence."""
    total = Tally.total(case.build for case in verdicts)
    yield from _on_files(circumstances)
    if not total.measured:
        yield Finding.of(RuleId.NO_TRIALS)
    yield from _on_runs(verdicts.runs_in_build())
    if total.errors and total.errors / total.attempted > policy.max_error_rate:
        yield Finding.of(
            RuleId.MAX_ERROR_RATE,
            errors=total.errors,
            trials=count(total.attempted, "trial"),
            share=percent(total.errors / total.attempted),
            limit=policy.max_error_rate,
        )
    for variant in policy.expect:
        if not any(case.key.variant == variant and case.build.measured for case in verdicts):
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
    for rule in policy.rules:
        yield from _on_rule(rule, verdicts)


def _on_files(circumstances: Circumstances) -> Iterator[Finding]:
    for problem in circumstances.unreadable:
        yield Finding(RuleId.UNREADABLE, one_line(problem, 1000))
    for path in circumstances.empty_paths:
        yield Finding.of(RuleId.NO_REPORT, path=one_line(path))


def _on_runs(runs: Sequence[Run]) -> Iterator[Finding]:
    for run in runs:
        if run.incomplete:
            yield Finding(RuleId.INCOMPLETE, one_line(run.incomplete, 1000))
        if run.replayed:
            yield Finding(RuleId.REPLAYED, one_line(run.replayed, 1000))
    yield from missing_shards(runs)


def missing_shards(runs: Iterable[Run]) -> Iterator[Finding]:
    """Yield a finding for each split run that lacks some of its shards."""
    splits: dict[tuple[str, str, int, str | None], set[int]] = defaultdict(set)
    for run in runs:
        if run.shard:
            splits[run.label, run.shard.of, run.shard.count, run.commit].add(run.shard.index)
    for (label, _, size, _), present in splits.items():
        absent = (f"{index}/{size}" for index in range(1, size + 1) if index not in present)
        if missing := some_of(list(islice(absent, 100)), 10):
            variant = f" of {one_line(label)}" if label else ""
            caution = ""
            if sum(other[0] == label for other in splits) > 1:
                caution = " Shards of another commit, suite, provider or --runs do not count."
            yield Finding.of(RuleId.MISSING_SHARD, shards=missing, variant=variant, caution=caution)


def _on_rule(rule: Rule, verdicts: Verdicts) -> Iterator[Finding]:
    """Yield a finding if the rule's cases, or its checks, are not in the results."""
    name, recorded, is_matched = f'Rule "{one_line(rule.name)}"', set[str](), False
    for case in verdicts:
        if rule.matches(case.key.id):
            is_matched = True
            recorded.update(check_tallies(case))
            if recorded.issuperset(rule.checks):
                return
    if not is_matched:
        yield Finding(RuleId.UNMATCHED_RULE, f"{name} matches no case in these results.")
        return
    unseen = [check for check in rule.checks if check not in recorded]
    hints = (did_you_mean(check, recorded - set(rule.checks), "", 0.85) for check in unseen)
    hint = one_line(next(filter(None, hints), ""))
    detail = f"{name} names checks that its cases never recorded: {some_of(unseen)}. {hint}"
    # A typing mistake must not switch an invariant off.
    is_typo = hint and rule.invariant
    yield Finding(RuleId.UNKNOWN_CHECK if is_typo else RuleId.UNMATCHED_RULE, detail.rstrip())
