"""The Jobs tab: how one test does in each job of a matrix, or one eval in each variant."""

from textual.content import Content

from flaketui.analysis.case_verdict import CaseVerdict, worst_first
from flaketui.model.text import one_line
from flaketui.model.words import count
from flaketui.reports import phrases
from flaketui.tui.content import BLANK, and_more, fit_tail, joined, lines, styled
from flaketui.tui.detail.tab import Tab
from flaketui.tui.styles import MUTED, VERDICT_STYLES

_MAX_LISTED = 200


class JobsTab(Tab):
    """Offered for a test that ran in several jobs."""

    title, is_for_evals = "Jobs", False

    def applies_to(self, case: CaseVerdict | None) -> bool:
        if case is None or len(self.session.ruling.verdicts.results.keys_of(case.key.id)) < 2:
            return False
        return bool(case.key.variant) and case.is_eval == self.is_for_evals

    def page(self, case: CaseVerdict, width: int) -> Content:
        verdicts = self.session.ruling.verdicts
        jobs = [
            each for each in verdicts.variants_of(case.key.id) if each.key.suite == case.key.suite
        ]
        running = [each for each in worst_first(jobs) if not each.is_only_history]
        stopped = [each for each in worst_first(jobs) if each.is_only_history]
        counted = running or stopped
        failing = sum(bool(each.tally.failures) for each in counted)
        share = f"{failing:,} of {count(len(counted), self.title.lower().removesuffix('s'))}"
        rows = [styled(f"It has failed in {share}.", "bold")]
        rows += self._rows(running, jobs, case, width)
        if stopped:
            rows += [BLANK, styled("It no longer runs in these", MUTED)]
            rows += self._rows(stopped, jobs, case, width)
        return lines(rows)

    def _rows(
        self, listed: list[CaseVerdict], jobs: list[CaseVerdict], own: CaseVerdict, width: int
    ) -> list[Content]:
        digits = max(len(job.tally.fraction) for job in jobs)
        longest = max(len(one_line(job.key.variant)) for job in jobs)
        room = width - digits - 14
        has_bars = room - longest >= 12
        rows = []
        for job in listed[:_MAX_LISTED]:
            style = VERDICT_STYLES[job.verdict]
            name = fit_tail(one_line(job.key.variant), max(8, min(longest, room)))
            rows.append(
                joined(
                    styled(f"{phrases.glyph(job, self.session.ruling)} ", style),
                    styled(name, "bold" if job.key == own.key else ""),
                    f"  {job.tally.fraction:>{digits}}",
                    styled(f"  {phrases.interval_bar(job.tally)}" if has_bars else "", style),
                    styled(f"  {phrases.case_interval(job):>8}", MUTED),
                )
            )
        return rows + and_more(len(listed), _MAX_LISTED)


class VariantsTab(JobsTab):
    """The same for an eval, whose variants are models or prompts."""

    title, is_for_evals = "Variants", True
