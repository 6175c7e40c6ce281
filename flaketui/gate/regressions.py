"""The gate's rules for cases that are in the baseline."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from datetime import date

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.comparing.drops import (
    MIN_TRIALS,
    WARNING_P_VALUE,
    Comparison,
    Pair,
    accepted_for,
    new_judge,
    pair_of,
    tally_of,
)
from flaketui.analysis.comparing.what_changed import most_common
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.catalogue import RuleId
from flaketui.gate.completeness import is_partial
from flaketui.gate.findings import Circumstances, Finding
from flaketui.gate.main_branch import sustained_drops
from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.case_key import CaseKey
from flaketui.model.policy import Policy
from flaketui.model.results import FAIL, PASS, PLANNED
from flaketui.model.run import Run
from flaketui.model.text import one_line
from flaketui.model.trial import Design
from flaketui.model.words import count, p_value


def is_left_to_the_baseline(key: CaseKey, policy: Policy, today: date) -> bool:
    """Say whether the baseline rules on the case. An invariant or a quarantine comes first."""
    is_invariant = any(rule.invariant and not rule.checks for rule in policy.rules_for(key.id))
    return not is_invariant and not policy.entry_in_force(key, today)


def _recovery(case: CaseVerdict, accepted: Accepted, runs: Sequence[Run]) -> Tally:
    """Count the history since the baseline, from its first build with a pass to its last.

    Later builds that never passed are left out, so that a new breakage does not become normal.
    """
    earlier = [
        seen
        for seen in case.history()
        if seen.step < case.build_from and seen.origin == PLANNED and seen.outcome in (PASS, FAIL)
    ]
    too_old = (seen.step for seen in earlier if accepted.is_no_older_than(runs[seen.run]))
    start = max(too_old, default=-1)
    passed = [seen.step for seen in earlier if seen.outcome == PASS and seen.step > start]
    return Tally.of(
        seen.outcome for seen in earlier if passed and passed[0] <= seen.step <= passed[-1]
    )


class BaselineRule:
    """Compares one build with the baseline: case by case, and as a whole."""

    def __init__(
        self,
        verdicts: Verdicts,
        policy: Policy,
        baseline: Baseline,
        circumstances: Circumstances,
    ) -> None:
        self.baseline = baseline
        self._verdicts, self._policy, self._circumstances = verdicts, policy, circumstances
        self._commands = circumstances.commands
        self._runs = verdicts.runs_in_build()
        self._designs = {run.design for run in self._runs if run.design}
        design = self._usable_design()
        pairs = (
            pair_of(case, accepted, design)
            for case in verdicts
            if (accepted := self.accepted(case))
            and accepted.trials >= MIN_TRIALS
            and case.planned.attempted >= MIN_TRIALS
            and not case.trials.not_a_test
            and is_left_to_the_baseline(case.key, policy, circumstances.today)
            and not new_judge(case, accepted)
        )
        self.comparison = Comparison(pairs, policy.false_alarm_rate)
        falls = sustained_drops(self.comparison.pairs, verdicts, policy, circumstances)
        self._falls = {finding.case: finding for finding in falls}

    def without(self, keys: Iterable[CaseKey]) -> "BaselineRule":
        """Return a copy that leaves these cases out of the comparison."""
        fewer = copy(self)
        fewer.comparison = Comparison((), self._policy.false_alarm_rate, self.comparison, keys)
        return fewer

    def _usable_design(self) -> Design | None:
        """Return the build's adaptive design, if it has one and this baseline chose its cases."""
        [design, *others] = self._designs or [None]
        return design if design and not others and design.baseline == self.baseline.digest else None

    def accepted(self, case: CaseVerdict) -> Accepted | None:
        """Return what the case is held against. History overrides "never passed"."""
        accepted = accepted_for(case, self.baseline)
        if accepted and not accepted.passes and case.build_from:
            recovery = _recovery(case, accepted, self._verdicts.results.runs)
            if recovery.passes:
                return replace(
                    accepted, passes=recovery.passes, trials=recovery.measured, checks=()
                )
        return accepted

    def covers(self, case: CaseVerdict) -> bool:
        """Say whether the baseline decides if this case's failures are red."""
        accepted = self.accepted(case)
        if accepted is None or accepted.trials < MIN_TRIALS:
            return False
        return not accepted.passes or case.planned.attempted >= MIN_TRIALS

    def why_not_covered(self, case: CaseVerdict) -> str:
        """Return a sentence on why the baseline does not cover the case, and what to do."""
        if accepted := accepted_for(case, self.baseline):
            if accepted.trials < MIN_TRIALS:
                return f"A baseline of under {MIN_TRIALS} trials excuses no failure."
            if not accepted.passes:
                return "It never passed in the baseline, but it has since."
            return f"Comparing it with the baseline takes {MIN_TRIALS} planned trials."
        would_mute = not case.build.passes and case.planned.measured >= MIN_TRIALS
        effect = ", so that it does not block" if would_mute else ""
        state = "edited since the baseline" if case.key in self.baseline.cases else "new"
        return (
            f"It is {state}. To accept it{effect}: {self._commands.accept('--case', case.key.id)}"
        )

    def on_case(self, case: CaseVerdict) -> Iterator[Finding]:
        """Yield the findings on a case that the baseline covers."""
        accepted = self.accepted(case)
        if pair := self.comparison.pairs.get(case.key):
            found = self._on_pair(pair)
            # A lasting drop says more than a warning about this build alone.
            has_fallen = case.key in self._falls
            yield from (each for each in found if each.level != "note" or not has_fallen)
        elif accepted and accepted.passes and (judge := new_judge(case, accepted)):
            yield Finding.of(
                RuleId.JUDGE_CHANGED,
                case.key,
                now=case.planned.fraction,
                judge=one_line(judge, 60),
                then=tally_of(accepted).fraction,
                old_judge=one_line(accepted.judge or "", 60),
                compare=self._commands.compare_judges(),
                accept=self._commands.accept("--allow-regression"),
            )
        if case.key in self._falls:
            yield self._falls[case.key]

    def _on_pair(self, pair: Pair) -> Iterator[Finding]:
        has_dropped, is_suspect = self.comparison.has_dropped(pair), pair.p_value <= WARNING_P_VALUE
        if not (has_dropped or is_suspect or pair.has_collapsed or pair.lacks_second_stage):
            return
        key, look = pair.key, self._commands.console(pair.key.id)
        now, then = pair.now.fraction, pair.then.fraction
        if pair.then.passes and not self.baseline.cases[key].passes:
            then += " in its history since the baseline"
        if has_dropped:
            chance = p_value(self.comparison.adjusted(pair))
            yield Finding.of(RuleId.BASELINE, key, look, now=now, then=then, p_value=chance)
        elif pair.lacks_second_stage:
            detail = f"{now}, was {then}, and its second stage did not finish."
            yield Finding(RuleId.INCOMPLETE, detail, key, look)
        elif pair.has_collapsed:
            advice = self._to_settle(pair)
            yield Finding.of(RuleId.COLLAPSE, key, look, now=now, then=then, advice=advice)
        else:
            why = "an early warning, not yet significant among so many cases"
            yield Finding.of(RuleId.EARLY_WARNING, key, look, drop=f"{now}, was {then}", why=why)

    def _to_settle(self, pair: Pair) -> str:
        needed = self.comparison.failures_to_show_collapse(pair.then)
        if needed is None:
            return (
                "The baseline has too few trials for any run to settle that: accept one with more."
            )
        more = max(1, needed - pair.now.measured)
        return (
            f"{count(more, 'more trial')} would settle it: run the build with "
            f"{pair.now.measured + more}."
        )

    def on_build(self) -> Iterator[Finding]:
        """Yield the findings that do not depend on which cases are compared."""
        # A run that lists what it left out still shows which cases no longer exist.
        unlisted = [run for run in self._runs if run.deselected is None]
        if not is_partial(unlisted, self._circumstances):
            yield from self._absent()
        if self._designs and not self._usable_design():
            yield Finding.of(RuleId.ADAPTIVE_IGNORED)

    def on_comparison(self) -> Iterator[Finding]:
        """Yield the findings on all the compared cases together."""
        comparison, slack = self.comparison, self._policy.slack
        then, now = comparison.mean_rates
        if now < then:
            drop = (
                f"Over the {count(len(comparison.pairs), 'case')} compared, the pass rate is "
                f"{now:.1%}, was {then:.1%} ({p_value(comparison.suite_p_value)})"
            )
            if comparison.suite_has_dropped(slack):
                look = self._commands.console()
                yield Finding.of(RuleId.SUITE, None, look, drop=drop, new_model=self._new_model())
            elif comparison.suite_p_value <= comparison.level:
                why = f"significant, but within the slack of {slack:g}"
                yield Finding.of(RuleId.EARLY_WARNING, drop=drop, why=why)
            elif comparison.suite_p_value <= 2 * WARNING_P_VALUE:
                why = "an early warning, not yet significant"
                yield Finding.of(RuleId.EARLY_WARNING, drop=drop, why=why)
        if comparison.never_passed:
            yield Finding.of(RuleId.NEVER_PASSED, cases=count(comparison.never_passed, "case"))

    def _new_model(self) -> str:
        """Return a sentence on the change of model since the baseline, if there was one."""
        keys = self.comparison.pairs
        trials = (seen for key in keys for seen in self._verdicts[key].in_build())
        then = most_common(self.baseline.cases[key].model for key in keys)
        now = most_common(seen.evidence.model for seen in trials)
        if then and now and then != now:
            return f" The model {one_line(then, 60)} became {one_line(now, 60)}."
        return ""

    def _absent(self) -> Iterator[Finding]:
        """Yield a finding for each baseline case that did not run, with the likeliest fix."""
        commands = self._commands
        ran = {
            case.key: case
            for case in self._verdicts
            if case.build.attempted and not case.has_stopped_running
        }
        new = [key for key in ran if key not in self.baseline.cases]
        new_by_hash = {ran[key].hash: key for key in new if ran[key].hash}
        deselected = {case for run in self._runs for case in run.deselected or ()}
        absent = {
            key: accepted
            for key, accepted in self.baseline.cases.items()
            if key not in ran and key.id not in deselected
        }
        ids_that_ran = {key.id for key in ran}
        for key, accepted in absent.items():
            advice = f"If it was deleted: {commands.baseline('forget', key.id)}"
            if key.id in ids_that_ran:
                forget = commands.baseline("forget", key.id, options=("--variant", key.variant))
                advice = f"If it is gone from that variant: {forget}"
            elif renamed := new_by_hash.get(accepted.hash):
                advice = f"If it was renamed: {commands.baseline('rename', key.id, renamed.id)}"
            elif len(new) == len(absent) == 1:
                rename = commands.baseline("rename", key.id, new[0].id)
                advice = f"If it was renamed: {rename} ; {advice}"
            yield Finding.of(RuleId.ABSENT, key, then=tally_of(accepted).fraction, advice=advice)
