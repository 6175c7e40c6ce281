import random

import numpy
import pytest

from flaketui.analysis.metrics import summarise_metrics
from tests.support import case, workspace


@pytest.mark.parametrize("size", [1, 2, 7, 60])
def test_percentiles_of_values_that_are_sorted_in_pieces_are_exact(monkeypatch, size):
    monkeypatch.setattr("flaketui.analysis.metrics._MOST_VALUES_TO_SORT", 7)
    draw = random.Random(size)
    values = [round(draw.gauss(0, 1), 1) for _ in range(size)]
    rows = [row for n, each in enumerate(values) for row in case(f"c{n % 4}", "P", score=each)]
    summary = summarise_metrics(workspace(rows).ruling.verdicts)["score"]
    assert [summary.p50, summary.p95] == pytest.approx(numpy.quantile(values, [0.5, 0.95]))
