"""The styles of text, named by what they mean. The theme gives them their colours."""

from flaketui.model.results import ERROR, FAIL, PASS

MUTED, FAINT = "$foreground 65%", "$foreground 25%"
KEY, TITLE = "bold $text-primary", "bold $foreground"
GOOD, BAD, WARNING, UNKNOWN = "$text-success", "$text-error", "$text-warning", "$text-accent"
VERDICT_STYLES = {
    "broken": BAD,
    "flaky": WARNING,
    "stable": GOOD,
    "unmeasured": UNKNOWN,
    "skipped": MUTED,
}
LEVEL_STYLES = {"red": BAD, "undecided": WARNING, "green": GOOD, "note": MUTED}
OUTCOME_SIGNS = {PASS: ("✓", GOOD), FAIL: ("✗", BAD), ERROR: ("!", UNKNOWN)}
WIDE = 110  # from this many columns, the detail stands beside the panes and not under them
