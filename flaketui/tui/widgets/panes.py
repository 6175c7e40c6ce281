"""The lists on the left: cases by verdict, and the quarantine's entries."""

from textual.content import Content

from flaketui.analysis.grouping.outputs import distinct_outputs, message_groups
from flaketui.gate.ruling import Ruling
from flaketui.model.results import CaseKey
from flaketui.model.words import at_least, count
from flaketui.reports import phrases
from flaketui.triage.staging import Triage
from flaketui.tui.content import (
    BAD,
    BLANK,
    FAINT,
    GOOD,
    KEY,
    MUTED,
    UNKNOWN,
    VERDICT_STYLES,
    WARY,
    joined,
    key_fitted,
    shown,
)
from flaketui.tui.listing import Listing, Rows
from flaketui.tui.widgets.line_list import LineList

_STATE_STYLES = {
    "expired": BAD,
    "under its floor": BAD,
    "expiring": WARY,
    "matches nothing": WARY,
    "earned release": GOOD,
}
_ROOM_FOR_A_BAR, _ROOM_FOR_EVERYTHING = 46, 64


class Pane(LineList[CaseKey]):
    legend = ""
    _heading = BLANK
    _is_active = False

    def __init__(self, id: str, key: str, triage: Triage, marks: set[CaseKey]) -> None:
        super().__init__(id)
        self.add_class("pane")
        self.marks = marks
        self._key = key
        self._triage = triage

    @property
    def ruling(self) -> Ruling:
        return self._triage.ruling

    @property
    def shows_cursor(self) -> bool:
        return self._is_active

    def list_from(self, listing: Listing, wanted: CaseKey | None) -> None:
        raise NotImplementedError

    @property
    def chosen(self) -> list[CaseKey]:
        """What a key acts on: the marked cases, or else the one under the cursor."""
        return sorted(self.marks) or ([self.current] if self.current else [])

    def toggle_mark(self) -> None:
        if self.current:
            self.marks.symmetric_difference_update([self.current])
            self.action_down()

    def activate(self, is_active: bool) -> None:
        self._is_active = is_active
        self.border_subtitle = shown(self.legend if is_active and self.items else "")
        self.refresh()

    def take_rows(self, rows: int) -> None:
        self.styles.height = rows
        self.set_class(rows == 1, "-folded")
        self.border_title = joined("─ ", self._heading, " ") if rows == 1 else self._heading

    def _entitle(self, name: str, style: str, listed: int, total: int, remark: str = "") -> None:
        size = f"{total:,}" if listed == total else f"{listed:,} of {total:,}"
        self._heading = joined(
            shown(f"{self._key} ", KEY),
            shown(f"{name} ({size})", f"bold {style}"),
            shown(f" · {remark}" if remark else "", MUTED),
        )
        self.when_empty = shown("None match the filter." if total else "None.", MUTED)

    def _line(
        self, key: CaseKey, sign: Content, label: CaseKey, figures: Content, width: int
    ) -> Content:
        room = width - figures.cell_length - 4
        mark = shown("■", KEY) if key in self.marks else " "
        name = shown(key_fitted(label, max(room, 4)), "bold" if self.ruling.blames(key) else "")
        return joined(mark, sign, " ", name, " ", figures)


