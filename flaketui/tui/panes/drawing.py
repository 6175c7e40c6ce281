"""How the rows of a pane of cases look."""

import re
from collections import Counter

from rich.cells import cell_len
from textual.content import Content

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.trends.on_main import NEW
from flaketui.gate.ruling import Ruling
from flaketui.model.case_key import CaseKey
from flaketui.model.text import one_line
from flaketui.model.words import count
from flaketui.reports import phrases
from flaketui.tui.content import fit, joined, styled
from flaketui.tui.panes.figures import Columns, Figures
from flaketui.tui.panes.listing import PaneIndex
from flaketui.tui.panes.names import distinct_names, last_part, split_name, with_notes
from flaketui.tui.panes.pane import MARGIN
from flaketui.tui.panes.rows import Fold, Outline, Row, cases_of
from flaketui.tui.styles import BAD, MUTED, UNKNOWN, VERDICT_STYLES

_ROWS_THAT_SET_THE_COLUMNS = 30
_ROWS_CHECKED_FOR_EQUAL_NAMES = 1000
_WIDTH_FOR_A_LONG_BAR = 90
_TESTS_NAMED = 50  # beside a problem, which is more than a row has room for
_SIGN_WIDTH = 2
_PACKAGE_OF_A_TYPE = re.compile(r"^(?:[a-z_]\w*\.)+(?=[A-Z][\w$]*(?::|$))")


