"""The Scores tab: how each of a case's metrics is spread, against the baseline's."""

from collections import Counter
from collections.abc import Iterator

from textual.content import Content

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.comparing.drops import new_judge
from flaketui.analysis.metrics import MetricSample, in_order, samples_of, summary_of
from flaketui.analysis.stats.paired import Values
from flaketui.gate.catalogue import RuleId
from flaketui.model.metrics import DURATION, amount, number
from flaketui.model.text import one_line
from flaketui.model.words import count
from flaketui.tui.content import and_more, joined, lines, paragraphs, styled
from flaketui.tui.detail.tab import Tab
from flaketui.tui.styles import KEY, MUTED, WARNING

_BARS = "▁▂▃▄▅▆▇█"
_MOST_BINS, _FEWEST_BINS, _ROOM_FOR_FIGURES, _MAX_METRICS = 24, 8, 46, 30


class ScoresTab(Tab):
    """Shows a histogram of each score, and of the duration, tokens and cost."""

    title = "Scores"

    def applies_to(self, case: CaseVerdict | None) -> bool:
        if case is None:
            return False
        is_timed = self.session.ruling.policy.metric_rule(DURATION)
        return bool(case.trials.scores or case.trials.usage or is_timed)

    def is_most_telling(self, case: CaseVerdict) -> bool:
        return not case.build.failures and bool(self._notes(case))

    def page(self, case: CaseVerdict, width: int) -> Content:
        accepted = self.session.ruling.accepted(case)
        then, now = accepted.metrics if accepted else {}, samples_of(case)
        notes = self._notes(case)
        if accepted and new_judge(case, accepted):
            notes.append("Another judge gave the baseline's scores.")
        names = in_order({*then, *now})
        bins = max(_FEWEST_BINS, min(_MOST_BINS, width - _ROOM_FOR_FIGURES))
        blocks = [
            lines(_metric(name, then.get(name), now.get(name, MetricSample((), 0)), bins))
            for name in names[:_MAX_METRICS]
        ]
        warnings = lines(styled(note, WARNING) for note in notes)
        page = paragraphs([warnings, *blocks, *and_more(len(names), _MAX_METRICS)])
        return page or styled("The build's planned trials of this case measured nothing.", MUTED)

    def _notes(self, case: CaseVerdict) -> list[str]:
        findings = self.session.ruling.on_cases.get(case.key, ())
        return [finding.detail for finding in findings if finding.rule is RuleId.METRIC]


def _metric(name: str, then: Values | None, now: MetricSample, bins: int) -> Iterator[Content]:
    """Both histograms are on one axis, whose ends are written under them."""
    left_out = f"  {count(now.left_out, 'trial')} gave no usable value" if now.left_out else ""
    yield joined(styled(one_line(name, 60), "bold"), styled(left_out, MUTED))
    both = [*now.values, *(then or ())]
    if not both:
        return
    low, high = min(both), max(both)
    for label, values, style in (("now", now.values, KEY), ("baseline", then, MUTED)):
        if values:
            bars = styled(_histogram(values, low, high, bins), style)
            yield joined(styled(f"  {label:<9}", MUTED), bars, "  ", _figures(name, values))
    if low < high:
        start, end = number(low), amount(name, high)
        yield styled(f"{'':11}{start} {end:>{max(0, bins - len(start) - 1)}}", MUTED)


def _histogram(values: Values, low: float, high: float, bins: int) -> str:
    places = ((value - low) / (high - low) if low < high else 0.5 for value in values)
    counts = Counter(round(place * (bins - 1)) for place in places)
    tallest = max(counts.values())
    heights = (counts[index] / tallest for index in range(bins))
    return "".join(_BARS[round(height * (len(_BARS) - 1))] if height else "·" for height in heights)


def _figures(name: str, values: Values) -> Content:
    summary = summary_of(MetricSample(values, 0))
    low, high = summary.ci95 or (0, 0)
    bounds = f" ({number(low)} to {number(high)})" if low < high else ""
    return joined(amount(name, summary.mean or 0), styled(f"{bounds} ×{len(values):,}", MUTED))
