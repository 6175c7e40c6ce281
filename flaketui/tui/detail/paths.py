"""The Paths tab: an agent's routes through its tools, and a diff of two."""

from collections.abc import Sequence
from itertools import takewhile

from rich.cells import cell_len
from textual.content import Content

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.diff.route_diff import closest_pair, route_diff
from flaketui.analysis.explaining.routes import (
    Route,
    explain_case_routes,
    has_routes,
    suspect_in,
    with_earlier_passes,
)
from flaketui.model.results import ERROR, FAIL, PASS
from flaketui.model.words import count
from flaketui.reports import phrases, route_text
from flaketui.tui.content import (
    BLANK,
    and_more,
    fit,
    joined,
    labelled,
    lines,
    styled,
)
from flaketui.tui.detail.routes import ARROW, MAX_STEPS, NEW, OLD, route_diff_page, wrap_steps
from flaketui.tui.detail.tab import Layout, PairPicker, Tab
from flaketui.tui.diffs import change_styles
from flaketui.tui.styles import (
    MUTED,
    OUTCOME_SIGNS,
    VERDICT_STYLES,
)

_MAX_ROUTES_IN_FULL = 12
_ROW_MARGINS = 12  # the marks before a row of the list, and the count after it
_KINDS = {"stable": "passing", "broken": "failing", "flaky": "mixed"}


class PathsTab(Tab):
    """Offered once a case with tool calls has been selected."""

    title = "Paths"

    def applies_to(self, case: CaseVerdict | None) -> bool:
        return case is not None and has_routes(case)

    def summary(self, case: CaseVerdict) -> Content:
        routes = _routes_of(case)
        if not routes:
            return super().summary(case)
        verdict = labelled(phrases.verdict_sentence(case.tally), VERDICT_STYLES[case.verdict])
        suspect = suspect_in(routes)
        is_sure = suspect is None or suspect.is_significant
        reading = styled(explain_case_routes(case, routes), "bold" if is_sure else "")
        return lines([verdict + styled(f" {route_text.turns_text(case)}", MUTED), reading])

    def comparison(self, case: CaseVerdict) -> PairPicker | None:
        routes = _routes_of(case)
        return RouteComparison(routes) if routes else None

    def page(self, case: CaseVerdict, width: int) -> Content:
        return styled("No tool calls were recorded for this case.", MUTED)


def _routes_of(case: CaseVerdict) -> list[Route]:
    return with_earlier_passes(case) if has_routes(case) else []


class RouteComparison(PairPicker):
    """A case's routes. The two most worth comparing come first, so that both are in view."""

    def __init__(self, routes: Sequence[Route]) -> None:
        order = dict.fromkeys([*closest_pair(routes), *range(len(routes))])
        self._routes = [routes[index] for index in order]
        self.size, self.old, self.new = len(routes), 0, min(1, len(routes) - 1)
        suspect = suspect_in(routes)
        self._suspect = suspect.trait.tool if suspect else None  # it sets the failures apart
        columns = zip(*(route.steps for route in routes if route.tools), strict=False)
        self._shared_steps = len(list(takewhile(lambda steps: len(set(steps)) == 1, columns)))
        self._outcomes_width = max(len(route_text.outcomes_text(route.tally)) for route in routes)

    def text(self) -> str:
        return "\n".join(self._routes[self.new].tools)

    def row(self, index: int, width: int) -> Content:
        route = self._routes[index]
        outcomes, steps = self._outcomes(route), self._steps(route)
        remark = "before the change" if route.is_earlier else count(len(route.tools), "call")
        room = width - outcomes.cell_length - len(remark) - 2
        if start := self._first_step_shown(route, steps, room):
            steps[:start] = [styled("⋯")]
        return joined(outcomes, fit(ARROW.join(steps), room), styled(f"  {remark}", MUTED))

    def caption(self) -> str:
        if self.has_diff:
            return " → ".join(self._headings())
        return f"the {_describe(self._routes[self.new])}, in full"

    def page(self, layout: Layout) -> Content:
        old, new = self._routes[self.old], self._routes[self.new]
        if self.has_diff:
            # A route that both passed and failed stands for the pass when it is the old one.
            styles = change_styles(PASS if old.tally.passes else _outcome(old), _outcome(new))
            stretches = route_diff(old.tools, new.tools)
            top = route_diff_page(stretches, self._headings(), styles, self._suspect, layout)
        else:
            top = _numbered_steps(new)
        return lines([top, *self._routes_in_full(layout.width)])

    def _headings(self) -> tuple[str, str]:
        old, new = _describe(self._routes[self.old]), _describe(self._routes[self.new])
        return f"{OLD} {old}", f"{NEW} {new}"

    def _outcomes(self, route: Route) -> Content:
        counts = (
            styled(f"{sign}{times:,}", f"bold {style}")
            for (sign, style), times in zip(OUTCOME_SIGNS.values(), route.tally, strict=False)
            if times
        )
        return fit(styled(" ").join(counts), self._outcomes_width + 2)

    def _steps(self, route: Route) -> list[Content]:
        steps = [
            styled(route_text.step_text(tool, times), "bold" if tool == self._suspect else "")
            for tool, times in route.steps[:MAX_STEPS]
        ]
        return steps or [styled(route_text.NO_CALLS, MUTED)]

    def _first_step_shown(self, route: Route, steps: list[Content], room: int) -> int:
        """A row that is too long loses the start that all share, and more to show the suspect."""
        if ARROW.join(steps).cell_length <= room:
            return 0
        start = min(self._shared_steps, len(steps) - 1)
        tools = [tool for tool, _ in route.steps[:MAX_STEPS]]
        if self._suspect in tools[start:]:
            suspect = tools.index(self._suspect, start)
            room -= cell_len(f"⋯{route_text.ARROW}…")
            while start < suspect and ARROW.join(steps[start : suspect + 1]).cell_length > room:
                start += 1
        return start

    def _routes_in_full(self, width: int) -> list[Content]:
        """Spell out the routes below the diff, if one of them is too long for the list."""
        routes, indent = self._routes[:_MAX_ROUTES_IN_FULL], self._outcomes_width + 2
        longest = max(ARROW.join(self._steps(route)).cell_length for route in routes)
        if self.size < 2 or indent + longest <= width - _ROW_MARGINS:
            return []
        title = "Every path" if len(routes) == self.size else "The first paths"
        rows = [BLANK, styled(f"{title}, in full", MUTED)]
        for route in routes:
            first, *others = wrap_steps(self._steps(route), width - indent).split("\n")
            rows += [self._outcomes(route) + first, *(joined(" " * indent, row) for row in others)]
        return rows


def _outcome(route: Route) -> int:
    if route.tally.failures:
        return FAIL
    return PASS if route.tally.passes else ERROR


def _describe(route: Route) -> str:
    return f"{_KINDS.get(route.tally.verdict, 'errored')} path"


def _numbered_steps(route: Route) -> Content:
    rows, number, digits = [], 1, len(str(len(route.tools)))
    for tool, times in route.steps[:MAX_STEPS]:
        rows.append(
            joined(styled(f"{number:>{digits}}  ", MUTED), route_text.step_text(tool, times))
        )
        number += times
    rows += and_more(len(route.steps), MAX_STEPS, "more steps")
    return lines(rows) if rows else styled("It called no tool.", MUTED)
