"""What a downloaded artifact holds, as far as `pull` needs to know."""

import math
from collections import Counter
from collections.abc import Set
from pathlib import Path
from typing import NamedTuple

from flaketui.model.results import ERROR, FAIL
from flaketui.readers.paths import load
from flaketui.readers.registry import NotResults
from flaketui.readers.source import Scoring
from flaketui.remote.matrix_jobs import is_named_as_merged


class Contents(NamedTuple):
    """A summary of the reports in one artifact."""

    cases: Set[object]  # without collection and build failures, which are not tests
    has_failure: bool  # or an error, or a damaged report
    trials: Counter[object]  # by case, outcome and duration, so that copies are equal
    has_durations: bool  # without them, equal trials may be a coincidence


def contents_of(path: Path) -> Contents | None:
    """Return None if the file holds no report. A damaged one counts, for the gate to name it."""
    # Any threshold will do: without one, unusual scores are refused until the user gives theirs.
    loaded = load([str(path)], Scoring(threshold=math.inf))
    if loaded.empty_paths or any(isinstance(error, NotResults) for error in loaded.unreadable):
        return None
    cases = loaded.results.cases
    trials = [
        (key, outcome, seconds if seconds > 0 else None)
        for key, case in cases.items()
        for outcome, seconds in zip(case.outcomes, case.durations, strict=True)
    ]
    return Contents(
        {key.id for key, case in cases.items() if not case.not_a_test},
        any(outcome in (FAIL, ERROR) for _, outcome, _ in trials) or bool(loaded.unreadable),
        Counter(trials),
        any(seconds for _, _, seconds in trials),
    )


def only_repeats(name: str, own: Contents, others: list[Contents]) -> bool:
    """Whether a later job made this artifact by merging the others, so that it adds no trial."""
    if is_named_as_merged(name):  # files of one name may have overwritten each other in it
        return bool(own.trials) and own.trials <= sum((each.trials for each in others), Counter())
    parts = [each.trials for each in others if each.trials < own.trials]
    return own.has_durations and own.trials == sum(parts, Counter())
