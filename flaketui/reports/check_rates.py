"""Each check's rate in the build, with the previous figure beside it."""

from collections import defaultdict
from collections.abc import Iterable

from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import CaseVerdict
from flaketui.gate.rates import check_rates
from flaketui.gate.ruling import Ruling
from flaketui.model.text import one_line
from flaketui.model.words import some_of

_MOST_CHECKS = 20


def check_table(cases: Iterable[CaseVerdict], ruling: Ruling) -> list[list[str]]:
    """With a heading, or empty. `was` is left out unless it is known for each case of a check."""
    found: dict[str, list[tuple[str, Tally, Tally | None]]] = defaultdict(list)
    for case in cases:
        for name, (now, was) in check_rates(case, ruling.accepted(case)).items():
            found[name].append((case.key.label, now, was))
    totals = {name: Tally.total(now for _, now, _ in each) for name, each in found.items()}
    rows = [["check", "passed", "was", "failed in"]]
    for name in sorted(totals, key=lambda name: (totals[name].badness, name))[:_MOST_CHECKS]:
        before = [was for _, _, was in found[name] if was]
        failing = sorted(
            (each for each in found[name] if each[1].failures), key=lambda each: each[1].badness
        )
        rows.append(
            [
                one_line(name, 40),
                totals[name].fraction,
                Tally.total(before).fraction if len(before) == len(found[name]) else "",
                some_of(
                    [
                        f"{one_line(label, 50)} {with_previous(now, was)}"
                        for label, now, was in failing
                    ]
                ),
            ]
        )
    used = [at for at in range(len(rows[0])) if any(row[at] for row in rows[1:])]
    return [[row[at] for at in used] for row in rows] if totals else []


def with_previous(now: Tally, was: Tally | None) -> str:
    return now.fraction + (f" (was {was.fraction})" if was else "")
