"""Explains why a case is not stable: one cause, its evidence, and the next step."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from flaketui.analysis.case_verdict import CaseVerdict, ChangePoint
from flaketui.analysis.change_phrases import has_fallen
from flaketui.analysis.comparing.drops import (
    MIN_TRIALS,
    RERUN_SIGNIFICANCE,
    WARNING_P_VALUE,
    Comparison,
    Pair,
    accepted_for,
    new_judge,
    pair_of,
)
from flaketui.analysis.comparing.what_changed import Provenance
from flaketui.analysis.explaining.judging import is_judged, observed_noise
from flaketui.analysis.explaining.retrieval import suspect_document
from flaketui.analysis.explaining.routes import (
    describe_unrecorded_calls,
    has_routes,
    routes_of,
    suspect_in,
    unrecorded_calls,
)
from flaketui.analysis.stats.exact import p_of_drop
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.trends.changes import periods_of, suspected_change
from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.results import ERROR, FAIL, MANUAL, PASS, PLANNED
from flaketui.model.run import Run
from flaketui.model.text import one_line
from flaketui.model.words import count, percent

CauseName = Literal[
    "regression",
    "provider",
    "environment",
    "judge",
    "retrieval",
    "defect",
    "unknown",
    "sampling",
    "infrastructure",
]
LOOKS_LIKE_A_REGRESSION: tuple[CauseName, ...] = ("regression", "provider", "environment")
_USUAL_RERUN = 10
MAX_RERUN_TRIALS = 100


class Cause(NamedTuple):
    """Why a case is not stable. `trials_to_tell` is the size of a rerun that would settle it."""

    name: CauseName
    evidence: str
    next_step: str
    trials_to_tell: int | None = None
    shared_evidence: str | None = None  # what `evidence` becomes for several cases

    @property
    def explanation(self) -> str:
        return f"{self.evidence} {self.next_step}"

    def for_several(self) -> "Cause":
        """Return it in words that suit all the cases that have it."""
        return self._replace(evidence=self.shared_evidence or f"For each: {self.evidence}")


def cause_of(
    case: CaseVerdict, runs: Sequence[Run], baseline: Baseline | None, comparison: Comparison | None
) -> Cause | None:
    """Return the first explanation that the evidence supports, or None for a stable case."""
    tally, change = case.tally, case.since
    if case.trials.not_a_test and (tally.failures or tally.errors):
        name: CauseName = "defect" if tally.failures else "infrastructure"
        evidence = "It failed outside any test, so some tests may not have run."
        return Cause(name, evidence, "Read its message.")
    if not tally.failures:
        return _only_errors(case) if tally.errors else None
    if case.edit:
        return _after_an_edit(case.edit.before, tally)
    if cause := _reruns_disagree(case):
        return cause
    is_confirmed = change and (change.is_significant or _reruns_confirm(case, change.before))
    if change and is_confirmed and has_fallen(case):
        return _drop_in_history(case, change, runs)
    accepted = accepted_for(case, baseline)
    if accepted and comparison:
        pair = comparison.pairs.get(case.key) or pair_of(case, accepted)
        if cause := _against_baseline(case, pair, accepted, comparison, runs):
            return cause
    return _inconsistent_judge(case) or _without_a_drop(case, accepted)


def _only_errors(case: CaseVerdict) -> Cause:
    tally = case.tally
    if unrecorded := describe_unrecorded_calls(case):
        others = tally.errors - len(unrecorded_calls(case.observations()))
        rest = f" {count(others, 'other trial')} errored too." if others else ""
        next_step = "Look at its path. If the call is right, record it: `flaketui run --record`."
        return Cause("infrastructure", unrecorded + rest, next_step)
    errored = f"{tally.errors} of {count(tally.attempted, 'trial')} errored, and none failed."
    kinds = {each.error_kind for outcome, each, _ in case.evidence_counts() if outcome == ERROR}
    if kinds <= {"judge", "check"}:
        next_step = "The product answered, but a check gave no verdict: its message says why."
    elif kinds <= {"provider", "incomplete"} or case.is_eval:
        next_step = "Check the provider and the timeout."
    else:
        next_step = "Read the errors' messages, and look at the environment that it runs in."
    return Cause("infrastructure", errored, next_step)


def _after_an_edit(before: Tally, after: Tally) -> Cause:
    """Explain a case that fails in the reruns since an edit to the code."""
    if p_of_drop(before, after) <= RERUN_SIGNIFICANCE:
        evidence = f"It fell from {before.fraction} to {after.fraction} after the edit."
        return Cause("regression", evidence, "Look at what you changed.")
    name: CauseName = "unknown" if before.passes or after.passes else "defect"
    return Cause(name, "It still fails after the edit.", "Read the new failures.")


def trials_to_tell(then: Tally, rate: float) -> int | None:
    """Return the smallest fresh sample that, at this rate, would show a drop from `then`."""
    for size in range(MIN_TRIALS, MAX_RERUN_TRIALS + 1):
        passes = round(rate * size)
        if p_of_drop(then, Tally(passes, size - passes)) <= RERUN_SIGNIFICANCE:
            return size
    return None


def _drop_in_history(case: CaseVerdict, change: ChangePoint, runs: Sequence[Run]) -> Cause:
    measured = [seen for seen in case.history() if seen.outcome in (PASS, FAIL)]
    last = max(seen.step for seen in measured if seen.step < change.step)
    before = Provenance.of([seen for seen in measured if seen.step == last], runs)
    after = Provenance.of([seen for seen in measured if seen.step == change.step], runs)
    fell = f"It fell from {change.before.fraction} to {case.tally.fraction}"
    return _drop(case, fell, before, after)


def _reruns_disagree(case: CaseVerdict) -> Cause | None:
    """Detect reruns that contradict the build. Pooled with it, a fixed case would look flaky."""
    if MANUAL not in case.trials.origins:
        return None
    build, reruns = case.build, case.reruns
    if min(p_of_drop(build, reruns), p_of_drop(reruns, build)) > RERUN_SIGNIFICANCE:
        return None
    evidence = (
        f"It passed {build.fraction} in the build and {reruns.fraction} in reruns here, which "
        "chance is unlikely to explain."
    )
    next_step = (
        "If you changed it, run the build again. If not, look at how the two machines differ."
    )
    return Cause("unknown", evidence, next_step)


def _reruns_confirm(case: CaseVerdict, then: Tally) -> bool:
    return p_of_drop(then, case.reruns) <= RERUN_SIGNIFICANCE


def _against_baseline(
    case: CaseVerdict, pair: Pair, accepted: Accepted, comparison: Comparison, runs: Sequence[Run]
) -> Cause | None:
    fell = f"It fell from the baseline's {pair.then.fraction} to {pair.now.fraction}"
    if comparison.has_dropped(pair) or _reruns_confirm(case, pair.then):
        now = Provenance.of(case.in_build(), runs)._replace(judge=new_judge(case, accepted))
        return _drop(case, fell, Provenance.accepted(accepted), now)
    if pair.p_value <= WARNING_P_VALUE or (pair.then.passes and not case.tally.passes):
        needed = trials_to_tell(pair.then, pair.now.rate or 0)
        is_cleared = needed and case.reruns.measured >= needed and case.reruns.passes
        return None if is_cleared else _unknown(f"{fell}, which may be chance.", needed)
    return None


def _difference(old: str | None, new: str | None) -> str | None:
    if old and new and old != new:
        return f"{one_line(old, 60)} became {one_line(new, 60)}"
    return None


def _drop(case: CaseVerdict, fell: str, before: Provenance, after: Provenance) -> Cause:
    """Attribute a drop to whatever changed with it."""
    changes = [each for each in before.changes_to(after) if each.kind != "commit"]
    if any(each.kind in ("prompt", "params") for each in changes):
        changed = ", ".join(each.phrase for each in changes)
        next_step = (
            "Undo the changes one at a time."
            if len(changes) > 1
            else "Undo that change, and run it again."
        )
        return Cause("regression", f"{fell} when this changed: {changed}.", next_step)
    if models := _difference(before.model, after.model):
        next_step = "Pin the old model, or adapt the prompt to the new one."
        return Cause("provider", f"{fell} when the model {models}.", next_step)
    if judges := _difference(before.judge, after.judge):
        next_step = "First try both judges on the same outputs: `flaketui judge compare`."
        return Cause("judge", f"{fell} when the judge {judges}.", next_step)
    if before.commit and before.commit == after.commit:
        evidence = f"{fell} on one commit, {one_line(before.commit[:8])}."
        return Cause(
            "environment", evidence, "The commit is the same, so look at data and services first."
        )
    if commits := _difference((before.commit or "")[:8], (after.commit or "")[:8]):
        evidence = f"{fell} when commit {commits}."
        return Cause("regression", evidence, "Look at what changed between them.")
    where = "the code or the prompt" if case.is_eval else "the code"
    return Cause("regression", f"{fell}.", f"Look at what changed in {where}.")


def _inconsistent_judge(case: CaseVerdict) -> Cause | None:
    noise = observed_noise(case.observations() if is_judged(case) else ())
    if not noise.split:
        return None
    evidence = f"The judge both passed and failed {count(noise.split, 'identical output')}."
    if (share := noise.judge_share) is not None:
        parts = sorted([(share, "judge"), (1 - share, "product")], reverse=True)
        (most, whose), (least, other) = parts
        evidence = (
            f"In this sample, {percent(most)} of its flakiness comes from the {whose}, and "
            f"{percent(least)} from the {other}. {evidence}"
        )
    next_steps = {
        "product": "Start with the product: `flaketui show` has its passing and failing outputs.",
        "both": "Make the judge consistent first: `flaketui judge noise` measures it.",
    }
    otherwise = "Sharpen the rubric, or use a more consistent judge."
    return Cause("judge", evidence, next_steps.get(noise.source or "", otherwise))


def _steady_rate(case: CaseVerdict, accepted: Accepted | None) -> Cause:
    was = f" The baseline had {accepted.fraction}." if accepted else ""
    if document := suspect_document(case):
        return Cause("retrieval", f"{document}{was}", "Look at the retriever and its index.")
    failing = percent(case.tally.failures / case.tally.measured)
    evidence = f"It failed {failing} of its trials, and the cause is not known yet.{was}"
    next_step = "`flaketui show` tells how its passes and failures differ."
    if not any(each.output for each in case.trials.distinct_evidence()):
        next_step = "`flaketui why` looks for it."
    suspect = suspect_in(routes_of(case)) if has_routes(case) else None
    if suspect and suspect.is_significant:
        return Cause(
            "sampling",
            f"{suspect}{was}",
            "`flaketui show` has the transcripts of a pass and a failure.",
        )
    if is_judged(case) and not _judge_is_cleared(case):
        next_step = "It may be the judge: `flaketui judge noise` would tell."
    shared = "Each fails some of its trials, and the cause is not known yet."
    return Cause("sampling", evidence, next_step, shared_evidence=shared)


def _judge_is_cleared(case: CaseVerdict) -> bool:
    """Whether the judge had no part in the failures, or failed the same output repeatedly."""
    failed = [each for each in observed_noise(case.observations()).outputs if not each.passes]
    return not failed or any(each.verdicts > 1 for each in failed)


def _without_a_drop(case: CaseVerdict, accepted: Accepted | None) -> Cause:
    tally, change = case.tally, case.since
    if change and not change.is_significant:
        evidence = f"This failure is new: the case passed {change.before.fraction} before it."
        needed = trials_to_tell(change.before, 0) or _USUAL_RERUN
        return _unknown(evidence, min(needed, _USUAL_RERUN))
    if tally.passes:
        planned = (
            (seen.step, seen.outcome) for seen in case.observations() if seen.origin == PLANNED
        )
        if suspected := suspected_change(periods_of(planned)):
            then, now = suspected
            evidence = f"Its rate may have changed, from {then.fraction} to {now.fraction}."
            return _unknown(evidence, _USUAL_RERUN)
        return _steady_rate(case, accepted)
    if tally.failures + (accepted.trials if accepted else 0) < MIN_TRIALS:
        return _unknown(
            f"{tally.fraction} is too few trials to tell broken from flaky.", _USUAL_RERUN
        )
    if all(each.truncated for each in case.trials.distinct_evidence()):
        evidence = "It has not passed in these results, and every answer was cut short."
        return Cause("defect", evidence, "Raise the token limit.")
    next_step = "Fix the product, or its check." if case.is_eval else "Fix the code, or the test."
    shared = "None of them has passed in these results."
    return Cause("defect", "It has not passed in these results.", next_step, shared_evidence=shared)


def _unknown(evidence: str, trials: int | None) -> Cause:
    if trials is None:
        return Cause("unknown", evidence, "There are too few earlier trials for a rerun to tell.")
    return Cause("unknown", evidence, f"A rerun of {count(trials, 'trial')} should tell.", trials)
