"""The Paths tab: an agent's routes, and the calls that differ between two of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile

from rich.cells import cell_len
from textual.content import Content

from flaketui.analysis.diff.route_diff import AlignedStep, closest_pair, route_diff
from flaketui.analysis.grouping.outputs import Group
from flaketui.analysis.routes import Route, explain_case_routes, suspect_in
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import CaseVerdict
from flaketui.model.results import ERROR, FAIL, PASS, Evidence
from flaketui.model.words import count
from flaketui.reports import paths, phrases
from flaketui.tui.case_content import OUTCOME_SIGNS, led
from flaketui.tui.content import (
    BLANK,
    FAINT,
    MUTED,
    VERDICT_STYLES,
    fitted,
    joined,
    lines,
    shown,
)
from flaketui.tui.diff_content import change_styles

_MOST_STEPS = 300
_MOST_ROUTES_IN_FULL = 12
_LINES_IN_VIEW = 3
_ROW_TRIMMINGS = 12  # the marks before a row of the list, and the count after it
# As in the list and the caption. A green minus for the passing route would be the reverse of git.
_OLD, _NEW = "◆", "▶"
_ARROW = shown(paths.ARROW, MUTED)


@dataclass(frozen=True)
class RouteGroup(Group):
    """A route, in the shape that the detail's list holds."""

    route: Route = field(default_factory=lambda: Route((), Tally()))
    shared_steps: int = 0  # how many all the routes start with
    outcomes_width: int = 0
    named: str | None = None  # the tool that sets the failures apart


def route_groups(routes: Sequence[Route]) -> list[Group]:
    """The two that are most worth comparing come first, so that both are in view."""
    named = suspect.trait.tool if (suspect := suspect_in(routes)) else None
    order = dict.fromkeys([*closest_pair(routes), *range(len(routes))]) if routes else {}
    routes = [routes[index] for index in order]
    columns = zip(*(route.steps for route in routes if route.tools), strict=False)
    shared = len(list(takewhile(lambda steps: len(set(steps)) == 1, columns)))
    width = max((len(paths.outcomes_text(route.tally)) for route in routes), default=0)
    return [
        RouteGroup(
            FAIL if route.tally.failures else PASS if route.tally.passes else ERROR,
            route.tally.attempted,
            Evidence("\n".join(route.tools)),
            "before the change" if route.is_earlier else None,
            route,
            shared,
            width,
            named,
        )
        for route in routes
    ]


def paths_summary(case: CaseVerdict, routes: Sequence[Route]) -> Content:
    verdict = led(phrases.verdict_sentence(case.tally), VERDICT_STYLES[case.verdict])
    suspect, reading = suspect_in(routes), explain_case_routes(case, routes)
    is_sure = suspect is None or suspect.is_significant
    turns = shown(f" {paths.turns_text(case)}", MUTED)
    return lines([verdict + turns, shown(reading, "bold" if is_sure else "")])


def _lead(group: RouteGroup) -> Content:
    outcomes = shown(" ").join(
        shown(f"{sign}{times:,}", f"bold {style}")
        for (sign, style), times in zip(OUTCOME_SIGNS.values(), group.route.tally, strict=False)
        if times
    )
    return joined(fitted(outcomes, group.outcomes_width), "  ")


def _steps(group: RouteGroup) -> list[Content]:
    return [
        shown(paths.step_text(tool, times), "bold" if tool == group.named else "")
        for tool, times in group.route.steps[:_MOST_STEPS]
    ]


def route_row(group: RouteGroup, width: int) -> Content:
    route, lead = group.route, _lead(group)
    remark = shown(f"  {group.source or count(len(route.tools), 'call')}", MUTED)
    room = width - lead.cell_length - remark.cell_length
    steps = _steps(group)
    if start := _first_shown(group, [step.cell_length for step in steps], room):
        steps[:start] = [shown("⋯")]
    text = _ARROW.join(steps) if steps else shown(paths.NO_CALLS, MUTED)
    return joined(lead, fitted(text, room), remark)


