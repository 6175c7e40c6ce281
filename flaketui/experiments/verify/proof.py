"""What it takes to show that a case is fixed, and how far that has come. Nothing here runs."""

from dataclasses import dataclass, field
from itertools import cycle
from typing import Literal

from msgspec.structs import replace

from flaketui.analysis.fixes import passes_to_show_a_fix
from flaketui.analysis.stats.tally import Tally
from flaketui.experiments.strategies import SoFar, Strategy
from flaketui.experiments.why.remembered import Reproduction
from flaketui.experiments.why.search import TIME_ZONES
from flaketui.model.case_key import CaseKey
from flaketui.runner.conditions import Conditions
from flaketui.runner.executor import Batch

MOST_PASSES = 1000
_OTHER_SEEDS = range(101, 130)  # 29 passes rule out a failure under one seed in ten, at 95%

Outcome = Literal["fixed", "still_fails", "undecided"]
Source = Literal["why", "old_code", "results"]
Doubt = Literal[
    "never_failed",
    "not_reproduced",
    "needs_the_tree",
    "too_rare",
    "test_is_gone",
    "could_not_run",
    "cancelled",
]


@dataclass
class Stage:
    """Runs that must all pass."""

    kind: Literal["as_reported", "as_it_failed", "other_settings", "alone"]
    runs: list[Conditions]
    fresh_process: bool = True
    passes: int = 0


@dataclass(frozen=True)
class Basis:
    """How often the case failed before the fix, who saw that, and the stages that follow."""

    source: Source
    before: Tally
    stages: list[Stage]
    commit: str | None = None  # of the old code


@dataclass
class Proof:
    """What is known of one case's fix. It is filled in as runs end, and true at any time."""

    key: CaseKey
    outcome: Outcome = "undecided"
    doubt: Doubt | None = None  # why it is undecided, once it has ended
    detail: str = ""  # what the failure or the error said, or the tests that are gone
    basis: Basis | None = None
    stages: list[Stage] = field(default_factory=list)
    failed_under: Conditions | None = None
    is_same_problem: bool = True
    old_commits: list[str] = field(default_factory=list)  # where the failure was looked for
    search: Literal["old_code", "here"] | None = None  # where it is being looked for now
    search_runs: int = 0
    is_done: bool = False


def straight_passes(case: str, stage: Stage) -> Strategy:
    """Return the strategy that makes a stage's runs one by one, for as long as they pass."""

    def next_run(so_far: SoFar) -> Batch | None:
        done = len(so_far.batches)
        if done > stage.passes or done == len(stage.runs):
            return None
        fresh = stage.fresh_process
        return Batch({case: 1}, "manual", fresh_process=fresh, conditions=stage.runs[done])

    return next_run


def from_reproduction(
    seen: Reproduction, in_build: Tally, commit: str | None = None
) -> Basis | None:
    """Return the basis that experiments give, if they saw a rate. `commit` is the old code's."""
    before, failing = Tally(seen.passes, seen.failures), seen.conditions
    source: Source = "old_code" if commit else "why"
    if seen.trigger in (None, "always") and in_build.passes and in_build.failures:
        # The code that is to be fixed does not always fail, so those runs were of a worse one.
        source, before, commit = "results", in_build, None
    if (needed := passes_to_show_a_fix(before)) is None:
        return None
    stages = [Stage("as_it_failed", [failing] * needed)]
    # An edit may only have moved the failure to another seed or time zone.
    if seen.trigger in ("hash_seed", "random_seed"):
        stages.append(Stage("other_settings", _with_other_seeds(failing)))
    elif seen.trigger == "time_zone":
        zones = [replace(failing, time_zone=zone) for zone in TIME_ZONES]
        stages.append(Stage("other_settings", zones))
    return Basis(source, before, stages, commit)


def from_results(
    before: Tally, recorded: Conditions, repeats: tuple[str, ...], *, is_paid: bool
) -> Basis | None:
    """Return the basis that the results give, if they hold a rate.

    `repeats` names the case once for each time that it had already run when it failed. A provider
    stays in one process, as it does in a run.
    """
    if (needed := passes_to_show_a_fix(before)) is None:
        return None
    unseeded = Conditions(before=recorded.before + repeats)
    stages = [
        Stage("as_it_failed", [conditions] * needed, fresh_process=not is_paid)
        for conditions in dict.fromkeys((recorded, unseeded))
    ]
    if not before.passes:  # They may all have shared a seed or a time zone that nothing recorded.
        settings = zip(_with_other_seeds(recorded), cycle(TIME_ZONES))
        runs = [replace(seeded, time_zone=zone) for seeded, zone in settings]
        stages.append(Stage("other_settings", runs))
    return Basis("results", before, stages)


def _with_other_seeds(conditions: Conditions) -> list[Conditions]:
    has_own = conditions.random_seed is not None
    return [
        replace(conditions, hash_seed=seed, random_seed=seed if has_own else None)
        for seed in _OTHER_SEEDS
    ]
