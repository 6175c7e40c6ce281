"""Trials that are loaded but say nothing about the case as it is now."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from flaketui.analysis.trends.timeline import Placement
from flaketui.model.results import FAIL, PASS, PLANNED, CaseTrials
from flaketui.model.run import Run

LEFT_OUT = ord("-")  # in place of such a trial's outcome


def without_stale_trials(
    trials: CaseTrials, outcomes: bytes, placement: Placement, runs: Sequence[Run]
) -> tuple[bytes, str | None]:
    """Return the outcomes with stale trials masked, and the case's current hash."""
    case_hash = trials.hashes[0][1] if trials.hashes else None
    steps, stale = placement.steps, list(placement.left_out)
    if trials.reused_from:
        stale += _reused_later(trials, steps, runs, trials.reused_from)
    if len(trials.hashes) > 1:
        # An edited case is a new case, so its history from before the edit does not count.
        hashes = dict(_hashes_by_position(trials))
        candidates = hashes.keys() - placement.left_out or hashes
        case_hash = hashes[max(candidates, key=lambda index: (steps[index], index))]
        edited = (index for index, each in hashes.items() if each != case_hash)
        stale += [index for index in edited if steps[index] < placement.build_from]
    return masked(outcomes, stale), case_hash


def masked(outcomes: bytes, positions: Iterable[int]) -> bytes:
    """Return the outcomes with `LEFT_OUT` at these positions."""
    kept = bytearray(outcomes)
    for position in positions:
        kept[position] = LEFT_OUT
    return bytes(kept)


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
    for index, run in enumerate(trials.runs):
        source = reused_from.get(index) or runs[run].own_name or runs[run].name
        if source and trials.origins[index] == PLANNED and trials.outcomes[index] in (PASS, FAIL):
            positions[run, source] += 1
            copies.setdefault((source, positions[run, source]), []).append(index)
    for same in copies.values():
        if not reused_from.keys().isdisjoint(same):
            yield from sorted(same, key=steps.__getitem__)[:-1]
