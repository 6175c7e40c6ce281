"""Each check's rate in the build, with the previous figure beside it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.stats.tally import Tally
from flaketui.gate.rates import check_rates
from flaketui.gate.ruling import Ruling
from flaketui.model.text import one_line
from flaketui.model.words import some_of
from flaketui.reports.layout import Rows, without_empty_columns

_MAX_CHECKS = 20


class _CaseRate(NamedTuple):
    label: str
    now: Tally
    was: Tally | None

    def __str__(self) -> str:
        return f"{one_line(self.label, 50)} {with_previous(self.now, self.was)}"


def check_table(cases: Iterable[CaseVerdict], ruling: Ruling) -> Rows:
    """Return a table of the worst checks, which is empty if the cases have no checks."""
    by_check: dict[str, list[_CaseRate]] = defaultdict(list)
    for case in cases:
        for name, (now, was) in check_rates(case, ruling.accepted(case)).items():
            by_check[name].append(_CaseRate(case.key.label, now, was))
    totals = {name: Tally.total(rate.now for rate in rates) for name, rates in by_check.items()}
    rows = [["check", "passed", "was", "passes in the cases that failed it"]]
    for name in sorted(totals, key=lambda name: (totals[name].badness, name))[:_MAX_CHECKS]:
        rates = sorted(by_check[name], key=lambda rate: rate.now.badness)
        before = [rate.was for rate in rates if rate.was]
        # A total over only some of the cases could not be compared.
        was_total = Tally.total(before).fraction if len(before) == len(rates) else ""
        failing = [str(rate) for rate in rates if rate.now.failures]
        rows.append([one_line(name, 40), totals[name].fraction, was_total, some_of(failing)])
    return without_empty_columns(rows)


def with_previous(now: Tally, was: Tally | None) -> str:
    return now.fraction + (f" (was {was.fraction})" if was else "")
