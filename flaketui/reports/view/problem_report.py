"""The part of the view model that is about problems, and the findings that belong to each."""

from collections.abc import Hashable, Iterator, Sequence
from datetime import UTC
from typing import NamedTuple

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.explaining.retrieval import suspect_document
from flaketui.analysis.explaining.routes import suspect_of
from flaketui.analysis.grouping.problems import Problem
from flaketui.gate.catalogue import Level, RuleId
from flaketui.gate.findings import LOOSENED, Finding
from flaketui.gate.ruling import Ruling
from flaketui.model.text import one_line
from flaketui.model.words import count, some_of
from flaketui.reports import phrases
from flaketui.reports.layout import in_turns
from flaketui.reports.view.expected_calls import commonest_mismatch

_MOST_FINDINGS = {"red": 16, "undecided": 10, "note": 10}
_MOST_OF_A_PROBLEM = 3
_ROOM_FOR_IDS = 60
_URGENT = (RuleId.INVARIANT, RuleId.NOT_A_TEST, *LOOSENED)


class ProblemRow(NamedTuple):
    """One problem in a list. Each part is safe to print."""

    title: str
    extent: str  # such as "3 failures in 2 tests, at shop/db.py:4"
    cases: str


class FindingRow(NamedTuple):
    """A finding, with what else is known about its case's failures."""

    finding: Finding
    remarks: list[str]


class FindingGroup(NamedTuple):
    """Findings of one level that have the same problem or, without one, the same rule."""

    problem: Problem | None
    findings: list[Finding]
    rows: list[FindingRow]  # those that there is room for

    @property
    def extent(self) -> str:
        """How far the problem reaches, such as "150 tests, at shop/db.py:4"."""
        ids = {finding.case.id for finding in self.findings if finding.case}
        return _extent(self.problem, len(ids)) if self.problem else ""


class Findings(NamedTuple):
    """The findings of one level."""

    level: Level
    groups: list[FindingGroup]

    @property
    def left_out(self) -> str:
        """Say how many findings there is no room for, and how many whole problems."""
        findings = sum(len(group.findings) - len(group.rows) for group in self.groups)
        problems = sum(1 for group in self.groups if group.problem and not group.rows)
        if problems:
            return f"{count(findings, 'more finding')}, with {count(problems, 'more problem')}"
        return count(findings, "more finding") if findings else ""


def problem_row(problem: Problem, ruling: Ruling) -> ProblemRow:
    trials = count(problem.failures, "error" if problem.is_error else "failure")
    extent = f"{trials} in {_extent(problem, len(problem.ids))}"
    if ruling.verdicts.has_history:
        newest = max(problem.examples.values(), key=lambda seen: seen.step)
        time = ruling.verdicts.results.runs[newest.run].time
        if is_current(problem, ruling):
            extent += ", seen in the latest build"
        elif time:
            extent += f", last on {time.astimezone(UTC):%Y-%m-%d}"
    has_short_ids = sum(map(len, problem.ids[:3])) <= _ROOM_FOR_IDS
    return ProblemRow(problem.title, extent, some_of(problem.ids, 3 if has_short_ids else 1))


def is_current(problem: Problem, ruling: Ruling) -> bool:
    """Say whether the latest build has the problem."""
    cases = ((ruling.verdicts[key], seen) for key, seen in problem.examples.items())
    return any(
        seen.step >= case.build_from and not case.has_stopped_running for case, seen in cases
    )


def findings_of(level: Level, ruling: Ruling, *, show_all: bool) -> Findings:
    """Group one level's findings, and share the room so that no group crowds out another."""
    grouped: dict[Hashable, list[Finding]] = {}
    for finding in ruling.findings:
        if finding.level == level:
            grouped.setdefault(_problem_of(finding, ruling) or finding.rule, []).append(finding)
    grouped = dict(sorted(grouped.items(), key=lambda each: _urgency(*each)))
    shown = grouped if show_all else _those_that_fit(grouped, _MOST_FINDINGS[level])
    groups = []
    for name, findings in grouped.items():
        rows = [
            FindingRow(finding, list(_remarks(finding, ruling, grouped)))
            for finding in shown.get(name, ())
        ]
        groups.append(FindingGroup(name if isinstance(name, Problem) else None, findings, rows))
    return Findings(level, groups)


def _problems_of(finding: Finding, ruling: Ruling) -> list[Problem]:
    """Return the problems behind a finding: failures make a build red, errors undecided."""
    if finding.case is None or finding.level == "note":
        return []
    return [
        problem
        for problem in ruling.build_problems.of(finding.case)
        if problem.has_message and problem.is_error == (finding.level == "undecided")
    ]


def _problem_of(finding: Finding, ruling: Ruling) -> Problem | None:
    return next(iter(_problems_of(finding, ruling)), None)


def _urgency(name: Hashable, findings: Sequence[Finding]) -> tuple[bool, int]:
    """What nothing excuses and what concerns the whole build come first, then large problems."""
    is_urgent = findings[0].case is None or findings[0].rule in _URGENT
    return not is_urgent, -len(findings) if isinstance(name, Problem) else 0


def _those_that_fit(
    grouped: dict[Hashable, list[Finding]], room: int
) -> dict[Hashable, list[Finding]]:
    if sum(map(len, grouped.values())) <= room:
        return grouped
    shown: dict[Hashable, list[Finding]] = {}
    candidates = []
    for name, findings in grouped.items():
        if name in LOOSENED:  # A reviewer has to see every way in which the gate was loosened.
            shown[name] = findings
            continue
        varied = in_turns(findings, key=lambda finding: finding.case and finding.case.id)
        most = _MOST_OF_A_PROBLEM if isinstance(name, Problem) else room
        candidates += [(name, finding) for finding in varied[:most]]
    for name, finding in in_turns(candidates, key=lambda each: each[0])[:room]:
        shown.setdefault(name, []).append(finding)
    return shown


def remark_on_main(finding: Finding, ruling: Ruling) -> str:
    """Return a sentence on whether the finding's failure is new, if the history tells."""
    if finding.level == "note" or finding.case not in ruling.verdicts.results.cases:
        return ""
    status = phrases.on_main(ruling.verdicts[finding.case], ruling)
    return status and f"It is {status}."


def _remarks(
    finding: Finding, ruling: Ruling, grouped: dict[Hashable, list[Finding]]
) -> Iterator[str]:
    key = finding.case if finding.level != "note" else None
    if status := remark_on_main(finding, ruling):
        yield status
    if key in ruling.verdicts.results.cases:
        yield from _contrasts(ruling.verdicts[key])
    problem = _problem_of(finding, ruling)
    if problem and key and (said := problem.own_words(key)):
        yield f"It said: {said}"
    if others := [each.title for each in _problems_of(finding, ruling) if each not in grouped]:
        more = f" (and {count(len(others) - 1, 'more problem')})" if others[1:] else ""
        yield f"Also: {others[0]}{more}"


def _contrasts(case: CaseVerdict) -> Iterator[str]:
    """Say what sets the failures apart. A route that may be chance gives way to a wrong call."""
    if document := suspect_document(case):
        yield str(document)
    if mismatch := commonest_mismatch(case):
        yield mismatch
    if (suspect := suspect_of(case)) and (suspect.is_significant or not mismatch):
        yield str(suspect)


def _extent(problem: Problem, cases: int) -> str:
    place = ""
    if frame := problem.frame:
        place = f", at {one_line('/'.join(str(frame).split('/')[-3:]), 100)}"
    return count(cases, "case" if problem.is_of_evals else "test") + place
