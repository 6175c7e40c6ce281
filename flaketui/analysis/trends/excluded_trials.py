"""Trials that are loaded but say nothing about the case as it is now."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from flaketui.analysis.trends.timeline import AFTERWARDS, Timeline
from flaketui.model.results import FAIL, PASS, PLANNED, CaseTrials, Run

LEFT_OUT = ord("-")  # in place of such a trial's outcome


def without_strays(
    trials: CaseTrials, outcomes: bytes, timeline: Timeline, runs: Sequence[Run]
) -> tuple[bytes, str | None]:
    """Return the outcomes with stale trials masked, and the case's current hash."""
    case_hash = trials.hashes[0][1] if trials.hashes else None
    if not (trials.reused_from or len(trials.hashes) > 1 or timeline.leaves_runs_out):
        return outcomes, case_hash
    steps = timeline.steps_of(trials)
    stale = [index for index, step in enumerate(steps) if step == AFTERWARDS]
    stale += _reused_later(trials, steps, runs, trials.reused_from or {})
    if len(trials.hashes) > 1:
        # An edited case is a new case, so its history from before the edit does not count.
        hashes = dict(_hashes_by_position(trials))
        case_hash = hashes[max(hashes, key=lambda index: (steps[index], index))]
        build_from = timeline.start_of_build(trials, steps)
        stale += [i for i, each in hashes.items() if each != case_hash and steps[i] < build_from]
    kept = bytearray(outcomes)
    for index in stale:
        kept[index] = LEFT_OUT
    return bytes(kept), case_hash


def _hashes_by_position(trials: CaseTrials) -> Iterator[tuple[int, str]]:
    """Yield each trial's position with the hash that the case had then."""
    ends = [start for start, _ in trials.hashes[1:]] + [len(trials)]
    for (start, case_hash), end in zip(trials.hashes, ends, strict=True):
        yield from ((index, case_hash) for index in range(start, end))


def _reused_later(
    trials: CaseTrials, steps: list[int], runs: Sequence[Run], reused_from: Mapping[int, str]
) -> Iterator[int]:
    """Yield the positions of trials that a later run reused, so that each answer counts once.

    A run reuses the first answers of another run, in their order.
    """
    positions: Counter[object] = Counter()
    copies: dict[object, list[int]] = {}
    for index, run in enumerate(trials.runs if reused_from else ()):
        source = reused_from.get(index) or runs[run].own_name or runs[run].name
        if source and trials.origins[index] == PLANNED and trials.outcomes[index] in (PASS, FAIL):
            positions[run, source] += 1
            copies.setdefault((source, positions[run, source]), []).append(index)
    for same in copies.values():
        if not reused_from.keys().isdisjoint(same):
            yield from sorted(same, key=steps.__getitem__)[:-1]
