"""The gate's rules on what the default branch's history shows: lasting falls, and its breakage."""

from collections.abc import Iterator, Mapping, Sequence

from flaketui.analysis.case_verdict import CaseVerdict, Observation
from flaketui.analysis.change_phrases import span_label
from flaketui.analysis.comparing.drops import Pair
from flaketui.analysis.trends.changes import periods_of
from flaketui.analysis.trends.falls import FEWEST_RUNS, sustained_fall
from flaketui.analysis.trends.on_main import MainBranch, OnMain
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.catalogue import RuleId
from flaketui.gate.findings import Circumstances, Finding
from flaketui.model.case_key import CaseKey
from flaketui.model.history import MainHistory
from flaketui.model.policy import Policy
from flaketui.model.results import FAIL, PLANNED
from flaketui.model.run import Run
from flaketui.model.text import one_line
from flaketui.model.words import count

# A history is tested again with every build, and its alarm stays, so it gets a small share.
_SHARE_OF_FALSE_ALARMS = 0.1
# The findings that say no more than that a case fails.
_INHERITABLE = (
    RuleId.FAILURE,
    RuleId.MIN_PASS_RATE,
    RuleId.FLOOR,
    RuleId.NEW_FAILURE,
    RuleId.UNTESTED_FLOOR,
)


def sustained_drops(
    pairs: Mapping[CaseKey, Pair], verdicts: Verdicts, policy: Policy, circumstances: Circumstances
) -> Iterator[Finding]:
    """Yield a finding for each of the compared cases that has fallen for good."""
    if not verdicts.has_history:
        return
    main, runs = circumstances.main, verdicts.results.runs
    cases = [case for key in pairs if (case := verdicts[key]).outcomes.count(FAIL) >= FEWEST_RUNS]
    for case in cases:
        then, trials = pairs[case.key].then, _trials_on_main(case, main, runs)
        periods = periods_of((seen.step, seen.outcome) for seen in trials)
        level = policy.false_alarm_rate * _SHARE_OF_FALSE_ALARMS / len(cases)
        fall = sustained_fall(periods, then, level)
        if fall is None or (then.rate or 0) - (fall.after.rate or 0) <= policy.slack + 1e-12:
            continue
        run_at = {seen.step: runs[seen.run] for seen in trials}
        finding = Finding.of(
            RuleId.SUSTAINED_DROP,
            case.key,
            circumstances.commands.console(case.key.id),
            now=fall.after.fraction,
            runs=count(fall.runs, "run"),
            branch=f" on {one_line(main.default_branch, 60)}" if main.builds else "",
            before=fall.before.fraction,
            then=then.fraction,
            start=span_label(*map(run_at.__getitem__, fall.steps)),
        )
        yield finding.at("note") if main.is_on_other_branch else finding


def _trials_on_main(case: CaseVerdict, main: MainHistory, runs: Sequence[Run]) -> list[Observation]:
    """Return the planned trials, without those that are known to be of another branch."""

    def is_on_main(seen: Observation) -> bool:
        if seen.step >= case.build_from:
            return not main.is_on_other_branch
        return runs[seen.run].branch in (None, main.default_branch)

    return [seen for seen in case.history() if seen.origin == PLANNED and is_on_main(seen)]


def inherited_failures(
    verdicts: Verdicts, policy: Policy, main: MainBranch
) -> dict[CaseKey, OnMain]:
    """Return the cases that `excuse_inherited` excuses."""
    return {
        case.key: status
        for case in verdicts.troubled()
        if not case.trials.not_a_test
        and not any(rule.invariant and not rule.checks for rule in policy.rules_for(case.key.id))
        and (status := main.status_of(case))
        and status.is_inherited
    }


def excuse(case: CaseVerdict, status: OnMain, findings: list[Finding]) -> list[Finding]:
    """Put a note in place of the findings that only repeat the default branch's breakage."""
    if any(each.rule in (RuleId.INVARIANT, RuleId.QUARANTINED) for each in findings):
        return findings
    note = Finding.of(RuleId.INHERITED, case.key, now=case.build.fraction, status=status.phrase)
    return [*(each for each in findings if each.rule not in _INHERITABLE), note]


def with_graver(findings: list[Finding], others: list[Finding]) -> list[Finding]:
    """Add those of the `others` that are more than notes, and whose rules are not there yet."""
    known = {(each.rule, each.level) for each in findings}
    graver = [each for each in others if each.level != "note"]
    if new := [each for each in graver if (each.rule, each.level) not in known]:
        return [*new, *(each for each in findings if each.rule is not RuleId.QUARANTINED)]
    return findings
