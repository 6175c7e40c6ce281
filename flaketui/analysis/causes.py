"""Why a case is not stable: one cause, its evidence, and the next step."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC
from typing import Literal, NamedTuple

from flaketui.analysis.drops import (
    MIN_TRIALS,
    WARNING_P_VALUE,
    Comparison,
    Pair,
    accepted_for,
    new_judge,
    pair_of,
)
from flaketui.analysis.judging import is_judged, seen_noise
from flaketui.analysis.routes import (
    has_routes,
    routes_of,
    something_new,
    suspect_in,
    unrecorded_calls,
)
from flaketui.analysis.stats.exact import p_of_drop
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.trends.changes import periods_of, suspected_change
from flaketui.analysis.verdicts import CaseVerdict, Change, Observation
from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.results import ERROR, FAIL, MANUAL, PASS, PLANNED, Run
from flaketui.model.text import one_line
from flaketui.model.words import count, percent

CauseName = Literal[
    "regression",
    "provider",
    "environment",
    "judge",
    "defect",
    "unknown",
    "sampling",
    "infrastructure",
]
LOOKS_LIKE_A_REGRESSION: tuple[CauseName, ...] = ("regression", "provider", "environment")
RERUN_SIGNIFICANCE = 0.01  # for a fresh sample of one case, tested by itself
_ENOUGH_TO_CALL_BROKEN = 10
MAX_RERUN_TRIALS = 100


class Cause(NamedTuple):
    name: CauseName
    evidence: str
    next_step: str
    trials_to_tell: int | None = None


class _Setting(NamedTuple):
    """What the trials on one side of a drop ran on, where known."""

    model: str | None
    judge: str | None
    commit: str | None


def cause_of(
    case: CaseVerdict, runs: Sequence[Run], baseline: Baseline | None, comparison: Comparison | None
) -> Cause | None:
    tally = case.tally
    if case.trials.not_a_test and (tally.failures or tally.errors):
        evidence = "It went wrong outside any test, so tests may not have run."
        return Cause(
            "defect" if tally.failures else "infrastructure", evidence, "Read its message."
        )
    if not tally.failures:
        return _only_errors(case) if tally.errors else None
    if cause := _reruns_disagree(case):
        return cause
    if (
        case.since
        and has_fallen(case)
        and (case.since.is_significant or _reruns_confirm(case, case.since.before))
    ):
        return _drop_in_history(case, case.since, runs)
    accepted = accepted_for(case, baseline)
    if accepted and comparison:
        pair = comparison.pairs.get(case.key) or pair_of(case, accepted)
        if cause := _against_baseline(case, pair, accepted, comparison, runs):
            return cause
    return _judge_in_two_minds(case) or _without_a_drop(case, accepted)


def _only_errors(case: CaseVerdict) -> Cause:
    tally = case.tally
    if news := something_new(case):
        others = tally.errors - len(unrecorded_calls(case.observations()))
        rest = f" {count(others, 'other trial')} errored too." if others else ""
        next_step = "Look at its path. If the call is right, record it: `flaketui run --record`."
        return Cause("infrastructure", news + rest, next_step)
    errored = f"{tally.errors} of {count(tally.attempted, 'trial')} errored, and none failed."
    messages = (seen.message for outcome, seen, _ in case.evidence_counts() if outcome == ERROR)
    if all(" gave no verdict: " in (message or "") for message in messages):
        next_step = "The product answered, but a check gave no verdict: its message says why."
        return Cause("infrastructure", errored, next_step)
    return Cause("infrastructure", errored, "Look at the provider or the timeout, not the case.")


def has_fallen(case: CaseVerdict) -> bool:
    return bool(case.since and (case.tally.rate or 0) < (case.since.before.rate or 0))


def run_label(run: Run) -> str:
    said = [f"run {one_line(run.name, 40)}"] if run.name else []
    said = said or ([one_line(run.source.name, 40)] if run.source else [])
    said += [f"{run.time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"] if run.time else []
    said += [f"commit {one_line(run.commit[:8])}"] if run.commit else []
    return ", ".join(said) or "this build"


def describe_change(case: CaseVerdict) -> str:
    if case.since is None:
        return ""
    change = case.since
    if has_fallen(case):
        state = "worse" if case.tally.passes else "broken"
    else:
        state = "better" if case.tally.failures else "recovered"
    return f"{state} since {run_label(change.run)} (before: {change.before.fraction})"


def trials_to_tell(then: Tally, rate: float) -> int | None:
    """The smallest fresh sample that, at this rate, would show a drop from `then`."""
    sizes = range(MIN_TRIALS, MAX_RERUN_TRIALS + 1)
    samples = (Tally(passes := round(rate * size), size - passes) for size in sizes)
    return next(
        (each.measured for each in samples if p_of_drop(then, each) <= RERUN_SIGNIFICANCE), None
    )


def _drop_in_history(case: CaseVerdict, change: Change, runs: Sequence[Run]) -> Cause:
    measured = [seen for seen in case.history() if seen.outcome in (PASS, FAIL)]
    last = max(seen.step for seen in measured if seen.step < change.step)
    before, after = (
        _setting([seen for seen in measured if seen.step == step], runs)
        for step in (last, change.step)
    )
    return _drop(f"It fell from {change.before.fraction} to {case.tally.fraction}", before, after)


def _reruns_disagree(case: CaseVerdict) -> Cause | None:
    """Pooled with the build, a fixed case would pass for a flaky one."""
    if MANUAL not in case.trials.origins:
        return None
    build, reruns = case.build, case.reruns
    if min(p_of_drop(build, reruns), p_of_drop(reruns, build)) > RERUN_SIGNIFICANCE:
        return None
    return Cause(
        "unknown",
        f"It passed {build.fraction} in the build and {reruns.fraction} in reruns here: that is "
        "a change, not chance.",
        "If you have changed it, run the build anew. If not, this machine differs from that one.",
    )


def _reruns_confirm(case: CaseVerdict, then: Tally) -> bool:
    return p_of_drop(then, case.reruns) <= RERUN_SIGNIFICANCE


def _against_baseline(
    case: CaseVerdict, pair: Pair, accepted: Accepted, comparison: Comparison, runs: Sequence[Run]
) -> Cause | None:
    fell = f"It fell from the baseline's {pair.then.fraction} to {pair.now.fraction}"
    if comparison.has_dropped(pair) or _reruns_confirm(case, pair.then):
        now = _setting(case.in_build(), runs)._replace(judge=new_judge(case, accepted))
        return _drop(fell, _Setting(accepted.model, accepted.judge, accepted.commit), now)
    if pair.p_value <= WARNING_P_VALUE or (pair.then.passes and not case.tally.passes):
        needed = trials_to_tell(pair.then, pair.now.rate or 0)
        is_cleared = needed and case.reruns.measured >= needed and case.reruns.passes
        return None if is_cleared else _unknown(f"{fell}, which may be chance.", needed)
    return None


def _setting(trials: Sequence[Observation], runs: Sequence[Run]) -> _Setting:
    return _Setting(
        most_common(seen.evidence.model for seen in trials),
        most_common(seen.evidence.judge for seen in trials),
        most_common(runs[seen.run].commit for seen in trials),
    )


def most_common(values: Iterable[str | None]) -> str | None:
    return next((value for value, _ in Counter(filter(None, values)).most_common(1)), None)


def _drop(fell: str, before: _Setting, after: _Setting) -> Cause:
    def moved(old: str | None, new: str | None) -> str | None:
        return (
            f"{one_line(old, 60)} became {one_line(new, 60)}"
            if old and new and old != new
            else None
        )

    if models := moved(before.model, after.model):
        return Cause(
            "provider",
            f"{fell} where the model {models}.",
            "Pin the old model, or adapt the prompt to the new one.",
        )
    if judges := moved(before.judge, after.judge):
        return Cause(
            "judge",
            f"{fell} where the judge {judges}.",
            "Before blaming the product, try both on the same outputs: `flaketui judge compare`.",
        )
    if before.commit and before.commit == after.commit:
        return Cause(
            "environment",
            f"{fell} on one commit, {one_line(before.commit[:8])}.",
            "Look at data, indexes and services, not the code.",
        )
    if commits := moved(before.commit and before.commit[:8], after.commit and after.commit[:8]):
        return Cause(
            "regression",
            f"{fell} where the commit {commits}.",
            "Look at what changed between them.",
        )
    return Cause("regression", f"{fell}.", "Look at what changed in the code or the prompt.")


def _judge_in_two_minds(case: CaseVerdict) -> Cause | None:
    if not is_judged(case) or not (noise := seen_noise(case.observations())).split:
        return None
    evidence = f"The judge both passed and failed {count(noise.split, 'identical output')}."
    if (share := noise.judge_share) is not None:
        parts = sorted([(share, "judge"), (1 - share, "product")], reverse=True)
        (most, whose), (least, other) = parts
        evidence = (
            f"About {percent(most)} of its flakiness is the {whose}'s, and {percent(least)} the "
            f"{other}'s. {evidence}"
        )
    next_steps = {
        "product": "Start with the product: compare a pass with a failure.",
        "both": "Steady the judge first: `flaketui judge noise` measures it on every output.",
    }
    otherwise = "Sharpen the rubric, or use a steadier judge."
    return Cause("judge", evidence, next_steps.get(noise.source or "", otherwise))


def _steady_rate(case: CaseVerdict, accepted: Accepted | None) -> Cause:
    was = f" The baseline had {accepted.passes}/{accepted.trials}." if accepted else ""
    evidence, next_step = f"No change in its rate shows.{was}", "Compare a pass with a failure."
    if not any(each.output for each in case.trials.distinct_evidence()):
        next_step = "Read how it fails."
    suspect = suspect_in(routes_of(case)) if has_routes(case) else None
    if suspect and suspect.is_significant:
        return Cause("sampling", f"{suspect}{was}", "Compare their paths.")
    if is_judged(case) and not _judge_is_cleared(case):
        next_step = "It may be the judge: `flaketui judge noise` would tell."
    return Cause("sampling", evidence, next_step)


def _judge_is_cleared(case: CaseVerdict) -> bool:
    """It had no part in the failures, or it failed one output time and again."""
    failed = [each for each in seen_noise(case.observations()).outputs if not each.passes]
    return not failed or any(each.verdicts > 1 for each in failed)


def _without_a_drop(case: CaseVerdict, accepted: Accepted | None) -> Cause:
    tally, change = case.tally, case.since
    if change and not change.is_significant:
        evidence = (
            f"New failure: rerun to tell. Before it, the case passed {change.before.fraction}."
        )
        return _unknown(
            evidence,
            min(trials_to_tell(change.before, 0) or _ENOUGH_TO_CALL_BROKEN, _ENOUGH_TO_CALL_BROKEN),
        )
    if tally.passes:
        planned = (
            (seen.step, seen.outcome) for seen in case.observations() if seen.origin == PLANNED
        )
        if suspected := suspected_change(periods_of(planned)):
            then, now = suspected
            evidence = f"Its rate may have changed, from {then.fraction} to {now.fraction}."
            return _unknown(evidence, _ENOUGH_TO_CALL_BROKEN)
        return _steady_rate(case, accepted)
    if tally.failures + (accepted.trials if accepted else 0) < MIN_TRIALS:
        return _unknown(f"{tally.fraction} cannot tell broken from flaky.", _ENOUGH_TO_CALL_BROKEN)
    if all(each.truncated for each in case.trials.distinct_evidence()):
        evidence = "It has never passed, and every answer was cut short."
        return Cause("defect", evidence, "Raise the limit on tokens.")
    return Cause("defect", "It has never passed.", "Fix the product, or its check.")


def _unknown(evidence: str, trials: int | None) -> Cause:
    if trials is None:
        return Cause("unknown", evidence, "Too few earlier trials are known for any rerun to tell.")
    return Cause("unknown", evidence, f"A rerun of {count(trials, 'trial')} would tell.", trials)
