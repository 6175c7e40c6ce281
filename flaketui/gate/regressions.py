"""The gate's rule for cases that are in the baseline."""

from collections.abc import Iterable, Iterator
from copy import copy
from datetime import date

from flaketui.analysis.causes import most_common
from flaketui.analysis.drops import (
    MIN_TRIALS,
    WARNING_P_VALUE,
    Comparison,
    Pair,
    accepted_for,
    new_judge,
    pair_of,
)
from flaketui.analysis.verdicts import CaseVerdict, Verdicts
from flaketui.gate.build import missing_shards
from flaketui.gate.findings import Circumstances, Finding
from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.policy import Policy
from flaketui.model.results import CaseKey
from flaketui.model.text import one_line
from flaketui.model.trial import Design
from flaketui.model.words import count, p_value


def is_left_to_the_baseline(key: CaseKey, policy: Policy, today: date) -> bool:
    """An invariant or a quarantine ends the matter before the baseline is asked."""
    is_invariant = any(rule.invariant and not rule.checks for rule in policy.rules_for(key.id))
    return not is_invariant and not policy.entry_in_force(key, today)


class BaselineRule:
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
            if (accepted := accepted_for(case, baseline))
            and case.planned.attempted >= MIN_TRIALS
            and not case.trials.not_a_test
            and is_left_to_the_baseline(case.key, policy, circumstances.today)
            and not new_judge(case, accepted)
        )
        self.comparison = Comparison(pairs, policy.false_alarm_rate)

    def without(self, keys: Iterable[CaseKey]) -> "BaselineRule":
        """Return a copy that leaves these cases out of the comparison."""
        fewer = copy(self)
        fewer.comparison = Comparison((), self._policy.false_alarm_rate, self.comparison, keys)
        return fewer

    def _usable_design(self) -> Design | None:
        """A second stage can be tested only against the baseline that chose its cases."""
        [design, *others] = self._designs or [None]
        return design if design and not others and design.baseline == self.baseline.digest else None

    def takes_charge_of(self, case: CaseVerdict) -> bool:
        accepted = accepted_for(case, self.baseline)
        return bool(accepted and (not accepted.passes or case.planned.attempted >= MIN_TRIALS))

    def remark_on(self, case: CaseVerdict) -> str:
        """For a case that it does not take charge of: why not, and the way forward."""
        if accepted_for(case, self.baseline):
            return f"Comparing it with the baseline takes {MIN_TRIALS} planned trials."
        effect = "" if case.build.passes else ", so that it never blocks"
        state = "edited since the baseline" if case.key in self.baseline.cases else "new"
        return (
            f"It is {state}. To accept it{effect}: {self._commands.accept('--case', case.key.id)}"
        )

    def on_case(self, case: CaseVerdict) -> Iterator[Finding]:
        if pair := self.comparison.pairs.get(case.key):
            yield from self._on_pair(pair)
        elif (
            (accepted := accepted_for(case, self.baseline))
            and accepted.passes
            and (judge := new_judge(case, accepted))
        ):
            yield self._judge_changed(case, accepted, judge)

    def _on_pair(self, pair: Pair) -> Iterator[Finding]:
        if not (
            pair.p_value <= WARNING_P_VALUE
            or pair.has_collapsed
            or pair.lacks_second_stage
            or self.comparison.has_dropped(pair)
        ):
            return
        counts = f"{pair.now.fraction}, was {pair.then.fraction}"
        look = self._commands.console(pair.key.id)
        if self.comparison.has_dropped(pair):
            detail = f"{counts}: a significant drop ({p_value(self.comparison.adjusted(pair))})."
            yield Finding("red", "baseline", detail, pair.key, look)
        elif pair.lacks_second_stage:
            yield Finding(
                "undecided",
                "incomplete",
                f"{counts}, and its second stage did not finish.",
                pair.key,
                look,
            )
        elif pair.has_collapsed:
            yield Finding(
                "undecided", "collapse", f"{counts}. {self._to_settle(pair)}", pair.key, look
            )
        else:
            detail = f"{counts}: an early warning, not yet significant among so many cases."
            yield Finding("note", "early_warning", detail, pair.key, look)

    def _to_settle(self, pair: Pair) -> str:
        needed = self.comparison.failures_to_show_collapse(pair.then)
        if needed is None:
            return (
                "The baseline is too thin for any run to settle that: accept one with more trials."
            )
        more = max(1, needed - pair.now.measured)
        return (
            f"{count(more, 'more trial')} would settle it: run the build with "
            f"{pair.now.measured + more}."
        )

    def _judge_changed(self, case: CaseVerdict, accepted: Accepted, judge: str) -> Finding:
        detail = (
            f"{case.planned.fraction} under judge {one_line(judge, 60)}, was {accepted.passes}/"
            f"{accepted.trials} under {one_line(accepted.judge or '', 60)}, so they cannot be "
            f"compared. To try both on these outputs: {self._commands.compare_judges()} ; "
            f"to adopt the new judge: {self._commands.accept('--allow-regression')}"
        )
        return Finding("undecided", "judge_changed", detail, case.key)

    def on_build(self) -> Iterator[Finding]:
        """What does not depend on which cases are compared."""
        is_chosen = self._circumstances.partial or any(run.selection for run in self._runs)
        if not is_chosen and not any(missing_shards(self._runs)):  # which is undecided already
            yield from self._absent()
        if self._designs and not self._usable_design():
            detail = (
                "The adaptive trials were chosen against another baseline, so only planned "
                "trials are tested."
            )
            yield Finding("note", "adaptive_ignored", detail)

    def on_comparison(self) -> Iterator[Finding]:
        yield from self._on_suite()
        if never := self.comparison.never_passed:
            detail = (
                f"{count(never, 'case')} never passed in the baseline either, and so cannot block."
            )
            yield Finding("note", "never_passed", detail)

    def _on_suite(self) -> Iterator[Finding]:
        comparison, slack = self.comparison, self._policy.slack
        then, now = comparison.mean_rates
        if now >= then:
            return
        fell = (
            f"Over the {count(len(comparison.pairs), 'case')} compared, the pass rate is "
            f"{now:.1%}, was {then:.1%} ({p_value(comparison.suite_p_value)})"
        )
        if comparison.suite_has_dropped(slack):
            yield Finding(
                "red",
                "suite",
                f"{fell}: a significant drop.{self._new_model()}",
                look=self._commands.console(),
            )
        elif comparison.suite_p_value <= comparison.level:
            yield Finding(
                "note", "early_warning", f"{fell}: real, but within the slack of {slack:g}."
            )
        elif comparison.suite_p_value <= 2 * WARNING_P_VALUE:
            yield Finding(
                "note", "early_warning", f"{fell}: an early warning, not yet significant."
            )

    def _new_model(self) -> str:
        then = most_common(self.baseline.cases[key].model for key in self.comparison.pairs)
        now = most_common(
            seen.evidence.model
            for key in self.comparison.pairs
            for seen in self._verdicts[key].in_build()
        )
        return (
            f" The model {one_line(then, 60)} became {one_line(now, 60)}."
            if then and now and then != now
            else ""
        )

    def _absent(self) -> Iterator[Finding]:
        ran = {
            case.key: case
            for case in self._verdicts
            if case.build.attempted and not self._verdicts.has_stopped_running(case)
        }
        newcomers = {key: case.hash for key, case in ran.items() if key not in self.baseline.cases}
        by_hash = {content: key for key, content in newcomers.items() if content}
        absent = [key for key in self.baseline.cases if key not in ran]
        ids_that_ran = {key.id for key in ran}
        for key in absent:
            accepted = self.baseline.cases[key]
            heir = by_hash.get(accepted.hash or "")
            fixes = [f"If it was deleted: {self._commands.baseline('forget', key.id)}"]
            if key.id in ids_that_ran:
                fixes = [f"If it is gone from that variant: {self._commands.forget_variant(key)}"]
            elif heir or len(newcomers) == len(absent) == 1:
                rename = self._commands.baseline(
                    "rename", key.id, (heir or next(iter(newcomers))).id
                )
                fixes = [f"If it was renamed: {rename}", *([] if heir else fixes)]
            detail = (
                f"did not run, was {accepted.passes}/{accepted.trials}. If only some cases were "
                "meant to run, give --partial."
            )
            yield Finding("undecided", "absent", f"{detail} {' ; '.join(fixes)}", key)
