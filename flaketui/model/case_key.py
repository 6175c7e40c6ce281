"""What tells one case from another, and its name for people."""

from typing import NamedTuple

from flaketui.model.text import one_line


class CaseKey(NamedTuple):
    """A case's identity."""

    id: str
    variant: str = ""
    suite: str = ""  # empty where the trials name none

    @property
    def label(self) -> str:
        """The case's name for people: on one line, and safe to print."""
        name = one_line(self.id, 300)
        return f"{name} ({one_line(self.variant, 80)})" if self.variant else name


class SharedIdKey(CaseKey):
    """The key of a case whose id another suite has too. Only its label differs from a plain key."""

    __slots__ = ()

    @property
    def label(self) -> str:
        return f"{one_line(self.suite, 80)}: {super().label}"
