"""The sentences and signs that the console and the reports share."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.change_phrases import describe_change
from flaketui.analysis.comparing.drops import RERUN_SIGNIFICANCE, tally_of
from flaketui.analysis.explaining.causes import Cause
from flaketui.analysis.grouping.outputs import check_tallies, failed_checks, message_groups
from flaketui.analysis.stats.exact import p_of_drop
from flaketui.analysis.stats.intervals import passes_to_show
from flaketui.analysis.stats.tally import Summary, Tally, Verdict, summarise
from flaketui.gate.cases import verdict_on_build
from flaketui.gate.entries import Standing
from flaketui.gate.ruling import Ruling
from flaketui.model.text import one_line
from flaketui.model.words import at_least, count, interval, p_value, percent

GLYPHS: dict[Verdict, str] = {
    "broken": "✗",
    "flaky": "~",
    "stable": "✓",
    "unmeasured": "?",
    "skipped": "-",
}
LEVEL_SIGNS = {"red": "✗", "undecided": "?", "note": "·"}
SHOWN_VERDICTS: tuple[Verdict, ...] = ("broken", "flaky", "unmeasured", "stable")
_CONVINCING_RATE = 0.95


def glyph(case: CaseVerdict, ruling: Ruling) -> str:
    """Return the sign that stands before a case in a list."""
    is_quarantined = ruling.policy.entry_in_force(case.key, ruling.circumstances.today)
    if is_quarantined and not ruling.blames(case.key):
        return "Q"
    if case.verdict == "flaky" and not case.tally.failures:
        return "!"
    return GLYPHS[case.verdict]


def interval_bar(tally: Tally, width: int = 10) -> str:
    """Draw the interval on a scale from 0% to 100%, with a dot at the observed rate."""
    cells = ["╌"] * width
    if tally.rate is not None:
        shares = (*tally.interval, tally.rate)
        low, high, point = (min(width - 1, int(share * width)) for share in shares)
        cells[low : high + 1] = "━" * (high + 1 - low)
        cells[point] = "●"
    return "".join(cells)


def interval_text(tally: Tally) -> str:
    return interval(*tally.interval) if tally.measured else "–"


def case_interval(case: CaseVerdict) -> str:
    """Return the interval, marked ≈ after a change because the data chose where to split."""
    return ("≈" if case.since and case.tally.measured else "") + interval_text(case.tally)


def details(case: CaseVerdict, ruling: Ruling) -> str:
    """Return the remarks on a case in a table: its last change, its baseline and how it fails."""
    accepted = ruling.accepted(case)
    was = f"baseline {accepted.fraction}" if accepted else ""
    remarks = on_main(case, ruling), describe_change(case), was, failure_summary(case)
    return "; ".join(filter(None, remarks))


def on_main(case: CaseVerdict, ruling: Ruling) -> str:
    """Say whether a failure in this build is new, or what the default branch knows of it."""
    status = ruling.on_main(case) if case.build.failures else None
    return status.phrase if status else ""


def cause_name(cause: Cause) -> str:
    """Name a cause for people. "sampling" would claim one where none was found."""
    return "unknown" if cause.name == "sampling" else cause.name


def cause_heading(cause: Cause) -> str:
    """Return what goes before a cause's explanation, unless that says that none is known."""
    return "" if cause.name == "sampling" else f"Cause: {cause.name}. "


def scope(summary: Summary) -> str:
    """Return a phrase such as "20 cases × 10 trials"."""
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
    parts = [
        f"{summary.verdicts[verdict]:,} {verdict}"
        for verdict in SHOWN_VERDICTS
        if summary.verdicts[verdict] or verdict != "unmeasured"
    ]
    if skipped := summary.verdicts["skipped"]:
        parts.append(f"{skipped:,} only skipped")
    return ", ".join(parts)


def stable_evidence(passes: int) -> str:
    """Say what so many passes without a failure show about the true rate."""
    tally = Tally(passes)
    bound = f"{tally.fraction} means {at_least(tally.interval[0])}"
    needed = passes_to_show(_CONVINCING_RATE)
    if passes >= needed:
        return bound
    return f"{bound}; showing {percent(_CONVINCING_RATE)} takes {needed} passes"


