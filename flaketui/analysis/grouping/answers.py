"""Similar answers: a case's distinct outputs, in a few groups for each outcome.

Answers are compared by the words that they share, so a group claims no more than that. Two answers
that disagree on a number or on a negation are never in one group.
docs/explanation/grouping.md has the figures.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from flaketui.analysis.grouping.outputs import Group
from flaketui.analysis.grouping.wording import Wording, wording_of
from flaketui.model.results import FAIL, PASS

_SIMILAR = 0.41  # the mean cosine to a group's answers that it takes to join it
_SHORT_ANSWER_MARGIN = 0.3  # more, over its number of words: in a short answer each word matters
_CLOSE_TO_A_PASS = 0.65
_FEWEST_STRAYS = 5
_MOST_PASSES = 20  # that a failure is held against
_MOST_COMPARED = 200  # groups of one outcome, so that the time is linear in the answers


@dataclass(frozen=True)
class SimilarAnswers:
    """Distinct outputs with one outcome that say much the same. The first stands for them."""

    outputs: list[Group]
    is_close_to_a_pass: bool = False  # a failure that is worded like one, so its check may be wrong
    is_negated: bool = False
    are_strays: bool = False  # instead, each is like no other

    @property
    def representative(self) -> Group:
        return self.outputs[0]

    @property
    def outcome(self) -> int:
        return self.representative.outcome

    @property
    def count(self) -> int:
        return sum(output.count for output in self.outputs)


@dataclass
class _Cluster:
    """A group as it grows, with the sum of its answers' weights and all of their claims."""

    outputs: list[Group] = field(default_factory=list)
    weights: Counter[str] = field(default_factory=Counter)
    claims: dict[Hashable, Hashable] = field(default_factory=dict)

    def add(self, output: Group, wording: Wording) -> None:
        self.outputs.append(output)
        self.weights.update(wording.weights)
        self.claims |= wording.claims

    def similarity(self, wording: Wording) -> float:
        """Return the mean cosine to its answers, or 0 if it contradicts any of them."""
        mean = _dot(wording.weights, self.weights) / len(self.outputs)
        return 0 if mean < _SIMILAR or _contradict(wording.claims, self.claims) else mean


def similar_answers(groups: Sequence[Group], question: str = "") -> list[SimilarAnswers]:
    """Join groups of equal outputs, the largest first. Messages stay apart."""
    answers = [each for each in groups if each.example.output is not None and not each.source]
    clusters = {
        outcome: _clusters([each for each in answers if each.outcome == outcome], question)
        for outcome in dict.fromkeys(each.outcome for each in answers)
    }
    found = [
        SimilarAnswers([each]) for each in groups if each.example.output is None or each.source
    ]
    passing = [each for each in answers if each.outcome == PASS][:_MOST_PASSES]
    passes = [wording_of(each.text, question) for each in passing]
    for outcome, alike in clusters.items():
        for cluster in alike:
            wording = wording_of(cluster.outputs[0].text, question)
            is_close = outcome == FAIL and any(_is_close(wording, each) for each in passes)
            found.append(SimilarAnswers(cluster.outputs, is_close, wording.is_negated))
    return sorted(found, key=_order)


def with_strays_together(groups: Sequence[SimilarAnswers]) -> list[SimilarAnswers]:
    """Make one row of many single answers that fail alike. Those that stand out keep their own."""
    is_a_pass_negated = any(each.is_negated for each in groups if each.outcome == PASS)
    kept: list[SimilarAnswers] = []
    strays: dict[Hashable, list[SimilarAnswers]] = {}
    for each in groups:
        example = each.representative.example
        stands_out = each.is_close_to_a_pass or (each.is_negated and not is_a_pass_negated)
        if each.count > 1 or stands_out or example.output is None or each.representative.source:
            kept.append(each)
        else:
            strays.setdefault((each.outcome, *example.failed_checks), []).append(each)
    for alike in strays.values():
        together = SimilarAnswers([each.representative for each in alike], are_strays=True)
        kept += [together] if len(alike) >= _FEWEST_STRAYS else alike
    return sorted(kept, key=_order)


def _order(group: SimilarAnswers) -> tuple[bool, int, bool]:
    return bool(group.representative.source), -group.count, group.outcome != PASS


def _clusters(outputs: list[Group], question: str) -> list[_Cluster]:
    """Put each answer with the group most like it. Typical answers go first, and start groups."""
    worded = [(output, wording_of(output.text, question)) for output in outputs]
    total: Counter[str] = Counter()
    for output, wording in worded:
        total.update({word: weight * output.count for word, weight in wording.weights.items()})
    worded.sort(
        key=lambda each: (-each[0].count, -round(_dot(each[1].weights, total), 9), each[0].text)
    )
    clusters: list[_Cluster] = []
    for output, wording in worded:
        best, highest = None, _SIMILAR + _SHORT_ANSWER_MARGIN / len(wording.weights)
        for cluster in clusters[:_MOST_COMPARED]:
            if (similarity := cluster.similarity(wording)) > highest:
                best, highest = cluster, similarity
        if best is None:
            best = _Cluster()
            clusters.append(best)
        best.add(output, wording)
    return clusters


def _is_close(one: Wording, other: Wording) -> bool:
    is_alike = _dot(one.weights, other.weights) >= _CLOSE_TO_A_PASS
    return is_alike and not _contradict(one.claims, other.claims)


def _contradict(one: Mapping[Hashable, Hashable], other: Mapping[Hashable, Hashable]) -> bool:
    return any(one[place] != other[place] for place in one.keys() & other.keys())


def _dot(one: Mapping[str, float], other: Mapping[str, float]) -> float:
    return sum(one[word] * other[word] for word in one.keys() & other.keys())
