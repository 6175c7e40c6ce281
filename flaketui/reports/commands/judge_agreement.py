"""A judge against labels, and against another judge, as text and as JSON."""

import math
from collections.abc import Sequence
from typing import Any

import click

from flaketui.analysis.stats.agreement import Confusion, VerdictPair
from flaketui.model.text import one_line
from flaketui.model.words import count, interval, p_value, percent
from flaketui.reports.formats.as_json import encoded
from flaketui.reports.layout import aligned, and_more

_MAX_ROWS = 20
_FEW_LABELS = 30
_SIGNIFICANT = 0.05
_WORDS = {True: "pass", False: "fail"}


def calibration_as_text(pairs: Sequence[VerdictPair], judge: str | None) -> str:
    table = _confusion(pairs)
    name = f"Judge {one_line(judge, 80)}" if judge else "The judge"
    lines = [
        click.style(f"{name} against {count(table.items, 'label')}", bold=True),
        _agreement(table),
        "",
        *_table(table, "label", "judge"),
        "",
        *_meaning(table),
        *_differing(pairs, "Disagreements", "label", "judge"),
    ]
    return "\n".join(lines) + "\n"


def calibration_as_json(
    pairs: Sequence[VerdictPair], judge: str | None, warnings: list[str]
) -> str:
    table = _confusion(pairs)
    return encoded(
        {
            "warnings": warnings,
            "judge": judge,
            **_figures(table, "human", "judge"),
            "smallest_swing": table.smallest_swing and round(table.smallest_swing, 4),
            "disagreements": _flips(pairs, "human", "judge"),
        }
    )


def comparison_as_text(pairs: Sequence[VerdictPair], first: str, second: str) -> str:
    table = _confusion(pairs)
    judges = [
        ("A", one_line(first, 70), f"passes {table.first_passes:,}/{table.items:,}"),
        ("B", one_line(second, 70), f"passes {table.second_passes:,}/{table.items:,}"),
    ]
    lines = [
        click.style(f"Two judges on {count(table.items, 'stored output')}", bold=True),
        *aligned(judges),
        _agreement(table),
        "",
        *_table(table, "A", "B"),
        "",
        *_difference(table),
        *_differing(pairs, "Flipped", "A", "B"),
    ]
    return "\n".join(lines) + "\n"


def comparison_as_json(
    pairs: Sequence[VerdictPair], first: str, second: str, warnings: list[str]
) -> str:
    table = _confusion(pairs)
    return encoded(
        {
            "warnings": warnings,
            "judges": {"a": first, "b": second},
            **_figures(table, "a", "b"),
            "p_value": table.p_value,
            "flips": _flips(pairs, "a", "b"),
        }
    )


def _confusion(pairs: Sequence[VerdictPair]) -> Confusion:
    return Confusion.of((pair.first, pair.second) for pair in pairs)


def _agreement(table: Confusion) -> str:
    bounds = interval(*table.interval)
    agreed = f"They agree on {table.agreed:,}/{table.items:,} (95% interval {bounds})."
    if table.kappa is None:
        return f"{agreed} There is no kappa, since every verdict is the same."
    return f"{agreed} Kappa is {table.kappa:.2f}, where 0 is chance and 1 is full agreement."


def _table(table: Confusion, first: str, second: str) -> list[str]:
    rows = [
        ("", f"{second}: pass", f"{second}: fail"),
        (f"{first}: pass", f"{table.both_pass:,}", f"{table.only_first:,}"),
        (f"{first}: fail", f"{table.only_second:,}", f"{table.both_fail:,}"),
    ]
    return aligned(rows, right={1, 2})


def _meaning(table: Confusion) -> list[str]:
    """Say how large a change in pass rate must be before this judge can be trusted on it."""
    if table.gain is None:
        lacking = "fail" if table.first_passes else "pass"
        return [f"The judge cannot be assessed yet: label some outputs that should {lacking} too."]
    lowest, gain, highest = table.gain
    mistakes = (
        f"It passes {table.only_second:,} of {count(table.first_failures, 'bad output')} "
        f"and fails {table.only_first:,} of {count(table.first_passes, 'good one')}."
    )
    if highest < 0:
        return [mistakes, "Do not trust this judge: it does worse than chance on these outputs."]
    if table.smallest_swing is None:
        doubt = "Do not trust this judge yet: these labels do not show that it beats chance."
        return [mistakes, doubt, *_more_labels(table)]
    points = math.ceil(table.smallest_swing * 100)
    on_good, on_bad = table.most_wrong
    worse = "good" if on_good > on_bad else "bad"
    return [
        mistakes,
        f"Do not trust a change in pass rate of under {count(points, 'point')}: the judge may be "
        f"wrong on up to {points}% of {worse} outputs.",
        f"A true change of 10 points shows as about {gain * 10:.1f} (95% interval "
        f"{lowest * 10:.1f}–{highest * 10:.1f}).",
        *_more_labels(table),
    ]


def _more_labels(table: Confusion) -> list[str]:
    classes = (table.first_failures, "fail"), (table.first_passes, "pass")
    return [
        f"This rests on only {count(labels, 'output')} that should {word}: label more of those."
        for labels, word in classes
        if labels < _FEW_LABELS
    ]


def _difference(table: Confusion) -> list[str]:
    """Say whether one judge is significantly stricter than the other."""
    if not table.flips:
        room = percent(1 - table.interval[0])
        return [f"No verdict flipped, which leaves room for flips on up to {room} of outputs."]
    test = f"exact paired test, {p_value(table.p_value)}"
    if table.p_value > _SIGNIFICANT:
        return [
            f"{count(table.flips, 'verdict')} flipped, and neither judge is shown to be stricter "
            f"({test})."
        ]
    shift = (table.second_passes - table.first_passes) / table.items
    return [
        f"B is {'stricter' if shift < 0 else 'more lenient'} by {abs(shift) * 100:.1f} points "
        f"({test}).",
        "The outputs are the same, so that much of a change in pass rate comes from the judge.",
    ]


def _differing(pairs: Sequence[VerdictPair], title: str, first: str, second: str) -> list[str]:
    differing = [pair for pair in pairs if pair.first != pair.second]
    if not differing:
        return []
    lines = ["", click.style(f"{title} ({len(differing):,})", bold=True)]
    for pair in differing[:_MAX_ROWS]:
        verdicts = f"{first} {_WORDS[pair.first]}, {second} {_WORDS[pair.second]}"
        lines.append(f"  · {verdicts}  {one_line(pair.id, 100)}")
        for name, text in (("output", pair.output), (second, pair.reasoning)):
            if text:
                lines.append(click.style(f"      {name}: {one_line(text, 160)}", dim=True))
    return lines + and_more(len(differing) - _MAX_ROWS)


def _figures(table: Confusion, first: str, second: str) -> dict[str, Any]:
    cells = ("both_pass", f"only_{first}_passes", f"only_{second}_passes", "both_fail")
    return {
        "items": table.items,
        "agreement": table.agreement,
        "ci95": [round(end, 4) for end in table.interval],
        "kappa": table.kappa,
        "confusion": dict(zip(cells, table, strict=True)),
    }


def _flips(pairs: Sequence[VerdictPair], first: str, second: str) -> list[dict[str, Any]]:
    return [
        dict(zip(("id", first, second, "output", "reasoning"), pair, strict=True))
        for pair in pairs
        if pair.first != pair.second
    ]
