"""Moving the baseline: accepting a build, and forgetting or renaming a case."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median_low

from flaketui.analysis.causes import most_common
from flaketui.analysis.drops import (
    MIN_TRIALS,
    Comparison,
    Pair,
    accepted_for,
    new_judge,
    pair_of,
    tally_of,
)
from flaketui.analysis.stats.exact import null_of
from flaketui.analysis.stats.overdispersion import proposed_slack
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.trends.timeline import Timeline
from flaketui.analysis.verdicts import CaseVerdict, Verdicts
from flaketui.gate.rates import check_rates
from flaketui.gate.ruling import Ruling
from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.errors import FlaketuiError, did_you_mean
from flaketui.model.results import PASS, PLANNED, CaseKey, Run
from flaketui.model.text import clip
from flaketui.model.words import count, some_of
from flaketui.triage.staging import Step

_ADVISED_TRIALS = 30
_LONGEST_OUTPUT = 500
_SPOILS_A_BASELINE = (
    "unreadable",
    "no_report",
    "no_trials",
    "incomplete",
    "replayed",
    "missing_shard",
    "max_error_rate",
)


@dataclass(frozen=True)
class Acceptance:
    before: Baseline
    after: Baseline
    accepted: list[CaseKey]
    regressions: list[str]
    warnings: list[str]

    @property
    def step(self) -> Step:
        description = f"Accept {count(len(self.accepted), 'case')} as the baseline"
        return step_between(self.before, self.after, description)

    @property
    def added(self) -> list[CaseKey]:
        return [key for key in self.accepted if key not in self.before.cases]

    @property
    def dropped(self) -> list[CaseKey]:
        return [key for key in self.before.cases if key not in self.after.cases]

    @property
    def moved(self) -> list[tuple[CaseKey, Tally, Tally]]:
        """Cases whose rate differs, the largest fall first."""
        both = [
            (key, tally_of(self.before.cases[key]), tally_of(self.after.cases[key]))
            for key in self.accepted
            if key in self.before.cases
        ]
        moved = [each for each in both if each[1].rate != each[2].rate]
        return sorted(moved, key=lambda each: (each[2].rate or 0) - (each[1].rate or 0))


def step_between(before: Baseline, after: Baseline, description: str) -> Step:
    old, new = before.cases, after.cases
    return Step(
        description,
        accepted={key: new.get(key) for key in {**old, **new} if old.get(key) != new.get(key)},
    )


def accept(
    ruling: Ruling, chosen: Callable[[CaseKey], bool] | None = None, *, outputs: bool = True
) -> Acceptance:
    """The build's planned trials. Unless it was a full run, other cases stay as they are."""
    for finding in ruling.on_build:
        if finding.rule in _SPOILS_A_BASELINE and finding.case is None:
            raise FlaketuiError(finding.detail, "A baseline needs a complete run: run it again.")
    before, runs = ruling.baseline or Baseline({}), ruling.verdicts.results.runs
    present = [
        case
        for case in ruling.verdicts
        if case.build.attempted
        and not ruling.verdicts.has_stopped_running(case)
        and (not chosen or chosen(case.key))
    ]
    if faulty := [case.key.label for case in present if case.trials.not_a_test]:
        raise FlaketuiError(
            f"{some_of(faulty)} failed outside any test, so tests may not have run",
            "Fix that, and run again.",
        )
    cases = [case for case in present if case.planned.measured]
    if not cases:
        raise FlaketuiError(
            "None of the chosen cases has a planned trial that passed or failed",
            "`flaketui report` lists the ids.",
        )
    is_full = not (
        chosen
        or ruling.circumstances.partial
        or any(run.selection for run in ruling.verdicts.runs_in_build())
    )
    if is_full and before.cases and not any(case.key in before.cases for case in present):
        fix = "Name another file with --baseline, keep its cases with --partial, or delete it."
        raise FlaketuiError(
            "The baseline shares no case with these results, so it is another suite's", fix
        )
    staying = {case.key for case in present} if is_full else before.cases.keys()
    kept = {key: each for key, each in before.cases.items() if key in staying}
    fresh = {case.key: _accepted(case, runs, outputs) for case in cases}
    unmeasured = [case.key.label for case in present if case.key not in fresh]
    warnings = (
        [f"Left as they were, with no planned pass or failure: {some_of(unmeasured)}."]
        if unmeasured
        else []
    )
    if thinner := [
        key.label
        for key, each in fresh.items()
        if key in before.cases and 2 * each.trials < before.cases[key].trials
    ]:
        warnings.append(f"Far fewer trials than before will stand for {some_of(thinner)}.")
    warnings += _weaknesses(cases, ruling)
    return Acceptance(
        before,
        Baseline(kept | fresh),
        list(fresh),
        list(_regressions(cases, before, ruling)),
        warnings,
    )


