"""Groups failures that have one cause into problems, across cases and variants."""

import hashlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from flaketui.analysis.case_verdict import CaseVerdict, Observation
from flaketui.analysis.grouping.clues import clues
from flaketui.analysis.grouping.fingerprints import Likeness
from flaketui.analysis.grouping.frames import Frame, own_frame
from flaketui.analysis.grouping.signatures import mask
from flaketui.model.case_key import CaseKey
from flaketui.model.failure import Failure
from flaketui.model.results import ERROR, FAIL, Evidence
from flaketui.model.text import one_line
from flaketui.model.words import some_of

_LONGEST_HEADLINE = 200


@dataclass(frozen=True, eq=False)
class Problem:
    """Failed trials that seem to have one cause. Errors are never grouped with failures."""

    # For each case, the most affected first: how many of its trials, and the newest of them.
    cases: dict[CaseKey, int]
    examples: dict[CaseKey, Observation]
    example: Observation  # the newest trial of those that said what most of them said
    signature: str  # a short name, which stays the same from build to build as long as the title
    is_of_evals: bool

    @cached_property
    def failures(self) -> int:
        return sum(self.cases.values())

    @cached_property
    def ids(self) -> list[str]:
        """The ids of its cases, each once, whatever their variants."""
        return list(dict.fromkeys(key.id for key in self.cases))

    @property
    def is_error(self) -> bool:
        return self.example.outcome == ERROR

    @cached_property
    def has_message(self) -> bool:
        """Whether its trials said anything. If not, it is only the silent failures of one case."""
        return bool(headline(self.example.evidence))

    @cached_property
    def title(self) -> str:
        """What most of its trials said, on one line that is safe to print."""
        return headline(self.example.evidence) or f"No message from {self.example.trials.key.label}"

    def own_words(self, key: CaseKey) -> str | None:
        """Return what that case said, if it is more than the title with other numbers."""
        said = headline(self.examples[key].evidence)
        return said if mask(said) != mask(self.title) else None

    @cached_property
    def frame(self) -> Frame | None:
        """The innermost line of the project's own code in the example's trace."""
        failure = self.example.failure()
        return own_frame(failure and failure.trace)


class Problems:
    """The problems among some trials, the one with most cases first."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self._problems = sorted(problems, key=lambda each: (-len(each.ids), -each.failures))
        self._by_case: dict[CaseKey, list[Problem]] = {}
        for problem in self._problems:
            for key in problem.cases:
                self._by_case.setdefault(key, []).append(problem)

    def __iter__(self) -> Iterator[Problem]:
        return iter(self._problems)

    def __len__(self) -> int:
        return len(self._problems)

    def of(self, key: CaseKey) -> list[Problem]:
        """Return a case's problems: failures before errors, and its most frequent first."""
        found = self._by_case.get(key, ())
        return sorted(found, key=lambda problem: (problem.is_error, -problem.cases[key]))


@lru_cache(maxsize=1024)
def headline(evidence: Evidence) -> str:
    """Return a failure in one line: its failed checks or its type, and how its message begins."""
    message = (evidence.message or "")[: 10 * _LONGEST_HEADLINE].strip()
    lines = [line for line in map(str.split, message.splitlines()) if line]
    # A line that ends in a colon only introduces the next.
    end = next((at for at, line in enumerate(lines) if not line[-1].endswith(":")), len(lines))
    start = " ".join(word for line in lines[: end + 1] for word in line)
    if failed := evidence.failed_checks:
        names = some_of([f'"{name}"' for name in failed], 5)
        checks = f"{'Check' if len(failed) == 1 else 'Checks'} {names} failed"
        reason = start.removeprefix(f"{failed[0]}: ") if len(failed) == 1 else start
        return one_line(f"{checks}: {reason}" if reason else checks, _LONGEST_HEADLINE)
    return one_line(str(Failure(evidence.failure_type, start)), _LONGEST_HEADLINE)


