"""What the Checks tab says about a case's judge."""

from collections import Counter

from textual.content import Content

from flaketui.analysis.judging import Noise, is_judged, seen_noise, verdict_of_judge
from flaketui.analysis.verdicts import CaseVerdict
from flaketui.model.words import count, percent, some_of
from flaketui.tui.content import BAD, GOOD, MUTED, joined, shown

_MOST_SCORES = 12
_NEARLY_ALL = 0.95


def judge_lines(case: CaseVerdict) -> list[Content]:
    trials = case.observations() if is_judged(case) else []
    judged = [seen for seen in trials if seen.evidence.judge]
    if not judged:
        return []
    names = some_of(list(dict.fromkeys(seen.evidence.judge or "" for seen in judged)))
    said = [joined(shown("Judge: ", "bold"), names)]
    scores = Counter(
        (round(seen.score, 2), verdict_of_judge(seen)) for seen in judged if seen.score is not None
    )
    if scores:
        said.append(joined(shown("Scores: ", "bold"), _scores(scores)))
    if case.tally.passes and case.tally.failures:
        said.append(joined(shown("Noise: ", "bold"), _whose(seen_noise(trials))))
    return said


def _scores(scores: Counter[tuple[float, bool | None]]) -> Content:
    ordered = sorted(scores, key=lambda each: each[0])
    if len(ordered) > _MOST_SCORES:
        return shown(f"from {ordered[0][0]:g} to {ordered[-1][0]:g}")
    signs = {True: ("✓", GOOD), False: ("✗", BAD), None: ("", "")}
    return shown("  ").join(
        joined(
            shown(f"{signs[passed][0]}{score:g}", signs[passed][1]),
            shown(f"×{scores[score, passed]}", MUTED),
        )
        for score, passed in ordered
    )


def _whose(noise: Noise) -> str:
    repeated = count(len(noise.repeated), "repeated output")
    if noise.split and noise.judge_share is not None:
        share = noise.judge_share
        part = "Nearly all" if share >= _NEARLY_ALL else f"About {percent(share)}"
        rest = "" if share >= _NEARLY_ALL else ", and the rest the product's"
        return (
            f"both verdicts on {noise.split:,} of {repeated}. "
            f"{part} of the flakiness is the judge's{rest}."
        )
    seen = f"one verdict each on {repeated}" if noise.repeated else "no output came twice"
    return f"{seen}. `flaketui judge noise` measures it on all of them."
