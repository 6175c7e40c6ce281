"""Splits a case's flakiness into the judge's share and the product's."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from flaketui.analysis.case_verdict import CaseVerdict, Observation
from flaketui.model.results import FAIL, PASS, SKIP

JUDGE = "judge"  # the name of our own check
_MOSTLY = 2 / 3


class Judged(NamedTuple):
    """One output: how many trials gave it, and how many of the judge's verdicts were passes."""

    trials: int
    passes: int
    verdicts: int

    @property
    def is_split(self) -> bool:
        """Whether the judge both passed and failed it."""
        return 0 < self.passes < self.verdicts

    @property
    def rate(self) -> float:
        return self.passes / self.verdicts

    @property
    def disagreement(self) -> float:
        """The share of its pairs of verdicts that differ."""
        pairs = self.verdicts * (self.verdicts - 1) / 2
        return self.passes * (self.verdicts - self.passes) / pairs if pairs else 0.0


@dataclass(frozen=True)
class JudgeNoise:
    """The flakiness of a judged case, which is the chance that two of its trials disagree.

    The judge's part is the chance that they would disagree even if they had the same output.
    """

    outputs: Sequence[Judged]
    failed_anyway: int = 0  # trials that failed another check

    @property
    def repeated(self) -> list[Judged]:
        """The outputs that were judged more than once."""
        return [each for each in self.outputs if each.verdicts > 1]

    @property
    def split(self) -> int:
        """How many outputs the judge both passed and failed."""
        return sum(each.is_split for each in self.outputs)

    @property
    def trials(self) -> int:
        return sum(each.trials for each in self.outputs) + self.failed_anyway

    @property
    def passes(self) -> float:
        """How many of the trials the judge can be expected to pass."""
        return sum(each.trials * each.rate for each in self.outputs)

    @property
    def of_the_judge(self) -> float:
        """The judge's part of the flakiness."""
        known = sum(each.trials for each in self.repeated)
        if not known:
            return 0.0
        mean = sum(each.trials * each.disagreement for each in self.repeated) / known
        return mean * (1 - self.failed_anyway / self.trials)

    @property
    def in_all(self) -> float | None:
        """The whole flakiness, or None with fewer than two trials."""
        if self.trials < 2:
            return None
        pairs = 2 * self.passes * (self.trials - self.passes)
        for each in self.outputs:  # among trials with one output, only the judge differs
            pairs -= 2 * each.trials**2 * each.rate * (1 - each.rate)
            pairs += each.trials * (each.trials - 1) * each.disagreement
        return max(self.of_the_judge, round(pairs / (self.trials * (self.trials - 1)), 12), 0.0)

    @property
    def judge_share(self) -> float | None:
        """The judge's share of the flakiness; None if there is none or nothing was judged twice."""
        is_known = self.repeated or not self.outputs
        return self.of_the_judge / self.in_all if self.in_all and is_known else None

    @property
    def source(self) -> Literal["judge", "product", "both"] | None:
        """Which side causes most of the flakiness."""
        share = self.judge_share
        if share is None:
            return "judge" if self.split else None
        if share >= _MOSTLY:
            return "judge"
        return "product" if share <= 1 - _MOSTLY else "both"


class Rejudged(NamedTuple):
    """A case whose stored outputs were judged again."""

    case: CaseVerdict
    noise: JudgeNoise
    change: str | None  # why the stored verdicts are not today's judge's


def is_judged(case: CaseVerdict) -> bool:
    return any(each.judge for each in case.trials.distinct_evidence())


def _fails_another_check(seen: Observation) -> bool:
    failed = seen.evidence.failed_checks
    if any(check.name == JUDGE for check in seen.evidence.checks):
        return any(name != JUDGE for name in failed)
    # Other tools name their judges freely. Only these checks can vary for the same output.
    return any(name in ("max_seconds", "latency", "cost") for name in failed)


def observed_noise(trials: Iterable[Observation]) -> JudgeNoise:
    """Estimate the noise from outputs that happened to repeat, without calling the judge."""
    outcomes: dict[object, Counter[int]] = {}
    failed_anyway = 0
    for seen in trials:
        evidence = seen.evidence
        if seen.outcome == FAIL and (not evidence.judge or _fails_another_check(seen)):
            failed_anyway += 1
        elif evidence.judge and evidence.output is not None and seen.outcome in (PASS, FAIL):
            answer = evidence.judge, evidence.output, evidence.tools
            outcomes.setdefault(answer, Counter())[seen.outcome] += 1
    outputs = [Judged(each.total(), each[PASS], each.total()) for each in outcomes.values()]
    return JudgeNoise(outputs, failed_anyway)


def verdict_of_judge(seen: Observation) -> bool | None:
    """Return whether the judge passed a trial, or None if other checks hide that."""
    checks = {check.name: check.passed for check in seen.evidence.checks}
    if JUDGE in checks:
        return checks[JUDGE]
    is_clear = seen.outcome == PASS or (seen.outcome == FAIL and len(checks) <= 1)
    return seen.outcome == PASS if seen.evidence.judge and is_clear else None


@dataclass
class StoredOutput:
    """One distinct output of a case, with the verdicts that were stored."""

    case: CaseVerdict
    output: str
    trials: int = 0  # those that failed no other check
    verdicts: list[tuple[str, bool]] = field(default_factory=list)  # with the judge of each


def distinct_outputs(case: CaseVerdict) -> tuple[list[StoredOutput], int]:
    """Return the distinct outputs, and how many trials failed whatever the judge said."""
    outputs: dict[str, StoredOutput] = {}
    failed_anyway = 0
    for seen in case.history():
        output, failed = seen.evidence.output, seen.evidence.failed_checks
        failed_regardless = seen.outcome == FAIL and (
            _fails_another_check(seen) if seen.evidence.judge else failed != [JUDGE]
        )
        failed_anyway += failed_regardless
        if output is not None and seen.outcome != SKIP:
            stored = outputs.setdefault(output, StoredOutput(case, output))
            stored.trials += not failed_regardless
            if (verdict := verdict_of_judge(seen)) is not None:
                stored.verdicts.append((seen.evidence.judge or "", verdict))
    return list(outputs.values()), failed_anyway
