"""Finds what the failures of several cases have in common, where that is significant."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from statistics import NormalDist, median
from typing import NamedTuple

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.change_phrases import has_fallen, run_label
from flaketui.analysis.explaining.routes import suspect_of
from flaketui.analysis.grouping.outputs import check_tallies
from flaketui.analysis.stats.exact import p_of_drop
from flaketui.analysis.stats.intervals import chance_of_at_most, chi_squared_tail
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.trends.builds import UNDATED
from flaketui.analysis.verdicts import Verdicts
from flaketui.model.case_key import CaseKey
from flaketui.model.results import ERROR, FAIL, MANUAL, PASS
from flaketui.model.run import Run
from flaketui.model.text import one_line
from flaketui.model.words import count, percent, some_of

SIGNIFICANCE = 0.01
_SEVERAL, _MANY = 3, 5
_RARE = 0.2
_NEGLIGIBLE_RATE = 0.01
_MUCH_MORE = 1.5
_NOTICEABLE_SECONDS = 0.1


class Pattern(NamedTuple):
    """Something that several failures share, with a sentence that explains it."""

    name: str
    message: str
    cases: list[CaseKey]
    is_past: bool = False  # it is about earlier builds, and says nothing about the latest


def patterns_in(verdicts: Verdicts) -> list[Pattern]:
    """Return every significant pattern. docs/explanation/statistics.md lists the tests."""
    cases = [case for case in verdicts if case.tally.attempted]
    if not any(case.tally.failures or case.tally.errors or case.since for case in cases):
        return []
    measured = [case for case in cases if case.tally.measured]
    return [
        *_edge_cases(measured),
        *_under_constrained(measured),
        *(_truncation(measured) if verdicts.results.has_truncated_answers else ()),
        *_slow_answers(measured),
        *_long_inputs(measured),
        *_one_date(measured, verdicts.results.runs),
        *_outages(cases, verdicts.results.runs, verdicts.runs_in_build()),
    ]


def _keys(cases: Iterable[CaseVerdict]) -> list[CaseKey]:
    return [case.key for case in cases]


def _chance_of_at_least(events: int, trials: int, rate: float) -> float:
    return chance_of_at_most(trials - events, trials, 1 - rate)


def _edge_cases(cases: Sequence[CaseVerdict]) -> Iterator[Pattern]:
    """Find a few cases that fail rarely, but more often than the others."""
    passing = [case for case in cases if case.tally.passes]
    whole = Tally.total(case.tally for case in passing)
    found = []
    for case in passing:
        tally = case.tally
        rest = Tally(whole.passes - tally.passes, whole.failures - tally.failures)
        is_rare = 0 < tally.failures <= _RARE * tally.measured
        if is_rare and p_of_drop(rest, tally) * len(passing) <= SIGNIFICANCE:
            suspect = suspect_of(case)
            if not (suspect and suspect.is_significant):  # which would be a better explanation
                found.append(case)
    if 0 < len(found) < _MANY:
        names = some_of([f"{case.key.label} ({case.tally.fraction})" for case in found], _MANY)
        message = (
            f"Rare failures that the other cases do not share: {names}. They may show an edge "
            "case, so study them before you quarantine them."
        )
        yield Pattern("edge_case", message, _keys(found))


def _under_constrained(cases: Sequence[CaseVerdict]) -> Iterator[Pattern]:
    """Find a check that fails at about the same rate in many cases."""
    flaky = [case for case in cases if case.tally.passes and case.tally.failures]
    failing = Counter(
        name for case in flaky for name, tally in check_tallies(case).items() if tally.failures
    )
    if max(failing.values(), default=0) < _MANY:
        return
    checked = {case.key: check_tallies(case) for case in cases}
    for name in (name for name, times in failing.items() if times >= _MANY):
        # A case that never passes the check has a defect of its own.
        tallies = {
            key: each[name] for key, each in checked.items() if name in each and each[name].passes
        }
        whole = Tally.total(tallies.values())
        rate = whole.failures / whole.measured
        chance = _chance_of_at_least(whole.failures, whole.measured, _NEGLIGIBLE_RATE)
        if not rate or chance * len(failing) > SIGNIFICANCE:
            continue
        chi_squared = sum(
            (each.failures - rate * each.measured) ** 2 / (each.measured * rate * (1 - rate))
            for each in tallies.values()
        )
        if chi_squared_tail(chi_squared, len(tallies) - 1) > SIGNIFICANCE:
            message = (
                f"Check {one_line(name, 60)} fails in {percent(rate)} of trials, about evenly "
                f"over {count(len(tallies), 'case')}. The prompt may not ask for what that check "
                "wants."
            )
            affected = [key for key, each in tallies.items() if each.failures]
            yield Pattern("under_constrained", message, affected)


def _truncation(cases: Sequence[CaseVerdict]) -> Iterator[Pattern]:
    cut = [
        case for case in cases if any(each.truncated for each in case.trials.distinct_evidence())
    ]
    short = Tally.of(
        seen.outcome for case in cut for seen in case.observations() if seen.evidence.truncated
    )
    if not short.failures:
        return
    whole = Tally.total(case.tally for case in cases)
    rest = Tally(whole.passes - short.passes, whole.failures - short.failures)
    if p_of_drop(rest, short) <= SIGNIFICANCE:
        message = (
            f"Answers that were cut short passed {short.fraction}, and the others "
            f"{rest.fraction}. Raise the token limit."
        )
        yield Pattern("truncation", message, _keys(case for case in cut if case.tally.failures))


def _slow_answers(cases: Sequence[CaseVerdict]) -> Iterator[Pattern]:
    """Compare durations within each case, since slow cases may simply be the hard ones."""
    times = {}
    for case in cases:
        if case.tally.passes and case.tally.failures:
            failed, passed = case.durations_of(FAIL), case.durations_of(PASS)
            if failed and passed:
                times[case.key] = array("f", failed), array("f", passed)  # an eighth of a list
    if not times or _p_of_higher(times.values()) > SIGNIFICANCE:
        return
    slow, quick = (median(median(pair[side]) for pair in times.values()) for side in (0, 1))
    if slow >= max(_MUCH_MORE * quick, quick + _NOTICEABLE_SECONDS):
        message = (
            f"Failures take {slow:.2g} s where passes of the same cases take {quick:.2g} s. That "
            "points to load or a timeout."
        )
        yield Pattern("slow_answers", message, list(times))


def _long_inputs(cases: Sequence[CaseVerdict]) -> Iterator[Pattern]:
    """Compare input lengths across cases, since the trials of one case share its input."""
    lengths = {case.key: case.trials.usage_at(0, "input_tokens") for case in cases}
    failing = [case for case in cases if case.tally.failures and lengths[case.key]]
    long = [lengths[case.key] or 0 for case in failing]
    short = [length for case in cases if not case.tally.failures and (length := lengths[case.key])]
    is_much_longer = long and short and median(long) >= _MUCH_MORE * median(short)
    if is_much_longer and _p_of_higher([(long, short)]) <= SIGNIFICANCE:
        message = (
            f"Cases that fail have inputs of about {median(long):,.0f} tokens, and the others "
            f"{median(short):,.0f}. Shorten or split the input."
        )
        yield Pattern("long_inputs", message, _keys(failing))


def _p_of_higher(strata: Iterable[tuple[Sequence[float], Sequence[float]]]) -> float:
    """A stratified rank-sum test. It ignores ties in the variance, which makes it cautious."""
    excess = variance = 0.0
    for high, low in strata:
        ordered = sorted(low)
        wins = sum(bisect_left(ordered, each) + bisect_right(ordered, each) for each in high) / 2
        size = len(high) + len(low) + 1
        excess += (wins - len(high) * len(low) / 2) / size
        variance += len(high) * len(low) / size / 12
    return NormalDist().cdf(-excess / math.sqrt(variance))


def _one_date(cases: Sequence[CaseVerdict], runs: Sequence[Run]) -> Iterator[Pattern]:
    """Find a day on which many cases dropped."""
    fell_on: dict[date, list[CaseVerdict]] = {}
    for case in cases:
        if case.since and case.since.is_significant and case.since.run.time and has_fallen(case):
            fell_on.setdefault(case.since.run.time.date(), []).append(case)
    runs_on = Counter(run.time.date() for run in runs if run.time)
    changes = sum(map(len, fell_on.values()))
    for day, fallen in fell_on.items():
        chance = _chance_of_at_least(len(fallen), changes, runs_on[day] / runs_on.total())
        if len(fallen) >= _SEVERAL and chance * len(runs_on) <= SIGNIFICANCE:
            message = f"{count(len(fallen), 'case')} dropped on {day}{_where_to_look(fallen, runs)}"
            is_past = not any(
                case.build.failures and not case.has_stopped_running for case in fallen
            )
            yield Pattern("one_date", message, _keys(fallen), is_past)


def _where_to_look(fallen: Sequence[CaseVerdict], runs: Sequence[Run]) -> str:
    """End the sentence on a day's drops, by whether the commit changed with them."""
    outside = "the provider" if any(case.is_eval for case in fallen) else "a dependency"
    (before, after), *others = {_commits_around_drop(case, runs) for case in fallen}
    if others or not (before and after):
        return f". Unless a commit of that day affects them all, look for a change in {outside}."
    if before == after:
        return f", with no change of commit. Look for a change in {outside}."
    old, new = one_line(before[:8]), one_line(after[:8])
    return f", when the commit {old} became {new}. Look first at what changed between them."


