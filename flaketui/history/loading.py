"""Putting the default branch's stored builds before the present one, as its history."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache

from flaketui.fileio.limits import MIB
from flaketui.history.local_runs import take_in_local_runs
from flaketui.history.matching import GivenRuns, Renaming
from flaketui.history.store import HistoryStore, StoredBuild, open_store
from flaketui.history.unpacking import runs_of
from flaketui.history.upload import StoredCase, Upload, decode, is_whole
from flaketui.model.errors import FlaketuiError
from flaketui.model.history import MainBuild, MainHistory, StoredCases
from flaketui.model.policy import Policy
from flaketui.model.run import Run
from flaketui.model.words import count, some_of
from flaketui.readers.loaded import Loaded
from flaketui.store.ci import CiBuild
from flaketui.store.git import branches
from flaketui.store.git.repo import Repo
from flaketui.store.runs import RunStore

MOST_BUILDS = 250
MOST_TRIALS = 300_000
MOST_WEIGHT = 256 * MIB  # of the builds as trial records
_MOST_OTHER_SCORES = 100  # each takes a column as long as its case's whole history
_MOST_UPLOADS = 3_000  # that are looked through for builds of the right suite
CLOCK_ERROR = timedelta(days=1)  # a build that is dated further ahead is not believed


@dataclass(frozen=True)
class Present:
    """The build that is to be ruled on, and its surroundings."""

    repo: Repo
    ci: CiBuild
    loaded: Loaded
    runs: Collection[int]  # the numbers of its runs; any others are history that was given
    base: str | None  # the git ref given as --base


def default_branch(store: HistoryStore, repo: Repo, policy: Policy, ci: CiBuild) -> str:
    """A CI job's clone seldom knows the remote's HEAD, but the service or a sync has told."""
    told = policy.default_branch or ci.default_branch or store.notes("sync").get("default_branch")
    return told or branches.default_branch(repo, store) or "main"


def load_history(present: Present, policy: Policy, cases: StoredCases) -> MainHistory:
    """Add the stored trials to the present results. Trouble never raises: it is told as a lack."""
    repo, results = present.repo, present.loaded.results
    first = len(results.runs)
    try:
        with open_store(repo) as store:
            return _Loader(store, present, policy).load(cases)
    except FlaketuiError as error:
        results.drop_runs_from(first)
        # Without a writable home there is no store, and nothing was expected of one.
        return MainHistory(lacks=(str(error),) if RunStore(repo).history_path.exists() else ())


class _Loader:
    """Chooses the stored builds that come before one build, and loads them."""

    def __init__(self, store: HistoryStore, present: Present, policy: Policy) -> None:
        self._store, self._present, self._policy = store, present, policy
        self._results = present.loaded.results
        self._runs = [self._results.runs[number] for number in present.runs]
        self._commits = {run.commit for run in self._runs if run.commit}
        self._suites = {key.suite for key in self._results.cases}
        self._partial_builds: set[str] = set()
        self._lacks = list(what_sync_lacked(store))
        self._scores = {name for case in self._results.cases.values() for name in case.scores or ()}
        self._most_scores = len(self._scores) + _MOST_OTHER_SCORES

    def load(self, cases: StoredCases) -> MainHistory:
        store, repo, ci = self._store, self._present.repo, self._present.ci
        take_in_local_runs(store, repo, self._policy.infrastructure, self._present.loaded.files)
        main = MainHistory(default_branch(store, repo, self._policy, ci), self._branch())
        if main.default_branch not in store:
            if "tip" in store.notes("sync"):
                self._lacks.append(
                    f'No stored build is of "{main.default_branch}". If the default branch has '
                    "another name, set default_branch in the policy."
                )
            return replace(main, lacks=tuple(self._lacks))
        if not main.is_on_main and self._runs:
            main = replace(main, base=self._base(main.default_branch))
        candidates = self._candidates(main)
        partial = store.notes("partial")
        whole = (b for b in candidates if b.id not in partial and not self._is_of_this_ci_run(b))
        suites = frozenset[str]().union(*(build.suites for build in whole))
        builds: list[MainBuild] = []
        if self._results.cases or cases == "all":
            renaming = Renaming(self._results, keeps_others=cases == "all")
            rename = cache(renaming)
            for build, given in self._chosen(candidates, is_any_suite=cases == "all"):
                if runs := given or self._add(build, rename):
                    is_full = build.id not in self._partial_builds
                    builds.append(MainBuild(build.id, build.commit, build.time, runs, is_full))
            main = replace(main, in_other_variants=frozenset(renaming.in_other_variants))
            # A build may leave its suite unnamed. It is then known by the cases that it has.
            suites |= {each for each in renaming.suites if "" in suites or (suites and not each)}
        return replace(main, builds=tuple(builds), suites=suites, lacks=tuple(self._lacks))

    def _branch(self) -> str | None:
        ci, named = self._present.ci, (run.branch for run in self._runs if run.branch)
        if ci.target:  # A fork's results may call their branch "main".
            return ci.branch
        return next(named, None) or ci.branch or branches.current_branch(self._present.repo)

    def _base(self, default: str) -> str | None:
        repo, ref = self._present.repo, self._present.base
        for commit in (*sorted(self._commits)[:1], "HEAD"):
            if base := branches.merge_base(repo, commit, default):
                return base
        # A CI job's clone is often too shallow to show where the branches parted.
        return self._present.ci.base or (ref and branches.whole_commits(repo, [ref]).get(ref, ref))

    def _candidates(self, main: MainHistory) -> list[StoredBuild]:
        """Return the default branch's latest builds up to the base, else up to the build's time."""
        latest = datetime.now(UTC) + CLOCK_ERROR
        end = max((run.time or latest for run in self._runs), default=latest)
        of_base = self._store.builds_of_commit(main.base) if main.base else []
        of_base = [build for build in of_base if build.branch == main.default_branch]
        if of_base:
            end = of_base[0].time  # Later commits may have run before the base ran again.
        earlier = self._store.latest_builds(main.default_branch, end, _MOST_UPLOADS)
        return list(dict.fromkeys([*earlier, *of_base]))

    def _chosen(
        self, candidates: Sequence[StoredBuild], is_any_suite: bool
    ) -> list[tuple[StoredBuild, tuple[int, ...]]]:
        """Return the builds to use, oldest first, each with its runs if they were given too."""
        suites = self._suites
        given = GivenRuns(self._results, self._commits or self._head())
        chosen: list[tuple[StoredBuild, tuple[int, ...]]] = []
        trials = weight = 0
        for build in reversed(candidates):
            if not (is_any_suite or "" in suites or "" in build.suites or suites & build.suites):
                continue
            runs = given.take_copies_of(build)
            if self._is_of_this_ci_run(build) or any(run in self._present.runs for run in runs):
                continue
            if build.weight > MOST_WEIGHT:
                self._leave_out(build, f"it takes more than {MOST_WEIGHT // MIB} MiB as records.")
                continue
            trials, weight = trials + build.trials, weight + build.weight
            is_full = len(chosen) == MOST_BUILDS or trials > MOST_TRIALS or weight > MOST_WEIGHT
            if chosen and is_full:
                break
            chosen.append((build, runs))
        return chosen[::-1]

    def _is_of_this_ci_run(self, build: StoredBuild) -> bool:
        return bool(self._runs) and build.id == self._present.ci.id

    def _head(self) -> set[str | None]:
        present = self._present
        return {present.ci.commit or present.repo.commit_of("HEAD")}

    def _add(
        self, build: StoredBuild, rename: Callable[[StoredCase], StoredCase | None]
    ) -> Sequence[int]:
        """Add a build's trials, and return the numbers of its runs. They share one time."""
        try:
            uploads = [decode(self._store.data_of(name)) for name in build.uploads]
        except FlaketuiError as error:
            self._leave_out(build, str(error))
            return ()
        has_a_case = any(rename(case) for upload in uploads for case in upload.cases)
        if not has_a_case and self._suites.isdisjoint(build.suites):
            return ()  # such as a build of the evals, beside the results of a test runner
        if not is_whole(uploads):
            self._partial_builds.add(build.id)
        for upload in uploads:
            self._limit_scores(upload)
        first = len(self._results.runs)
        for stored, trials in runs_of(uploads, rename):
            run = Run(name=build.id, own_name=stored.name, time=build.time, is_stored=True)
            run.commit, run.branch = build.commit, build.branch
            self._results.add_all(trials, self._results.start_run(run))
        return range(first, len(self._results.runs))

    def _limit_scores(self, upload: Upload) -> None:
        for run in upload.runs:
            for name in sorted(run.scores.keys() - self._scores):
                if len(self._scores) < self._most_scores:
                    self._scores.add(name)
                else:
                    del run.scores[name]

    def _leave_out(self, build: StoredBuild, why: str) -> None:
        self._lacks.append(f"Build {some_of([build.id])} was left out: {why}")


def what_sync_lacked(store: HistoryStore) -> Iterator[str]:
    if trouble := store.notes("sync").get("trouble"):
        yield f"The last `flaketui history sync` did not finish: {trouble}"
    if refused := store.notes("refused"):
        uploads = count(len(refused), "upload")
        yield f"{uploads} could not be read and had to be left out: {some_of(list(refused), 2)}."
