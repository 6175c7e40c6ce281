"""Accepting a build as the baseline, and what the user should know first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median_low

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.comparing.drops import (
    MIN_TRIALS,
    WARNING_P_VALUE,
    Comparison,
    accepted_for,
    new_judge,
    pair_of,
    tally_of,
)
from flaketui.analysis.comparing.run_noise import NoiseBetweenRuns, metric_noise, tallies_by_run
from flaketui.analysis.comparing.what_changed import Provenance, most_common
from flaketui.analysis.metrics import thinned
from flaketui.analysis.stats.exact import p_of_drop
from flaketui.analysis.stats.overdispersion import FEWEST_RUNS, proposed_slack, run_noise
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.trends.timeline import Timeline
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.catalogue import RuleId
from flaketui.gate.findings import GAPS
from flaketui.gate.metrics import changes_since, keeps_metrics, measured
from flaketui.gate.rates import check_rates
from flaketui.gate.ruling import Ruling
from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError, did_you_mean
from flaketui.model.history import MainBuild
from flaketui.model.metrics import amount, metric_label
from flaketui.model.policy import Rule
from flaketui.model.results import PASS, PLANNED
from flaketui.model.text import clip
from flaketui.model.words import count, some_of
from flaketui.triage.staging import Step

_ADVISED_TRIALS = 30
_LONGEST_OUTPUT = 500
_MOST_VALUES = 100  # of one metric in one case
_SPOILS_A_BASELINE = (*GAPS, RuleId.MAX_ERROR_RATE)


@dataclass(frozen=True)
class Acceptance:
    """What accepting a build would do to the baseline, and what the user should know first."""

    before: Baseline
    after: Baseline
    accepted: list[CaseKey]
    regressions: list[str]
    warnings: list[str]
    builds: Sequence[MainBuild] = ()  # the stored builds that it was taken from, if any

    @property
    def step(self) -> Step:
        old, new = self.before.cases, self.after.cases
        changes = {key: new.get(key) for key in {**old, **new} if old.get(key) != new.get(key)}
        return Step(f"Accept {count(len(self.accepted), 'case')} as the baseline", accepted=changes)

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


def cases_matching(patterns: Sequence[str], ruling: Ruling) -> Callable[[CaseKey], bool]:
    """Return a test for the cases that these patterns choose."""
    ids, chosen = {key.id for key in ruling.verdicts.results.cases}, set()
    for pattern in patterns:
        # A case's own id stands for that case alone, even if it holds a star.
        matches = {key.id for key in ruling.verdicts.results.keys_of(pattern)}
        matches = matches or set(filter(Rule("--case", (pattern,)).matches, ids))
        if not matches:
            fix = did_you_mean(pattern, ids, "`flaketui report` lists the ids.")
            raise FlaketuiError(f"--case {CaseKey(pattern).label} matches no case", fix)
        chosen |= matches
    return lambda key: key.id in chosen


def accept(
    ruling: Ruling, chosen: Callable[[CaseKey], bool] | None = None, *, outputs: bool = False
) -> Acceptance:
    """Accept the build's planned trials. A full run also drops the cases that it lacks."""
    before, verdicts = ruling.baseline or Baseline({}), ruling.verdicts
    ran = (c for c in verdicts if c.build.attempted and not c.has_stopped_running)
    present = [case for case in ran if not chosen or chosen(case.key)]
    _refuse_incomplete(ruling, present)
    is_selection = any(run.selection for run in verdicts.runs_in_build())
    kept = dict(before.cases)
    if not (chosen or ruling.circumstances.partial or is_selection):
        kept = {case.key: kept[case.key] for case in present if case.key in kept}
        if before.cases and not kept:
            problem = "The baseline shares no case with these results, so it may be another suite's"
            fix = "Name another file with --baseline, keep its cases with --partial, or delete it."
            raise FlaketuiError(problem, fix)
    cases, thin, unmeasured = [], [], []
    for case in present:
        if not case.planned.measured:
            unmeasured.append(case.key.label)
        elif _is_too_thin_to_replace(case, accepted_for(case, before)):
            thin.append(case.key.label)
        else:
            cases.append(case)
    too_thin = f"This run has under half the baseline's trials of {some_of(thin)}"
    if not cases:
        raise FlaketuiError(too_thin, "Pool more runs, or forget those cases first.")
    runs = verdicts.results.runs
    by_run = [tallies_by_run(case.in_build(), runs) for case in cases]
    noise = run_noise(by_run)
    kept_metrics = (case for case in cases if keeps_metrics(case, verdicts, ruling.policy))
    noises = NoiseBetweenRuns(noise, metric_noise((case.in_build() for case in kept_metrics), runs))
    fresh = {case.key: _accepted(case, ruling, outputs, noises) for case in cases}
    warnings = [f"{too_thin}, so the old counts stay."] if thin else []
    if unmeasured:
        warnings.append(f"Left unchanged, with no planned pass or failure: {some_of(unmeasured)}.")
    warnings += _weaknesses(cases, ruling)
    if not noise and (slack := proposed_slack(by_run)) and slack > ruling.policy.slack:
        warnings.append(
            "These runs differ by more than chance, which would cause false alarms. Set slack = "
            f"{slack:g} under [policy], or pool {FEWEST_RUNS} ordinary runs or more."
        )
    regressions = list(_regressions(cases, before, ruling))
    return Acceptance(before, Baseline(kept | fresh), list(fresh), regressions, warnings)


