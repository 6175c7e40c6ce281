"""The Checks tab: each check's pass rate, the judge, and the failures in full."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from textual.content import Content

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.explaining.judging import (
    JudgeNoise,
    is_judged,
    observed_noise,
    verdict_of_judge,
)
from flaketui.analysis.grouping.outputs import check_tallies, message_groups
from flaketui.gate.rates import check_rates
from flaketui.model.results import FAIL, PASS
from flaketui.model.text import clip, one_line
from flaketui.model.words import count, percent, some_of
from flaketui.reports import phrases
from flaketui.tui.content import (
    and_more,
    joined,
    labelled,
    lines,
    paragraphs,
    styled,
)
from flaketui.tui.detail.failures import explanation
from flaketui.tui.detail.tab import Tab
from flaketui.tui.styles import (
    MUTED,
    OUTCOME_SIGNS,
    VERDICT_STYLES,
)

_MAX_CHECKS, _MAX_MESSAGES, _MAX_SCORES = 100, 10, 12
_NEARLY_ALL = 0.95
_SCORE_SIGNS = {True: OUTCOME_SIGNS[PASS], False: OUTCOME_SIGNS[FAIL], None: ("", "")}


class ChecksTab(Tab):
    """Shows why the trials were counted as failures."""

    title = "Checks"

    def applies_to(self, case: CaseVerdict | None) -> bool:
        kinds = case.trials.distinct_evidence() if case else ()
        return any(each.checks or each.judge for each in kinds)

    def page(self, case: CaseVerdict, width: int) -> Content:
        rates, judge = lines(self._check_lines(case)), lines(_judge_lines(case))
        page = paragraphs([rates, judge, *_failures(case, width)])
        return page or styled("No checks or failure messages were recorded.", MUTED)

    def _check_lines(self, case: CaseVerdict) -> Iterator[Content]:
        tallies = sorted(check_tallies(case).items(), key=lambda each: each[1].badness)
        name_width = max((len(one_line(name, 30)) for name, _ in tallies), default=0)
        accepted = self.session.ruling.accepted(case)
        rates = check_rates(case, accepted) if len(tallies) <= _MAX_CHECKS else {}
        for name, tally in tallies[:_MAX_CHECKS]:
            style = VERDICT_STYLES[tally.verdict]
            now, before = rates.get(name, (tally, None))
            trend = f"was {before.fraction}" if before else ""
            if before and now != tally:
                trend = f"now {now.fraction}, {trend}"
            yield joined(
                styled(phrases.GLYPHS[tally.verdict], style),
                f" {one_line(name, 30):<{name_width}}  {tally.fraction:>5}  ",
                styled(phrases.interval_bar(tally), style),
                styled(f"  {phrases.interval_text(tally):>7}  ", MUTED),
                trend,
            )


def _failures(case: CaseVerdict, width: int) -> Iterator[Content]:
    groups = message_groups(case)
    firsts = {trial.evidence: trial for trial in reversed(case.observations())}
    for group in groups[:_MAX_MESSAGES]:
        group = replace(group, first=firsts.get(group.example))
        sign, style = OUTCOME_SIGNS[group.outcome]
        times = styled(f"{sign} ×{group.count}  ", f"bold {style}")
        yield lines([joined(times, clip(group.message, 3000)), *explanation(group, width)])
    yield from and_more(len(groups), _MAX_MESSAGES, "rarer messages")


def _judge_lines(case: CaseVerdict) -> Iterator[Content]:
    trials = case.observations() if is_judged(case) else []
    judges = dict.fromkeys(trial.evidence.judge for trial in trials if trial.evidence.judge)
    if not judges:
        return
    yield labelled(f"Judge: {some_of(list(judges))}")
    scores = Counter(
        (round(trial.score, 2), verdict_of_judge(trial))
        for trial in trials
        if trial.evidence.judge and trial.score is not None
    )
    if scores:
        yield labelled("Scores: ") + _scores(scores)
    if case.tally.passes and case.tally.failures:
        yield labelled(f"Noise: {_describe_noise(observed_noise(trials))}")


def _scores(scores: Counter[tuple[float, bool | None]]) -> Content:
    """List each score with the judge's verdict and its count, or give the range of many."""
    ordered = sorted(scores, key=lambda each: each[0])
    if len(ordered) > _MAX_SCORES:
        return styled(f"from {ordered[0][0]:g} to {ordered[-1][0]:g}")
    parts = []
    for score, passed in ordered:
        sign, style = _SCORE_SIGNS[passed]
        parts.append(styled(f"{sign}{score:g}", style) + styled(f"×{scores[score, passed]}", MUTED))
    return styled("  ").join(parts)


def _describe_noise(noise: JudgeNoise) -> str:
    repeated = count(len(noise.repeated), "repeated output")
    if not noise.split or noise.judge_share is None:
        seen = f"one verdict each on {repeated}" if noise.repeated else "no output was repeated"
        return f"{seen}. `flaketui judge noise` measures it on all of them."
    seen = f"both verdicts on {noise.split:,} of {repeated}"
    if noise.judge_share >= _NEARLY_ALL:
        return f"{seen}. Nearly all of the flakiness is the judge's."
    share = percent(noise.judge_share)
    return f"{seen}. About {share} of the flakiness is the judge's, and the rest the product's."
