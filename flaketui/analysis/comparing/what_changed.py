"""What differs between a build and its baseline, or else the build before it."""

import json
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

from flaketui.analysis.case_verdict import CaseVerdict, Observation
from flaketui.analysis.comparing.drops import WARNING_P_VALUE, accepted_for, tally_of
from flaketui.analysis.stats.exact import Family, null_of
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import Verdicts
from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.case_key import CaseKey
from flaketui.model.results import FAIL, PASS, PLANNED
from flaketui.model.run import Run
from flaketui.model.text import one_line
from flaketui.model.trial import Prompting
from flaketui.model.words import some_of

ChangeKind = Literal["prompt", "model", "judge", "params", "commit"]
Reference = Literal["the baseline", "the previous build"]


@dataclass(frozen=True)
class Change:
    """One thing that the build ran with, and that was different before."""

    kind: ChangeKind
    subject: str  # what people call it, such as "system prompt"
    before: Any  # a text, or for `params` a table
    after: Any
    since: Reference = field(default="the baseline", compare=False)

    def __hash__(self) -> int:
        return hash((self.subject, self.phrase))

    @cached_property
    def phrase(self) -> str:
        """The change in a few words, such as "model small-1 → small-2". It is safe to print."""
        if self.kind == "prompt":
            return self.subject
        if self.kind == "params":
            return some_of(list(_changed_params(self.before, self.after)))
        before, after = self.before, self.after
        if self.kind == "commit":
            before, after = before[:8], after[:8]
        return f"{self.subject} {one_line(before, 60)} → {one_line(after, 60)}"


class Improvement(NamedTuple):
    """A case that passes significantly more often than it did."""

    key: CaseKey
    then: Tally
    now: Tally


class Provenance(NamedTuple):
    """What some trials ran with, as far as that is known."""

    model: str | None
    judge: str | None
    commit: str | None
    prompting: Prompting | None

    @classmethod
    def of(cls, trials: Sequence[Observation], runs: Sequence[Run]) -> "Provenance":
        """Return what most of these trials ran with, and the prompts of the newest."""
        newest = max(reversed(trials), key=lambda seen: seen.step, default=None)
        return cls(
            most_common(seen.evidence.model for seen in trials),
            most_common(seen.evidence.judge for seen in trials),
            most_common(runs[seen.run].commit for seen in trials),
            runs[newest.run].prompting if newest else None,
        )

    @classmethod
    def accepted(cls, accepted: Accepted) -> "Provenance":
        return cls(accepted.model, accepted.judge, accepted.commit, accepted.prompting)

    def changes_to(self, now: "Provenance", since: Reference = "the baseline") -> Iterator[Change]:
        """Yield what is known on both sides, and differs."""
        if self.prompting and now.prompting:
            old, new = self.prompting, now.prompting
            if old.system != new.system:
                yield Change("prompt", "system prompt", old.system, new.system, since)
            if old.prompt != new.prompt:
                yield Change("prompt", "prompt", old.prompt, new.prompt, since)
            if any(_changed_params(old.params, new.params)):
                yield Change("params", "parameters", old.params, new.params, since)
        if self.model and now.model and self.model != now.model:
            yield Change("model", "model", self.model, now.model, since)
        if self.judge and now.judge and self.judge != now.judge:
            yield Change("judge", "judge", self.judge, now.judge, since)
        if self.commit and now.commit and not _is_same_commit(self.commit, now.commit):
            yield Change("commit", "commit", self.commit, now.commit, since)


def most_common(values: Iterable[str | None]) -> str | None:
    """Return the most common value that is not empty."""
    return next((value for value, _ in Counter(filter(None, values)).most_common(1)), None)


