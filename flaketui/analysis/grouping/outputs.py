"""What a case's trials said, grouped: outputs, failure messages and checks."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import product

from rapidfuzz.distance import Indel

from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import CaseVerdict, Observation
from flaketui.model.results import ERROR, FAIL, PASS, SKIP, Evidence

_TIES_COMPARED = 8
_CHARACTERS_COMPARED = 500
_NOISE = re.compile(
    r"""
      \b0x[0-9a-fA-F]{6,16}\b                                   # an address in memory
    | (?<=[A-Za-z;]@)[0-9a-f]{6,8}\b                            # the same, as Java prints it
    | (?:\b\d{1,3}(?:\.\d{1,3}){3}|\blocalhost|\[::1\]):\d{2,5}\b   # an address on a network
    | \b\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?:Z|[+-]\d\d:?\d\d)?
    | \b\d\d:\d\d:\d\d(?:[.,]\d{1,9})?\b
    | \b\d{1,12}(?:\.\d{1,20})?\ ?(?:ns|[µu]s|ms|s|secs?|(?:milli)?seconds?)\b
    | (?<![\w.])(?:/private)?(?:/var)?/(?:tmp|folders)/[^\s'":,)]+
    | \b[A-Za-z]:[^\s'"]{0,200}?[\\/]Te?mp[\\/][^\s'":,)]+
    """,
    re.VERBOSE,
)


@lru_cache(maxsize=1024)
def without_noise(message: str) -> str:
    """The message without what differs on every run: addresses, times and temporary paths."""
    return _NOISE.sub("…", message)


@dataclass(frozen=True)
class Group:
    outcome: int
    count: int
    example: Evidence
    source: str | None = None  # unless it is among the trials that the verdict rests on
    # The trial that `example` comes from, where that is known.
    first: Observation | None = field(default=None, kw_only=True, compare=False)

    @property
    def text(self) -> str:
        """The output, or the message where no output was recorded."""
        output = self.example.output
        return (self.example.message or "") if output is None else output


def _group(
    counted: Iterable[tuple[int, Evidence, int]], likeness: Callable[[Evidence], Hashable]
) -> list[Group]:
    counts: Counter[tuple[int, Hashable]] = Counter()
    first: dict[Hashable, Evidence] = {}
    for outcome, evidence, times in counted:
        key = outcome, likeness(evidence)
        counts[key] += times
        first.setdefault(key, evidence)
    return [Group(key[0], times, first[key]) for key, times in counts.most_common()]


def _message(evidence: Evidence) -> str:
    return without_noise(evidence.message or "")


def groups_of(trials: Iterable[Observation]) -> list[Group]:
    """Most common first. Outputs group only when equal: a time in an answer may be the bug."""
    counted = [seen for seen in trials if seen.outcome != SKIP]
    groups = _group(
        ((seen.outcome, seen.evidence, 1) for seen in counted),
        lambda evidence: (None, _message(evidence)) if evidence.output is None else evidence.output,
    )
    firsts = {(seen.outcome, seen.evidence): seen for seen in reversed(counted)}
    return [replace(group, first=firsts[group.outcome, group.example]) for group in groups]


def output_groups(case: CaseVerdict, accepted_output: str | None = None) -> list[Group]:
    """A case that no longer passes gets an earlier pass too, to diff against."""
    groups = groups_of(case.observations())
    if not case.tally.passes:
        earlier = groups_of(seen for seen in case.history() if seen.outcome == PASS)
        if earlier and earlier[0].text:
            groups.append(replace(earlier[0], source="before the change"))
        elif accepted_output is not None:
            groups.append(Group(PASS, 1, Evidence(accepted_output), "in the baseline"))
    return groups


def message_groups(case: CaseVerdict) -> list[Group]:
    if not (case.tally.failures or case.tally.errors):
        return []
    if not any(each.message for each in case.trials.distinct_evidence()):
        return []
    troubled = (
        (outcome, evidence, times)
        for outcome, evidence, times in case.evidence_counts()
        if outcome in (FAIL, ERROR) and evidence.message
    )
    return _group(troubled, _message)


def default_pair(groups: list[Group]) -> tuple[int, int]:
    """The most common pass and the most common failure, else the two most common of all.

    Among equally common ones, the two most alike: their diff isolates what matters.
    """
    passes = _most_common(groups, PASS)
    troubles = _most_common(groups, FAIL) or _most_common(groups, ERROR)

    def likeness(pair: tuple[int, int]) -> float:
        return Indel.normalized_similarity(*(groups[i].text[:_CHARACTERS_COMPARED] for i in pair))

    return max(product(passes, troubles), key=likeness, default=(0, 1 if len(groups) > 1 else 0))


def _most_common(groups: list[Group], outcome: int) -> list[int]:
    alike = [index for index, group in enumerate(groups) if group.outcome == outcome]
    return [i for i in alike[:_TIES_COMPARED] if groups[i].count == groups[alike[0]].count]


def distinct_outputs(case: CaseVerdict) -> int:
    if case.rests_on_every_trial:
        return len({each.output for each in case.trials.distinct_evidence()} - {None})
    return len(
        {seen.evidence.output for seen in case.observations() if seen.outcome != SKIP} - {None}
    )


def check_tallies(case: CaseVerdict) -> dict[str, Tally]:
    if not any(each.checks for each in case.trials.distinct_evidence()):
        return {}
    counts: dict[str, list[int]] = {}
    for outcome, evidence, times in case.evidence_counts():
        if outcome in (PASS, FAIL):
            for check in evidence.checks:
                counts.setdefault(check.name, [0, 0])[not check.passed] += times
    return {name: Tally(*each) for name, each in counts.items()}


def failed_checks(checks: dict[str, Tally]) -> dict[str, int]:
    """How often each check failed, most often first."""
    failures = Counter({name: tally.failures for name, tally in checks.items()})
    return dict((+failures).most_common())
