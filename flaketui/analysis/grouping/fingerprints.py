"""Telling one test's failures apart, where their masked messages are alike."""

import re
from typing import NamedTuple

from flaketui.analysis.grouping.clues import particulars
from flaketui.fileio.hashing import digest
from flaketui.model.failure import Failure
from flaketui.model.trial import Trial

# pytest and Jest mark the statement that failed. Its line's number changes with any edit above it.
_MARKED_STATEMENT = re.compile(r"^ *> +(?:\d+ \|)?(.+)", re.MULTILINE)
_STATEMENT_DIGITS = 6
_VALUE_DIGITS = 2  # one byte, so that the values cannot be worked out from it


class Fingerprint(NamedTuple):
    """Checksums of a failure. Either is empty if the report does not show it."""

    statement: str
    values: str

    def __str__(self) -> str:
        return f"{self.statement}:{self.values}"

    def may_share_statement(self, other: "Fingerprint") -> bool:
        return self.statement == other.statement or not (self.statement and other.statement)


def fingerprint_of(trial: Trial) -> Fingerprint:
    """Return the fingerprint that a trial was stored with, else that of its failure."""
    if trial.fingerprint:
        statement, _, values = trial.fingerprint.partition(":")
        return Fingerprint(statement[:_STATEMENT_DIGITS], values[:_VALUE_DIGITS])
    marked = _MARKED_STATEMENT.search(trial.trace or "")
    said = particulars(Failure(trial.failure_type, trial.message))
    return Fingerprint(
        digest(marked[1].split())[:_STATEMENT_DIGITS] if marked else "",
        digest(said.split())[:_VALUE_DIGITS] if said else "",
    )
