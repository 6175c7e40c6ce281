"""The calls that differ between two routes. A call is never cut in two."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby, product
from typing import NamedTuple

from rapidfuzz.distance import Indel

from flaketui.analysis.explaining.routes import Route, suspect_in

_MAX_ALIGNED = 5_000
_MAX_COMPARED = 12


class AlignedStep(NamedTuple):
    """One tool, and how many consecutive calls of it each route makes here."""

    tool: str
    old: int
    new: int


def route_diff(old: Sequence[str], new: Sequence[str]) -> list[AlignedStep]:
    """Align two routes. Consecutive calls of a tool are one step, so a loop reads as a count."""
    olds, news = ([(name, len(list(run))) for name, run in groupby(each)] for each in (old, new))
    names = [[name for name, _ in runs[:_MAX_ALIGNED]] for runs in (olds, news)]
    rest = "replace", len(names[0]), len(olds), len(names[1]), len(news)
    steps: list[AlignedStep] = []
    removed: list[AlignedStep] = []
    added: list[AlignedStep] = []
    for tag, a, b, c, d in [*Indel.opcodes(*names).as_list(), rest]:
        if tag == "equal":
            pairs = zip(olds[a:b], news[c:d], strict=True)
            steps += [*removed, *added, *(AlignedStep(*one, other[1]) for one, other in pairs)]
            removed, added = [], []
        else:
            removed += [AlignedStep(name, times, 0) for name, times in olds[a:b]]
            added += [AlignedStep(name, 0, times) for name, times in news[c:d]]
    return [*steps, *removed, *added]


def closest_pair(routes: Sequence[Route]) -> tuple[int, int]:
    """Return the indexes of the most similar passing and failing routes, else of the first two."""
    passing = [index for index, route in enumerate(routes) if route.tally.passes]
    failing = [index for index, route in enumerate(routes) if route.tally.failures]
    if suspect := suspect_in(routes):
        failing = [index for index in failing if suspect.trait.is_in(Counter(routes[index].tools))]
    pairs = product(passing[:_MAX_COMPARED], failing[:_MAX_COMPARED])
    return min(
        (pair for pair in pairs if pair[0] != pair[1]),
        key=lambda pair: Indel.distance(*(routes[index].tools[:_MAX_ALIGNED] for index in pair)),
        default=(0, 1 if len(routes) > 1 else 0),
    )
