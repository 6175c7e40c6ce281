"""A test of whether a condition makes failures likelier, which may be looked at after every run."""

import math

from flaketui.analysis.stats.intervals import log_comb
from flaketui.analysis.stats.tally import Tally

# Most causes decide the outcome outright, so most of the weight is on that.
_WEIGHT_OF_CERTAINTY = 0.9


def evidence_of_effect(with_it: Tally, without: Tally) -> float:
    """Return an e-value for more failures with a condition than without it.

    It is the likelihood of the outcomes if each side has a rate of its own, over their greatest
    likelihood if the two share one. If they do share one, the chance that it ever reaches 1/a is
    at most a (Ville's inequality), however the runs were divided and whenever they stop.
    """
    if with_it.failures * without.measured <= without.failures * with_it.measured:
        return 0.0
    both = Tally.total((with_it, without))
    shared = sum(each * math.log(each / both.measured) for each in (both.passes, both.failures))
    own = _likelihood(with_it.passes, with_it) * _likelihood(without.failures, without)
    return own / math.exp(shared)


def _likelihood(exceptions: int, runs: Tally) -> float:
    """Mix two beliefs about one side: it never has an exception, or it may have any rate."""
    at_any_rate = math.exp(-log_comb(runs.measured, exceptions)) / (runs.measured + 1)
    return _WEIGHT_OF_CERTAINTY * (exceptions == 0) + (1 - _WEIGHT_OF_CERTAINTY) * at_any_rate