def limits_of_sample(cases: Iterable[CaseVerdict], summary: Summary) -> list[str]:
    """Say what the sample cannot show, going by the cases with the fewest trials."""
    fewest: dict[Verdict, int] = {}
    changed = 0
    for case in cases:
        changed += case.since is not None
        verdict, measured = case.verdict, case.tally.measured
        if measured <= fewest.get(verdict, measured):
            fewest[verdict] = measured
    parts = []
    if "stable" in fewest:
        parts.append(f"Stable is not certain: {stable_evidence(fewest['stable'])}.")
    if "broken" in fewest:
        tally = Tally(0, fewest["broken"])
        bound = f"leaves room for a true rate of up to {percent(tally.interval[1])}"
        parts.append(f"Broken is not certain: {tally.fraction} {bound}.")
    if changed:
        parts.append(
            f"The counts of {count(changed, 'case')} start where the pass rate last changed. "
            "--pooled counts every trial."
        )
    elif summary.runs_per_case == 1:
        parts.append("One trial cannot show flakiness: load several runs together.")
    return parts


def k_table(summary: Summary) -> list[list[str]]:
    """Return pass^k and pass@k for each k, or nothing if some case has only one trial."""
    if len(summary.pass_hat_k) < 2:
        return []
    return [
        ["k", *map(str, summary.pass_hat_k)],
        ["pass^k (all pass)", *(f"{share:.3f}" for share in summary.pass_hat_k.values())],
        ["pass@k (any passes)", *(f"{share:.3f}" for share in summary.pass_at_k.values())],
    ]


def verdict_sentence(tally: Tally, *, is_approximate: bool = False) -> str:
    """Give the verdict and its evidence. Trials since a change give an approximate interval."""
    if tally.verdict == "skipped":
        return "Only skipped."
    if tally.verdict == "unmeasured":
        return f"Unmeasured: {count(tally.errors, 'trial')} errored, and none passed or failed."
    if tally.verdict == "stable":
        return f"Stable: {stable_evidence(tally.passes)}."
    interval = f"about {interval_text(tally)}" if is_approximate else interval_text(tally)
    rate = f"{tally.verdict.capitalize()}: {tally.fraction}, true rate {interval}."
    errors = count(tally.errors, "more trial")
    return f"{rate} {errors} errored, which that rate leaves out." if tally.errors else rate


def failure_summary(case: CaseVerdict) -> str:
    """Name the failing checks, or else give the most common message."""
    failed = failed_checks(check_tallies(case))
    parts = [f"{one_line(name, 40)} ×{times}" for name, times in failed.items()]
    if not parts and (groups := message_groups(case)):
        parts.append(first_line(groups[0].message, 70))
    if case.tally.errors:
        parts.insert(0, count(case.tally.errors, "error"))
    return ", ".join(parts)


def first_line(message: str, limit: int = 200) -> str:
    return one_line(message[: limit * 10].strip().partition("\n")[0].rstrip(), limit)


def time_left(standing: Standing) -> str:
    days = standing.days_left
    if days < 0:
        return f"expired {count(-days, 'day')} ago"
    return f"{count(days, 'day')} left" if days else "last day"


def then_and_now(standing: Standing) -> str:
    """Return an entry's counts when it was added, and its worst case's counts now."""
    entry = standing.entry
    now = standing.cases[0].tally.fraction if standing.cases else "?"
    if entry.passes is None or entry.trials is None:  # It was written by hand.
        return f"now {now}"
    return f"{entry.passes}/{entry.trials} → {now}"


def reruns_sentence(case: CaseVerdict, ruling: Ruling) -> str:
    """Describe the reruns. They are a fresh sample, so they are tested by themselves."""
    reruns = case.reruns
    text = f"Reruns: {reruns.fraction} ({interval_text(reruns)})"
    if reruns.errors:
        text += f", {reruns.errors} errored"
    before = case.since.before if case.since else None
    if accepted := ruling.accepted(case):
        before = tally_of(accepted)
    if before and reruns.measured:
        chance = p_of_drop(before, reruns)
        drop = "a real drop" if chance <= RERUN_SIGNIFICANCE else "no clear drop"
        text += f", {drop} from {before.fraction} ({p_value(chance)})"
    return f"{text}. The ruling rests on the build's {case.build.fraction}."
