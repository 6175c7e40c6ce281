"""Says in a few words why a ruling has its colour."""

from collections import Counter
from functools import lru_cache

from flaketui.analysis.stats.tally import Verdict
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.cases import verdict_on_build
from flaketui.gate.catalogue import RuleId
from flaketui.gate.ruling import Ruling
from flaketui.model.case_key import CaseKey
from flaketui.model.text import one_line
from flaketui.model.words import count


def build_name(ruling: Ruling) -> str:
    """Say which of the results are the build, where some are not."""
    verdicts = ruling.verdicts
    if not (verdicts.timeline.builds and verdicts.has_history):
        return "this build"
    runs = map(verdicts.results.runs.__getitem__, verdicts.timeline.builds.runs)
    commit, *others = {run.commit for run in runs} or [None]
    return f"commit {one_line(commit[:8])}" if commit and not others else "the latest build"


def ruling_reason(ruling: Ruling) -> str:
    """Say in a few words why the ruling has its colour."""
    if ruling.colour == "undecided":
        return _why_undecided(ruling)
    if ruling.colour == "red":
        return _why_red(ruling)
    failing = [case.key for case in ruling.verdicts.troubled() if case.build.failures]
    excuses = Counter(filter(None, map(ruling.excuses, failing)))
    parts = [f"{cases:,} {excuse}" for excuse, cases in excuses.items()]
    if tolerated := len(failing) - excuses.total():
        parts.append(f"{tolerated:,} {tolerance(ruling)}")
    green = f"nothing failed in {build_name(ruling)}"
    if parts:
        green = f"failures excused: {', '.join(parts)}"
    errors = sum(case.build.errors for case in ruling.verdicts.troubled())
    return f"{green}; {count(errors, 'trial')} errored" if errors else green


def tolerance(ruling: Ruling) -> str:
    """Name what lets a failure through outside the quarantine."""
    keys, rules = ("min_pass_rate", "min_mean_pass_rate"), ruling.policy.rules
    by = [key for key in keys if any(getattr(rule, key) is not None for rule in rules)]
    by += ["the baseline"] * bool(ruling.comparison)
    return f"within {' or '.join(by)}"


def _why_undecided(ruling: Ruling) -> str:
    doubts = Counter(finding.rule for finding in ruling.findings if finding.level == "undecided")
    parts = (
        rule.headline.format(cases=count(times, "case"), files=count(times, "file"))
        for rule, times in doubts.items()
    )
    return ", ".join(parts)


@lru_cache(maxsize=1)
def _verdicts_on_build(verdicts: Verdicts, trials: int) -> dict[CaseKey, Verdict]:
    """Cached until there are more `trials`, because every edit in the console asks again."""
    return {case.key: verdict_on_build(case) for case in verdicts.troubled()}


def _why_red(ruling: Ruling) -> str:
    verdicts = ruling.verdicts
    on_build = _verdicts_on_build(verdicts, verdicts.results.trials)
    kinds = Counter(rule.headline or on_build[key] for key, rule in ruling.reds.items())
    in_order = (*(rule.headline for rule in RuleId), "broken", "flaky")
    whole = dict.fromkeys(each.rule.headline for each in ruling.on_build if each.level == "red")
    parts = [*whole, *(f"{kinds[kind]:,} {kind}" for kind in in_order if kinds[kind])]
    return ", ".join(parts) + (" not quarantined" if kinds["broken"] or kinds["flaky"] else "")
