"""The Quarantine pane."""

from textual.content import Content

from flaketui.model.results import CaseKey
from flaketui.model.words import count
from flaketui.reports import phrases
from flaketui.tui.content import (
    styled,
)
from flaketui.tui.panes.listing import Rows
from flaketui.tui.panes.pane import Pane
from flaketui.tui.styles import (
    BAD,
    GOOD,
    MUTED,
    UNKNOWN,
    WARNING,
)

_STATE_STYLES = {
    "expired": BAD,
    "under its floor": BAD,
    "new failure": BAD,
    "expiring": WARNING,
    "matches nothing": WARNING,
    "earned release": GOOD,
}


class EntryPane(Pane):
    """The quarantine's entries. Those that need a decision come first."""

    legend = "then → now · time left"

    def reload(self, wanted: CaseKey | None) -> None:
        ruling = self.session.ruling
        standings = [ruling.standing(case) for case in ruling.policy.quarantine]
        standings.sort(key=lambda each: (each.state == "active", each.days_left, each.entry.case))
        keys = [CaseKey(each.entry.case) for each in standings]
        listed = self.session.listing.matching(Rows.of(keys), ruling)
        due = sum(each.state != "active" for each in standings)
        remarks = [f"{due:,} to look at"] if due else []
        self.set_title("Quarantine", UNKNOWN, len(listed), len(keys), remarks)
        self.marks.intersection_update(keys)
        self.show(listed)

    def row(self, item: CaseKey, width: int) -> Content:
        if item.id not in self.session.ruling.policy.quarantine:
            return styled(item.label)  # It was released a moment ago.
        standing = self.session.ruling.standing(item.id)
        style = _STATE_STYLES.get(standing.state, MUTED)
        rates = "matches nothing" if standing.is_unmatched else phrases.then_and_now(standing)
        rates_style = "" if standing.state in ("active", "expiring", "expired") else style
        figures = styled(rates, rates_style) + styled(
            f"{_time_left(standing.days_left):>10}", style
        )
        sign = styled("✗", f"bold {BAD}") if style == BAD else styled("Q", f"bold {UNKNOWN}")
        label = CaseKey(item.id, ", ".join(standing.entry.variants))
        return self.line(item, sign, label, figures, width)


def _time_left(days: int) -> str:
    if days < 0:
        return "expired"
    return count(days, "day") if days else "last day"
