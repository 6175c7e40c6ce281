"""The ruling and its findings, as the Gate tab and the previews of edits show them."""

from textual.content import Content

from flaketui.gate.findings import Finding
from flaketui.gate.ruling import Ruling
from flaketui.reports import phrases
from flaketui.tui.content import (
    and_more,
    joined,
    lines,
    styled,
)
from flaketui.tui.styles import (
    LEVEL_STYLES,
)

_MAX_FINDINGS = 100


def ruling_line(ruling: Ruling, prefix: str = "") -> Content:
    colour = styled(ruling.colour.upper(), f"bold {LEVEL_STYLES[ruling.colour]}")
    return joined(prefix, colour, f"  {phrases.ruling_reason(ruling)}")


def findings_list(findings: list[Finding]) -> Content:
    """List the findings, the red ones first."""
    rows = []
    for level, sign in phrases.LEVEL_SIGNS.items():
        found = [finding for finding in findings if finding.level == level]
        bullet = styled(f"{sign} ", LEVEL_STYLES[level])
        rows += [joined(bullet, finding.summary) for finding in found[:_MAX_FINDINGS]]
        rows += and_more(len(found), _MAX_FINDINGS)
    return lines(rows)
