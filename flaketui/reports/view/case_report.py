"""The part of the view model that is about one case."""

import math
from typing import NamedTuple

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.explaining.causes import Cause
from flaketui.analysis.explaining.routes import Route, routes_of, turns_of
from flaketui.analysis.grouping.outputs import (
    Group,
    check_tallies,
    default_pair,
    distinct_outputs,
    message_groups,
    output_groups,
)
from flaketui.analysis.metrics import MetricSummary, samples_of, summary_of
from flaketui.analysis.stats.intervals import percentile
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.trends.flips import flip_rate
from flaketui.analysis.trends.on_main import OnMain
from flaketui.gate.catalogue import RuleId
from flaketui.gate.ruling import Ruling
from flaketui.model.baseline import Accepted
from flaketui.model.results import ERROR, FAIL
from flaketui.model.transcript import text_of
from flaketui.reports import phrases


class CaseReport(NamedTuple):
    """What any format may say about one case. A figure is worked out when it is asked for."""

    case: CaseVerdict
    ruling: Ruling
    is_eval: bool

    @property
    def cause(self) -> Cause | None:
        return self.ruling.cause(self.case)

    @property
    def accepted(self) -> Accepted | None:
        return self.ruling.accepted(self.case)

    @property
    def excuse(self) -> RuleId | None:
        return self.ruling.excuses(self.case.key)

    @property
    def on_main(self) -> OnMain | None:
        return self.ruling.on_main(self.case)

    @property
    def glyph(self) -> str:
        return phrases.glyph(self.case, self.ruling)

    @property
    def cells(self) -> list[str]:
        """Its interval, number of distinct outputs, cause and details, for a table."""
        outputs, cause = self.distinct_outputs, self.cause
        return [
            phrases.case_interval(self.case),
            str(outputs or ""),
            phrases.cause_name(cause) if cause else "",
            phrases.details(self.case, self.ruling),
        ]

    @property
    def distinct_outputs(self) -> int:
        return distinct_outputs(self.case)

    @property
    def typical_outputs(self) -> list[Group]:
        """A typical pass and a typical failure, where they said anything."""
        groups = output_groups(self.case)
        return [groups[index] for index in default_pair(groups) if groups[index].text]

    @property
    def checks(self) -> dict[str, Tally]:
        return check_tallies(self.case)

    @property
    def messages(self) -> tuple[list[str], list[str]]:
        """The distinct messages of its failures, and of its errors, the commonest first."""
        groups = message_groups(self.case)
        failures = [text_of(group.message) for group in groups if group.outcome == FAIL]
        return failures, [text_of(group.message) for group in groups if group.outcome == ERROR]

    @property
    def milliseconds(self) -> tuple[float, float] | None:
        """The median and the 95th percentile of its durations."""
        times = sorted(time * 1000 for time in self.case.durations() if 0 <= time < math.inf)
        return (percentile(times, 0.5), percentile(times, 0.95)) if times else None

    @property
    def metrics(self) -> dict[str, MetricSummary]:
        return {name: summary_of(sample) for name, sample in samples_of(self.case).items()}

    @property
    def flip_rate(self) -> float | None:
        return flip_rate(self.case)

    @property
    def routes(self) -> list[Route]:
        return routes_of(self.case) if self.is_eval else []

    @property
    def turns(self) -> tuple[float, float] | None:
        """The median and the 95th percentile of an agent's turns."""
        return turns_of(self.case) if self.is_eval else None