def _first_shown(group: RouteGroup, widths: Sequence[int], room: int) -> int:
    """A row that is too long loses the start that all share, and more to show the named step."""

    def span(start: int, end: int) -> int:
        return sum(widths[start:end]) + (end - start - 1) * _ARROW.cell_length

    if not widths or span(0, len(widths)) <= room:
        return 0
    start = min(group.shared_steps, len(widths) - 1)
    tools = [tool for tool, _ in group.route.steps[: len(widths)]]
    if group.named in tools[start:]:
        named = tools.index(group.named, start)
        while start < named and span(start, named + 1) > room - cell_len(f"⋯{paths.ARROW}…"):
            start += 1
    return start


def every_route(groups: Sequence[RouteGroup], width: int) -> list[Content]:
    """For below the diff, if the list has no room for one of them."""
    shown_groups = groups[:_MOST_ROUTES_IN_FULL]
    texts = (_lead(group) + _ARROW.join(_steps(group)) for group in shown_groups)
    if len(groups) < 2 or all(text.cell_length <= width - _ROW_TRIMMINGS for text in texts):
        return []
    title = "Every route" if len(shown_groups) == len(groups) else "The first routes"
    said = [BLANK, shown(f"{title}, in full", MUTED)]
    for group in shown_groups:
        lead = _lead(group)
        steps = _steps(group) or [shown(paths.NO_CALLS, MUTED)]
        first, *others = _wrapped(steps, width - lead.cell_length).split("\n")
        said += [lead + first, *(joined(" " * lead.cell_length, row) for row in others)]
    return said


def caption(old: RouteGroup, new: RouteGroup) -> str:
    if old is new:
        return f"the {_described(new)}, in full"
    return " → ".join(_headings(old, new))


def _headings(old: RouteGroup, new: RouteGroup) -> tuple[str, str]:
    return f"{_OLD} {_described(old)}", f"{_NEW} {_described(new)}"


def _described(group: RouteGroup) -> str:
    kinds = {"stable": "passing", "broken": "failing", "flaky": "mixed"}
    return f"{kinds.get(group.route.tally.verdict, 'errored')} route"


def _route_page(group: RouteGroup) -> Content:
    steps = group.route.steps
    numbered, position = [], 1
    width = len(str(len(group.route.tools)))
    for tool, times in steps[:_MOST_STEPS]:
        numbered.append(
            joined(shown(f"{position:>{width}}  ", MUTED), paths.step_text(tool, times))
        )
        position += times
    if len(steps) > _MOST_STEPS:
        numbered.append(shown(f"⋯ and {len(steps) - _MOST_STEPS:,} more steps ⋯", MUTED))
    return lines(numbered) if steps else shown("It called no tool.", MUTED)


