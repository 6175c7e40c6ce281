"""What was fetched of one workflow run, and what is missing from it."""

from dataclasses import dataclass, field
from pathlib import Path

from flaketui.model.words import some_of
from flaketui.remote.cache import saved_path
from flaketui.remote.contents import Contents, only_repeats
from flaketui.remote.github_objects import Artifact, WorkflowRun
from flaketui.remote.matrix_jobs import missing_shards, same_matrix
from flaketui.store.pulled import PulledArtifact

_IF_NOT_REPORTS = "(if it is not meant to hold reports, name the others with --artifact)"


@dataclass
class FetchedRun:
    """A run's artifacts in the cache. The lists hold the names of those that gave no report."""

    run: WorkflowRun
    folder: Path
    reports: dict[str, PulledArtifact] = field(default_factory=dict)  # by file name
    listed: list[Artifact] = field(default_factory=list)  # all, whether or not they were chosen
    cases: dict[str, set[object]] = field(default_factory=dict)  # by artifact name
    expired: list[str] = field(default_factory=list)
    too_large: list[str] = field(default_factory=list)
    without_reports: list[str] = field(default_factory=list)
    merged: list[str] = field(default_factory=list)  # left out, as copies of the others
    unlisted: dict[str, str] = field(default_factory=dict)  # by job, the artifact that it lacks
    has_failure: bool = False

    def add_reports(self, found: dict[Artifact, Contents]) -> None:
        """Add the artifacts that hold reports, but for those that only merge the others."""
        for artifact, contents in list(found.items()):
            name = artifact.name
            if only_repeats(name, contents, [found[each] for each in found if each.name != name]):
                self.merged.append(name)
                del found[artifact]
                continue
            is_retry = self.run.run_attempt > 1 and name in self.cases
            report = PulledArtifact(artifact.id, name, retry=is_retry)
            self.reports[saved_path(self.folder, artifact).name] = report
            self.cases.setdefault(name, set()).update(contents.cases)
            self.has_failure |= contents.has_failure

    @property
    def paths(self) -> list[str]:
        return [str(self.folder / file) for file in self.reports]

    @property
    def cases_by_job(self) -> dict[str, set[object]]:
        """Includes the jobs that left no report, since they show that there is a matrix."""
        absent = self._named_like_reports([*self.without_reports, *self.expired, *self.too_large])
        return {name: set() for name in (*absent, *self.unlisted.values())} | self.cases

    @property
    def unrelated(self) -> list[str]:
        """The artifacts that are not meant to hold a report, such as coverage."""
        empty = self._named_like_reports(self.without_reports)
        return [name for name in self.without_reports if name not in empty]

    @property
    def gaps(self) -> list[str]:
        """Each reason to think that some of the run's results are missing."""
        gaps = list(missing_shards(self.cases))
        if empty := self._named_like_reports(self.without_reports):
            gaps.append(f"{some_of(empty)} holds no report, unlike other jobs' {_IF_NOT_REPORTS}")
        if self.expired:
            gaps.append(f"{some_of(self.expired)} expired, so start a new run {_IF_NOT_REPORTS}")
        if self.unlisted:
            jobs = some_of(list(self.unlisted))
            gaps.append(f"the report of job {jobs} has expired or was never uploaded")
        if self.too_large:
            gaps.append(f"{some_of(self.too_large)} is too large unless --artifact names it")
        if self.run.conclusion in ("cancelled", "timed_out"):
            gaps.append(f'it ended as "{self.run.conclusion}"')
        elif self.run.conclusion == "failure" and not self.has_failure:
            gaps.append("it failed and none of these reports shows why, so one may be missing")
        return gaps

    def _named_like_reports(self, names: list[str]) -> list[str]:
        return [name for name in names if any(same_matrix(name, each) for each in self.cases)]
