"""The Gate tab: every finding, warning and pattern of the build."""

from textual.content import Content

from flaketui.reports import phrases
from flaketui.tui.content import (
    BLANK,
    labelled,
    lines,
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
        rows += [labelled(f"Pattern: {each.message}", UNKNOWN) for each in session.patterns]
        return lines([*rows, BLANK, findings_list(ruling.findings)])
