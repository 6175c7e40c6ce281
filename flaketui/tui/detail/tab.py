"""The interface between the detail and its tabs. A tab returns content, and owns no widget."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from textual.content import Content

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.tui.detail.summary import case_summary
from flaketui.tui.session import Session


class Layout(NamedTuple):
    """The room that a comparison has, and how the user wants it laid out."""

    width: int
    height: int
    side_by_side: bool


class PairPicker(ABC):
    """A list of things, such as a case's outputs, of which the user compares two.

    `old` is the index of the pinned one, and `new` that of the one under the cursor. A subclass
    sets them to the pair to start on, and the detail moves them.
    """

    is_listed = True  # if not, its one page is shown alone
    size: int
    old: int
    new: int

    @abstractmethod
    def row(self, index: int, width: int) -> Content:
        """Return one line of the list."""

    @abstractmethod
    def caption(self) -> str:
        """Say what is being compared."""

    @abstractmethod
    def page(self, layout: Layout) -> Content:
        """Return the diff from `old` to `new`, or `new` in full if there is no diff."""

    @abstractmethod
    def text(self) -> str:
        """Return the whole of `new`, for the clipboard."""

    @property
    def has_diff(self) -> bool:
        return self.old != self.new


class Tab:
    """One view of the selected case: a summary, above either a page or a comparison.

    A tab overrides `page` or `comparison`, and the rest only if it needs to.
    """

    title: str

    def __init__(self, session: Session) -> None:
        self.session = session

    def applies_to(self, case: CaseVerdict | None) -> bool:
        """Tell whether to offer the tab for this case. It is asked at every move of the cursor."""
        return True

    def is_most_telling(self, case: CaseVerdict) -> bool:
        """Tell whether to open on this tab rather than the first, until the user chooses one."""
        return False

    def summary(self, case: CaseVerdict) -> Content:
        """Return the lines that stay on top while the rest scrolls."""
        return case_summary(case, self.session)

    def comparison(self, case: CaseVerdict) -> PairPicker | None:
        """Return what the user can compare, or None to show `page`. It is asked once a case."""
        return None

    def page(self, case: CaseVerdict, width: int) -> Content:
        """Return the text that scrolls. It is asked again when the width changes."""
        raise NotImplementedError

    def command(self, case: CaseVerdict) -> str | None:
        """Return the shell line that the tab offers for the clipboard, if it has one."""
        return None

    def build_page(self) -> Content | None:
        """Return a page about the whole build, if the tab shows that whatever is selected."""
        return None
