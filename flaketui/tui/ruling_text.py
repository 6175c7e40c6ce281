"""The ruling, its findings and a file's diff, as the Gate tab and the previews show them."""

from collections.abc import Sequence

from textual.content import Content

from flaketui.gate.findings import Finding
from flaketui.gate.ruling import Ruling
from flaketui.model.text import short_path
from flaketui.reports import phrases, ruling_phrases
from flaketui.triage.staging import FileChange
from flaketui.tui.content import (
    and_more,
    joined,
    lines,
    styled,
)
from flaketui.tui.styles import (
    BAD,
    GOOD,
    LEVEL_STYLES,
    MUTED,
)

_MAX_FINDINGS = 100
_DIFF_STYLES = {"+": GOOD, "-": BAD, "@": MUTED}
_MAX_DIFF_LINES = 2_000


def ruling_line(ruling: Ruling, prefix: str = "") -> Content:
    colour = styled(ruling.colour.upper(), f"bold {LEVEL_STYLES[ruling.colour]}")
    return joined(prefix, colour, f"  {ruling_phrases.ruling_reason(ruling)}")


def file_diff(changes: Sequence[FileChange]) -> Content:
    diff = []
    for change in changes:
        if len(changes) > 1:
            diff.append(f"@@ {short_path(change.path)}")
        diff += change.diff
    rows = [styled(line, _DIFF_STYLES.get(line[:1], "")) for line in diff[:_MAX_DIFF_LINES]]
    return lines([*rows, *and_more(len(diff), _MAX_DIFF_LINES, "more lines")])


def findings_list(findings: list[Finding]) -> Content:
    """List the findings, the red ones first."""
    rows = []
    for level, sign in phrases.LEVEL_SIGNS.items():
        found = [finding for finding in findings if finding.level == level]
        bullet = styled(f"{sign} ", LEVEL_STYLES[level])
        rows += [joined(bullet, finding.summary) for finding in found[:_MAX_FINDINGS]]
        rows += and_more(len(found), _MAX_FINDINGS)
    return lines(rows)
