"""What `verify` is about to do and what it found, in words and as JSON."""

import math
from collections.abc import Iterator
from typing import Any

import msgspec

from flaketui.analysis.fixes import CHANCE_OF_LUCK, passes_to_show_a_fix
from flaketui.experiments.verify.proof import MOST_PASSES, Basis, Proof, Stage
from flaketui.experiments.verify.verification import Verification
from flaketui.experiments.why.search import MOST_PAID_RUNS
from flaketui.gate.ruling import Ruling
from flaketui.model.text import one_line
from flaketui.model.words import count, some_of
from flaketui.reports.formats.as_json import encoded
from flaketui.runner.conditions import Conditions
from flaketui.store.runs import USUAL_RUNS

HEADLINES = {"fixed": "Fixed.", "still_fails": "It still fails.", "undecided": "Undecided."}


def announcement(verification: Verification) -> Iterator[str]:
    """Say what will be run."""
    for case in verification.cases:
        (commits, basis), runner = case.plan, case.runner
        start = f"Running {runner.key.label} through {runner.name}"
        if basis and not commits and len(basis.stages[0].runs) <= MOST_PASSES:
            runs = sum(len(stage.runs) for stage in basis.stages)
            yield f"{start}, until it fails or has {runs:,} straight passes."
            calls = f"That is at most {count(runs, 'call')}"
        elif commits:
            old = some_of([commit[:7] for commit in commits])
            yield f"{start}: in a temporary checkout of {old} to see what makes it fail, then here."
            most = (MOST_PAID_RUNS + 1) * len(commits)
            calls = f"That is at most {most:,} calls there, and up to {MOST_PASSES:,} here"
        else:
            yield f"{start}, to look for a failure."
            calls = f"That is at most {USUAL_RUNS} calls"
        if runner.is_paid:
            yield f"{calls}, apart from an agent's turns and any judge's calls."
        elif commits or not basis:
            yield "Other tests may run too, and some runs keep every core busy."


def progress(proof: Proof) -> str:
    """Say what is being done now."""
    if proof.search:
        where = "here" if proof.search == "here" else f"at {proof.old_commits[-1][:7]}"
        return f"Run {proof.search_runs + 1}: looking for the failure {where}"
    if not proof.stages:
        return "Preparing"
    stage = proof.stages[-1]
    return f"{stage.passes} of {len(stage.runs)} passed: {_stage_label(stage, proof)}"


def findings(proof: Proof) -> list[str]:
    """Return the sentences that follow the headline."""
    lines = [_old_rate(proof.basis)] if proof.basis else []
    if proof.outcome == "fixed":
        lines.append(f"At that rate, the chance of these passes is under {CHANCE_OF_LUCK:.0%}.")
        lines.append(_what_may_remain(proof))
    elif proof.failed_under:
        how = "in the same way" if proof.is_same_problem else "in another way"
        lines.append(f"Now it failed {how} ({_label(proof.failed_under, proof)}): {proof.detail}")
    elif proof.doubt:
        lines.append(_doubt(proof))
    return [one_line(line, 1000) for line in lines if line]


def _what_may_remain(proof: Proof) -> str:
    """A failure that came by chance may only have become rarer."""
    if not (proof.basis and proof.basis.before.passes):
        return ""
    passes = sum(stage.passes for stage in proof.basis.stages if stage.kind == "as_it_failed")
    bound = math.ceil(100 * (1 - CHANCE_OF_LUCK ** (1 / passes)))
    return f"They do not rule out a rarer failure, in up to {bound}% of runs."


def _old_rate(basis: Basis) -> str:
    where = {
        "why": "When it was last reproduced,",
        "old_code": f"At {(basis.commit or '')[:7]}",
        "results": "In the results",
    }[basis.source]
    return f"{where} it failed in {basis.before.failures} of {basis.before.measured} runs."


