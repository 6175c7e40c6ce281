"""The verdicts, scores and costs that gather while one reply is graded."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from flaketui.model.errors import FlaketuiError
from flaketui.model.failure import CheckResult
from flaketui.model.trial import Trial
from flaketui.runner.grading.answers import answer_in, scores_named
from flaketui.runner.suite.cases import Case
from flaketui.runner.suite.exchange import NoAnswer, NoVerdict
from flaketui.runner.suite.rubric import JudgeCheck, Judgement


@dataclass
class Marks:
    """What a case's checks have made of one reply so far."""

    case: Case
    scores: dict[str, float | None]
    results: list[CheckResult] = field(default_factory=list)
    errors: dict[str, NoAnswer | NoVerdict] = field(default_factory=dict)
    judgement: Judgement | None = None
    judging: str | None = None  # a hash of the judge and its rubric
    judge_cost: float | None = None

    def pay(self, judge_cost: float | None) -> None:
        self.judge_cost = judge_cost

    def add_scores(self, scores: Mapping[str, float | None]) -> None:
        """Refuse a name that is taken, since one score would hide the other."""
        taken = self.scores.keys() & scores.keys()
        self.scores.update(scores)
        if "judge" in self.case.checks:
            taken |= self.scores.keys() & {"score"}
        if taken:
            problem = f'two of its provider, checks and judge give the score "{min(taken)}"'
            fix = 'Give each a name of its own, under "scores".'
            raise FlaketuiError(problem, fix, place=f'case "{self.case.id}"')


def judgement_in(earlier: Trial, check: JudgeCheck, marks: Marks) -> Judgement | None:
    """Return the trial's judgement, at no cost, if the same judge gave it by the same rubric."""
    answer = answer_in(earlier)
    if not (answer and earlier.judge) or earlier.score is None or answer.judging != marks.judging:
        return None
    marks.pay(0.0)
    reasoning = (earlier.reasons or {}).get("judge", "")
    scores = dict(scores_named(earlier, answer.judge_scores))
    return Judgement(earlier.judge, earlier.score, check.threshold, reasoning, scores)
