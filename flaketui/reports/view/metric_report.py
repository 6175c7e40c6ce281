"""Metrics as a table for people, and as JSON."""

import math
from collections.abc import Mapping
from typing import Any

from flaketui.analysis.comparing.metric_changes import MetricChange
from flaketui.analysis.metrics import MetricSummary
from flaketui.model.baseline import MetricNoise
from flaketui.model.metrics import DURATION, USAGE, amount, number
from flaketui.model.text import one_line

_HEADING = ["metric", "mean", "95% interval", "p50", "p95", "trials", "left out"]


def metric_table(metrics: Mapping[str, MetricSummary]) -> list[list[str]]:
    """The last column is there only if some trial gave no usable value."""
    rows = [_row(name, summary) for name, summary in metrics.items()]
    width = len(_HEADING) - (not any(summary.left_out for summary in metrics.values()))
    return [row[:width] for row in (_HEADING, *rows)] if rows else []


def _row(name: str, summary: MetricSummary) -> list[str]:
    figures = summary.mean, summary.p50, summary.p95
    mean, p50, p95 = ("–" if value is None else amount(name, value) for value in figures)
    lowest = 0 if name in USAGE else -math.inf
    interval = " to ".join(number(max(lowest, end)) for end in summary.ci95 or ()) or "–"
    counts = f"{summary.trials:,}", f"{summary.left_out:,}"
    return [one_line(name, 40), mean, interval, p50, p95, *counts]


def change_text(change: MetricChange) -> str:
    """Return the old and the new figure, and the difference with its interval."""
    shift, name = change.shift, change.shift.rule.name
    moved = f"{amount(name, shift.then)} → {amount(name, shift.now)}"
    bounds = ""
    if shift.interval:
        bounds = f" ({' to '.join(number(end, '+') for end in shift.interval)})"
    return f"{moved}, {amount(name, shift.difference, '+')}{bounds}"


def noise_text(noise: MetricNoise) -> str:
    """Return the standard deviation of a run's shift, as a percentage where that is a ratio."""
    return f"{100 * noise.deviation:.3g}%" if noise.metric in USAGE else number(noise.deviation)


def metrics_as_json(metrics: Mapping[str, MetricSummary]) -> dict[str, dict[str, Any]]:
    return {
        name: {
            "mean": _rounded(summary.mean, name),
            "ci95": summary.ci95 and [_rounded(end, name) for end in summary.ci95],
            "p50": _rounded(summary.p50, name),
            "p95": _rounded(summary.p95, name),
            "trials": summary.trials,
            "left_out": summary.left_out,
        }
        for name, summary in metrics.items()
    }


def _rounded(value: float | None, name: str) -> float | None:
    """Hide floating-point error. Durations are held less exactly than the rest."""
    return value and float(format(value, ".7g" if name == DURATION else ".12g"))