def _doubt(proof: Proof) -> str:
    if proof.doubt == "not_reproduced":
        old = some_of([commit[:7] for commit in proof.old_commits])
        start = f"It could not be made to fail at {old}" if old else "The old code is not available"
        return (
            f"{start}, so passes here show nothing. "
            "Run `flaketui why` on the code that fails, then verify the fix."
        )
    if proof.doubt == "needs_the_tree":
        return (
            "It does not pass in a clean checkout, even with your changes. "
            "It may need a file that git does not track."
        )
    if proof.doubt == "too_rare" and proof.basis:
        needed = passes_to_show_a_fix(proof.basis.before)
        return (
            f"The failure is so rare that showing a fix takes {needed:,} straight passes. The "
            f"limit is {MOST_PASSES:,}."
        )
    if proof.doubt == "never_failed":
        return "It did not fail in these results. Give results in which it did, with --from."
    if proof.doubt == "test_is_gone":
        return f"It failed after {proof.detail}, which pytest no longer collects."
    if proof.doubt == "could_not_run":
        return f"A run neither passed nor failed: {proof.detail}"
    return "It was cancelled."


def stage_rows(proof: Proof) -> list[tuple[str, str]]:
    """Return each stage's conditions, and how many of its runs passed."""
    rows = []
    for stage in proof.stages:
        counts = f"{stage.passes}/{len(stage.runs)} passed"
        if stage.passes < len(stage.runs) and proof.is_done:
            ended = "failed" if proof.failed_under else "stopped"
            counts = f"{ended} in run {stage.passes + 1} of {len(stage.runs)}"
        rows.append((_stage_label(stage, proof), counts))
    return rows


def _stage_label(stage: Stage, proof: Proof) -> str:
    if stage.kind == "as_reported":
        return "as in the results"
    if stage.kind != "other_settings":
        return _label(stage.runs[0], proof)
    settings = {"seeds": "hash_seed", "time zones": "time_zone"}
    first, second, *_ = stage.runs
    varied = (name for name, key in settings.items() if getattr(first, key) != getattr(second, key))
    return f"with other {' and '.join(varied)}"


def _label(conditions: Conditions, proof: Proof) -> str:
    others = [test for test in conditions.before if test != proof.key.id]
    parts = []
    if others:
        name = one_line(others[0].rpartition("::")[2], 60)
        parts.append(f"after {count(len(others), 'test') if others[1:] else name}")
    if len(others) < len(conditions.before):
        parts.append("repeated in one process")
    if conditions.workers:
        parts.append(f"on {conditions.workers} workers")
    for setting in ("hash_seed", "random_seed", "time_zone"):
        if (value := getattr(conditions, setting)) is not None:
            parts.append(f"{setting.replace('_', ' ')} {value}")
    if conditions.load:
        parts.append("under load")
    return ", ".join(parts) or "alone"


def why_not_released(verification: Verification, ruling: Ruling) -> str:
    if not any(ruling.policy.entry_for(proof.key) for proof in verification.proofs):
        return "It has no quarantine entry to remove."
    if verification.outcome == "fixed":
        return "Its entry stays, since that names a suite or variant that was not tested."
    return "It stays in quarantine."


def as_text(verification: Verification) -> str:
    return "\n".join("".join(f"{line}\n" for line in _lines(each)) for each in verification.proofs)


def _lines(proof: Proof) -> Iterator[str]:
    yield proof.key.label
    yield from (f"  {line}" for line in (HEADLINES[proof.outcome], *findings(proof)))
    rows = stage_rows(proof)
    width = max((len(label) for label, _ in rows), default=0)
    yield from (f"    {label:{width}}  {counts}" for label, counts in rows)


def as_json(verification: Verification, *, is_released: bool) -> str:
    document = {
        "id": verification.proofs[0].key.id,
        "verdict": verification.outcome,
        "released": is_released,
        "verifications": list(map(_fields, verification.proofs)),
    }
    return encoded(document)


def _fields(proof: Proof) -> dict[str, Any]:
    basis = proof.basis
    before = basis and {
        "source": basis.source,
        "commit": basis.commit,
        "passes": basis.before.passes,
        "failures": basis.before.failures,
    }
    stages = [
        {
            "kind": stage.kind,
            "conditions": msgspec.to_builtins(stage.runs[0]),
            "needed": len(stage.runs),
            "passes": stage.passes,
        }
        for stage in proof.stages
    ]
    return {
        "variant": proof.key.variant,
        "suite": proof.key.suite or None,
        "verdict": proof.outcome,
        "reason": proof.doubt,
        "summary": " ".join([HEADLINES[proof.outcome], *findings(proof)]),
        "before": before,
        "needed": basis and passes_to_show_a_fix(basis.before),
        "stages": stages,
        "failed_under": msgspec.to_builtins(proof.failed_under),
    }
