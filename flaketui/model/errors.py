"""The one error that users see: where, what is wrong, and how to fix it."""

import contextlib
import difflib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from flaketui.model.text import clip, short_path

KeyPath = tuple[str, ...]  # the keys that lead to a value in a document

_HIDDEN_CAUSES = {
    r"\r.": "Its lines end in a bare CR: save it with LF or CRLF.",
    r"^\s*```": "Delete the lines of the Markdown code fence.",
    r"^\s*//": "Delete the // comment.",
    r"(^|[=:,\[{])\s*[\u201c\u2018]": 'Replace the curly quotes with "straight" ones.',
    r"(^|[=:,]) *\xa0|\xa0 *[=:]": "It has a no-break space: type an ordinary one.",
}


class FlaketuiError(Exception):
    """Input or trouble that flaketui cannot work with. Its text names the place and the fix."""

    keys: KeyPath = ()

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

    def under(self, *keys: str) -> "SchemaError":
        """Return this error, placed under these keys of a document."""
        return SchemaError(self.problem, self.fix, (*keys, *self.keys))


class SchemaError(FlaketuiError):
    """A wrong value in a document. Whoever read the file turns `keys` into a place in it."""

    def __init__(self, problem: str, fix: str, keys: KeyPath = ()) -> None:
        super().__init__(problem, fix)
        self.keys = keys


@contextlib.contextmanager
def located(path: Path, place: str = "") -> Iterator[None]:
    """Give any error in the block this file and place. Without a place, its keys are one."""
    try:
        yield
    except FlaketuiError as error:
        place = place or clip(".".join(error.keys), 200)
        raise FlaketuiError(error.problem, error.fix, file=path, place=place) from error
    except RecursionError as error:
        raise FlaketuiError("this is too deep", "Flatten it.", file=path, place=place) from error


def require_known_version(version: object, newest: int) -> None:
    """Refuse a format from a later release, before its new keys are taken for mistakes."""
    if isinstance(version, int) and version > newest:
        problem = f"this is format version {version}, and this flaketui reads up to {newest}"
        raise SchemaError(problem, "Upgrade flaketui.", ("version",))


def file_error(error: OSError, path: Path, verb: str) -> FlaketuiError:
    """Explain why a file could not be read or written, as `verb` says."""
    fixes = {
        FileNotFoundError: "Check the path.",
        IsADirectoryError: "Name a file, not a folder.",
        PermissionError: "Check its permissions.",
    }
    fix = fixes.get(type(error), "Check the path, and that the disk has room.")
    return FlaketuiError(f"cannot {verb} it ({error.strerror or error})", fix, file=path)


def syntax_fix(text: str, line: int, otherwise: str) -> str:
    """Return the fix for a syntax error on this line, naming any cause that is hard to see."""
    faulty = "".join(text.split("\n")[line - 1 : line])
    return next((fix for sign, fix in _HIDDEN_CAUSES.items() if re.search(sign, faulty)), otherwise)


def did_you_mean(word: str, choices: Iterable[str], otherwise: str, cutoff: float = 0.7) -> str:
    """Suggest the choice that is closest to a mistyped word, or return `otherwise`."""
    close = difflib.get_close_matches(word[:200], list(choices), n=1, cutoff=cutoff)
    return f'Did you mean "{close[0]}"?' if close else otherwise