def _accepted(case: CaseVerdict, runs: Sequence[Run], outputs: bool) -> Accepted:
    planned = [seen for seen in case.in_build() if seen.origin == PLANNED]
    models, judges = (
        {getattr(seen.evidence, name) for seen in planned} - {None} for name in ("model", "judge")
    )
    for noun, found in (("models", models), ("judges", judges)):
        if len(found) > 1:
            problem = f"{case.key.label} ran on several {noun} ({some_of(sorted(found))})"
            raise FlaketuiError(problem, "Pool only runs of one model and one judge.")
    if len(case.trials.hashes) > 1 and case.timeline.is_pooled:
        raise FlaketuiError(
            f"{case.key.label} was edited between these runs", "Pool only runs since the edit."
        )
    commits = {runs[seen.run].commit for seen in planned}
    output = (
        most_common(seen.evidence.output for seen in planned if seen.outcome == PASS)
        if outputs
        else None
    )
    rates = check_rates(case, None) if case.planned.failures else {}
    return Accepted(
        case.planned.passes,
        case.planned.measured,
        case.hash,
        commits.pop() if len(commits) == 1 else None,
        next(iter(models), None),
        next(iter(judges), None),
        output and clip(output, _LONGEST_OUTPUT),
        tuple((name, now.passes, now.measured) for name, (now, _) in sorted(rates.items())),
    )


def _regressions(cases: Sequence[CaseVerdict], before: Baseline, ruling: Ruling) -> Iterator[str]:
    pairs = [
        pair_of(case, old)
        for case in cases
        if (old := accepted_for(case, before)) and not new_judge(case, old)
    ]
    comparison = Comparison(pairs, ruling.policy.false_alarm_rate)
    for pair in pairs:
        # The gate's own finding may rest on adaptive trials, which no baseline holds.
        is_blamed = any(each.rule == "baseline" for each in ruling.on_cases.get(pair.key, ()))
        if is_blamed or comparison.has_dropped(pair) or pair.has_collapsed:
            yield f"{pair.key.label} fell from {pair.then.fraction} to {pair.now.fraction}"
    blamed = {pair.key for pair in pairs if comparison.has_dropped(pair) or pair.has_collapsed}
    for case in cases:
        old = before.cases.get(case.key)
        if old and old.passes and not case.planned.passes and case.key not in blamed:
            yield (
                f"{case.key.label} was {old.passes}/{old.trials}, and at {case.planned.fraction} "
                "could never block again"
            )
    if comparison.suite_has_dropped(ruling.policy.slack):
        (then, now), compared = comparison.mean_rates, count(len(comparison.pairs), "case")
        yield f"over the {compared} compared, the pass rate fell from {then:.1%} to {now:.1%}"


def _weaknesses(cases: Sequence[CaseVerdict], ruling: Ruling) -> Iterator[str]:
    trials = median_low(case.planned.measured for case in cases)
    unchanged = (
        Pair(
            case.key, case.planned, case.planned, case.planned, null_of(case.planned, case.planned)
        )
        for case in cases
    )
    needed = Comparison(unchanged, ruling.policy.false_alarm_rate).failures_to_show_collapse(
        Tally(trials)
    )
    if needed is None or needed > max(trials, MIN_TRIALS):
        yield (
            f"With {count(trials, 'trial')} a case, this baseline is too thin to show even a "
            "collapse in a build of the same size. Pool more runs."
        )
    elif trials < _ADVISED_TRIALS:
        yield (
            f"A lucky baseline stays lucky for every build: {_ADVISED_TRIALS} trials a case are "
            f"advised, and this has {trials}. Several runs can be pooled."
        )
    results = ruling.verdicts.results
    if ruling.verdicts.timeline.is_pooled:
        dated = Verdicts(results, ruling.policy.infrastructure, Timeline.latest(results.runs))
        changes = ((case.key, dated[case.key].since) for case in cases)
        if changed := [key.label for key, change in changes if change and change.is_significant]:
            yield (
                f"The rate of {some_of(changed)} changed between these runs. Pool only the runs "
                "since."
            )
    if (slack := proposed_slack(cases)) and slack > ruling.policy.slack:
        yield (
            "These runs differ by more than chance, which would cause false alarms. Set slack = "
            f"{slack:g} under [policy]."
        )


def forget(baseline: Baseline, cases: Sequence[str], variant: str | None) -> Baseline:
    for case in cases:
        _require(baseline, case)
    return Baseline(
        {
            key: each
            for key, each in baseline.cases.items()
            if key.id not in cases or variant not in (None, key.variant)
        }
    )


def rename(baseline: Baseline, old: str, new: str) -> Baseline:
    _require(baseline, old)
    if any(key.id == new for key in baseline.cases):
        raise FlaketuiError(
            f"{CaseKey(new).label} is in the baseline already", "Forget one of the two."
        )
    return Baseline(
        {
            key._replace(id=new) if key.id == old else key: each
            for key, each in baseline.cases.items()
        }
    )


def _require(baseline: Baseline, case: str) -> None:
    ids = {key.id for key in baseline.cases}
    if case not in ids:
        raise FlaketuiError(
            f"{CaseKey(case).label} is not in the baseline",
            did_you_mean(case, ids, "Check the id."),
        )
