"""How many straight passes show that a failure is gone."""

import math
from collections.abc import Sequence
from itertools import pairwise

from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.trends.changes import Period, significant_changes

CHANCE_OF_LUCK = 0.05


def lowest_failure_rate(before: Tally) -> float:
    """Return the lower end of the failure rate's 95% interval."""
    return 1 - before.interval[1]


def passes_to_show_a_fix(before: Tally) -> int | None:
    """Return the fewest straight passes that the old failure rate would hardly ever allow.

    It is None if there is no such rate. A lone trial gives none: it was picked because it failed.
    """
    if not before.failures or before.measured < 2:
        return None
    return math.ceil(math.log(CHANCE_OF_LUCK) / math.log1p(-lowest_failure_rate(before)))


def while_it_failed(periods: Sequence[Period]) -> Tally:
    """Return the counts of the last stretch that has a failure, between changes in the rate."""
    stretches = [
        Tally.total(period.tally for period in periods if start <= period.step < end)
        for start, end in pairwise([0, *significant_changes(periods), math.inf])
    ]
    return next((tally for tally in reversed(stretches) if tally.failures), Tally())