def route_diff_page(
    old: RouteGroup, new: RouteGroup, width: int, *, side_by_side: bool, is_tall: bool
) -> Content:
    if old is new:
        return _route_page(new)
    stretches = route_diff(old.route.tools, new.route.tools)
    parts = list(paths.folded(stretches, kept=6 if is_tall else 2))
    if len(parts) > _MOST_STEPS:
        parts[_MOST_STEPS:] = [f"⋯ and {len(parts) - _MOST_STEPS:,} more steps ⋯"]
    # A route that both passed and failed stands for the pass when it is the one diffed from.
    styles = change_styles(PASS if old.route.tally.passes else old.outcome, new.outcome)
    if side_by_side:
        left, right = _headings(old, new)
        widest = max(map(cell_len, [left, *(_level(each)[0] for each in parts)]))
        half = max(4, min((width - 3) // 2, widest))
        heading = _columns(shown(left, "bold"), shown(right, "bold"), half, width)
        return lines([heading, *(_beside(part, half, width, styles) for part in parts)])
    if is_tall and parts:
        return lines(_upright(part, styles) for part in parts)
    steps = [_marked(part, styles) for part in parts]
    is_named = [
        isinstance(part, AlignedStep) and part.tool == new.named and part.old != part.new
        for part in parts
    ]
    return _wrapped(_led_by(steps, is_named.index(True), width) if any(is_named) else steps, width)


def _led_by(steps: list[Content], named: int, width: int) -> list[Content]:
    """A small screen shows few lines, so the start gives way until the named step is in them."""

    def without(first: int) -> list[Content]:
        gap = [shown(f"⋯ {count(first, 'step')} ⋯", MUTED)] if first else []
        return [*gap, *steps[first:]]

    def fits(first: int) -> bool:
        head = without(first)[: named - first + 1 + bool(first)]
        return _wrapped(head, width).plain.count("\n") < _LINES_IN_VIEW

    if fits(0):
        return steps
    first = named
    while first > 1 and fits(first - 1):
        first -= 1
    return without(first)


def calls_diff(old: Group, new: Group, width: int) -> Content:
    """Between the routes of two outputs."""
    stretches = route_diff(old.example.tools or (), new.example.tools or ())
    styles = change_styles(old.outcome, new.outcome)
    parts = islice(paths.folded(stretches, kept=1), _MOST_STEPS)
    return _wrapped([_inline(part, styles) for part in parts], width)


def _upright(part: AlignedStep | str, styles: tuple[str, str]) -> Content:
    if isinstance(part, str):
        return shown(f"  {part}", MUTED)
    old, new = _level(part)
    if old == new:
        return shown(f"  {old}")
    if old and new:
        counts = shown(f"×{part.old:,}", styles[0]), " → ", shown(f"×{part.new:,}", styles[1])
        return joined(f"~ {paths.step_text(part.tool, 1)} ", *counts)
    return shown(f"{_OLD} {old}", styles[0]) if old else shown(f"{_NEW} {new}", styles[1])


def _marked(part: AlignedStep | str, styles: tuple[str, str]) -> Content:
    if isinstance(part, str):
        return shown(part, MUTED)
    old, new = _level(part)
    if old == new:
        return shown(old)
    if old and new:
        counts = shown(f"{_OLD}×{part.old:,}", styles[0]), shown(f"{_NEW}×{part.new:,}", styles[1])
        return shown(" ").join([shown(paths.step_text(part.tool, 1)), *counts])
    return shown(f"{_OLD} {old}", styles[0]) if old else shown(f"{_NEW} {new}", styles[1])


def _inline(part: AlignedStep | str, styles: tuple[str, str]) -> Content:
    if isinstance(part, str):
        return shown(part, MUTED)
    shared, old, new = paths.change_parts(part)
    return joined(shared, shown(old, styles[0]), shown(new, styles[1]))


def _wrapped(steps: Sequence[Content], width: int) -> Content:
    """Between calls, never inside one."""
    rows: list[Content] = []
    for step in steps:
        if rows and rows[-1].cell_length + step.cell_length + 2 * _ARROW.cell_length <= width:
            rows[-1] += _ARROW + step
        else:
            rows[-1:] = [*(row + _ARROW.rstrip() for row in rows[-1:]), step]
    return lines(rows) if rows else shown("Neither called a tool.", MUTED)


def _level(part: AlignedStep | str) -> tuple[str, str]:
    if isinstance(part, str):
        return part, part
    old, new = (paths.step_text(part.tool, times) if times else "" for times in part[1:])
    return old, new


def _beside(part: AlignedStep | str, half: int, width: int, styles: tuple[str, str]) -> Content:
    old, new = _level(part)
    plain = MUTED if isinstance(part, str) else ""
    left, right = (
        shown(text, plain if old == new else f"bold {style}") if text else BLANK
        for text, style in zip((old, new), styles, strict=True)
    )
    return _columns(left, right, half, width)


def _columns(left: Content, right: Content, half: int, width: int) -> Content:
    return joined(fitted(left, half), shown(" │ ", FAINT), fitted(right, width - half - 3))
