"""An agent's routes in words, for the reports and the console."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from flaketui.analysis.diff.route_diff import AlignedStep, closest_pair, route_diff
from flaketui.analysis.routes import (
    Route,
    explain_case_routes,
    routes_of,
    something_new,
    suspect_in,
    turns_of,
    with_earlier_passes,
)
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import CaseVerdict, worst_first
from flaketui.model.text import clip, one_line
from flaketui.model.words import count, some_of

ARROW = " › "
NO_CALLS = "(no calls)"
_MOST_CASES = 8
_MOST_ROUTES = 4
_MOST_TROUBLED_ROUTES = 12
_FEWEST_PASSING_ROUTES = 2
_MOST_STEPS = 6
_LONGEST_DIFF = 600


def step_text(tool: str, times: int) -> str:
    return one_line(tool, 60) + (f" ×{times:,}" if times > 1 else "")


def route_text(route: Route, most_steps: int = _MOST_STEPS) -> str:
    """A long one loses its middle."""
    steps = route.steps
    if len(steps) <= most_steps + 1:
        return ARROW.join(step_text(*step) for step in steps) or NO_CALLS
    half = most_steps // 2
    hidden = f"⋯ {count(sum(times for _, times in steps[half:-half]), 'call')} ⋯"
    head, tail = ([step_text(*step) for step in part] for part in (steps[:half], steps[-half:]))
    return ARROW.join([*head, hidden, *tail])


def wrapped(route: str, width: int) -> list[str]:
    """Between calls, never inside one."""
    rows: list[str] = []
    for step in route.split(ARROW):
        if rows and len(rows[-1]) + len(step) + 2 * len(ARROW) <= width:
            rows[-1] += ARROW + step
        else:
            rows[-1:] = [*(row + ARROW.rstrip() for row in rows[-1:]), step]
    return rows


def outcomes_text(tally: Tally) -> str:
    return " ".join(f"{sign}{times:,}" for sign, times in zip("✓✗!", tally, strict=False) if times)


def turns_text(case: CaseVerdict) -> str:
    turns = turns_of(case)
    return f"Turns: p50 {round(turns[0], 1):g}, p95 {round(turns[1], 1):g}." if turns else ""


def folded(stretches: Sequence[AlignedStep], kept: int) -> Iterator[AlignedStep | str]:
    """Of a long stretch that both routes share, only so many steps at each end."""
    for is_shared, group in groupby(stretches, lambda each: each.old == each.new):
        run = list(group)
        if is_shared and len(run) > 2 * kept + 1:
            hidden = sum(each.old for each in run[kept:-kept])
            yield from run[:kept]
            yield f"⋯ {hidden:,} shared calls ⋯"
            yield from run[-kept:]
        else:
            yield from run


def change_parts(stretch: AlignedStep) -> tuple[str, str, str]:
    """What is shared, what only the old route has, and what only the new one has."""
    tool, old, new = stretch
    if old == new:
        return step_text(tool, old), "", ""
    if old and new:
        return f"{step_text(tool, 1)} ", f"[-×{old:,}-]", f"{{+×{new:,}+}}"
    return (
        "",
        f"[-{step_text(tool, old)}-]" * bool(old),
        f"{{+{step_text(tool, new)}+}}" * bool(new),
    )


@dataclass(frozen=True)
class CasePaths:
    case: CaseVerdict
    routes: list[Route]

    @property
    def reading(self) -> str:
        return f"{explain_case_routes(self.case, self.routes)} {turns_text(self.case)}".rstrip()

    @property
    def rows(self) -> list[tuple[str, str]]:
        """Each route after its outcomes. However rare, those that did not pass come first."""
        failing = [each for each in self.routes if each.tally.failures]
        errored = [each for each in self.routes if each.tally.errors and not each.tally.failures]
        passing = [each for each in self.routes if each.tally.verdict == "stable"]
        room = max(_FEWEST_PASSING_ROUTES, _MOST_ROUTES - len(failing) - len(errored))
        return [
            *_rows(failing, _MOST_TROUBLED_ROUTES, "failing"),
            *_rows(errored, _MOST_TROUBLED_ROUTES, "errored"),
            *_rows(passing, room, "passing"),
        ]

    @property
    def diff(self) -> str | None:
        """From a passing route to a failing one."""
        old, new = (self.routes[index] for index in closest_pair(self.routes))
        if old is new or not old.tally.passes or not new.tally.failures:
            return None
        parts = folded(route_diff(old.tools, new.tools), kept=1)
        texts = (part if isinstance(part, str) else "".join(change_parts(part)) for part in parts)
        return clip(ARROW.join(texts), _LONGEST_DIFF)


def _rows(routes: Sequence[Route], most: int, kind: str) -> Iterator[tuple[str, str]]:
    shown = routes if len(routes) <= most + 1 else routes[:most]
    for route in shown:
        yield outcomes_text(route.tally), route_text(route) + " (earlier)" * route.is_earlier
    if rest := routes[len(shown) :]:
        total = Tally.total(route.tally for route in rest)
        yield outcomes_text(total), f"({len(rest):,} more {kind} routes)"


@dataclass(frozen=True)
class PathsSection:
    shown: list[CasePaths]
    remarks: list[str]


def paths_section(cases: Iterable[CaseVerdict]) -> PathsSection:
    """The cases whose routes tell most come first."""
    troubled, harmless = [], []
    for case in worst_first(cases):
        if case.tally.failures or something_new(case):
            routes = with_earlier_passes(case)
            troubled += [CasePaths(case, routes)] if any(each.tools for each in routes) else []
        elif case.verdict == "stable" and len(routes_of(case)) > 1:
            harmless.append(case.key.label)
    troubled.sort(key=_dullness)
    remarks = []
    if left_out := len(troubled[_MOST_CASES:]):
        remarks.append(f"The console and --json have {count(left_out, 'more case')} with paths.")
    if harmless:
        remarks.append(
            f"{count(len(harmless), 'case')} took several routes and passed on all, which is "
            f"harmless: {some_of(harmless)}."
        )
    return PathsSection(troubled[:_MOST_CASES], remarks)


def _dullness(paths: CasePaths) -> tuple[bool, bool, bool]:
    suspect = suspect_in(paths.routes)
    is_telling = (suspect and suspect.is_significant) or something_new(paths.case)
    return not is_telling, not suspect, not paths.case.tally.passes
