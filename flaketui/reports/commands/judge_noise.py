"""The judge's and the product's shares of the flakiness, as text and as JSON."""

from collections.abc import Sequence

import click

from flaketui.analysis.explaining.judging import Rejudged
from flaketui.model.text import one_line
from flaketui.model.words import count, percent, some_of
from flaketui.reports.formats.as_json import encoded
from flaketui.reports.layout import aligned

Cases = Sequence[Rejudged]

_ADVICE = {
    "judge": "Mostly the judge's ({}): sharpen the rubric, or use a more consistent judge.",
    "both": "Both ({}): make the judge consistent first, then measure again.",
    "product": "Mostly the product's ({}): `flaketui show` has its passing and failing outputs.",
}


def as_text(cases: Cases, judge: str, repeats: int) -> str:
    ordered = sorted(cases, key=lambda each: (-(each.noise.in_all or 0), each.case.key))
    outputs = sum(len(each.noise.outputs) for each in cases)
    title = (
        f"Judge {one_line(judge, 80)} on {count(outputs, 'stored output')}, {repeats} times each"
    )
    heading = "", "case", "passed", "both verdicts", "flakiness", "judge's", "product's"
    first, *rows = aligned([heading, *(_row(each) for each in ordered)], right={2, 3, 4, 5, 6})
    lines = [click.style(title, bold=True), "", click.style(first, dim=True), *rows, ""]
    for change in dict.fromkeys(each.change for each in ordered if each.change):
        labels = [each.case.key.label for each in ordered if each.change == change]
        lines.append(
            f"{one_line(change, 300)} ({some_of(labels)}). The figures are today's, and leave "
            "out the stored verdicts: `flaketui judge compare` shows what flipped."
        )
    for source, advice in _ADVICE.items():
        if labels := [case.key.label for case, noise, _ in ordered if noise.source == source]:
            lines.append(advice.format(some_of(labels)))
    lines.append(
        "Flakiness is the chance that two trials disagree. Shares from a few outputs are rough."
    )
    return "\n".join(lines) + "\n"


def _row(rejudged: Rejudged) -> tuple[str, ...]:
    case, noise, change = rejudged
    share, stored = noise.judge_share, case.tally.fraction
    return (
        "~" if noise.source else "·",
        case.key.label,
        f"{round(noise.passes)}/{noise.trials} (stored: {stored})" if change else stored,
        f"{noise.split:,} of {len(noise.outputs):,}",
        "–" if noise.in_all is None else percent(noise.in_all),
        *(("–", "–") if share is None else (percent(share), percent(1 - share))),
    )


def as_json(cases: Cases, judge: str, warnings: list[str]) -> str:
    items = [
        {
            "id": case.key.id,
            "variant": case.key.variant or None,
            "suite": case.key.suite or None,
            "outputs": len(noise.outputs),
            "split_outputs": noise.split,
            "flakiness": noise.in_all and round(noise.in_all, 4),
            "judge_share": noise.judge_share and round(noise.judge_share, 4),
            "source": noise.source,
            "change": change,
        }
        for case, noise, change in cases
    ]
    return encoded({"warnings": warnings, "judge": judge, "cases": items})
