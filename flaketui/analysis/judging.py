"""What a judge made of each output, and how much of a case's flakiness is the judge's."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from flaketui.analysis.verdicts import CaseVerdict, Observation
from flaketui.model.results import FAIL, PASS, SKIP

JUDGE = "judge"  # the name of our own check
_MOSTLY = 2 / 3


class Judged(NamedTuple):
    """One output: how many trials gave it, and how the judge's verdicts on it fell."""

    trials: int
    passes: int
    verdicts: int

    @property
    def is_split(self) -> bool:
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
class Noise:
    """Flakiness is the chance that two trials disagree. The judge's part of it is the chance that
    they would even with one and the same output."""

    outputs: Sequence[Judged]
    failed_anyway: int = 0  # trials that failed another check

    @property
    def repeated(self) -> list[Judged]:
        return [each for each in self.outputs if each.verdicts > 1]

    @property
    def split(self) -> int:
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
        known = sum(each.trials for each in self.repeated)
        if not known:
            return 0.0
        mean = sum(each.trials * each.disagreement for each in self.repeated) / known
        return mean * (1 - self.failed_anyway / self.trials)

    @property
    def in_all(self) -> float | None:
        """None if there is no second trial to tell what the product adds."""
        if self.trials < 2:
            return None
        pairs = 2 * self.passes * (self.trials - self.passes)
        for each in self.outputs:  # among trials with one output, only the judge differs
            pairs -= 2 * each.trials**2 * each.rate * (1 - each.rate)
            pairs += each.trials * (each.trials - 1) * each.disagreement
        return max(self.of_the_judge, round(pairs / (self.trials * (self.trials - 1)), 12), 0.0)

    @property
    def judge_share(self) -> float | None:
        """None if nothing is flaky, or nothing was judged twice."""
        is_known = self.repeated or not self.outputs
        return self.of_the_judge / self.in_all if self.in_all and is_known else None

    @property
    def source(self) -> Literal["judge", "product", "both"] | None:
        share = self.judge_share
        if share is None:
            return "judge" if self.split else None
        return "judge" if share >= _MOSTLY else "product" if share <= 1 - _MOSTLY else "both"


class Rejudged(NamedTuple):
    case: CaseVerdict
    noise: Noise
    change: str | None  # why the stored verdicts are not today's judge's


def is_judged(case: CaseVerdict) -> bool:
    return any(each.judge for each in case.trials.distinct_evidence())


def _fails_another_check(seen: Observation) -> bool:
    failed = seen.evidence.failed_checks
    if any(check.name == JUDGE for check in seen.evidence.checks):
        return any(name != JUDGE for name in failed)
    # Another tool's checks have other names. Only a limit on time can fail one output at times.
    return any(name in ("max_seconds", "latency", "cost") for name in failed)


def seen_noise(trials: Iterable[Observation]) -> Noise:
    """From outputs that happened to repeat, at no cost in calls."""
    outcomes: dict[object, Counter[int]] = {}
    failed_anyway = 0
    for seen in trials:
        said = seen.evidence
        if seen.outcome == FAIL and (not said.judge or _fails_another_check(seen)):
            failed_anyway += 1
        elif said.judge and said.output is not None and seen.outcome in (PASS, FAIL):
            outcomes.setdefault((said.judge, said.output, said.tools), Counter())[seen.outcome] += 1
    outputs = [Judged(each.total(), each[PASS], each.total()) for each in outcomes.values()]
    return Noise(outputs, failed_anyway)


def verdict_of_judge(seen: Observation) -> bool | None:
    """None where it cannot be told apart from the other checks."""
    checks = {check.name: check.passed for check in seen.evidence.checks}
    if JUDGE in checks:
        return checks[JUDGE]
    is_plain = seen.outcome == PASS or (seen.outcome == FAIL and len(checks) <= 1)
    return seen.outcome == PASS if seen.evidence.judge and is_plain else None


@dataclass
class Frozen:
    """One distinct output of a case, with the verdicts that were stored."""

    case: CaseVerdict
    output: str
    trials: int = 0  # those that failed no other check
    verdicts: list[tuple[str, bool]] = field(default_factory=list)  # with the judge of each


def frozen_outputs(case: CaseVerdict) -> tuple[list[Frozen], int]:
    """And how many trials failed whatever the judge said."""
    outputs: dict[str, Frozen] = {}
    failed_anyway = 0
    for seen in case.history():
        output, failed = seen.evidence.output, seen.evidence.failed_checks
        is_lost = seen.outcome == FAIL and (
            _fails_another_check(seen) if seen.evidence.judge else failed != [JUDGE]
        )
        failed_anyway += is_lost
        if output is not None and seen.outcome != SKIP:
            frozen = outputs.setdefault(output, Frozen(case, output))
            frozen.trials += not is_lost
            if (verdict := verdict_of_judge(seen)) is not None:
                frozen.verdicts.append((seen.evidence.judge or "", verdict))
    return list(outputs.values()), failed_anyway
