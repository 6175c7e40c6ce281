"""The view model: what a report says, whichever format renders it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, get_args

from flaketui.analysis.causes import Cause, CauseName
from flaketui.analysis.grouping.outputs import distinct_outputs
from flaketui.analysis.patterns import Pattern, patterns_in
from flaketui.analysis.stats.tally import Summary, Verdict, summarise
from flaketui.analysis.verdicts import CaseVerdict, worst_first
from flaketui.gate.ruling import Ruling
from flaketui.model.words import some_of
from flaketui.reports import phrases
from flaketui.reports.check_rates import check_table
from flaketui.reports.layout import Point, Topic
from flaketui.reports.paths import path_points
from flaketui.workspace import Workspace

_MAX_STABLE_ROWS = 30
_MAX_CAUSES = 5


class CaseRow(NamedTuple):
    """One case in a table of verdicts."""

    case: CaseVerdict
    glyph: str
    interval: str
    outputs: str  # how many distinct ones it gave
    cause: str
    details: str


class Section(NamedTuple):
    """The cases with one verdict, worst first."""

    verdict: Verdict
    title: str
    rows: list[CaseRow]
    left_out: int


@dataclass(frozen=True)
class Report:
    """What is reported about a ruling. Each part is worked out when a format first asks for it."""

    title: str
    ruling: Ruling
    warnings: list[str]
    gated: bool  # whether the ruling is part of the report

    @classmethod
    def of(
        cls, workspace: Workspace, *, gated: bool = False, warnings: Sequence[str] = ()
    ) -> "Report":
        return cls(workspace.title, workspace.ruling, [*workspace.warnings, *warnings], gated)

    @cached_property
    def cases(self) -> list[CaseVerdict]:
        """Every case that was not only skipped."""
        return [case for case in self.ruling.verdicts if case.verdict != "skipped"]

    @cached_property
    def summary(self) -> Summary:
        return summarise(case.tally for case in self.ruling.verdicts)

    @cached_property
    def has_evals(self) -> bool:
        return any(case.is_eval for case in self.cases)

    @cached_property
    def patterns(self) -> list[Pattern]:
        return patterns_in(self.ruling.verdicts)

    @cached_property
    def sections(self) -> list[Section]:
        sections = []
        for verdict in phrases.SHOWN_VERDICTS:
            if cases := worst_first(case for case in self.cases if case.verdict == verdict):
                shown = cases[:_MAX_STABLE_ROWS] if verdict == "stable" else cases
                title = f"{verdict.capitalize()} ({len(cases):,})"
                rows = [self._row(case) for case in shown]
                sections.append(Section(verdict, title, rows, len(cases) - len(shown)))
        return sections

    @cached_property
    def topics(self) -> list[Topic]:
        """What follows the tables of verdicts. Paths, checks and pass@k are only for evals."""
        agents = [case for case in self.cases if self.has_evals and _has_agent_or_judge(case)]
        limits = phrases.limits_of_sample(self.cases, self.summary)
        checks = check_table(self.cases, self.ruling) if agents else []
        k_table = phrases.k_table(self.summary) if self.has_evals else []
        topics = [
            Topic("Causes, and what to do", list(self._causes())),
            Topic("Paths", path_points(agents)),
            Topic("Checks", table=checks, numeric={1}),
            Topic("Patterns", [Point(pattern.message) for pattern in self.patterns]),
            Topic("Over k trials of a case, on average", table=k_table, numeric=range(1, 11)),
            Topic("What this sample cannot show", [Point(limit) for limit in limits]),
        ]
        return [topic for topic in topics if topic.points or topic.table]

    def _row(self, case: CaseVerdict) -> CaseRow:
        cause = self.ruling.cause(case)
        return CaseRow(
            case,
            phrases.glyph(case, self.ruling),
            phrases.case_interval(case),
            str(distinct_outputs(case) or ""),
            cause.name if cause else "",
            phrases.details(case, self.ruling),
        )

    def _causes(self) -> Iterator[Point]:
        """Yield each cause with the cases that have it, the most serious first."""
        labels: dict[Cause, list[str]] = {}
        for case in worst_first(case for case in self.cases if case.verdict != "stable"):
            if cause := self.ruling.cause(case):
                labels.setdefault(cause, []).append(case.key.label)
        for name in get_args(CauseName):
            causes = [cause for cause in labels if cause.name == name]
            for cause in causes[:_MAX_CAUSES]:
                yield Point(cause.explanation, f"{name} ({some_of(labels[cause])})")
            if rest := [label for cause in causes[_MAX_CAUSES:] for label in labels[cause]]:
                advice = "The console and --json give the evidence for each."
                yield Point(advice, f"{name} ({some_of(rest)})")


def _has_agent_or_judge(case: CaseVerdict) -> bool:
    evidence = case.trials.distinct_evidence()
    return any(each.tools is not None or each.turns or each.judge for each in evidence)
