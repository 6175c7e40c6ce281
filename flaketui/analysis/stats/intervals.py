"""Intervals and tail probabilities. They use closed forms, because scipy is slow to import."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

_Z = 1.959963984540054  # the normal quantile of a two-sided 95% interval
FLOOR_SIGNIFICANCE = 0.01


@lru_cache(maxsize=4096)
def wilson(passes: int, trials: int) -> tuple[float, float]:
    """Return the 95% Wilson interval of a pass rate."""
    if trials == 0:
        return 0.0, 1.0
    centre = (passes + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * math.sqrt(passes * (trials - passes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return 0.0 if passes == 0 else centre - half, 1.0 if passes == trials else centre + half


@cache
def passes_to_show(rate: float) -> int:
    """Return the fewest consecutive passes whose interval starts at `rate` or above."""
    return math.ceil(_Z**2 * rate / (1 - rate))


def pass_hat_k(passes: int, trials: int, k: int) -> float:
    """The chance that k trials, drawn from these, all pass."""
    return math.comb(passes, k) / math.comb(trials, k)


def pass_at_k(passes: int, trials: int, k: int) -> float:
    """The chance that at least one of k trials, drawn from these, passes."""
    return 1 - pass_hat_k(trials - passes, trials, k)


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


def log_comb(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@lru_cache(maxsize=4096)
def chance_of_at_most(passes: int, trials: int, rate: float) -> float:
    """The binomial distribution's lower tail."""
    if passes < 0:
        return 0.0
    if passes >= trials or rate == 0:
        return 1.0
    if rate == 1:
        return 0.0
    log_pass, log_fail = math.log(rate), math.log1p(-rate)
    total = 0.0
    for k in range(passes, -1, -1):
        term = math.exp(log_comb(trials, k) + k * log_pass + (trials - k) * log_fail)
        if k < rate * trials and total + term == total:
            break  # below the mean the terms only shrink
        total += term
    return min(1.0, total)


@lru_cache(maxsize=4096)
def predicted_chance_of_at_most(passes: int, trials: int, seen_passes: int) -> float:
    """The lower tail for a fresh sample, knowing only one earlier sample of the same size.

    This is the beta-binomial distribution under the Jeffreys prior.
    """
    a, b = seen_passes + 0.5, trials - seen_passes + 0.5
    terms = (
        log_comb(trials, k) + _log_beta(a + k, b + trials - k) - _log_beta(a, b)
        for k in range(passes + 1)
    )
    return min(1.0, math.fsum(map(math.exp, terms)))


@lru_cache(maxsize=4096)
def passes_required(rate: float, trials: int) -> int:
    """The fewest passes that reach `rate`. Dividing avoids 0.07 * 100 > 7."""
    nearly = max(0, math.floor(rate * trials) - 1)
    return next(passes for passes in range(nearly, trials + 1) if passes / trials >= rate)


def is_under_floor(passes: int, trials: int, floor: float) -> bool:
    """Whether the pass rate is significantly below `floor`."""
    return chance_of_at_most(passes, trials, floor) <= FLOOR_SIGNIFICANCE


def failures_to_breach(floor: float) -> int | None:
    """The fewest straight failures that show a case to be under `floor`; None if none do."""
    if floor < 1e-9:
        return None
    if floor == 1:
        return 1
    nearly = max(1, math.floor(math.log(FLOOR_SIGNIFICANCE) / math.log1p(-floor)))
    return nearly if is_under_floor(0, nearly, floor) else nearly + 1


def proposed_floor(passes: int, trials: int) -> float:
    """Return the lower end of the 95% interval, rounded down to a whole percent.

    Under 1% it keeps one significant digit, because a floor of 0 would never be tested.
    """
    lower = wilson(passes, trials)[0]
    digits = max(2, math.ceil(-math.log10(lower))) if lower else 2
    return float(math.floor(lower * 10**digits) / 10**digits)


def percentile(ordered: Sequence[float], share: float) -> float:
    """Return a percentile of sorted values, interpolated between the two nearest."""
    position = share * (len(ordered) - 1)
    below, above = ordered[math.floor(position)], ordered[math.ceil(position)]
    return below + (above - below) * (position % 1)


def chi_squared_tail(statistic: float, degrees: int) -> float:
    """For whole degrees of freedom, the incomplete gamma function is a finite sum."""
    half = statistic / 2
    if half <= 0:
        return 1.0
    powers = (degrees / 2 - step for step in range(1, degrees // 2 + 1))
    terms = (math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return min(1.0, math.fsum(terms) + (math.erfc(math.sqrt(half)) if degrees % 2 else 0))


def t_tail(t: float, degrees: int) -> float:
    """Return the upper tail of Student's t. For whole degrees of freedom it is a finite sum."""
    angle, is_odd = math.atan(t / math.sqrt(degrees)), degrees % 2
    cosine = math.cos(angle)
    term, total = cosine if is_odd else 1.0, 0.0
    for power in range(is_odd, degrees - 1, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    within = math.sin(angle) * total
    if is_odd:
        within = (angle + within) * 2 / math.pi
    return min(1.0, max(0.0, (1 - within) / 2))


@cache
def t_quantile(degrees: float) -> float:
    """Return Student's t for a two-sided 95% interval."""
    if degrees > 1000:
        return _Z + (_Z**3 + _Z) / 4 / degrees + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96 / degrees**2
    low, high = _Z, 13.0
    while high - low > 1e-10:
        middle = (low + high) / 2
        low, high = (middle, high) if t_tail(middle, int(degrees)) > 0.025 else (low, middle)
    return high
