"""The stored builds that a ruling uses, and where the present build stands among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from flaketui.model.case_key import CaseKey
from flaketui.model.text import one_line
from flaketui.model.words import count

StoredCases = Literal["none", "given", "all"]  # the cases whose stored trials are loaded


class MainBuild(NamedTuple):
    """One stored build of the default branch. Its trials are in `Results`, as history."""

    id: str
    commit: str | None
    time: datetime
    runs: Sequence[int]  # numbers in `Results.runs`: its shards, matrix jobs and attempts
    is_whole: bool = True  # it has no selection, missing shard or run that was cut short


@dataclass(frozen=True)
class MainHistory:
    """What the history store knows of the default branch, before the present build."""

    default_branch: str = "main"
    branch: str | None = None  # of the present build, if it is known
    base: str | None = None  # the commit at which that branch left the default branch
    builds: tuple[MainBuild, ...] = ()  # oldest first, and never the present build
    # The suites that have a stored build, with "" for trials that name none. A partial run made
    # here does not count, or every case that it left out would seem new.
    suites: frozenset[str] = frozenset()
    # The present cases of which another variant is stored. Its trials may not have been loaded.
    in_other_variants: frozenset[CaseKey] = frozenset()
    lacks: tuple[str, ...] = ()  # sentences for people, on what could not be had

    @property
    def is_on_main(self) -> bool:
        """Whether the present build is known to be of the default branch."""
        return self.branch == self.default_branch

    @property
    def is_on_other_branch(self) -> bool:
        """Whether the present build is known to be of another branch."""
        return self.branch not in (None, self.default_branch)

    @property
    def phrase(self) -> str:
        """Say how many builds there are, and up to which commit. There must be some."""
        commit = self.builds[-1].commit
        builds = f"{count(len(self.builds), 'stored build')} of {one_line(self.default_branch, 80)}"
        return f"{builds}, up to {one_line(commit[:7])}" if commit else builds

    def build_of_run(self) -> dict[int, int]:
        """Return each build's place in `builds`, by the numbers of its runs."""
        return {run: place for place, build in enumerate(self.builds) for run in build.runs}
