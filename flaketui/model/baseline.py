"""What each case did when the team last accepted the suite's behaviour."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Annotated

from msgspec import Meta, Struct

from flaketui.model.case_key import CaseKey
from flaketui.model.identity import canonical_id
from flaketui.model.metrics import LARGEST_VALUE
from flaketui.model.run import Run
from flaketui.model.trial import Prompting

MOST_RUN_NOISE = 1.0  # more would hide nearly any drop

_Runs = Annotated[int, Meta(ge=2, le=1_000_000, description="from 2 to a million")]


class RunNoise(Struct, frozen=True):
    """How much the runs that were pooled differed as wholes, beyond chance."""

    runs: _Runs
    # The standard deviation of a run's shift in log odds.
    deviation: Annotated[float, Meta(ge=0, le=MOST_RUN_NOISE, description="from 0 to 1")]


class MetricNoise(Struct, frozen=True):
    """The same for one metric."""

    metric: str
    runs: _Runs
    # That of a run's shift in a score, or in the logarithm of a duration, tokens or cost.
    deviation: Annotated[float, Meta(ge=0, lt=LARGEST_VALUE, description="a number, 0 or more")]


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
    prompting: Prompting | None = None
    run_noise: RunNoise | None = None
    metrics: Mapping[str, Sequence[float]] = field(default_factory=dict, hash=False)  # the values
    metric_noise: tuple[MetricNoise, ...] = ()

    @property
    def fraction(self) -> str:
        return f"{self.passes}/{self.trials}"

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
    _stored: "Baseline | None" = field(default=None, compare=False)  # before `matched_to`

    def matched_to(self, keys: Iterable[CaseKey]) -> "Baseline":
        """Return the baseline with each case under whichever of these keys it stands for.

        A case without a suite, on either side, matches its id in any suite. A key that could be
        of several of the baseline's suites matches none. Unmatched cases keep their own keys.
        """
        by_id: dict[tuple[str, str], dict[str, CaseKey]] = {}
        for own in self.cases:
            by_id.setdefault((canonical_id(own.id), own.variant), {})[own.suite] = own
        matches = {}
        for key in keys:
            by_suite = by_id.get((canonical_id(key.id), key.variant), {})
            if match := by_suite.get(key.suite) or by_suite.get(""):
                matches[key] = match
            elif not key.suite and len(by_suite) == 1:
                [matches[key]] = by_suite.values()
        matched = set(matches.values())
        cases = {own: each for own, each in self.cases.items() if own not in matched}
        cases |= {key: self.cases[own] for key, own in matches.items()}
        return Baseline(cases, self._stored or self)

    @cached_property
    def digest(self) -> str:
        """A hash of the counts alone, so that line ends and outputs do not change it."""
        cases = (self._stored or self).cases
        counts = sorted((*key[:2], each.passes, each.trials) for key, each in cases.items())
        return hashlib.sha256(ascii(counts).encode()).hexdigest()[:16]
