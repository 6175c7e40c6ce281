"""The detail's first lines: which case this is, what it asks, and what it expects."""

import re

from rich.cells import cell_len
from textual.content import Content

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.model.case_key import CaseKey
from flaketui.model.text import clip, one_line
from flaketui.model.trial import Trial
from flaketui.reports.evidence_text import asked_text, expected_text
from flaketui.tui.content import fit, joined, lines, styled
from flaketui.tui.detail.tab import Layout
from flaketui.tui.panes.names import split_name, wrap_words
from flaketui.tui.styles import MUTED, TITLE

_LABEL_WIDTH = 10
_TALL = 26  # from this height, the question gets two lines
_WORD_OF_AN_ID = re.compile(r"[^-_./:,\s]+[-_./:,\s]*|[-_./:,\s]+")


def heading(case: CaseVerdict, owner: str, width: int) -> Content:
    """Give the whole id, wrapped if need be, then the suite and variant, and the owner."""
    key = case.key
    is_shared = key.label != key._replace(suite="").label
    parts = [one_line(each, 300) for each in (is_shared and key.suite, key.variant) if each]
    rows = id_lines(key, width)
    if parts:
        place = styled(" · ".join(parts))
        if rows[-1].cell_length + place.cell_length + 3 <= width:
            rows[-1] = joined(rows[-1], styled(" · ", MUTED), place)
        else:
            rows += place.wrap(width, overflow="fold")
    if owner:
        owned = styled(one_line(owner, 120), MUTED)
        gap = width - rows[-1].cell_length - owned.cell_length
        if gap >= 2:
            rows[-1] = joined(rows[-1], " " * gap, owned)
        else:
            rows.append(owned)
    return lines(rows)


def id_lines(key: CaseKey, width: int) -> list[Content]:
    """Give the id on one line if it fits, and else the test's own name below its module."""
    whole = one_line(key.id, 1000)
    module = whole.removesuffix(split_name(key)[1])
    parts = (module, MUTED), (whole[len(module) :], TITLE)
    if cell_len(whole) <= width:
        return [joined(*(styled(text, style) for text, style in parts))]
    return [
        styled(row, style)
        for text, style in parts
        for row in wrap_words(_WORD_OF_AN_ID.findall(text), width)
    ]


def _question(trial: Trial | None) -> dict[str, str]:
    if trial is None:
        return {}
    texts = {"Asked": asked_text(trial.input), "Expected": expected_text(trial.expected)}
    return {label: text for label, text in texts.items() if text}


def question_lines(trial: Trial | None, width: int, most_lines: int) -> list[Content]:
    """Give what was asked and what was expected, each in at most so many lines."""
    rows, room = [], max(8, width - _LABEL_WIDTH)
    for label, text in _question(trial).items():
        wrapped = _wrapped(text, room, most_lines)
        if len(wrapped) > most_lines:
            wrapped[most_lines - 1 :] = [fit(styled(" ").join(wrapped[most_lines - 1 :]), room)]
        for index, row in enumerate(wrapped):
            rows.append(styled(f"{'' if index else label:{_LABEL_WIDTH}}", MUTED) + row)
    return rows


def lines_for_a_question(height: int) -> int:
    return 1 if height < _TALL else 2


def _wrapped(text: str, width: int, most_lines: int) -> list[Content]:
    """Wrap enough of the text to tell whether it fits on so many lines."""
    words = " ".join(clip(text, 2 * width * most_lines).split())
    return styled(words).wrap(width, overflow="fold")


def question_in_full(trial: Trial | None, layout: Layout) -> list[Content]:
    """Return a paragraph for what was asked or expected, if the heading could not hold it."""
    room, most_lines = max(8, layout.width - _LABEL_WIDTH), lines_for_a_question(layout.height)
    return [
        lines([styled(label, "bold"), text])
        for label, text in _question(trial).items()
        if "\n" in text or len(_wrapped(text, room, most_lines)) > most_lines
    ]
