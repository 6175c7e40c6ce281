"""The view model: what a report says, whichever format renders it.

Text and Markdown show what fits in about two screens, and count the rest. JSON and JUnit hold all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, get_args

from flaketui.analysis.case_verdict import CaseVerdict, worst_first
from flaketui.analysis.explaining.causes import Cause, CauseName
from flaketui.analysis.explaining.patterns import Pattern, patterns_in
from flaketui.analysis.metrics import MetricSummary, summarise_metrics
from flaketui.analysis.stats.tally import Summary, Verdict, summarise
from flaketui.gate.catalogue import Level
from flaketui.gate.ruling import Ruling
from flaketui.model.case_key import CaseKey
from flaketui.model.words import some_of
from flaketui.reports import phrases
from flaketui.reports.layout import Point, Topic, in_turns
from flaketui.reports.route_text import paths_topic
from flaketui.reports.view.case_report import CaseReport
from flaketui.reports.view.case_result import CaseResult
from flaketui.reports.view.change_report import ChangeRow, change_rows
from flaketui.reports.view.check_rates import check_table
from flaketui.reports.view.expected_calls import commonest_mismatch
from flaketui.reports.view.metric_report import metric_table
from flaketui.reports.view.problem_report import (
    Findings,
    ProblemRow,
    findings_of,
    is_current,
    problem_row,
)
from flaketui.workspace import Workspace

_FEW_CASES = 30  # so many are all listed
_MOST_CASES, _MOST_PROBLEMS = 8, 6
_MOST_POINTS, _MOST_POINTS_OF_FEW_CASES = 3, 12


class Section(NamedTuple):
    """The cases with one verdict, worst first."""

    verdict: Verdict
    title: str
    rows: list[CaseReport]
    left_out: int


class ProblemList(NamedTuple):
    """The problems that have a message: those of the latest build first, then the largest."""

    title: str
    rows: list[ProblemRow]
    left_out: int


@dataclass(frozen=True)
class Report:
    """What is reported about a ruling. Each part is worked out when a format first asks for it."""

    title: str
    ruling: Ruling
    warnings: list[str]
    gated: bool  # whether the ruling is part of the report
    show_all: bool = False  # whether text and Markdown leave nothing out

    @classmethod
    def of(
        cls,
        workspace: Workspace,
        *,
        gated: bool = False,
        warnings: Sequence[str] = (),
        show_all: bool = False,
    ) -> "Report":
        every_warning = [*workspace.warnings, *warnings]
        return cls(workspace.title, workspace.ruling, every_warning, gated, show_all)

    @cached_property
    def cases(self) -> list[CaseVerdict]:
        """Every case that was not only skipped."""
        return [case for case in self.ruling.verdicts if case.verdict != "skipped"]

    def about(self, case: CaseVerdict) -> CaseReport:
        return CaseReport(case, self.ruling, self.has_evals and case.is_eval)

    def results(self) -> Iterator[CaseResult]:
        """Yield one result a case. A gate's is of one build, which may be history to the next."""
        for case in self.ruling.verdicts:
            if trials := case.in_build() if self.gated else case.observations():
                yield CaseResult(case, trials, self.ruling)

    @cached_property
    def summary(self) -> Summary:
        return summarise(case.tally for case in self.ruling.verdicts)

    @cached_property
    def has_evals(self) -> bool:
        return any(case.is_eval for case in self.cases)

    @cached_property
    def metrics(self) -> dict[str, MetricSummary]:
        return summarise_metrics(self.cases)

    @cached_property
    def changes(self) -> list[ChangeRow]:
        return list(change_rows(self.ruling))

    @cached_property
    def findings(self) -> list[Findings]:
        """The ruling's findings, for each level that has some."""
        levels = (
            findings_of(each, self.ruling, show_all=self.show_all) for each in get_args(Level)
        )
        return [findings for findings in levels if findings.groups]

    @cached_property
    def problems(self) -> ProblemList:
        problems = [problem for problem in self.ruling.problems if problem.has_message]
        problems.sort(key=lambda problem: not is_current(problem, self.ruling))
        shown = problems if self.show_all else problems[:_MOST_PROBLEMS]
        rows = [problem_row(problem, self.ruling) for problem in shown]
        return ProblemList(f"Problems ({len(problems):,})", rows, len(problems) - len(rows))

    @cached_property
    def patterns(self) -> list[Pattern]:
        return patterns_in(self.ruling.verdicts)

    @cached_property
    def sections(self) -> list[Section]:
        sections = []
        for verdict in phrases.SHOWN_VERDICTS:
            if total := self.summary.verdicts[verdict]:
                cases = worst_first(case for case in self._listed if case.verdict == verdict)
                title = f"{verdict.capitalize()} ({total:,})"
                rows = list(map(self.about, cases))
                sections.append(Section(verdict, title, rows, total - len(rows)))
        return sections

    @cached_property
    def topics(self) -> list[Topic]:
        """What follows the tables of verdicts. Paths, checks and pass@k are only for evals."""
        agents = [case for case in self.cases if self.has_evals and _has_agent_or_judge(case)]
        limits = phrases.limits_of_sample(self.cases, self.summary)
        checks = check_table(self.cases, self.ruling) if agents else []
        k_table = phrases.k_table(self.summary) if self.has_evals else []
        patterns = sorted(self.patterns, key=lambda pattern: pattern.is_past)
        return self._fitted(
            self._metrics_topic(is_wanted=self.has_evals or bool(self.ruling.policy.metrics)),
            Topic("Causes, and what to do", list(self._causes())),
            Topic("Tool calls against those expected", list(self._mismatches())),
            paths_topic(agents, show_all=self.show_all),
            Topic("Checks", table=checks, numeric={1}),
            Topic("Patterns", [Point(pattern.message) for pattern in patterns]),
            Topic("Over k trials of a case, on average", table=k_table, numeric=range(1, 11)),
            Topic("What this sample cannot show", [Point(limit) for limit in limits]),
        )

    @cached_property
    def topics_of_the_build(self) -> list[Topic]:
        """What follows a ruling's findings."""
        patterns = [Point(pattern.message) for pattern in self.patterns if not pattern.is_past]
        metrics = self._metrics_topic(is_wanted=bool(self.ruling.policy.metrics))
        return self._fitted(metrics, Topic("Patterns", patterns))

    def _metrics_topic(self, *, is_wanted: bool) -> Topic:
        """Every test has a duration, which is not worth a table of its own."""
        table = metric_table(self.metrics) if is_wanted else []
        return Topic("Metrics", table=table, numeric=range(1, 7))

    @property
    def has_more_findings(self) -> bool:
        """Whether `show_all` would add to the ruling."""
        is_shortened = any(topic.left_out for topic in self.topics_of_the_build)
        return is_shortened or any(findings.left_out for findings in self.findings)

    @property
    def has_more_verdicts(self) -> bool:
        """Whether `show_all` would add to the problems, the tables or the topics."""
        parts: list[ProblemList | Section | Topic] = [self.problems, *self.sections, *self.topics]
        return any(part.left_out for part in parts)

    @cached_property
    def _listed(self) -> list[CaseVerdict]:
        """The cases that the tables have room for. Verdicts, problems and ids take turns.

        If the latest build has failures, they are all of that build.
        """
        if self.show_all or len(self.cases) <= _FEW_CASES:
            return self.cases
        cases = worst_first(case for case in self.cases if case.verdict != "stable")
        if len(cases) <= _FEW_CASES:
            return cases
        problems = self.ruling.problems
        cases = [case for case in cases if _is_troubled_now(case)] or cases
        cases = in_turns(cases, key=lambda case: case.verdict)
        cases = in_turns(cases, key=lambda case: case.key.id)
        cases = in_turns(cases, key=lambda case: tuple(problems.of(case.key)[:1]))
        return cases[:_MOST_CASES]

    def _fitted(self, *topics: Topic) -> list[Topic]:
        """Drop the empty topics, and shorten the long ones."""
        filled = [topic for topic in topics if topic.points or topic.table]
        if self.show_all:
            return filled
        troubled = self.summary.cases - self.summary.verdicts["stable"]
        room = _MOST_POINTS if troubled > _FEW_CASES else _MOST_POINTS_OF_FEW_CASES
        return [topic.shortened(room, _FEW_CASES) for topic in filled]

    def _causes(self) -> Iterator[Point]:
        """Yield each cause with the listed cases that have it, the most serious first."""
        groups: dict[Cause, dict[CaseKey, Cause]] = {}
        for case in self._listed_and_troubled:
            if cause := self.ruling.cause(case):
                groups.setdefault(cause.for_several(), {})[case.key] = cause
        causes = sorted(groups, key=lambda cause: get_args(CauseName).index(cause.name))
        troubled = self.summary.cases - self.summary.verdicts["stable"]
        are_all_listed = len(self._listed_and_troubled) == troubled
        for shared in in_turns(causes, key=lambda cause: cause.name):
            own = groups[shared]
            cause = shared if len(own) > 1 else next(iter(own.values()))
            labels = [key.label for key in own]
            # Only listed cases are explained, so a count of the others would be too low.
            named = some_of(labels) if are_all_listed else f"such as {some_of(labels[:2])}"
            yield Point(cause.explanation, f"{phrases.cause_name(cause)} ({named})")

    def _mismatches(self) -> Iterator[Point]:
        for case in self._listed_and_troubled:
            if sentence := commonest_mismatch(case):
                yield Point(sentence, case.key.label)

    @cached_property
    def _listed_and_troubled(self) -> list[CaseVerdict]:
        return worst_first(case for case in self._listed if case.verdict != "stable")


def _is_troubled_now(case: CaseVerdict) -> bool:
    return bool(case.build.failures or case.build.errors) and not case.has_stopped_running


def _has_agent_or_judge(case: CaseVerdict) -> bool:
    evidence = case.trials.distinct_evidence()
    return any(each.tools is not None or each.turns or each.judge for each in evidence)
