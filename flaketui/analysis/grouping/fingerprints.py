"""Telling one test's failures apart, where their masked messages are alike."""

import re
from typing import NamedTuple

from flaketui.analysis.grouping.clues import particulars, same_problem
from flaketui.analysis.grouping.masking import shareable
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


class Likeness(NamedTuple):
    """One failure, with no more of it than the store keeps."""

    checks: frozenset[str]  # those that failed
    masked: Failure
    fingerprint: Fingerprint

    @classmethod
    def of(cls, trial: Trial) -> "Likeness":
        checks = frozenset(name for name, passed in (trial.checks or {}).items() if not passed)
        masked = shareable(Failure(trial.failure_type, trial.message))
        return cls(checks, masked, fingerprint_of(trial))

    def is_like(self, other: "Likeness") -> bool:
        """Say whether two failures of one case are one problem, whatever their values."""
        if self.checks or other.checks:
            return self.checks == other.checks
        is_same_place = self.fingerprint.may_share_statement(other.fingerprint)
        return is_same_place and same_problem(self.masked, other.masked)
