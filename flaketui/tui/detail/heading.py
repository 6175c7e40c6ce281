"""The detail's first lines: which case this is, what it asks, and what it expects."""

from textual.content import Content

from flaketui.analysis.verdicts import CaseVerdict
from flaketui.model.text import clip, one_line
from flaketui.model.trial import Trial
from flaketui.reports.evidence_text import asked_text, expected_text
from flaketui.tui.content import fit, joined, lines, styled
from flaketui.tui.styles import MUTED, TITLE

_LABEL_WIDTH = 10


def heading(case: CaseVerdict, owner: str, width: int) -> Content:
    """Give the whole id, wrapped if need be, then the suite and variant, and the owner."""
    key = case.key
    name = styled(one_line(key.id, 1000), TITLE)
    is_shared = key.label != key._replace(suite="").label
    parts = [one_line(each, 300) for each in (is_shared and key.suite, key.variant) if each]
    rows = name.wrap(width, overflow="fold")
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


def _question(trial: Trial | None) -> dict[str, str]:
    if trial is None:
        return {}
    texts = {"Asked": asked_text(trial.input), "Expected": expected_text(trial.expected)}
    return {label: text for label, text in texts.items() if text}


def question_lines(trial: Trial | None, width: int, most_lines: int) -> list[Content]:
    """Give what was asked and what was expected, each in at most so many lines."""
    rows, room = [], max(8, width - _LABEL_WIDTH)
    for label, text in _question(trial).items():
        words = " ".join(clip(text, 2 * room * most_lines).split())
        first, *others = styled(words).wrap(room, overflow="fold")
        wrapped = [first, *others]
        if len(wrapped) > most_lines:
            wrapped[most_lines - 1 :] = [fit(styled(" ").join(wrapped[most_lines - 1 :]), room)]
        for index, row in enumerate(wrapped):
            rows.append(styled(f"{'' if index else label:{_LABEL_WIDTH}}", MUTED) + row)
    return rows


def question_in_full(trial: Trial | None, width: int) -> list[Content]:
    """Return a paragraph for what was asked or expected, if one line could not hold it."""
    return [
        lines([styled(label, "bold"), text])
        for label, text in _question(trial).items()
        if len(text) > width - _LABEL_WIDTH or "\n" in text
    ]
