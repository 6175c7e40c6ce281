"""An agent's routes in words, for the reports and the console."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from flaketui.analysis.case_verdict import CaseVerdict, worst_first
from flaketui.analysis.diff.route_diff import AlignedStep, closest_pair, route_diff
from flaketui.analysis.explaining.routes import (
    Route,
    describe_unrecorded_calls,
    explain_case_routes,
    routes_of,
    suspect_in,
    turns_of,
    with_earlier_passes,
)
from flaketui.analysis.stats.tally import Tally
from flaketui.model.text import clip, one_line
from flaketui.model.words import count, some_of
from flaketui.reports.layout import Point, Topic

ARROW = " › "
NO_CALLS = "(no calls)"
_MAX_CASES = 3
_MAX_ROUTES = 4
_MAX_FAILING_ROUTES = 12
_MIN_PASSING_ROUTES = 2
_MAX_STEPS = 6
_MAX_DIFF_LENGTH = 600


def step_text(tool: str, times: int) -> str:
    return one_line(tool, 60) + (f" ×{times:,}" if times > 1 else "")


def route_text(route: Route) -> str:
    """Return the route's steps on one line. A long route loses its middle."""
    steps = route.steps
    if len(steps) <= _MAX_STEPS + 1:
        return ARROW.join(step_text(*step) for step in steps) or NO_CALLS
    half = _MAX_STEPS // 2
    hidden = f"⋯ {count(sum(times for _, times in steps[half:-half]), 'call')} ⋯"
    head, tail = ([step_text(*step) for step in part] for part in (steps[:half], steps[-half:]))
    return ARROW.join([*head, hidden, *tail])


def wrapped(route: str, width: int) -> list[str]:
    """Wrap a route's text between calls, never inside one."""
    rows: list[str] = []
    for step in route.split(ARROW):
        if rows and len(rows[-1]) + len(step) + 2 * len(ARROW) <= width:
            rows[-1] += ARROW + step
        else:
            rows.append(step)
    return [row + ARROW.rstrip() for row in rows[:-1]] + rows[-1:]


def outcomes_text(tally: Tally) -> str:
    return " ".join(f"{sign}{times:,}" for sign, times in zip("✓✗!", tally, strict=False) if times)


def turns_text(case: CaseVerdict) -> str:
    turns = turns_of(case)
    return f"Turns: p50 {round(turns[0], 1):g}, p95 {round(turns[1], 1):g}." if turns else ""


def folded(steps: Sequence[AlignedStep], kept: int) -> Iterator[AlignedStep | str]:
    """Shorten each long run of shared steps to `kept` steps at each end."""
    for is_shared, group in groupby(steps, lambda each: each.old == each.new):
        run = list(group)
        if is_shared and len(run) > 2 * kept + 1:
            hidden = sum(each.old for each in run[kept:-kept])
            yield from run[:kept]
            yield f"⋯ {hidden:,} shared calls ⋯"
            yield from run[-kept:]
        else:
            yield from run


def change_parts(step: AlignedStep) -> tuple[str, str, str]:
    """Return the text that is shared, that only the old route has, and that only the new has."""
    tool, old, new = step
    if old == new:
        return step_text(tool, old), "", ""
    if old and new:
        return f"{step_text(tool, 1)} ", f"[-×{old:,}-]", f"{{+×{new:,}+}}"
    if old:
        return "", f"[-{step_text(tool, old)}-]", ""
    return "", "", f"{{+{step_text(tool, new)}+}}"


def paths_topic(cases: Iterable[CaseVerdict], *, show_all: bool) -> Topic:
    """Describe the routes of the cases that failed, the most informative first."""
    failing, harmless = [], []
    for case in worst_first(cases):
        if case.tally.failures or describe_unrecorded_calls(case):
            routes = with_earlier_passes(case)
            if any(route.tools for route in routes):
                failing.append((case, routes))
        elif case.verdict == "stable" and len(routes_of(case)) > 1:
            harmless.append(case.key.label)
    failing.sort(key=lambda each: _least_informative(*each))
    points = []
    shown = failing if show_all else failing[:_MAX_CASES]
    for case, routes in shown:
        sentence = f"{explain_case_routes(case, routes)} {turns_text(case)}".rstrip()
        points.append(Point(sentence, case.key.label, [*_route_rows(routes), *_diff_row(routes)]))
    if harmless:
        several = f"{count(len(harmless), 'case')} took several paths and passed on all"
        points.append(Point(f"{several}: {some_of(harmless)}."))
    return Topic("Paths", points, left_out=len(failing) - len(shown))


def _least_informative(case: CaseVerdict, routes: Sequence[Route]) -> tuple[bool, bool, bool]:
    suspect = suspect_in(routes)
    is_explained = (suspect and suspect.is_significant) or describe_unrecorded_calls(case)
    return not is_explained, not suspect, not case.tally.passes


def _route_rows(routes: Sequence[Route]) -> Iterator[tuple[str, str]]:
    """Yield each route after its outcomes. However rare, those that did not pass come first."""
    failing = [each for each in routes if each.tally.failures]
    errored = [each for each in routes if each.tally.errors and not each.tally.failures]
    passing = [each for each in routes if each.tally.verdict == "stable"]
    room = max(_MIN_PASSING_ROUTES, _MAX_ROUTES - len(failing) - len(errored))
    yield from _rows(failing, _MAX_FAILING_ROUTES, "failing")
    yield from _rows(errored, _MAX_FAILING_ROUTES, "errored")
    yield from _rows(passing, room, "passing")


def _rows(routes: Sequence[Route], limit: int, kind: str) -> Iterator[tuple[str, str]]:
    shown = routes if len(routes) <= limit + 1 else routes[:limit]
    for route in shown:
        mark = " (earlier)" if route.is_earlier else ""
        yield outcomes_text(route.tally), route_text(route) + mark
    if rest := routes[len(shown) :]:
        total = Tally.total(route.tally for route in rest)
        yield outcomes_text(total), f"({len(rest):,} more {kind} paths)"


def _diff_row(routes: Sequence[Route]) -> Iterator[tuple[str, str]]:
    """Yield the diff from a passing route to a failing one, if there are both."""
    old, new = (routes[index] for index in closest_pair(routes))
    if old is not new and old.tally.passes and new.tally.failures:
        parts = folded(route_diff(old.tools, new.tools), kept=1)
        texts = (part if isinstance(part, str) else "".join(change_parts(part)) for part in parts)
        yield "pass → fail", clip(ARROW.join(texts), _MAX_DIFF_LENGTH)
