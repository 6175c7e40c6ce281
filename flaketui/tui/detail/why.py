"""The Why tab: what the experiments on a case have shown so far."""

from rich.cells import cell_len
from textual.content import Content

from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import CaseVerdict
from flaketui.fileio.redaction import hide
from flaketui.tui.content import BLANK, fit, joined, lines, paragraphs, styled
from flaketui.tui.detail.tab import Tab
from flaketui.tui.styles import BAD, GOOD, KEY, MUTED, WARNING

_BLAME_STYLES = {"this_change": f"bold {BAD}", "base": "bold", "unknown": ""}


class WhyTab(Tab):
    """Offered for a case once it is being investigated."""

    title = "Why"

    def applies_to(self, case: CaseVerdict | None) -> bool:
        return case is not None and case.key in self.session.explanations

    def is_most_telling(self, case: CaseVerdict) -> bool:
        return True

    def summary(self, case: CaseVerdict) -> Content:
        return BLANK

    def command(self, case: CaseVerdict) -> str | None:
        line = self.session.explanations[case.key].reproduce
        return line and hide(line)

    def page(self, case: CaseVerdict, width: int) -> Content:
        from flaketui.reports import why_text  # The runner is slow to import.

        found, keys = self.session.explanations[case.key], self.session.keys
        said = [styled(hide(why_text.blame(found)), _BLAME_STYLES[found.blame])]
        said += (styled(hide(line)) for line in why_text.trigger_and_limits(found))
        if line := self.command(case):
            said.append(joined(styled(keys["copy"], KEY), styled(" copies: ", MUTED), line))
        if found.stage != "done":
            said.insert(0, styled(hide(f"{why_text.progress(found)}…"), WARNING))
        rows = why_text.experiment_rows(found)
        counts = [why_text.counts(tally) for _, tally in rows]
        room = max(12, width - 4 - max(map(cell_len, counts), default=0))
        room = min(room, max((cell_len(label) for label, _ in rows), default=0))
        table = (
            joined("  ", fit(styled(hide(label)), room), "  ", styled(text, _style(tally)))
            for (label, tally), text in zip(rows, counts, strict=True)
        )
        plan = self.session.plan_of_experiments if found.stage != "done" else ""
        return paragraphs([lines(filter(None, said)), lines(table), styled(plan, MUTED)])


def _style(runs: Tally) -> str:
    if not runs.failures:
        return GOOD if runs.passes else MUTED
    return WARNING if runs.passes else BAD
