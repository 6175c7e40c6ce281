"""Whether whole runs differ by more than chance, which would break the tests' independence."""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from flaketui.analysis.stats.intervals import chi_squared_tail
from flaketui.analysis.verdicts import CaseVerdict
from flaketui.model.results import FAIL, PASS, PLANNED

_SIGNIFICANCE = 0.01


def proposed_slack(cases: Iterable[CaseVerdict]) -> float | None:
    """Return twice the excess standard deviation of the runs' pass rates, if it is significant."""
    excess: dict[int, float] = defaultdict(float)
    variance: dict[int, float] = defaultdict(float)
    sizes: dict[int, int] = defaultdict(int)
    for case in cases:
        by_run: dict[int, list[bool]] = defaultdict(list)
        for seen in case.in_build():
            if seen.origin == PLANNED and seen.outcome in (PASS, FAIL):
                by_run[seen.run].append(seen.outcome == PASS)
        if len(by_run) < 2:
            continue
        total, rate = case.planned.measured, case.planned.rate or 0.0
        for run, passed in by_run.items():
            trials = len(passed)
            excess[run] += sum(passed) - trials * rate
            variance[run] += trials * rate * (1 - rate) * (total - trials) / (total - 1)
            sizes[run] += trials
    runs = [run for run in variance if variance[run]]
    if len(runs) < 2:
        return None
    shrinkage = (len(runs) - 1) / len(runs)  # each run is part of the mean it is compared with
    chi_squared = shrinkage * sum(excess[run] ** 2 / variance[run] for run in runs)
    if chi_squared_tail(chi_squared, len(runs) - 1) > _SIGNIFICANCE:
        return None
    extra = fmean((excess[run] ** 2 - variance[run]) / sizes[run] ** 2 for run in runs) / shrinkage
    return max(1, math.ceil(200 * math.sqrt(max(0, extra)))) / 100