class CasePane(Pane):
    legend = "passed · 95% interval · outputs"
    _fraction_width = _interval_width = 0

    def list_from(self, listing: Listing, wanted: CaseKey | None) -> None:
        assert self.id
        shelf = listing.shelf(self.id, self.ruling)
        keys = listing.matching(listing.rows(self.id, self.ruling), self.ruling)
        self._interval_width = 9 if shelf.changed else 8
        self.legend = ("baseline → " if self.ruling.comparison else "") + CasePane.legend
        most_trials = max((each.measured for each in shelf.tallies), default=0)
        self._fraction_width = 2 * len(str(most_trials)) + 1
        unmeasured = len(shelf.unmeasured)
        remark = f"{unmeasured:,} unmeasured" if unmeasured else ""
        if self.id == "stable" and shelf.cases:
            remark = f"{at_least(min(each.interval[0] for each in shelf.tallies))} each"
        red = len(shelf.cases.keys() & self.ruling.reds.keys())
        if 0 < red < len(shelf.cases) - unmeasured:
            remark = " · ".join(filter(None, (f"{red:,} red", remark)))
        listed = len(keys) - (len(shelf.unmeasured.intersection(keys)) if unmeasured else 0)
        total = len(shelf.cases) - unmeasured
        self._entitle(self.id.capitalize(), VERDICT_STYLES[self.id], listed, total, remark)
        # A copy, since the shelf's own list changes in place.
        self.show(keys.copy(), wanted if wanted in shelf.cases else None)

    def row(self, item: CaseKey, width: int) -> Content:
        case = self.ruling.verdicts[item]
        tally, glyph = case.tally, phrases.glyph(case, self.ruling)
        style = UNKNOWN if glyph in "Q!" else VERDICT_STYLES[case.verdict]
        bar = phrases.interval_bar(tally, 20 if width >= 90 else 10)
        start, end = len(bar) - len(bar.lstrip("╌")), len(bar.rstrip("╌"))
        drawn = shown(bar, FAINT).stylize(style, start, max(start, end))
        if not tally.measured:
            drawn = shown(count(tally.errors, "error").ljust(len(bar)), style)
        outputs = distinct_outputs(case) or len(message_groups(case))
        # Beside a count that takes in the history, the baseline's would pass for a change.
        is_the_build = tally.measured == case.build.measured + case.reruns.measured
        accepted = self.ruling.accepted(case) if is_the_build else None
        # The bar already shows the interval, so its figures give way to the baseline's.
        has_room = width >= _ROOM_FOR_EVERYTHING or not self.ruling.comparison
        errors = f"!{tally.errors} " if tally.errors and tally.measured else ""
        figures = joined(
            shown(errors, UNKNOWN),
            shown(f"{accepted.passes}/{accepted.trials} → " if accepted else "", MUTED),
            f"{tally.fraction:>{self._fraction_width}}  ",
            drawn if width >= _ROOM_FOR_A_BAR else "",
            shown(
                phrases.case_interval(case).rjust(self._interval_width) if has_room else "", MUTED
            ),
            f" {outputs or '–':>2}",
        )
        return self._line(item, shown(glyph, f"bold {style}"), item, figures, width)


class EntryPane(Pane):
    legend = "then → now · time left"

    def list_from(self, listing: Listing, wanted: CaseKey | None) -> None:
        standings = [self.ruling.standing(case) for case in self.ruling.policy.quarantine]
        standings.sort(key=lambda each: (each.state == "active", each.days_left, each.entry.case))
        keys = listing.matching(
            Rows.of([CaseKey(each.entry.case) for each in standings]), self.ruling
        )
        due = sum(each.state != "active" for each in standings)
        self._entitle(
            "Quarantine", UNKNOWN, len(keys), len(standings), f"{due:,} to look at" if due else ""
        )
        self.marks.intersection_update(CaseKey(each.entry.case) for each in standings)
        self.show(keys)

    def row(self, item: CaseKey, width: int) -> Content:
        if item.id not in self.ruling.policy.quarantine:
            return shown(item.label)  # released a moment ago
        standing = self.ruling.standing(item.id)
        state, days = standing.state, standing.days_left
        style = _STATE_STYLES.get(state, MUTED)
        left = count(days, "day") if days > 0 else "expired" if days else "last day"
        rates = "matches nothing" if standing.is_unmatched else phrases.then_and_now(standing)
        figures = joined(
            shown(rates, "" if state in ("active", "expiring", "expired") else style),
            shown(f"{left:>10}", style),
        )
        sign = shown("✗", f"bold {BAD}") if style == BAD else shown("Q", f"bold {UNKNOWN}")
        return self._line(
            item, sign, CaseKey(item.id, ", ".join(standing.entry.variants)), figures, width
        )
