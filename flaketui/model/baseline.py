"""What each case did when the team last accepted the suite's behaviour."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from flaketui.model.results import CaseKey, Run


@dataclass(frozen=True, slots=True)
class Accepted:
    """One case's planned trials in the baseline."""

    passes: int
    trials: int
    hash: str | None = None
    commit: str | None = None
    model: str | None = None
    judge: str | None = None
    output: str | None = None  # a passing one, to diff against
    # Each check's name, passes and trials. Empty if the case never failed.
    checks: tuple[tuple[str, int, int], ...] = ()
    time: datetime | None = None  # of its newest run, if it never passed

    def describes(self, case_hash: str | None) -> bool:
        """Say whether these counts are of the case as it is now. An edited case is a new one."""
        return self.hash is None or case_hash is None or self.hash == case_hash

    def is_no_older_than(self, run: Run) -> bool:
        """Say whether these counts are known to be of that run's commit, or of a later time."""
        if self.time and run.time:
            return run.time <= self.time
        return self.commit is not None and run.commit == self.commit


@dataclass(frozen=True)
class Baseline:
    """The accepted counts of every case, as flaketui-baseline.json holds them."""

    cases: Mapping[CaseKey, Accepted]

    @cached_property
    def digest(self) -> str:
        """A hash of the counts alone, so that line ends and outputs do not change it."""
        counts = sorted((*key, each.passes, each.trials) for key, each in self.cases.items())
        return hashlib.sha256(ascii(counts).encode()).hexdigest()[:16]