def _is_too_thin_to_replace(case: CaseVerdict, old: Accepted | None) -> bool:
    """Say whether the case's new counts would show fewer drops than its old ones do."""
    now = case.planned
    if old is None or new_judge(case, old) or now.measured >= min(old.trials / 2, _ADVISED_TRIALS):
        return False
    # Old counts that are clearly lower would excuse the case falling back to them.
    has_risen = p_of_drop(now, tally_of(old)) <= WARNING_P_VALUE or now.passes > old.passes == 0
    return not has_risen


def _refuse_incomplete(ruling: Ruling, cases: Sequence[CaseVerdict]) -> None:
    for finding in ruling.on_build:
        if finding.rule in _SPOILS_A_BASELINE and finding.case is None:
            raise FlaketuiError(finding.detail, "A baseline needs a complete run: run it again.")
    if faulty := [case.key.label for case in cases if case.trials.not_a_test]:
        problem = f"{some_of(faulty)} failed outside any test, so tests may not have run"
        raise FlaketuiError(problem, "Fix that, and run again.")
    if not any(case.planned.measured for case in cases):
        problem = "None of the chosen cases has a planned trial that passed or failed"
        raise FlaketuiError(problem, "`flaketui report` lists the ids.")


def _accepted(
    case: CaseVerdict, ruling: Ruling, outputs: bool, noise: NoiseBetweenRuns
) -> Accepted:
    runs, metrics = ruling.verdicts.results.runs, measured(case, ruling.verdicts, ruling.policy)
    if len(case.trials.hashes) > 1 and case.timeline.is_pooled:
        problem = f"{case.key.label} was edited between these runs"
        raise FlaketuiError(problem, "Pool only runs since the edit.")
    planned = [seen for seen in case.in_build() if seen.origin == PLANNED]
    commits = {runs[seen.run].commit for seen in planned}
    output = most_common(seen.evidence.output for seen in planned if seen.outcome == PASS)
    times = [time for seen in planned if (time := runs[seen.run].time)]
    rates = check_rates(case, None) if case.planned.failures else {}
    return Accepted(
        passes=case.planned.passes,
        trials=case.planned.measured,
        hash=case.hash,
        commit=commits.pop() if len(commits) == 1 else None,
        model=_only_one("models", {seen.evidence.model for seen in planned}, case),
        judge=_only_one("judges", {seen.evidence.judge for seen in planned}, case),
        output=clip(output, _LONGEST_OUTPUT) if outputs and output else None,
        checks=tuple((name, now.passes, now.measured) for name, (now, _) in sorted(rates.items())),
        time=None if case.planned.passes else max(times, default=None),
        prompting=Provenance.of(planned, runs).prompting,
        run_noise=noise.of_rates,
        metrics={name: thinned(values, _MOST_VALUES) for name, values in metrics.items()},
        metric_noise=noise.of_metrics,
    )


