"""One project's history, as the `history` and `health` commands and the console use it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from flaketui.analysis.trends.health import Health, health_of
from flaketui.history.adding import Added, AddOptions, add_results
from flaketui.history.loading import CLOCK_ERROR, default_branch, what_sync_lacked
from flaketui.history.local_runs import take_in_local_runs
from flaketui.history.outcomes import Outcomes
from flaketui.history.store import HistoryStore, StoredBuild, open_store
from flaketui.history.unpacking import records_of
from flaketui.history.upload import decode
from flaketui.model.errors import FlaketuiError
from flaketui.model.policy import Policy
from flaketui.model.results import Results
from flaketui.model.trial import Trial
from flaketui.store.ci import CiBuild
from flaketui.store.git import branches
from flaketui.store.git.codeowners import CodeOwners
from flaketui.store.git.repo import Repo

USUAL_DAYS = 30


class ProjectHealth(NamedTuple):
    """The health of some days' builds, with what only the project knows."""

    health: Health
    days: int
    owners: list[str | None]  # for each of `health.tests`
    lacks: list[str]


@dataclass(frozen=True)
class ProjectHistory:
    """A repository's history store, with the policy and the surroundings that bear on it."""

    repo: Repo
    policy: Policy
    ci: CiBuild
    now: datetime = field(default_factory=lambda: datetime.now(UTC))

    def add(self, results: Results, options: AddOptions) -> Added:
        with open_store(self.repo) as store:
            patterns = self.policy.infrastructure
            return add_results(store, results, options, patterns, self.repo, self.ci, self.now)

    def builds(self) -> list[StoredBuild]:
        with self._with_local_runs() as store:
            return store.builds()

    def records(self) -> Iterator[Trial]:
        with self._with_local_runs() as store:
            for build in store.builds():
                try:
                    uploads = [decode(store.data_of(name)) for name in build.uploads]
                except FlaketuiError as error:
                    raise FlaketuiError(f"build {build.id}: {error.problem}", error.fix) from error
                yield from records_of(build, uploads)

    def prune(self, before: datetime) -> int:
        with self._with_local_runs() as store:
            return store.prune(before)

    def health(self, days: int, results: Results | None = None) -> ProjectHealth:
        """Sum up the stored builds, or else those in `results`."""
        outcomes = Outcomes()
        if results:
            named = self.policy.default_branch or self.ci.default_branch
            known = {run.branch for run in results.runs if run.branch}
            main = named or branches.default_branch(self.repo, known) or "main"
            outcomes.read_results(results, self.policy.infrastructure, main, days)
        else:
            with self._with_local_runs() as store:
                main = default_branch(store, self.repo, self.policy, self.ci)
                outcomes.read_store(store, main, days, self.now + CLOCK_ERROR)
                outcomes.lacks += what_sync_lacked(store)
        health = health_of(outcomes.builds, outcomes.cases)
        return ProjectHealth(health, days, list(self._owners(health, outcomes)), outcomes.lacks)

    def _owners(self, health: Health, outcomes: Outcomes) -> Iterator[str | None]:
        """Yield each test's owner in CODEOWNERS, else that of its quarantine entry."""
        codeowners = CodeOwners(self.repo.root)
        entries = ((key, self.policy.entry_for(key)) for key in outcomes.cases)
        in_entries = {(key.id, key.suite): entry.owner for key, entry in entries if entry}
        for test in health.tests:
            file = self.repo.file_of(test.id, outcomes.files.get((test.id, test.suite)))
            yield (file and codeowners.of(file)) or in_entries.get((test.id, test.suite))

    @contextlib.contextmanager
    def _with_local_runs(self) -> Iterator[HistoryStore]:
        with open_store(self.repo) as store:
            take_in_local_runs(store, self.repo, self.policy.infrastructure)
            yield store