def find_changes(verdicts: Verdicts, baseline: Baseline | None) -> list[Change]:
    """Return what changed for any case. Of several changes of commit, only the commonest."""
    alike: dict[Hashable, list[CaseVerdict]] = {}
    for case in _comparable(verdicts, baseline):
        accepted = baseline.cases.get(case.key) if baseline else None
        answered_by = frozenset(
            (each.model, each.judge) for each in case.trials.distinct_evidence()
        )
        ran_in = case.trials.runs.tobytes(), case.build_from
        then = accepted and Provenance.accepted(accepted)
        alike.setdefault((ran_in, answered_by, then), []).append(case)
    found: Counter[Change] = Counter()
    for cases in alike.values():
        for change in _changes_of(cases[0], verdicts.results.runs, baseline):
            found[change] += len(cases)
    changes = [change for change, _ in found.most_common()]
    commits = [change for change in changes if change.kind == "commit"]
    changes = [change for change in changes if change.kind != "commit"] + commits[:1]
    return sorted(changes, key=lambda change: get_args(ChangeKind).index(change.kind))


def find_improvements(verdicts: Verdicts, baseline: Baseline | None) -> list[Improvement]:
    """Return the cases that got better, allowing for how many were compared. The most, first."""
    compared = []
    for case in _comparable(verdicts, baseline):
        if accepted := accepted_for(case, baseline):
            # Another judge's passes say nothing about the product.
            judges = {each.judge for each in case.trials.distinct_evidence()}
            then = tally_of(accepted) if judges <= {None, accepted.judge} else Tally()
        else:
            then = _tally_before(case)
        if then.failures:
            compared.append(Improvement(case.key, then, case.planned))
    # A rise is a drop with the sides swapped.
    nulls = [null_of(each.now, each.then) for each in compared]
    family = Family(nulls)
    risen = [
        each
        for each, null in zip(compared, nulls, strict=True)
        if family.adjusted(null.p_value(each.then.passes)) <= WARNING_P_VALUE
    ]
    return sorted(risen, key=lambda each: (each.then.rate or 0) - (each.now.rate or 0))


def _comparable(verdicts: Verdicts, baseline: Baseline | None) -> Iterator[CaseVerdict]:
    """Yield the cases that ran in the build, and have something earlier to be compared with."""
    for case in verdicts if baseline or verdicts.has_history else ():
        has_before = case.build_from or (baseline and case.key in baseline.cases)
        if has_before and case.build.measured and not case.has_stopped_running:
            yield case


def _changes_of(
    case: CaseVerdict, runs: Sequence[Run], baseline: Baseline | None
) -> Iterator[Change]:
    now = Provenance.of(case.in_build(), runs)
    if baseline and case.key in baseline.cases:
        return Provenance.accepted(baseline.cases[case.key]).changes_to(now)
    earlier = _before_the_build(case)
    previous = [seen for seen in earlier if seen.step == earlier[-1].step]
    return Provenance.of(previous, runs).changes_to(now, "the previous build")


def _before_the_build(case: CaseVerdict) -> list[Observation]:
    return [
        seen
        for seen in case.history()
        if seen.step < case.build_from and seen.origin == PLANNED and seen.outcome in (PASS, FAIL)
    ]


def _tally_before(case: CaseVerdict) -> Tally:
    """Count the case's history, back to its last change before the build."""
    if FAIL not in case.outcomes or not case.build.passes:
        return Tally()
    if case.since and case.since.step >= case.build_from:
        return case.since.before
    start = case.since.step if case.since else 0
    return Tally.of(seen.outcome for seen in _before_the_build(case) if seen.step >= start)


def _is_same_commit(one: str, other: str) -> bool:
    """Some tools record only the start of a commit's id."""
    shorter, longer = sorted((one, other), key=len)
    return longer.startswith(shorter) if len(shorter) >= 7 else one == other


def _changed_params(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    def shown(params: dict[str, Any], name: str) -> str:
        return json.dumps(params[name], ensure_ascii=False) if name in params else "unset"

    for name in sorted(old.keys() | new.keys()):
        if old.get(name) != new.get(name):
            yield f"{name} {shown(old, name)} → {shown(new, name)}"
