"""The Gate tab: every finding, warning and pattern of the build."""

from textual.content import Content

from flaketui.reports import phrases
from flaketui.tui.content import (
    labelled,
    lines,
    paragraphs,
    styled,
)
from flaketui.tui.detail.tab import Tab
from flaketui.tui.ruling_text import findings_list, ruling_line
from flaketui.tui.styles import (
    MUTED,
    UNKNOWN,
    WARNING,
)


class GateTab(Tab):
    """Explains the ruling on the top line."""

    title = "Gate"

    def build_page(self) -> Content:
        session, ruling = self.session, self.session.ruling
        rows = [ruling_line(ruling), styled(f"{phrases.about_the_build(ruling)}.", MUTED)]
        rows += [
            labelled(f"Warning: {text}", WARNING) for text in session.triage.workspace.warnings
        ]
        patterns = [
            labelled(f"Earlier: {each.message}", MUTED)
            if each.is_past
            else labelled(f"Pattern: {each.message}", UNKNOWN)
            for each in sorted(session.patterns, key=lambda each: each.is_past)
        ]
        return paragraphs([lines(rows), findings_list(ruling.findings), *patterns])