class RowDrawer:
    """Draws an outline's rows by one ruling. Its first rows decide which figures all show."""

    def __init__(self, outline: Outline, index: PaneIndex, ruling: Ruling) -> None:
        self._outline, self._ruling = outline, ruling
        first = outline.rows[:_ROWS_THAT_SET_THE_COLUMNS]
        self._sample = [row for row in first if _has_figures(row)]
        most_trials = max((tally.measured for tally in index.tallies), default=0)
        statuses = map(self._status, first if ruling.circumstances.main.builds else [])
        longest_status = max(map(len, statuses), default=0)
        has_status = longest_status > 0
        cases = list(map(self._case, self._sample))
        self._columns = Columns(ruling, most_trials, cases, has_status=has_status)
        checked = outline.rows[:_ROWS_CHECKED_FOR_EQUAL_NAMES]
        self._longer_names = distinct_names(cases_of(row)[0] for row in checked)
        self._style_of_others = MUTED if first and self.is_red(first[0]) else ""
        self._levels: dict[int, Figures] = {}
        self._status_width = longest_status + 2 if has_status else 0

    def legend(self, width: int) -> str:
        level = self._level(width - self._status_width)
        return self._columns.legend(level) if self._sample else ""

    def is_red(self, row: Row) -> bool:
        return not self._ruling.reds.keys().isdisjoint(cases_of(row))

    def draw(self, row: Row, is_unfolded: bool, width: int) -> Content:
        """Draw all of a row but its mark."""
        if not self._status_width:
            return self._draw_case(row, is_unfolded, width)
        word = self._status(row)
        status = styled(word, f"bold {BAD}" if word.endswith(NEW) else MUTED)
        # A row far down may have a longer word than those that set the column.
        status_width = max(self._status_width, len(word) + 2)
        if self._needs_room(row, width - status_width):
            fits = word and MARGIN + cell_len(self._name(row) + word) <= width
            return self._draw_case(row, is_unfolded, width, status if fits else None)
        width -= status_width
        start = self._draw_case(row, is_unfolded, width)
        return joined(fit(start, width - MARGIN + _SIGN_WIDTH + 1), "  ", status)

    def _needs_room(self, row: Row, width: int) -> bool:
        """Tell whether a test's name would be cut in this width, even beside its count alone."""
        passed = self._columns.draw(self._case(row), "", Figures.COUNT)
        return _has_figures(row) and MARGIN + cell_len(self._name(row)) + passed.cell_length > width

    def _status(self, row: Row) -> str:
        """Return what the default branch knows of the row's failures. New ones matter most."""
        cases = map(self._ruling.verdicts.__getitem__, cases_of(row))
        statuses = (self._ruling.on_main(case) for case in cases if case.build.failures)
        words = Counter(status.word for status in statuses if status)
        if 0 < words[NEW] < words.total():
            return f"{words[NEW]:,} {NEW}"
        return max(words, key=words.__getitem__, default="")

    def _draw_case(
        self, row: Row, is_unfolded: bool, width: int, instead_of_figures: Content | None = None
    ) -> Content:
        case, indent = self._case(row), "  " * self._outline.depth(row)
        sign = self._glyph(row)
        style = UNKNOWN if sign in "Q!" else VERDICT_STYLES[case.verdict]
        name_style = "bold" if self.is_red(row) else self._style_of_others
        if case.is_only_history:
            style = name_style = MUTED
        name = styled(self._name(row), name_style)
        if isinstance(row, Fold):
            if sign in "Q?":
                name = styled(f"{sign} ", f"bold {style}") + name
            sign = "▾" if is_unfolded else "▸"
        start = joined(indent, styled(sign, f"bold {style}"), " ")
        room = width - MARGIN - len(indent)
        if isinstance(row, Fold) and not _has_figures(row):
            size = styled(f" ×{len(row.cases):,}" if row.problem else "", f"bold {style}")
            title = name.truncate(max(4, room + 1 - size.cell_length), ellipsis=True)
            title += size
            tests = dict.fromkeys(split_name(key)[1] for key in row.cases[:_TESTS_NAMED])
            notes = [", ".join(tests)] if row.problem and not is_unfolded else []
            return joined(start, with_notes(title, notes, max(room + 1, title.cell_length)))
        level = self._level(width)
        figures = self._columns.draw(case, style, level)
        while level and name.cell_length + figures.cell_length > room:
            level = Figures(level - 1)
            figures = self._columns.draw(case, style, level)
        figures = instead_of_figures or figures
        room = max(4, room - figures.cell_length)
        notes = self._notes(row)
        if isinstance(row, Fold) and cell_len(notes[0]) > room - name.cell_length - 3:
            brief = count(len(row.cases), _noun(case))
            fits = cell_len(brief) <= room - name.cell_length - 3
            notes = [brief if fits else f"×{len(row.cases):,}"]
        elif isinstance(row, CaseKey) and row.variant and not self._is_a_variant(row):
            labelled = name + styled(f" ({notes[0]})", MUTED)
            if labelled.cell_length <= room:
                name, notes = labelled, notes[1:]
        return joined(start, with_notes(name, notes, room), " ", figures)

    def _case(self, row: Row) -> CaseVerdict:
        return self._ruling.verdicts[cases_of(row)[0]]

    def _glyph(self, row: Row) -> str:
        """Return the sign of the row's first case, but Q only if all of its cases have that."""
        if isinstance(row, Fold) and row.is_gone:
            return " "
        cases = map(self._ruling.verdicts.__getitem__, cases_of(row))
        glyphs = (phrases.glyph(case, self._ruling) for case in cases)
        return next((glyph for glyph in glyphs if glyph != "Q"), "Q")

    def _is_a_variant(self, row: Row) -> bool:
        """Tell whether the row stands under its test's, so that it needs only its variant."""
        parent = self._outline.parents.get(row)
        return parent is not None and _has_figures(parent)

    def _name(self, row: Row) -> str:
        if isinstance(row, Fold) and row.problem:
            return _PACKAGE_OF_A_TYPE.sub("", row.problem.title)
        if isinstance(row, Fold) and row.is_gone:
            return count(len(row.cases), "case no longer runs", "cases no longer run")
        key = cases_of(row)[0]
        if self._is_a_variant(row):
            return one_line(key.variant, 300)
        module, name = split_name(key)
        return self._longer_names.get((module, name), name)

    def _notes(self, row: Row) -> list[str]:
        """Return what stands beside the name where there is room, the most useful first."""
        case = self._case(row)
        problems = self._ruling.build_problems.of(case.key) if case.build.failures else []
        failure = one_line(problems[0].example.evidence.failure_type or "") if problems else ""
        parent = self._outline.parents.get(row)
        if parent and parent.problem:
            failure = ""
        if self._is_a_variant(row):
            return [failure.rpartition(".")[2]]
        module, name = split_name(case.key)
        place = "" if (module, name) in self._longer_names else last_part(module)
        return [self._variants(row), failure.rpartition(".")[2], place]

    def _variants(self, row: Row) -> str:
        if isinstance(row, CaseKey):
            return one_line(row.variant, 300)
        first = self._case(row)
        alike = [
            case
            for case in self._ruling.verdicts.variants_of(first.key.id)
            if case.key.suite == first.key.suite and case.is_only_history == first.is_only_history
        ]
        if not self.is_red(row) and any(case.key in self._ruling.reds for case in alike):
            return count(len(row.cases), f"other {_noun(first)}")  # The red ones have a row too.
        every = count(max(len(alike), len(row.cases)), _noun(first))
        return f"{len(row.cases):,} of {every}" if len(row.cases) < len(alike) else every

    def _level(self, width: int) -> Figures:
        """Return the most figures that leave room for the names of most of the first rows."""
        if width not in self._levels:
            self._levels[width] = Figures.BAR
            most = Figures.LONG_BAR if width >= _WIDTH_FOR_A_LONG_BAR else Figures.OUTPUTS
            for level in map(Figures, range(most, Figures.BAR, -1)):
                crowded = sum(self._width_wanted(row, level) > width for row in self._sample)
                is_ragged = any(self._is_out_of_line(row, level, width) for row in self._sample)
                if crowded <= len(self._sample) // 5 and not is_ragged:
                    self._levels[width] = level
                    break
        return self._levels[width]

    def _is_out_of_line(self, row: Row, level: Figures, width: int) -> bool:
        """Tell whether the row has room for a bar, but not in line with those of this level."""
        room = width - MARGIN - 2 * self._outline.depth(row) - cell_len(self._name(row))
        case = self._case(row)
        bar, whole = (self._columns.draw(case, "", each) for each in (Figures.BAR, level))
        return bar.cell_length <= room < whole.cell_length

    def _width_wanted(self, row: Row, level: Figures) -> int:
        variants = "" if self._is_a_variant(row) else self._variants(row)
        name = f"{self._name(row)}  {variants} " if variants else self._name(row)
        return MARGIN + cell_len(name) + self._columns.draw(self._case(row), "", level).cell_length


def _noun(case: CaseVerdict) -> str:
    return "variant" if case.is_eval else "job"


def _has_figures(row: Row) -> bool:
    """Tell whether the row is about one test. A fold of variants shows its first one's figures."""
    return not (isinstance(row, Fold) and (row.problem or row.is_gone))
