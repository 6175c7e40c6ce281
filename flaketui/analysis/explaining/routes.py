"""The sequences of tools that a case's trials took, and what sets its failures apart."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import compress, groupby, permutations
from typing import Literal, NamedTuple

from flaketui.analysis.case_verdict import CaseVerdict, Observation
from flaketui.analysis.stats.exact import p_of_drop
from flaketui.analysis.stats.intervals import percentile
from flaketui.analysis.stats.tally import Tally
from flaketui.model.results import ERROR, FAIL, PASS, SKIP
from flaketui.model.text import one_line
from flaketui.model.words import count, some_of

_SIGNIFICANT = 0.05
_LIMIT_CHECKS = frozenset({"max_turns", "finished", "max_seconds"})
_MAX_TOOLS = 200
_MAX_TOOLS_ORDERED = 20

Tools = tuple[str, ...]


class Route(NamedTuple):
    """One sequence of tool calls, and the outcomes of the trials that took it."""

    tools: Tools
    tally: Tally
    is_earlier: bool = False  # it passed before the case's last change

    @property
    def steps(self) -> list[tuple[str, int]]:
        """Each tool, with how many times in a row it was called."""
        return [(name, sum(1 for _ in run)) for name, run in groupby(self.tools)]


class Trait(NamedTuple):
    """Something that a route does, such as skipping a tool. The simplest kinds come first."""

    kind: Literal["skipped", "called", "before", "often", "seldom"]
    tool: str
    other: str = ""
    times: int = 0

    def is_in(self, calls: Counter[str]) -> bool:
        """Whether a route has it. `calls` counts the route's tools in order of first call."""
        times = calls[self.tool]
        if self.kind == "before":
            firsts = (name for name in calls if name in (self.tool, self.other))
            return bool(times and calls[self.other]) and next(firsts) == self.tool
        return times <= self.times if self.kind in ("skipped", "seldom") else times > self.times

    def __str__(self) -> str:
        tool, other = (f"`{one_line(name, 60)}`" for name in (self.tool, self.other))
        times = "once" if self.times == 1 else f"{self.times:,} times"
        return {
            "skipped": f"skipped {tool}",
            "called": f"called {tool}",
            "before": f"called {tool} before {other}",
            "often": f"called {tool} more than {times}",
            "seldom": f"called {tool} at most {times}",
        }[self.kind]


class SuspectTrait(NamedTuple):
    """A trait that `failures` out `of` all failures have, and that no pass has."""

    trait: Trait
    failures: int
    of: int
    is_significant: bool  # allowing for every trait that was looked at

    def __str__(self) -> str:
        if self.failures < self.of:
            who = f"{self.failures:,} of {self.of:,} failures"
        else:
            who = "Every failure" if self.of > 1 else "The one failure"
        doubt = "" if self.is_significant else "; on so few trials that may be chance"
        return f"{who} {self.trait}, and no pass did{doubt}."


def has_routes(case: CaseVerdict) -> bool:
    return any(each.tools is not None for each in case.trials.distinct_evidence())


def unrecorded_trials(case: CaseVerdict) -> int:
    """Count the build's trials that ended at a tool call with no recording."""
    return len(unrecorded_calls(case.in_build())) if case.build.errors else 0


def unrecorded_calls(trials: Iterable[Observation]) -> list[str]:
    """Return the tool's name for each trial that ended at a call with no recording."""
    errors = (seen.evidence for seen in trials if seen.outcome == ERROR)
    stopped = (evidence for evidence in errors if evidence.error_kind == "unrecorded")
    return [evidence.tools[-1] if evidence.tools else "a tool" for evidence in stopped]


def describe_unrecorded_calls(case: CaseVerdict) -> str:
    """Return a sentence about the trials that made a call with no recording, if any did."""
    tools = unrecorded_calls(case.observations()) if case.tally.errors else []
    if not tools:
        return ""
    names = some_of([f"`{one_line(name, 60)}`" for name in dict.fromkeys(tools)])
    return (
        f"The agent did something new in {len(tools):,} of {count(case.tally.attempted, 'trial')}: "
        f"a call of {names} that has no recording."
    )


def routes_of(case: CaseVerdict) -> list[Route]:
    """Return the routes that the case took, most common first."""
    return _routes(case.observations())


def with_earlier_passes(case: CaseVerdict) -> list[Route]:
    """Return the case's routes. If it no longer passes, add those on which it used to."""
    routes = routes_of(case)
    if routes and case.since and not case.tally.passes:
        earlier = _routes(seen for seen in case.history() if seen.outcome == PASS)
        routes += [route._replace(is_earlier=True) for route in earlier]
    return routes