def _commits_around_drop(case: CaseVerdict, runs: Sequence[Run]) -> tuple[str | None, str | None]:
    assert case.since
    earlier = (seen for seen in case.history() if seen.step < case.since.step)
    last = max(earlier, key=lambda seen: seen.step)
    return runs[last.run].commit, case.since.run.commit


def _outages(
    cases: Sequence[CaseVerdict], runs: Sequence[Run], build: Sequence[Run]
) -> Iterator[Pattern]:
    """Find a run with far more failures and errors than its cases' own rates predict."""
    if len(runs) < 2:
        return
    trials: Counter[int] = Counter()
    expected: dict[int, float] = {}
    hit: dict[int, list[CaseKey]] = {}
    for case in cases:
        change = case.since if case.since and case.since.is_significant else None
        is_steady = not change or (change.runs_before == 1 and not has_fallen(case))
        is_mixed = PASS in case.outcomes and (FAIL in case.outcomes or ERROR in case.outcomes)
        if not (is_steady and is_mixed):
            continue
        columns = zip(case.outcomes, case.trials.origins, case.trials.runs, strict=True)
        seen = [
            (run, outcome != PASS)
            for outcome, origin, run in columns
            if outcome in (PASS, FAIL, ERROR) and origin != MANUAL
        ]
        rate = sum(is_bad for _, is_bad in seen) / max(1, len(seen))
        for run, is_bad in seen:
            trials[run] += 1
            expected[run] = expected.get(run, 0) + rate
            if is_bad:
                hit.setdefault(run, []).append(case.key)
    for run in sorted(hit, key=lambda run: runs[run].time or UNDATED, reverse=True):
        keys = hit[run]
        distinct = list(dict.fromkeys(keys))
        if len(distinct) < _MANY or len(keys) < _MUCH_MORE * expected[run]:
            continue
        chance = _chance_of_at_least(len(keys), trials[run], expected[run] / trials[run])
        if chance * len(trials) <= SIGNIFICANCE:
            message = (
                f"{count(len(distinct), 'case')} failed or errored at once "
                f"({run_label(runs[run])}), far more than in other runs. That looks like an "
                "outage or one bad build, not many flaky cases. An infrastructure pattern in the "
                "policy keeps such failures out of the rates."
            )
            yield Pattern("outage", message, distinct, is_past=runs[run] not in build)
