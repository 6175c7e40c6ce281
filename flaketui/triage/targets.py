"""Which cases a new quarantine entry is for, and the reasons not to make it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from flaketui.analysis.case_verdict import CaseVerdict, worst_first
from flaketui.analysis.change_phrases import has_fallen
from flaketui.analysis.comparing.drops import tally_of
from flaketui.analysis.stats.exact import p_of_drop
from flaketui.analysis.stats.tally import Tally
from flaketui.gate.catalogue import RuleId
from flaketui.gate.ruling import Ruling
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError, did_you_mean
from flaketui.model.words import count, some_of
from flaketui.workspace import Workspace

_TRIALS_TO_CALL_BROKEN = 10
_LONGEST_VARIANTS = 30


@dataclass(frozen=True)
class Target:
    """One case id to quarantine, and where."""

    id: str
    variants: tuple[str, ...]  # none stands for all
    cases: list[CaseVerdict]  # the evidence, worst first

    @property
    def label(self) -> str:
        variants = ", ".join(filter(None, self.variants))
        if len(self.variants) > 1 and len(variants) > _LONGEST_VARIANTS:
            variants = count(len(self.variants), "job")  # They would push out the test's own name.
        return CaseKey(self.id, variants).label

    @property
    def suites(self) -> list[str]:
        return sorted({case.key.suite for case in self.cases} - {""})

    @property
    def evidence(self) -> Tally:
        """The trials of the worst variant, since the floor has to hold for each."""
        return self.cases[0].tally if self.cases else Tally()

    @property
    def never_passed(self) -> bool:
        return any(case.tally.attempted and not case.tally.passes for case in self.cases)

    @property
    def is_thin(self) -> bool:
        """Whether there are too few trials to tell broken from flaky."""
        return self.evidence.measured < _TRIALS_TO_CALL_BROKEN


def named_target(ruling: Ruling, case: str, variants: Sequence[str] = ()) -> Target:
    """Return the target for an id: where it failed, or the named variants of those suites."""
    known = worst_first(ruling.verdicts.variants_of(case))
    if variants:
        known = [each for each in known if each.key.variant in variants]
    failed = [each for each in known if each.tally.failures]
    failed = failed or [each for each in known if each.tally.errors]
    if failed:
        suites = {each.key.suite for each in failed}
        known = [each for each in known if each.key.suite in suites]
    if variants or not failed:
        case = ruling.policy.entry_id(known[0].key.id if known else case)
        return Target(case, tuple(variants), known)
    return _target_of(failed, ruling)


def chosen_targets(ruling: Ruling, keys: Iterable[CaseKey]) -> list[Target]:
    """Return a target for each id, which covers just these keys."""
    by_id: dict[str, list[CaseVerdict]] = {}
    for key in keys:
        by_id.setdefault(key.id, []).append(ruling.verdicts[key])
    return [_target_of(worst_first(cases), ruling) for cases in by_id.values()]


def _target_of(cases: list[CaseVerdict], ruling: Ruling) -> Target:
    case = ruling.policy.entry_id(cases[0].key.id)
    has_variants = any(each.key.variant for each in ruling.verdicts.variants_of(case))
    variants = sorted({each.key.variant for each in cases}) if has_variants else []
    return Target(case, tuple(variants), cases)


def case_named(name: str, workspace: Workspace) -> str:
    """Return the id of the case that the user means. A short name will do, if it is unique."""
    results = workspace.loaded.results
    if not results.keys_of(name):
        ids = {key.id for key in results.cases if key.id.endswith(f"::{name}")}
        if len(ids) == 1:
            return ids.pop()
    require_case(name, workspace)
    return name


def require_case(case: str, workspace: Workspace, variants: Sequence[str] = ()) -> None:
    """Raise if the results lack a case, or one of these variants of it."""
    label, file = CaseKey(case).label, some_of(workspace.paths)
    known = [each.key.variant for each in workspace.ruling.verdicts.variants_of(case)]
    if not known:
        ids = [key.id for key in workspace.loaded.results.cases]
        name = "::" + case.rpartition("::")[2]
        same_name = [each for each in ids if each.endswith(name) or f"{name}[" in each]
        fix = did_you_mean(case, ids, "`flaketui report` lists the ids.")
        fix = f'Did you mean "{same_name[0]}"?' if same_name else fix
        raise FlaketuiError(f"there is no case {label}", fix, file=file)
    for variant in variants:
        if variant not in known:
            fix = f"It has: {some_of(known, 10)}." if any(known) else "Leave out --variant."
            raise FlaketuiError(f'{label} has no variant "{variant}"', fix, file=file)


def obstacle(target: Target, ruling: Ruling) -> str | None:
    """Say why a quarantine would excuse nothing, if that is so."""
    if any(case.trials.not_a_test for case in target.cases):
        return f"{target.label} is a collection, build or hook failure, not a test"
    for rule in ruling.policy.rules_for(target.id):
        if rule.invariant and not rule.checks:
            return f'{target.label} is under the invariant "{rule.name}", which nothing excuses'
    return None


class RateDrop(NamedTuple):
    """A case's drop in pass rate."""

    key: CaseKey
    phrase: str


def doubtful_targets(targets: Iterable[Target], ruling: Ruling) -> list[Target]:
    """Return those that never passed or have regressed, and so take the user's consent."""
    return [each for each in targets if each.never_passed or regression(each, ruling)]


def regression(target: Target, ruling: Ruling) -> RateDrop | None:
    """Return the target's significant fall from the baseline or in its history, if it has one."""
    for case in target.cases:
        accepted, before = ruling.accepted(case), None
        if case.since and case.since.is_significant and has_fallen(case):
            before = case.since.before
        elif accepted and case.tally.measured:
            # The gate may see a drop in this build that the history's trials would dilute.
            is_red = any(each.rule is RuleId.BASELINE for each in ruling.on_cases.get(case.key, ()))
            chance = p_of_drop(tally_of(accepted), case.tally)
            if is_red or chance <= ruling.policy.false_alarm_rate:
                before = tally_of(accepted)
        if before:
            return RateDrop(case.key, f"fell from {before.fraction} to {case.tally.fraction}")
    return None


def require_noise(target: Target, ruling: Ruling, *, broken: bool, regressed: bool) -> None:
    """Raise if the target never passed or has regressed, unless the user has allowed that."""
    fall = None if regressed else regression(target, ruling)
    if target.never_passed and not broken:
        problem = f"{target.label} did not pass ({target.evidence.fraction}), so it may be a bug"
        first = "Run more trials to tell, or" if target.is_thin else "Fix it, or"
        flags = "--broken and --allow-regression" if fall else "--broken"
        raise FlaketuiError(problem, f"{first} add {flags} to quarantine it with a floor of 0.")
    if fall:
        fix = "Fix it, or add --allow-regression if the lower rate is to be excused."
        problem = f"{fall.key.label} {fall.phrase}, which is a regression, not noise"
        raise FlaketuiError(problem, fix)
