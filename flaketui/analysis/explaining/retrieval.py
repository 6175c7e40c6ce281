"""Retrieved documents: how two trials' differ, and whether a case's failures follow one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.stats.exact import p_of_drop
from flaketui.analysis.stats.tally import Tally
from flaketui.model.results import FAIL, PASS
from flaketui.model.text import one_line
from flaketui.model.transcript import Document, documents_in

_SIGNIFICANT = 0.05
_MOST_TRIALS = 500  # the newest, since each is read from disk


class DocumentDiff(NamedTuple):
    """How the documents of two trials differ."""

    only_old: list[Document]
    only_new: list[Document]
    edited: list[tuple[Document, Document]]  # one id, with two texts
    is_reordered: bool

    def __bool__(self) -> bool:
        return any(self)


def document_diff(old: Sequence[Document], new: Sequence[Document]) -> DocumentDiff:
    olds, news = ({each.id: each for each in documents} for documents in (old, new))
    shared = [name for name in olds if name in news]
    return DocumentDiff(
        [each for name, each in olds.items() if name not in news],
        [each for name, each in news.items() if name not in olds],
        [(olds[name], news[name]) for name in shared if olds[name] != news[name]],
        shared != [name for name in news if name in olds],
    )


class SuspectDocument(NamedTuple):
    """A document whose presence or absence the failures follow."""

    document: str
    present: Tally
    absent: Tally

    def __str__(self) -> str:
        return (
            f"Retrieval varies: it passed {self.present.fraction} with the document "
            f'"{one_line(self.document, 60)}", and {self.absent.fraction} without it.'
        )


def suspect_document(case: CaseVerdict) -> SuspectDocument | None:
    """Return the document that the failures follow most clearly, if that is significant."""
    trials = [seen for seen in case.observations() if seen.outcome in (PASS, FAIL)][-_MOST_TRIALS:]
    newest = {seen.outcome: seen for seen in trials}
    if len(newest) < 2 or all(seen.trial().context is None for seen in newest.values()):
        return None
    contexts = [(seen.outcome, seen.trial().context) for seen in trials]
    known = [(outcome, context) for outcome, context in contexts if context is not None]
    retrieved_in: dict[str, set[int]] = defaultdict(set)
    for index, (_, context) in enumerate(known):
        for document in documents_in(context):
            retrieved_in[document.id].add(index)
    # Documents that always come together are one test.
    splits = {frozenset(each): name for name, each in reversed(retrieved_in.items())}
    total = Tally.of(outcome for outcome, _ in known)
    tests = []
    for split, name in splits.items():
        present = Tally.of(known[index][0] for index in split)
        absent = Tally(total.passes - present.passes, total.failures - present.failures)
        if absent.measured:
            suspect = SuspectDocument(name, present, absent)
            tests += [_Test.of(present, absent, suspect), _Test.of(absent, present, suspect)]
    level = _level_for([test.least_possible for test in tests])
    # Of equal ones, a missing document explains more than the one that took its place.
    best = min(tests, key=lambda test: (test.p_value, test.blames_presence), default=None)
    return best.suspect if best and best.p_value <= level else None


class _Test(NamedTuple):
    """Fisher's test that one side of a split fails more often than the other."""

    p_value: float
    least_possible: float  # with as many of the failures on that side as it can hold
    blames_presence: bool
    suspect: SuspectDocument

    @classmethod
    def of(cls, better: Tally, worse: Tally, suspect: SuspectDocument) -> "_Test":
        failures = better.failures + worse.failures
        most = min(failures, worse.measured)
        rest = failures - most
        extreme = Tally(better.measured - rest, rest), Tally(worse.measured - most, most)
        p_value = round(p_of_drop(better, worse), 12)
        return cls(p_value, p_of_drop(*extreme), worse is suspect.present, suspect)


def _level_for(least_possible: list[float]) -> float:
    """Share the level among the tests that could reach their share (Tarone's correction)."""
    ordered = sorted(least_possible)
    shares = 1
    while shares < len(ordered) and ordered[shares] <= _SIGNIFICANT / shares:
        shares += 1
    return _SIGNIFICANT / shares
