"""Accepting the default branch's stored builds as the baseline."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

from flaketui.analysis.case_verdict import CaseVerdict, Observation
from flaketui.analysis.stats.overdispersion import outlying_runs
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.trends.changes import periods_of, significant_changes
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.evaluation import evaluate
from flaketui.gate.findings import Circumstances
from flaketui.gate.ruling import Ruling
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.model.history import MainBuild
from flaketui.model.results import FAIL, PASS, PLANNED, Results
from flaketui.model.run import Run
from flaketui.model.text import one_line
from flaketui.model.words import count, some_of
from flaketui.triage.accepting import Acceptance, accept

MOST_BUILDS = 30  # of each case
_LONGEST_ABSENCE = timedelta(days=30)

_ByBuild = dict[int, list[Observation]]  # one case's trials, by the place of their build
_Cases = dict[CaseKey, _ByBuild]


def accept_history(ruling: Ruling, chosen: Callable[[CaseKey], bool] | None) -> Acceptance:
    """Accept each case's latest builds. `ruling` must be on every stored case, and nothing else."""
    main = ruling.circumstances.main
    build_of = main.build_of_run()
    cases = {
        case.key: by_build
        for case in ruling.verdicts
        if not case.trials.not_a_test and (by_build := _comparable_trials(case, build_of))
    }
    if not cases:
        problem = f"No build of {one_line(main.default_branch)} is stored"
        fix = "Fetch some with `flaketui history sync`, or add them with `flaketui history add`."
        raise FlaketuiError(problem, " ".join((fix, *main.lacks)))
    warnings = []
    suites = _suites_to_accept(cases, ruling, chosen)
    if others := sorted({key.suite or "unnamed" for key in cases if key.suite not in suites}):
        warnings.append(f"Left out other suites: {some_of(others)}. --case chooses the suite.")
    cases = {key: by_build for key, by_build in cases.items() if key.suite in suites}
    if gone := list(_no_longer_run(cases, main.builds)):
        warnings.append(f"Left out what no longer runs: {some_of([key.label for key in gone])}.")
    for key in gone:
        del cases[key]
    cases = {key: dict(sorted(each.items())[-MOST_BUILDS:]) for key, each in cases.items()}
    if outlying := _drop_outlying_builds(cases):
        names = some_of([main.builds[place].id for place in outlying])
        warnings.append(f"Left out {count(len(outlying), 'build')} far below the rest: {names}.")
    fallen = {key for key, each in cases.items() if _cut_at_last_change(each)}
    pooled = Verdicts(_results_of(cases, main.builds), ruling.policy.infrastructure)
    circumstances = Circumstances(ruling.circumstances.today, partial=ruling.circumstances.partial)
    acceptance = accept(evaluate(pooled, ruling.policy, circumstances, ruling.baseline), chosen)
    if lower := [key.label for key in acceptance.accepted if key in fallen]:
        warnings.append(f"The rate of {some_of(lower)} fell, and the lower rate is accepted.")
    used = sorted({place for key in acceptance.accepted for place in cases[key]})
    return replace(
        acceptance,
        warnings=warnings + acceptance.warnings,
        builds=[main.builds[place] for place in used],
    )


def _comparable_trials(case: CaseVerdict, build_of: dict[int, int]) -> _ByBuild:
    """Return the planned passes and failures that had the latest model and the latest judge."""
    trials = [
        seen
        for seen in case.history()
        if seen.run in build_of and seen.origin == PLANNED and seen.outcome in (PASS, FAIL)
    ]
    model = _last(seen.evidence.model for seen in trials)
    judge = _last(seen.evidence.judge for seen in trials)
    by_build: _ByBuild = {}
    for seen in trials:
        if seen.evidence.model in (None, model) and seen.evidence.judge in (None, judge):
            by_build.setdefault(build_of[seen.run], []).append(seen)
    return by_build


def _last(names: Iterable[str | None]) -> str | None:
    return [None, *filter(None, names)][-1]


def _suites_to_accept(
    cases: _Cases, ruling: Ruling, chosen: Callable[[CaseKey], bool] | None
) -> set[str]:
    """A baseline is for the suites that run together: the chosen, its own, or the newest."""
    newest = max(map(max, cases.values()))
    accepted = ruling.baseline.cases if ruling.baseline else {}
    return (
        {key.suite for key in cases if chosen and chosen(key)}
        or {key.suite for key in cases if key in accepted}
        or {key.suite for key in cases if newest in cases[key]}
    )


def _no_longer_run(cases: _Cases, builds: Sequence[MainBuild]) -> Iterator[CaseKey]:
    """Yield the cases that seem to be deleted, and not just left out of smaller builds."""
    sizes: dict[str, Counter[int]] = defaultdict(Counter)
    for key, by_build in cases.items():
        sizes[key.suite].update(by_build.keys())
    for key, by_build in cases.items():
        size, last = sizes[key.suite], max(by_build)
        later = [place for place in size if place > last]
        if not later:
            continue
        whole = [place for place in later if builds[place].is_whole]
        ranks = [rank for rank, place in enumerate(sorted(size)) if place in by_build]
        is_overdue = all(len(later) >= second - first for first, second in pairwise(ranks))
        had_room = any(2 * size[place] >= size[last] for place in whole)
        absence = builds[max(later)].time - builds[last].time
        if (is_overdue and had_room) or absence > _LONGEST_ABSENCE:
            yield key


def _tally(trials: Iterable[Observation]) -> Tally:
    return Tally.of(seen.outcome for seen in trials)


def _drop_outlying_builds(cases: _Cases) -> list[int]:
    """Take out builds such as an outage's, unless they are all that a case has, and return them."""
    tallies = ({place: _tally(each[place]) for place in each} for each in cases.values())
    outlying = outlying_runs(tallies)
    for by_build in cases.values():
        if by_build.keys() - outlying:
            for place in outlying:
                by_build.pop(place, None)
    return sorted(outlying)


def _cut_at_last_change(by_build: _ByBuild) -> bool:
    """Take out the builds before the case's rate last changed, and say whether it fell then."""
    periods = periods_of((place, seen.outcome) for place in by_build for seen in by_build[place])
    start = max(significant_changes(periods), default=0)
    before = _tally(seen for place, _ in periods if place < start for seen in by_build.pop(place))
    after = _tally(seen for trials in by_build.values() for seen in trials)
    return (after.rate or 0) < (before.rate or 0)


def _results_of(cases: _Cases, builds: Sequence[MainBuild]) -> Results:
    """Return these trials alone, with one run for each build."""
    results = Results()
    for place, build in enumerate(builds):
        trials = [seen.trial() for by_build in cases.values() for seen in by_build.get(place, ())]
        if trials:
            run = Run(name=build.id, time=build.time, commit=build.commit)
            results.add_all(trials, results.start_run(run))
    return results
