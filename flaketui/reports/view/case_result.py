"""The part of the view model that gives a case one result, as a test dashboard needs."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from flaketui.analysis.case_verdict import CaseVerdict, Observation
from flaketui.analysis.comparing.what_changed import most_common
from flaketui.analysis.grouping.outputs import groups_of
from flaketui.analysis.stats.tally import Tally
from flaketui.gate.findings import Finding
from flaketui.gate.rates import rate
from flaketui.gate.ruling import Ruling
from flaketui.model.results import FAIL, ORIGINS, PASS
from flaketui.model.text import clip, one_line
from flaketui.model.trial import Origin
from flaketui.reports import phrases

_EXAMPLES, _EXAMPLE_LENGTH = 3, 2000


class Mark(NamedTuple):
    """Why a case does not count as a pass."""

    outcome: Literal["failure", "error"]
    kind: str
    message: str


class CaseResult:
    """Some trials of one case, summed up by the ruling."""

    def __init__(self, case: CaseVerdict, trials: list[Observation], ruling: Ruling) -> None:
        self.case, self._trials, self._ruling = case, trials, ruling
        self.tally = Tally.of(seen.outcome for seen in trials)
        self.judge = most_common(seen.evidence.judge for seen in trials)

    @property
    def seconds(self) -> float:
        return sum(seen.duration for seen in self._trials if 0 <= seen.duration < math.inf)

    @property
    def by_origin(self) -> dict[Origin, Tally]:
        outcomes: dict[int, bytearray] = defaultdict(bytearray)
        for seen in self._trials:
            outcomes[seen.origin].append(seen.outcome)
        return {
            origin: Tally.of(outcomes[code]) for origin, code in ORIGINS.items() if code in outcomes
        }

    @property
    def is_tolerated(self) -> bool:
        """Whether it failed, and every failure was expected."""
        failed = [seen for seen in self._trials if seen.outcome == FAIL]
        return bool(failed) and all(seen.evidence.tolerated for seen in failed)

    @property
    def mark(self) -> Mark | None:
        case, tally, ruling = self.case, self.tally, self._ruling
        findings = ruling.on_cases.get(case.key, [])
        if red := next((each for each in findings if each.level == "red"), None):
            return Mark("failure", red.rule, self._why_red(red))
        if undecided := next((each for each in findings if each.level == "undecided"), None):
            return Mark("error", undecided.rule, undecided.detail)
        if tally.errors and not tally.measured:
            return Mark("error", "unmeasured", phrases.verdict_sentence(tally))
        if not tally.failures:
            return None
        if entry := ruling.policy.entry_in_force(case.key, ruling.circumstances.today):
            excuse = f"quarantined until {entry.expires} ({entry.owner})"
            return Mark("failure", "quarantined", f"pass rate {tally.rate:.2f}, {excuse}")
        is_tolerated = case.build.failures or ruling.accepted(case)
        if is_tolerated or rate(case, ruling.policy.rules_for(case.key.id)).rated:
            return None
        return Mark("failure", "failure", _below(tally, "threshold", 1))  # in its history

    def remarks(self) -> Iterator[str]:
        """Yield its counts, verdict, baseline, judge, cause and findings, a line each."""
        case, tally, ruling = self.case, self.tally, self._ruling
        yield (
            f"trials={tally.measured} passes={tally.passes} errors={tally.errors} "
            f"skips={tally.skips}"
        )
        yield phrases.verdict_sentence(tally)
        if accepted := ruling.accepted(case):
            yield f"baseline: {accepted.fraction}"
        if status := phrases.on_main(case, ruling):
            yield f"history: {status}"
        if self.judge:
            yield f"judge: {one_line(self.judge)}"
        if cause := ruling.cause(case):
            yield f"cause: {cause.name}. {cause.explanation}"
        yield from (f"{each.level}: {each.detail}" for each in ruling.on_cases.get(case.key, ()))

    def examples(self) -> Iterator[str]:
        """Yield the commonest messages and outputs of the trials that did not pass."""
        for group in groups_of(seen for seen in self._trials if seen.outcome != PASS)[:_EXAMPLES]:
            for name, text in (("message", group.message), ("output", group.example.output)):
                if text:
                    yield f"{name} ×{group.count}: {clip(text, _EXAMPLE_LENGTH)}"

    def _why_red(self, red: Finding) -> str:
        case, ruling = self.case, self._ruling
        if red.rule == "min_pass_rate":
            rated = rate(case, ruling.policy.rules_for(case.key.id)).rated
            missed = next(each for each in rated if each.missed)
            checks = f" on {', '.join(missed.rule.checks)}" if missed.rule.checks else ""
            return _below(missed.tally, "threshold", missed.rule.min_pass_rate or 0) + checks
        if red.rule == "baseline" and ruling.comparison:
            pair = ruling.comparison.pairs[case.key]
            return _below(pair.now, "baseline", pair.then.rate or 0)
        entry = ruling.policy.entry_for(case.key)
        # The history may be under the floor while this build's few trials are not.
        if red.rule == "floor" and entry and (case.build.rate or 0) < entry.floor:
            return _below(case.build, "quarantine floor", entry.floor)
        is_plain = red.rule in ("failure", "invariant") and self.tally.failures
        return _below(self.tally, "threshold", 1) if is_plain else red.detail


def _below(tally: Tally, what: str, limit: float) -> str:
    """Say that a rate is below a limit, with enough digits to tell the two apart."""
    share = tally.rate or 0
    digits = next((n for n in range(2, 9) if f"{share:.{n}f}" != f"{limit:.{n}f}"), 2)
    return f"pass rate {share:.{digits}f} below {what} {limit:.{digits}f}"