def _only_one(noun: str, values: set[str | None], case: CaseVerdict) -> str | None:
    """Return the one model or judge that a case ran on, and refuse a mix."""
    names = sorted(filter(None, values))
    if len(names) > 1:
        problem = f"{case.key.label} ran on several {noun} ({some_of(names)})"
        raise FlaketuiError(problem, "Pool only runs of one model and one judge.")
    return names[0] if names else None


def _regressions(cases: Sequence[CaseVerdict], before: Baseline, ruling: Ruling) -> Iterator[str]:
    """Describe each drop that accepting these cases would make normal."""
    pairs = [
        pair_of(case, old)
        for case in cases
        if (old := accepted_for(case, before)) and not new_judge(case, old)
    ]
    comparison = Comparison(pairs, ruling.policy.false_alarm_rate)
    for pair in pairs:
        # The gate's own finding may rest on adaptive trials, which no baseline holds.
        is_blamed = any(each.rule is RuleId.BASELINE for each in ruling.on_cases.get(pair.key, ()))
        if is_blamed or comparison.has_dropped(pair) or pair.has_collapsed:
            yield f"{pair.key.label} fell from {pair.then.fraction} to {pair.now.fraction}"
    blamed = {pair.key for pair in pairs if comparison.has_dropped(pair) or pair.has_collapsed}
    for case in cases:
        old = before.cases.get(case.key)
        would_mute = not case.planned.passes and case.planned.measured >= MIN_TRIALS
        if old and old.passes and would_mute and case.key not in blamed:
            yield (
                f"{case.key.label} was {old.fraction}, and at {case.planned.fraction} "
                "its failures would no longer block a build"
            )
    if comparison.suite_has_dropped(ruling.policy.slack):
        (then, now), compared = comparison.mean_rates, count(len(comparison.pairs), "case")
        yield f"over the {compared} compared, the pass rate fell from {then:.1%} to {now:.1%}"
    for name, change in changes_since(before, cases, ruling.verdicts, ruling.policy).items():
        if change.is_worse and ruling.policy.metric_rule(name):
            shift = change.shift
            moved = f"from {amount(name, shift.then)} to {amount(name, shift.now)}"
            yield f"{metric_label(shift.rule)} went {moved}"


def _weaknesses(cases: Sequence[CaseVerdict], ruling: Ruling) -> Iterator[str]:
    """Warn of each way in which these trials would make a poor baseline."""
    trials = median_low(case.planned.measured for case in cases)
    unchanged = (
        pair_of(case, Accepted(case.planned.passes, case.planned.measured)) for case in cases
    )
    comparison = Comparison(unchanged, ruling.policy.false_alarm_rate)
    needed = comparison.failures_to_show_collapse(Tally(trials))
    if trials < MIN_TRIALS:
        yield f"A baseline of under {MIN_TRIALS} trials excuses no failure. Pool more runs."
    elif needed is None or needed > max(trials, MIN_TRIALS):
        yield (
            f"With {count(trials, 'trial')} a case, a build of the same size cannot show a "
            "significant drop, even if every trial fails. Pool more runs."
        )
    elif trials < _ADVISED_TRIALS:
        yield (
            f"This baseline has {trials} trials a case, and {_ADVISED_TRIALS} are advised, "
            "because its luck affects every later build. To pool several runs, give them all."
        )
    results = ruling.verdicts.results
    if ruling.verdicts.timeline.is_pooled:
        dated = Verdicts(results, ruling.policy.infrastructure, Timeline.of(results))
        changes = ((case.key, dated[case.key].since) for case in cases)
        if changed := [key.label for key, change in changes if change and change.is_significant]:
            yield (
                f"The rate of {some_of(changed)} changed between these runs. Pool only the runs "
                "since."
            )
