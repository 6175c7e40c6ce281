"""The metrics that are no scores, and how any metric's values read in a sentence."""

import math
from collections.abc import Mapping
from typing import Any

from flaketui.model.policy import MetricRule
from flaketui.model.text import one_line

DURATION = "duration"
USAGE = (DURATION, "input_tokens", "output_tokens", "cost")  # never negative, and better when lower
LARGEST_VALUE = 1e90  # past this, a value's cube would overflow, so it counts as infinite


def as_scores(given: Mapping[str, Any]) -> dict[str, float | None]:
    """Return the scores that users' code gave, with None for any that is no finite number."""
    return {name: _as_score(value) for name, value in given.items()}


def _as_score(value: Any) -> float | None:
    try:
        return float(value) if math.isfinite(value) else None
    except (TypeError, ValueError, OverflowError):
        return None


def metric_label(rule: MetricRule) -> str:
    """Return what a rule looks at, such as "quality" or "p95 duration"."""
    name = one_line(rule.name, 60)
    return name if rule.statistic == "mean" else f"{rule.statistic} {name}"


def amount(name: str, value: float, sign: str = "") -> str:
    """Return a value to three significant digits or more, with its unit. `sign` may be "+"."""
    unit = " s" if name == DURATION else ""
    return number(value, sign) + unit


def number(value: float, sign: str = "") -> str:
    if not value or not 1e-7 < abs(value) < 1e12:
        return f"{value or 0:{sign}.3g}"
    decimals = max(0, 2 - math.floor(math.log10(abs(value))))
    text = f"{value:{sign},.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text
