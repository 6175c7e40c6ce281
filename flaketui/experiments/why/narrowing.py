"""Finding the fewest earlier tests that change a later test's outcome."""

from collections.abc import Callable, Generator
from typing import TypeVar

from flaketui.experiments.why.explanation import Order, Result
from flaketui.runner.conditions import Conditions

_Answer = TypeVar("_Answer")
# A procedure that yields the conditions of each run that it needs, and is sent that run's result.
Steps = Generator[Conditions, Result, _Answer]
Probe = Callable[[Order], Steps[bool]]  # whether the outcome changes after these tests


def one_culprit(order: Order, changes_it: Probe) -> Steps[Order]:
    """Bisect in the hope that one test does it. Return that test, or nothing if it does not."""
    is_shown = True
    while len(order) > 1:
        half = len(order) // 2
        is_shown = yield from changes_it(order[half:])
        order = order[half:] if is_shown else order[:half]
    return order if is_shown or (yield from changes_it(order)) else ()


def several_culprits(order: Order, changes_it: Probe) -> Steps[Order]:
    """Return tests that change the outcome together, and of which none can be left out.

    The shortest start of the order that still does it ends in a culprit. That one is kept, and the
    search goes on among the tests before it, until those that are kept suffice.
    """
    kept: Order = ()
    while order and not (kept and (yield from changes_it(kept))):
        too_short, enough = 0, len(order)
        while enough - too_short > 1:
            middle = (too_short + enough) // 2
            if (yield from changes_it(order[:middle] + kept)):
                enough = middle
            else:
                too_short = middle
        order, kept = order[:too_short], (order[too_short], *kept)
    # A test may have been needed only to undo another one, which has been left out since.
    for test in kept:
        others = tuple(each for each in kept if each != test)
        if others and (yield from changes_it(others)):
            kept = others
    return kept