def find_problems(
    cases: Iterable[CaseVerdict],
    trials_of: Callable[[CaseVerdict], Iterable[Observation]] = CaseVerdict.observations,
) -> Problems:
    """Group the failures and errors among these cases' trials, in time linear in their number."""
    links = _Links()
    groups: dict[int, list[_Kind]] = {}
    every: list[_Kind] = []
    for case in cases:
        kinds: dict[Hashable, _Kind] = {}
        stored: dict[Hashable, _Kind] = {}
        for trial in trials_of(case):
            if trial.outcome not in (FAIL, ERROR):
                continue
            evidence = trial.evidence
            if case.trials.is_stored(trial.position):
                stored.setdefault((trial.outcome, evidence), _Kind(case, trial)).add(trial)
                continue
            failed_checks = tuple(evidence.failed_checks)
            # Checks say all that is needed, which spares reading an eval's transcript from disk.
            failure = None if failed_checks else trial.failure()
            failure = failure or Failure(evidence.failure_type, evidence.message)
            name = trial.outcome, failed_checks, hash(failure)
            if name not in kinds:
                found = clues(case.key.id, failure, failed_checks)
                kinds[name] = _Kind(
                    case, trial, links.join((trial.outcome, clue) for clue in found)
                )
            kinds[name].add(trial)
        if stored:
            _link_stored(stored.values(), kinds.values(), links)
        every += [*kinds.values(), *stored.values()]
    for kind in every:
        groups.setdefault(links.root(kind.node), []).append(kind)
    return Problems(_with_distinct_signatures(list(map(_problem, groups.values()))))


@dataclass(slots=True)
class _Kind:
    """The trials of one case that failed in exactly the same way."""

    case: CaseVerdict
    newest: Observation
    node: int = 0
    trials: int = 0

    def add(self, trial: Observation) -> None:
        self.newest = trial
        self.trials += 1

    @property
    def is_stored(self) -> bool:
        return self.case.trials.is_stored(self.newest.position)


def _link_stored(stored: Iterable[_Kind], whole: Iterable[_Kind], links: "_Links") -> None:
    """Put a case's stored failures with a whole one that is like them, else with each other.

    They are masked, so they show too little to link two cases, or two problems of one case.
    """
    known = {(kind.newest.outcome, Likeness.of(kind.newest.trial())): kind.node for kind in whole}
    for kind in stored:
        outcome, seen = kind.newest.outcome, Likeness.of(kind.newest.trial())
        alike = (
            node for (of, other), node in known.items() if of == outcome and seen.is_like(other)
        )
        own = kind.case.key.id, outcome, seen.checks, seen.masked, seen.fingerprint.statement
        kind.node = next(alike, links.join([own]))


def _problem(kinds: list[_Kind]) -> Problem:
    cases: Counter[CaseKey] = Counter()
    examples, said = {}, {}
    times_said: Counter[str] = Counter()
    for kind in sorted(kinds, key=lambda kind: (not kind.is_stored, kind.newest.step)):
        key, words = kind.newest.trials.key, mask(headline(kind.newest.evidence))
        cases[key] += kind.trials
        # A masked title is the last resort.
        times_said[words] += 0 if kind.is_stored else kind.trials
        examples[key] = said[words] = kind.newest
    [(most_said, _)] = times_said.most_common(1)
    example = said[most_said]
    signature = _short_hash(example.outcome, most_said or example.trials.key.id)
    return Problem(dict(cases.most_common()), examples, example, signature, kinds[0].case.is_eval)


def _with_distinct_signatures(problems: list[Problem]) -> Iterator[Problem]:
    """Tell apart problems that share a title, such as "assert False", by their cases."""
    titles = Counter(problem.signature for problem in problems)
    taken: Counter[tuple[str, str]] = Counter()
    for problem in problems:
        if titles[problem.signature] > 1:
            name = problem.signature, min(problem.ids)
            taken[name] += 1
            yield replace(problem, signature=_short_hash(name, taken[name]))
        else:
            yield problem


def _short_hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


@dataclass
class _Links:
    """A union-find structure, in which failures that share a clue have the same root."""

    _nodes: dict[Hashable, int] = field(default_factory=dict)
    _parents: list[int] = field(default_factory=list)

    def join(self, found: Iterable[Hashable]) -> int:
        """Link these clues to each other, and return a node that stands for them."""
        new = len(self._parents)
        self._parents.append(new)
        roots = {self.root(self._nodes.setdefault(clue, new)) for clue in found}
        oldest = min(roots)
        for root in roots:
            self._parents[root] = oldest
        return oldest

    def root(self, node: int) -> int:
        while self._parents[node] != node:
            self._parents[node] = self._parents[self._parents[node]]
            node = self._parents[node]
        return node
