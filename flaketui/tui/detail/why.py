"""The Why tab: what the experiments on a case have shown so far."""

from rich.cells import cell_len
from textual.content import Content

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.stats.tally import Tally
from flaketui.fileio.redaction import hide
from flaketui.tui.content import BLANK, fit, joined, lines, paragraphs, styled
from flaketui.tui.detail.tab import Tab
from flaketui.tui.styles import BAD, GOOD, KEY, MUTED, WARNING

_BLAME_STYLES = {"this_change": f"bold {BAD}", "base": "bold", "unknown": ""}
_OUTCOME_STYLES = {"fixed": f"bold {GOOD}", "still_fails": f"bold {BAD}", "undecided": "bold"}


class WhyTab(Tab):
    """Offered for a case once it is being investigated, or its fix is being tested."""

    title = "Why"

    def applies_to(self, case: CaseVerdict | None) -> bool:
        session = self.session
        return case is not None and (case.key in session.explanations or case.key in session.proofs)

    def is_most_telling(self, case: CaseVerdict) -> bool:
        return True

    def summary(self, case: CaseVerdict) -> Content:
        return BLANK

    def command(self, case: CaseVerdict) -> str | None:
        found = self.session.explanations.get(case.key)
        return hide(found.reproduce) if found and found.reproduce else None

    def page(self, case: CaseVerdict, width: int) -> Content:
        return paragraphs([self._proof(case, width), self._explanation(case, width)])

    def _proof(self, case: CaseVerdict, width: int) -> Content:
        from flaketui.reports.commands import verify_text

        proof = self.session.proofs.get(case.key)
        if proof is None:
            return BLANK
        headline = styled(verify_text.HEADLINES[proof.outcome], _OUTCOME_STYLES[proof.outcome])
        if not proof.is_done:
            headline = styled(hide(f"{verify_text.progress(proof)}…"), WARNING)
        said = [headline, *(styled(hide(line)) for line in verify_text.findings(proof))]
        table = _table([(*row, "") for row in verify_text.stage_rows(proof)], width)
        plan = "" if proof.is_done else self.session.plan_of_experiments
        return paragraphs([lines(said), table, styled(plan, MUTED)])

    def _explanation(self, case: CaseVerdict, width: int) -> Content:
        from flaketui.reports.commands import why_text

        if case.key not in self.session.explanations:
            return BLANK
        found, keys = self.session.explanations[case.key], self.session.keys
        said = [styled(hide(why_text.blame(found)), _BLAME_STYLES[found.blame])]
        said += (styled(hide(line)) for line in why_text.trigger_and_limits(found))
        if line := self.command(case):
            said.append(joined(styled(keys["copy"], KEY), styled(" copies: ", MUTED), line))
        if found.stage != "done":
            said.insert(0, styled(hide(f"{why_text.progress(found)}…"), WARNING))
        rows = why_text.experiment_rows(found)
        table = _table(
            [(label, why_text.counts(runs), _style(runs)) for label, runs in rows], width
        )
        plan = self.session.plan_of_experiments if found.stage != "done" else ""
        return paragraphs([lines(filter(None, said)), table, styled(plan, MUTED)])


def _table(rows: list[tuple[str, str, str]], width: int) -> Content:
    """Lay out rows of a label, its counts and their style."""
    room = max(12, width - 4 - max((cell_len(counts) for _, counts, _ in rows), default=0))
    room = min(room, max((cell_len(label) for label, _, _ in rows), default=0))
    return lines(
        joined("  ", fit(styled(hide(label)), room), "  ", styled(counts, style))
        for label, counts, style in rows
    )


def _style(runs: Tally) -> str:
    if not runs.failures:
        return GOOD if runs.passes else MUTED
    return WARNING if runs.passes else BAD
