"""Trials that are loaded, but are no evidence about the case as it now is."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from flaketui.analysis.trends.timeline import AFTERWARDS, Timeline
from flaketui.model.results import FAIL, PASS, PLANNED, CaseTrials, Run

LEFT_OUT = ord("-")  # in place of such a trial's outcome


def without_strays(
    trials: CaseTrials, outcomes: bytes, timeline: Timeline, runs: Sequence[Run]
) -> tuple[bytes, str | None]:
    """Also the hash of the case as it was in its latest trial."""
    content = trials.hashes[0][1] if trials.hashes else None
    if not (trials.reused_from or len(trials.hashes) > 1 or timeline.leaves_runs_out):
        return outcomes, content
    steps = timeline.steps_of(trials)
    strays = [index for index, step in enumerate(steps) if step == AFTERWARDS]
    strays += _reused_later(trials, steps, runs, trials.reused_from or {})
    if len(trials.hashes) > 1:
        # An edited case is a new case, so its history from before the edit says nothing of it.
        editions = dict(_editions(trials))
        content = editions[max(editions, key=lambda index: (steps[index], index))]
        build_from = timeline.start_of_build(trials, steps)
        strays += [i for i, each in editions.items() if each != content and steps[i] < build_from]
    kept = bytearray(outcomes)
    for index in strays:
        kept[index] = LEFT_OUT
    return bytes(kept), content


def _editions(trials: CaseTrials) -> Iterator[tuple[int, str]]:
    ends = [start for start, _ in trials.hashes[1:]] + [len(trials)]
    for (start, content), end in zip(trials.hashes, ends, strict=True):
        yield from ((index, content) for index in range(start, end))


def _reused_later(
    trials: CaseTrials, steps: list[int], runs: Sequence[Run], reused_from: Mapping[int, str]
) -> Iterator[int]:
    """Only an answer's latest copy counts. A run holds another's first answers, in their order."""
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
