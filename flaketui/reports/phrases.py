"""The sentences and signs that the console and the reports share."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from flaketui.analysis.causes import describe_change
from flaketui.analysis.grouping.outputs import check_tallies, failed_checks, message_groups
from flaketui.analysis.stats.intervals import passes_to_show
from flaketui.analysis.stats.tally import Summary, Tally, Verdict, summarise
from flaketui.analysis.verdicts import CaseVerdict, Verdicts
from flaketui.gate.cases import verdict_on_build
from flaketui.gate.entries import Standing
from flaketui.gate.ruling import Ruling
from flaketui.model.results import CaseKey
from flaketui.model.text import one_line
from flaketui.model.words import at_least, count, interval, percent

GLYPHS: dict[Verdict, str] = {
    "broken": "✗",
    "flaky": "~",
    "stable": "✓",
    "unmeasured": "?",
    "skipped": "-",
}
LEVEL_SIGNS = {"red": "✗", "undecided": "?", "note": "·"}
SHOWN_VERDICTS: tuple[Verdict, ...] = ("broken", "flaky", "unmeasured", "stable")
K_TABLE_TITLE = "Of k trials of one case, as observed and averaged over cases"
_CONVINCING_RATE = 0.95
_BLAME = {
    "invariant": "against an invariant",
    "not_a_test": "outside any test",
    "floor": "under a quarantine floor",
    "baseline": "worse than the baseline",
    "min_pass_rate": "under min_pass_rate",
}
_DOUBTS = {
    "unreadable": "{2} not read",
    "no_report": "a path holds no report",
    "no_trials": "nothing passed or failed",
    "empty_run": "the newest run is empty",
    "incomplete": "results are incomplete",
    "replayed": "results were replayed from a cache",
    "missing_shard": "a shard is missing",
    "max_error_rate": "too many trials errored",
    "expect": "an expected variant is absent",
    "runner_exit": "the runner's exit is unexplained",
    "mostly_errored": "{1} mostly errored",
    "invariant_skipped": "{1} under an invariant skipped",
    "absent": "{1} of the baseline did not run",
    "collapse": "{1} may have collapsed",
    "unrecorded": "{1} made a tool call that has no recording",
    "unknown_check": "an invariant names a check that never ran",
    "judge_changed": "{1} had another judge (see `flaketui judge compare`)",
}


def glyph(case: CaseVerdict, ruling: Ruling) -> str:
    if ruling.policy.entry_in_force(case.key, ruling.circumstances.today) and not ruling.blames(
        case.key
    ):
        return "Q"
    if case.verdict == "flaky" and not case.tally.failures:
        return "!"
    return GLYPHS[case.verdict]


def interval_bar(tally: Tally, width: int = 10) -> str:
    """From 0% to 100%: the interval, and the observed rate inside it."""
    if tally.rate is None:
        return "╌" * width
    low, point, high = (
        min(width - 1, int(share * width))
        for share in (tally.interval[0], tally.rate, tally.interval[1])
    )
    return "".join("●" if i == point else "━" if low <= i <= high else "╌" for i in range(width))


def interval_text(tally: Tally) -> str:
    return interval(*tally.interval) if tally.measured else "–"


def case_interval(case: CaseVerdict) -> str:
    """After a change it is approximate, because the data chose where to split."""
    return ("≈" if case.since and case.tally.measured else "") + interval_text(case.tally)


def details(case: CaseVerdict, ruling: Ruling) -> str:
    accepted = ruling.accepted(case)
    was = f"baseline {accepted.passes}/{accepted.trials}" if accepted else ""
    return "; ".join(filter(None, (describe_change(case), was, failure_summary(case))))


def build_name(ruling: Ruling) -> str:
    timeline = ruling.verdicts.timeline
    if timeline.commit and ruling.verdicts.has_history:
        return f"commit {one_line(timeline.commit[:8])}"
    return (
        "the latest run"
        if timeline.build_from is None and ruling.verdicts.has_history
        else "this build"
    )


def scope(summary: Summary) -> str:
    cases = count(summary.cases, "case")
    if summary.runs_per_case:
        return f"{cases} × {count(summary.runs_per_case, 'trial')}"
    return f"{cases}, {count(summary.trials.attempted, 'trial')}"


def about_the_build(ruling: Ruling) -> str:
    cases = [case for case in ruling.verdicts if any(case.build)]
    summary = summarise(case.build for case in cases)
    counts = verdict_counts(replace(summary, verdicts=Counter(map(verdict_on_build, cases))))
    return f"{scope(summary)}: {counts}"


def verdict_counts(summary: Summary) -> str:
    said = [
        f"{summary.verdicts[verdict]:,} {verdict}"
        for verdict in SHOWN_VERDICTS
        if summary.verdicts[verdict] or verdict != "unmeasured"
    ]
    if skipped := summary.verdicts["skipped"]:
        said.append(f"{skipped:,} only skipped")
    return ", ".join(said)


def stable_evidence(passes: int) -> str:
    tally = Tally(passes)
    said = f"{tally.fraction} means {at_least(tally.interval[0])}"
    needed = passes_to_show(_CONVINCING_RATE)
    return (
        said if passes >= needed else f"{said}; showing {percent(_CONVINCING_RATE)} takes {needed}"
    )


def limits_of_sample(cases: Iterable[CaseVerdict], summary: Summary) -> list[str]:
    """What these trials cannot show, going by the stable and the broken case with fewest."""
    fewest: dict[Verdict, int] = {}
    changed = 0
    for case in cases:
        changed += case.since is not None
        verdict, measured = case.verdict, case.tally.measured
        if measured <= fewest.get(verdict, measured):
            fewest[verdict] = measured
    said = []
    if "stable" in fewest:
        said.append(f"Stable is not certain: {stable_evidence(fewest['stable'])}.")
    if "broken" in fewest:
        tally = Tally(0, fewest["broken"])
        said.append(
            f"Broken is not either: {tally.fraction}"
            if said
            else f"Broken is not certain: {tally.fraction}"
        )
        said[-1] += f" leaves room for a true rate of up to {percent(tally.interval[1])}."
    if changed:
        said.append(
            f"The counts of {count(changed, 'case')} start at the last change; --pooled counts all."
        )
    elif summary.runs_per_case == 1:
        said.append("One trial cannot show flakiness: load several runs together.")
    return said


def k_table(summary: Summary) -> list[list[str]]:
    return [
        ["k", *map(str, summary.pass_hat_k)],
        ["pass^k (all pass)", *(f"{share:.3f}" for share in summary.pass_hat_k.values())],
        ["pass@k (any passes)", *(f"{share:.3f}" for share in summary.pass_at_k.values())],
    ]


def verdict_sentence(tally: Tally) -> str:
    errors = count(tally.errors, "trial")
    if not tally.measured:
        return (
            f"Unmeasured: {errors} errored, and none passed or failed."
            if tally.errors
            else "Only skipped."
        )
    if tally.verdict == "stable":
        return f"Stable: {stable_evidence(tally.passes)}."
    said = f"{tally.verdict.capitalize()}: {tally.fraction}, true rate {interval_text(tally)}."
    more = count(tally.errors, "more trial")
    return f"{said} {more} errored, outside that rate." if tally.errors else said


def failure_summary(case: CaseVerdict) -> str:
    """The failing checks, or else the most common message."""
    failed = failed_checks(check_tallies(case))
    said = [f"{one_line(name, 40)} ×{times}" for name, times in failed.items()]
    if not said and (groups := message_groups(case)):
        said.append(first_line(groups[0].example.message or "", 70))
    if case.tally.errors:
        said.insert(0, count(case.tally.errors, "error"))
    return ", ".join(said)


def first_line(message: str, limit: int = 200) -> str:
    return one_line(message[: limit * 10].strip().partition("\n")[0].rstrip(), limit)


def ruling_reason(ruling: Ruling) -> str:
    """Why the ruling is what it is, in a few words."""
    if ruling.colour == "undecided":
        return _grounds_for_doubt(ruling)
    if ruling.colour == "red":
        return _grounds_for_red(ruling)
    failing = [case.key for case in ruling.verdicts.troubled() if case.build.failures]
    excused = sum(map(ruling.excuses, failing))
    said = [f"{excused:,} quarantined"] if excused else []
    if tolerated := len(failing) - excused:
        said.append(f"{tolerated:,} {tolerance(ruling)}")
    green = (
        f"failures excused: {', '.join(said)}"
        if said
        else f"nothing failed in {build_name(ruling)}"
    )
    errors = sum(case.build.errors for case in ruling.verdicts.troubled())
    return f"{green}; {count(errors, 'trial')} errored" if errors else green


def tolerance(ruling: Ruling) -> str:
    has_rates = any(rule.min_pass_rate is not None for rule in ruling.policy.rules)
    by = ["min_pass_rate"] * has_rates + ["the baseline"] * bool(ruling.comparison)
    return f"within {' or '.join(by)}"


def _grounds_for_doubt(ruling: Ruling) -> str:
    doubts = Counter(finding.rule for finding in ruling.findings if finding.level == "undecided")
    said = (
        _DOUBTS[rule].format(times, count(times, "case"), count(times, "file"))
        for rule, times in doubts.items()
    )
    return ", ".join(said)


@lru_cache(maxsize=1)
def _verdicts_on_build(verdicts: Verdicts, trials: int) -> dict[CaseKey, Verdict]:
    """Kept until there are more `trials`, because every edit in the console asks again."""
    return {case.key: verdict_on_build(case) for case in verdicts.troubled()}


def _grounds_for_red(ruling: Ruling) -> str:
    verdicts = ruling.verdicts
    on_build = _verdicts_on_build(verdicts, verdicts.results.trials)
    kinds = Counter(_BLAME.get(rule) or on_build[key] for key, rule in ruling.reds.items())
    said = [
        f"{kinds[kind]:,} {kind}" for kind in (*_BLAME.values(), "broken", "flaky") if kinds[kind]
    ]
    if any(finding.level == "red" for finding in ruling.on_build):
        said.insert(0, "the suite dropped")
    return ", ".join(said) + (" not quarantined" if kinds["broken"] or kinds["flaky"] else "")


def time_left(standing: Standing) -> str:
    days = standing.days_left
    if days < 0:
        return f"expired {count(-days, 'day')} ago"
    return f"{count(days, 'day')} left" if days else "last day"


def then_and_now(standing: Standing) -> str:
    entry = standing.entry
    then = "?" if entry.passes is None or entry.trials is None else f"{entry.passes}/{entry.trials}"
    return f"{then} → {standing.cases[0].tally.fraction if standing.cases else '?'}"
