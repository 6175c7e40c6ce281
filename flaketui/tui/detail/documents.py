"""Draws the documents that a trial retrieved, or how two trials' differ."""

from textual.content import Content

from flaketui.analysis.explaining.contrast import WholeTrial
from flaketui.analysis.explaining.retrieval import document_diff
from flaketui.model.text import one_line
from flaketui.model.transcript import Document
from flaketui.tui.content import BLANK, and_more, joined, lines, styled
from flaketui.tui.detail.routes import NEW, OLD
from flaketui.tui.diffs import change_styles, text_diff
from flaketui.tui.styles import MUTED

_MAX_LISTED, _MAX_TEXT = 20, 300


def documents_paragraph(new: WholeTrial, old: WholeTrial | None, width: int) -> Content:
    """Diff the documents from those of `old`, or list them if there is nothing to diff."""
    if old is None or old.record.context is None or new.record.context is None:
        rows = [_document("- ", each, "") for each in new.documents]
        return _titled("Retrieved documents", rows) if rows else BLANK
    diff, styles = (
        document_diff(old.documents, new.documents),
        change_styles(old.outcome, new.outcome),
    )
    rows = [_document(f"only {OLD} ", each, styles[0]) for each in diff.only_old]
    rows += [_document(f"only {NEW} ", each, styles[1]) for each in diff.only_new]
    for before, after in diff.edited[:_MAX_LISTED]:
        change = text_diff(before.text, after.text, styles, width)
        rows.append(joined(styled(f"edited {one_line(after.id, 80)}  ", "bold"), change))
    if diff.is_reordered:
        rows.append(styled("The documents that both retrieved came in another order.", MUTED))
    if not diff:
        return styled("Both retrieved the same documents.", MUTED)
    return _titled("Retrieved documents differ", rows)


def _titled(title: str, rows: list[Content]) -> Content:
    return lines([styled(title, "bold"), *rows[:_MAX_LISTED], *and_more(len(rows), _MAX_LISTED)])


def _document(mark: str, document: Document, style: str) -> Content:
    text = one_line(document.text, _MAX_TEXT)
    if document.id == document.text:
        return styled(mark + text, style)
    return joined(styled(mark + one_line(document.id, 80), style), styled(f"  {text}", MUTED))
