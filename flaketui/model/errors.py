"""The one error that users see: where, what is wrong, and how to fix it."""

import difflib
import re
from collections.abc import Iterable
from pathlib import Path

from flaketui.model.text import short_path

_HIDDEN_CAUSES = {
    r"\r.": "Its lines end in a bare CR: save it with LF or CRLF.",
    r"^\s*```": "Delete the lines of the Markdown code fence.",
    r"^\s*//": "Delete the // comment.",
    r"(^|[=:,\[{])\s*[\u201c\u2018]": 'Replace the curly quotes with "straight" ones.',
    r"(^|[=:,]) *\xa0|\xa0 *[=:]": "It has a no-break space: type an ordinary one.",
}


class FlaketuiError(Exception):
    def __init__(
        self, problem: str, fix: str = "", *, file: Path | str = "", place: str = ""
    ) -> None:
        self.problem = problem
        self.fix = fix
        name = short_path(file) if isinstance(file, Path) else file
        where = ", ".join(part for part in (name, place) if part)
        super().__init__(f"{where}: {self.advice}" if where else self.advice)

    @property
    def advice(self) -> str:
        """The message without its place, for a form where the place is plain to see."""
        return f"{self.problem.rstrip('.')}. {self.fix}".rstrip()


def file_error(error: OSError, path: Path, verb: str) -> FlaketuiError:
    fixes = {
        FileNotFoundError: "Check the path.",
        IsADirectoryError: "Name a file, not a folder.",
        PermissionError: "Check its permissions.",
    }
    fix = fixes.get(type(error), "Check the path, and that the disk has room.")
    return FlaketuiError(f"cannot {verb} it ({error.strerror or error})", fix, file=path)


def syntax_fix(text: str, line: int, otherwise: str) -> str:
    """For a parser's complaint about this line: name a cause that is hard to see, if it has one."""
    faulty = "".join(text.split("\n")[line - 1 : line])
    return next((fix for sign, fix in _HIDDEN_CAUSES.items() if re.search(sign, faulty)), otherwise)


def did_you_mean(word: str, choices: Iterable[str], otherwise: str, cutoff: float = 0.7) -> str:
    close = difflib.get_close_matches(word[:200], list(choices), n=1, cutoff=cutoff)
    return f'Did you mean "{close[0]}"?' if close else otherwise
