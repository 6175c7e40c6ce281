"""Where trials came from: a run, and the folder that held some runs."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from flaketui.model.case_key import CaseKey
from flaketui.model.trial import Design, Prompting, Shard


@dataclass(slots=True)
class Run:
    """One invocation of a runner: its trials share a time, a commit and a source."""

    source: Path | None = None
    label: str = ""  # from LABEL=PATH: the variant that its trials belong to
    suite: str | None = None
    name: str | None = None
    own_name: str | None = None  # the one that its file gave, if a CI run's has replaced that
    time: datetime | None = None
    commit: str | None = None
    branch: str | None = None
    shard: Shard | None = None
    selection: str | None = None
    deselected: list[str] | None = None  # the ids that the selection left out, if known
    design: Design | None = None
    prompting: Prompting | None = None
    trials: int = 0
    replayed: str | None = None  # how it is known to come from another tool's cache
    incomplete: str | None = None  # how it is known to be cut short
    stopped_early: str | None = None  # how it is known that the runner stopped before its last test
    runner: str | None = None  # the name of the test runner that flaketui recorded
    ci_run: str | None = None  # what the jobs and attempts of one CI run share
    ci_attempt: int = 0  # from 1, once it is known
    has_changes: bool = False  # it was made with uncommitted changes
    is_stored: bool = False  # it came from the history store
    names_from_inputs: Collection[str] = ()  # the ids that its reader made from cases' inputs
    lower_is_better: Collection[str] = ()  # the scores for which its tool has a maximum
    # Of a rerun in the console: the files that were edited since each case's earlier trials.
    edited: dict[CaseKey, tuple[str, ...]] | None = None


class Folder(NamedTuple):
    """A folder that a PATH named or matched, or a zip that it matched: one CI job's results."""

    argument: str
    name: str
    runs: range  # the indexes of the runs that were read from it