def _routes(trials: Iterable[Observation]) -> list[Route]:
    attempted = [seen for seen in trials if seen.outcome != SKIP]
    if all(seen.evidence.tools is None for seen in attempted):
        return []
    outcomes: dict[Tools, bytearray] = {}
    for seen in attempted:
        evidence = seen.evidence
        # Other tools leave out an empty list, so an answer without one took no tools.
        if evidence.tools is not None or evidence.output is not None:
            outcomes.setdefault(evidence.tools or (), bytearray()).append(seen.outcome)
    routes = [Route(tools, Tally.of(each)) for tools, each in outcomes.items()]
    return sorted(routes, key=lambda route: (-route.tally.attempted, -route.tally.passes))


def turns_of(case: CaseVerdict) -> tuple[float, float] | None:
    """Return the median and 95th percentile of turns, over trials that passed or failed."""
    turns = sorted(
        seen.evidence.turns
        for seen in case.observations()
        if seen.evidence.turns is not None and seen.outcome in (PASS, FAIL)
    )
    return (percentile(turns, 0.5), percentile(turns, 0.95)) if turns else None


def suspect_of(case: CaseVerdict) -> SuspectTrait | None:
    """Return the trait that sets the case's failures apart from its passes, if one does."""
    if not (case.tally.failures and has_routes(case)):
        return None
    return suspect_in(with_earlier_passes(case))


def suspect_in(routes: Sequence[Route]) -> SuspectTrait | None:
    """Return the trait that covers the most failures and no pass, if it is worth reporting."""
    return _suspect_in(tuple(routes))


@lru_cache(maxsize=256)
def _suspect_in(routes: tuple[Route, ...]) -> SuspectTrait | None:
    measured = [route for route in routes if route.tally.measured]
    total = Tally.total(route.tally for route in measured)
    if not total.passes or not total.failures:
        return None
    # Traits that split the routes alike are one test.
    splits: dict[tuple[bool, ...], Trait] = {}
    counted = [Counter(route.tools) for route in measured]
    for trait in _traits(counted):
        split = tuple(map(trait.is_in, counted))
        if any(split) and not all(split):
            splits.setdefault(split, trait)
    best, covered = None, 0
    for split, trait in splits.items():
        having = Tally.total(route.tally for route in compress(measured, split))
        if not having.passes and having.failures > covered:
            best, covered = trait, having.failures
    if best is None:
        return None
    chance = p_of_drop(Tally(total.passes, total.failures - covered), Tally(0, covered))
    is_significant = chance * len(splits) <= _SIGNIFICANT
    is_reported = is_significant or covered == total.failures
    return SuspectTrait(best, covered, total.failures, is_significant) if is_reported else None


def _traits(counted: Sequence[Counter[str]]) -> Iterator[Trait]:
    in_routes = Counter(name for calls in counted for name in calls)
    names = [name for name, _ in in_routes.most_common(_MAX_TOOLS)]
    yield from (Trait("skipped", name) for name in names)
    yield from (Trait("called", name) for name in names)
    yield from (Trait("before", *pair) for pair in permutations(names[:_MAX_TOOLS_ORDERED], 2))
    for name in names:
        for times in sorted({calls[name] for calls in counted} - {0}):
            yield Trait("often", name, times=times)
            yield Trait("seldom", name, times=times)


def explain_case_routes(case: CaseVerdict, routes: Sequence[Route]) -> str:
    """Say whether the routes matter, allowing for limits and for calls with no recording."""
    failed = [seen.evidence.failed_checks for seen in case.observations() if seen.outcome == FAIL]
    only_limits = all(names and _LIMIT_CHECKS.issuperset(names) for names in failed)
    limits = sorted({name for names in failed for name in names}) if only_limits else []
    unrecorded = describe_unrecorded_calls(case)
    if unrecorded and not failed:
        return unrecorded
    return f"{explain_routes(routes, limits)} {unrecorded}".rstrip()


def explain_routes(routes: Sequence[Route], limits: Sequence[str] = ()) -> str:
    """Say in a sentence whether the routes matter. `limits` are the only checks that failed."""
    now = [route.tally for route in routes if route.tally.measured and not route.is_earlier]
    if not now:
        return "No path ended in a pass or a failure."
    total, how_many = Tally.total(now), count(len(now), "path")
    if not total.failures:
        if len(now) < sum(not route.is_earlier for route in routes):
            return f"{how_many} passed. Others only errored, so nothing is known of them."
        return (
            f"{how_many}, and all of them passed." if len(now) > 1 else "One path, and it passed."
        )
    if suspect := suspect_in(routes):
        return str(suspect)
    passing = {route.tools for route in routes if route.tally.passes}
    if not passing:
        return (
            f"{how_many}, and all of them failed." if len(now) > 1 else "One path, and it failed."
        )
    if shared := sum(route.tally.failures for route in routes if route.tools in passing):
        some = f"{shared:,} of {total.failures:,} failures"
        subject = some if shared < total.failures else "Every failure"
        start = f"{subject} took a path that also passed"
        if names := " or ".join(f"`{name}`" for name in limits):
            return f"{start}, and failed only {names}: look at why it took longer."
        return f"{start}: look at the arguments and the outputs."
    return "Passes and failures took different paths, but no one step sets them apart."
