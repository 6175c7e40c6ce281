"""What every report format is made from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import get_args

from flaketui.analysis.causes import Cause, CauseName
from flaketui.analysis.patterns import Pattern, patterns_in
from flaketui.analysis.stats.tally import Summary, Verdict, summarise
from flaketui.analysis.verdicts import CaseVerdict, worst_first
from flaketui.gate.ruling import Ruling
from flaketui.model.results import CaseKey, CaseTrials
from flaketui.reports.check_rates import check_table
from flaketui.reports.paths import PathsSection, paths_section
from flaketui.reports.phrases import SHOWN_VERDICTS
from flaketui.workspace import Workspace

_MOST_STABLE_ROWS = 30
_MOST_CAUSES = 5


@dataclass(frozen=True)
class Section:
    verdict: Verdict
    total: int
    cases: list[CaseVerdict]  # worst first

    @property
    def title(self) -> str:
        return f"{self.verdict.capitalize()} ({self.total:,})"

    @property
    def left_out(self) -> int:
        return self.total - len(self.cases)


@dataclass(frozen=True)
class Report:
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
        return [case for case in self.ruling.verdicts if case.verdict != "skipped"]

    @cached_property
    def summary(self) -> Summary:
        return summarise(case.tally for case in self.ruling.verdicts)

    @cached_property
    def sections(self) -> list[Section]:
        by_verdict: dict[Verdict, list[CaseVerdict]] = {verdict: [] for verdict in SHOWN_VERDICTS}
        for case in self.cases:
            by_verdict[case.verdict].append(case)
        sections = []
        for verdict, unsorted in by_verdict.items():
            if cases := worst_first(unsorted):
                shown = cases[:_MOST_STABLE_ROWS] if verdict == "stable" else cases
                sections.append(Section(verdict, len(cases), shown))
        return sections

    @cached_property
    def agent_cases(self) -> dict[CaseKey, CaseVerdict]:
        """Those with tool calls, turns or a judge. The others are spared the work for these."""
        if not _is_of_an_agent(case.trials for case in self.cases):  # one pass, in the usual case
            return {}
        return {case.key: case for case in self.cases if _is_of_an_agent([case.trials])}

    @cached_property
    def paths(self) -> PathsSection:
        return paths_section(self.agent_cases.values())

    @cached_property
    def checks(self) -> list[list[str]]:
        return check_table(self.cases, self.ruling) if self.agent_cases else []

    @cached_property
    def patterns(self) -> list[Pattern]:
        return patterns_in(self.ruling.verdicts)

    @cached_property
    def causes(self) -> list[tuple[str, list[str], str]]:
        """A cause's name, its cases, and its evidence and next step; the gravest cause first."""
        cases: dict[Cause, list[str]] = {}
        for case in worst_first(case for case in self.cases if case.verdict != "stable"):
            if cause := self.ruling.cause(case):
                cases.setdefault(cause, []).append(case.key.label)
        said = []
        for name in get_args(CauseName):
            alike = [cause for cause in cases if cause.name == name]
            said += [
                (name, cases[each], f"{each.evidence} {each.next_step}")
                for each in alike[:_MOST_CAUSES]
            ]
            if rest := [label for each in alike[_MOST_CAUSES:] for label in cases[each]]:
                said.append((name, rest, "The console and --json give the evidence for each."))
        return said


def _is_of_an_agent(cases: Iterable[CaseTrials]) -> bool:
    evidence = chain.from_iterable(map(CaseTrials.distinct_evidence, cases))
    return any(map((None, None, None).__ne__, map(attrgetter("tools", "turns", "judge"), evidence)))
