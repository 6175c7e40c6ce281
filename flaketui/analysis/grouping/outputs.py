"""Groups a case's trials by their outputs, their failure messages and their checks."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass, field, replace
from itertools import product

from rapidfuzz.distance import Indel

from flaketui.analysis.case_verdict import CaseVerdict, Observation
from flaketui.analysis.grouping.fingerprints import Likeness
from flaketui.analysis.grouping.noise import without_noise
from flaketui.analysis.stats.tally import Tally
from flaketui.model.failure import Failure
from flaketui.model.results import ERROR, FAIL, PASS, SKIP, Evidence
from flaketui.model.text import abridged

_TIES_COMPARED = 8
_CHARACTERS_COMPARED = 500
_CHARACTERS_MASKED = 20_000


@dataclass(frozen=True)
class Group:
    """Trials with the same outcome, and the same output or message."""

    outcome: int
    count: int
    example: Evidence
    source: str | None = None  # where it comes from, if not from the verdict's own trials
    # The trial that `example` comes from, where that is known.
    first: Observation | None = field(default=None, kw_only=True, compare=False)

    @property
    def message(self) -> str:
        return _message(self.example)

    @property
    def text(self) -> str:
        """The output, or the message where no output was recorded."""
        return self.message if self.example.output is None else self.example.output


def _group(
    counted: Iterable[tuple[int, Evidence, int]], key_of: Callable[[Evidence], Hashable]
) -> list[Group]:
    counts: Counter[tuple[int, Hashable]] = Counter()
    first: dict[Hashable, Evidence] = {}
    for outcome, evidence, times in counted:
        key = outcome, key_of(evidence)
        counts[key] += times
        first.setdefault(key, evidence)
    return [Group(key[0], times, first[key]) for key, times in counts.most_common()]


def _message(evidence: Evidence) -> str:
    return str(Failure(evidence.failure_type, evidence.message))


def _masked_message(evidence: Evidence) -> str:
    return without_noise(abridged(_message(evidence), _CHARACTERS_MASKED))


def _output_or_message(evidence: Evidence) -> Hashable:
    return (None, _masked_message(evidence)) if evidence.output is None else evidence.output


def groups_of(trials: Iterable[Observation]) -> list[Group]:
    """Group trials, most common first. Outputs are not masked, since a time may be the bug."""
    counted = [seen for seen in trials if seen.outcome != SKIP]
    groups = _group(((seen.outcome, seen.evidence, 1) for seen in counted), _output_or_message)
    firsts = {(seen.outcome, seen.evidence): seen for seen in reversed(counted)}
    return [replace(group, first=firsts[group.outcome, group.example]) for group in groups]


def output_groups(case: CaseVerdict, accepted_output: str | None = None) -> list[Group]:
    """Group a case's trials. If none passed, add an earlier pass to diff against."""
    groups = groups_of(case.observations())
    if not case.tally.passes:
        earlier = groups_of(seen for seen in case.history() if seen.outcome == PASS)
        if earlier and earlier[0].text:
            groups.append(replace(earlier[0], source="before the change"))
        elif accepted_output is not None:
            groups.append(Group(PASS, 1, Evidence(accepted_output), "in the baseline"))
    return groups


def message_groups(case: CaseVerdict) -> list[Group]:
    """Group the failures and errors by their masked messages, most common first.

    Those from the history store come last, since it keeps little of a message.
    """
    if not (case.tally.failures or case.tally.errors):
        return []
    if not any(map(_message, case.trials.distinct_evidence())):
        return []
    has_stored = any(each.fingerprint for each in case.trials.distinct_evidence())
    whole = _unmasked(_newest_failures(case.observations()).values()) if has_stored else {}
    counted = (
        (outcome, whole.get(evidence, evidence), times)
        for outcome, evidence, times in case.evidence_counts()
        if outcome in (FAIL, ERROR) and _message(evidence)
    )
    return sorted(_group(counted, _masked_message), key=lambda each: bool(each.example.fingerprint))


def failure_groups(case: CaseVerdict) -> list[Group]:
    """Group the failures and errors by their masked messages, each with its newest trial.

    A case that has recovered gives its earlier ones.
    """
    trials = case.observations() if case.tally.failures or case.tally.errors else case.history()
    failed = [seen for seen in reversed(trials) if seen.outcome in (FAIL, ERROR)]
    newest = _newest_failures(trials)
    whole = _unmasked(newest.values())
    counted = ((seen.outcome, whole.get(seen.evidence, seen.evidence), 1) for seen in failed)
    groups = _group(counted, _masked_message)
    return [replace(group, first=newest[group.outcome, group.example]) for group in groups]


def _newest_failures(trials: Iterable[Observation]) -> dict[tuple[int, Evidence], Observation]:
    return {(seen.outcome, seen.evidence): seen for seen in trials if seen.outcome in (FAIL, ERROR)}


def _unmasked(failed: Collection[Observation]) -> dict[Evidence, Evidence]:
    """Match failures from the history store, which are masked, with whole ones that equal them."""
    stored = [seen for seen in failed if seen.evidence.fingerprint]
    if not stored:
        return {}
    whole = {
        (seen.outcome, Likeness.of(seen.trial())): seen.evidence
        for seen in failed
        if not seen.evidence.fingerprint
    }
    return {
        seen.evidence: whole.get((seen.outcome, Likeness.of(seen.trial())), seen.evidence)
        for seen in stored
    }


def default_pair(groups: list[Group]) -> tuple[int, int]:
    """Return the indexes of the most common pass and failure, else of the first two groups.

    Among equally common groups it takes the most similar pair, whose diff shows the least noise.
    """
    passes = _most_common(groups, PASS)
    failures = _most_common(groups, FAIL) or _most_common(groups, ERROR)

    def similarity(pair: tuple[int, int]) -> float:
        return Indel.normalized_similarity(*(groups[i].text[:_CHARACTERS_COMPARED] for i in pair))

    return max(product(passes, failures), key=similarity, default=(0, 1 if len(groups) > 1 else 0))


def _most_common(groups: list[Group], outcome: int) -> list[int]:
    alike = [index for index, group in enumerate(groups) if group.outcome == outcome]
    return [i for i in alike[:_TIES_COMPARED] if groups[i].count == groups[alike[0]].count]


def distinct_outputs(case: CaseVerdict) -> int:
    if case.rests_on_every_trial:
        return len({each.output for each in case.trials.distinct_evidence()} - {None})
    outputs = {seen.evidence.output for seen in case.observations() if seen.outcome != SKIP}
    return len(outputs - {None})


def check_tallies(case: CaseVerdict) -> dict[str, Tally]:
    """Count each check's passes and failures."""
    if not any(each.checks for each in case.trials.distinct_evidence()):
        return {}
    counts: dict[str, list[int]] = {}
    for outcome, evidence, times in case.evidence_counts():
        if outcome in (PASS, FAIL):
            for check in evidence.checks:
                counts.setdefault(check.name, [0, 0])[not check.passed] += times
    return {name: Tally(*each) for name, each in counts.items()}


def failed_checks(checks: dict[str, Tally]) -> dict[str, int]:
    """Return how often each check failed, most often first."""
    failures = Counter({name: tally.failures for name, tally in checks.items()})
    return dict((+failures).most_common())
