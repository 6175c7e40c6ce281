"""Finding the red build and its history, and getting their reports into the cache."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import chain, takewhile
from pathlib import Path
from typing import NamedTuple

from flaketui.model.errors import FlaketuiError
from flaketui.model.words import count, some_of
from flaketui.remote import matrix_jobs
from flaketui.remote.downloads import Cache, file_name, note_in, write_note
from flaketui.remote.github import Artifact, Expired, GitHub, WorkflowRun
from flaketui.store.pulled import PulledArtifact, PulledRun

UNASKED_BYTES = 500 << 20
MOST_BYTES = 4096 << 20
HOW_TO_UPLOAD = (
    "Have the tests write a report, and add this step after them: "
    '- { uses: actions/upload-artifact@v4, if: "${{ !cancelled() }}", '
    'with: { name: "test-results-${{ matrix.os }}", path: test-results/ } }'
)
_IF_NO_REPORTS = "(if it is not meant to hold reports, name the others with --artifact)"
_FINISHED = ("success", "failure", "timed_out")


class Contents(NamedTuple):
    cases: Set[object]  # without the failures that are no tests
    shows_trouble: bool
    trials: Counter[object]  # a copy of a trial is equal to it
    is_timed: bool  # so that equal trials are no coincidence


@dataclass
class Fetched:
    run: WorkflowRun
    folder: Path
    reports: dict[str, PulledArtifact] = field(default_factory=dict)  # by file name
    cases: dict[str, set[object]] = field(default_factory=dict)  # by artifact name
    expired: list[str] = field(default_factory=list)
    too_large: list[str] = field(default_factory=list)
    without_reports: list[str] = field(default_factory=list)
    merged: list[str] = field(default_factory=list)  # left out, as copies of the others
    is_explained: bool = False  # some report shows a reason to fail

    def fellows_among(self, names: list[str]) -> list[str]:
        """Those that seem to be from the same matrix as the reports."""
        return [
            name
            for name in names
            if any(matrix_jobs.are_fellows(name, each) for each in self.cases)
        ]

    @property
    def cases_by_job(self) -> dict[str, set[object]]:
        """With the jobs that left no report: they show that the others are legs."""
        absent = self.fellows_among([*self.without_reports, *self.expired, *self.too_large])
        return {name: set() for name in absent} | self.cases

    @property
    def unrelated(self) -> list[str]:
        """Artifacts that never hold a report, such as coverage."""
        fellows = self.fellows_among(self.without_reports)
        return [name for name in self.without_reports if name not in fellows]

    @property
    def gaps(self) -> list[str]:
        gaps = list(matrix_jobs.missing_shards(self.cases))
        if hollow := self.fellows_among(self.without_reports):
            gaps.append(f"{some_of(hollow)} holds no report, unlike its fellows {_IF_NO_REPORTS}")
        if self.expired:
            gaps.append(
                f"{some_of(self.expired)} expired, so only a new run can be whole {_IF_NO_REPORTS}"
            )
        if self.too_large:
            gaps.append(
                f"{some_of(self.too_large)} was too large to fetch unless --artifact names it"
            )
        if self.run.conclusion in ("cancelled", "timed_out"):
            gaps.append(f'it ended as "{self.run.conclusion}"')
        elif self.run.conclusion == "failure" and not self.is_explained:
            gaps.append("it failed and none of these reports shows why, so one may be missing")
        return gaps


@dataclass(frozen=True)
class Puller:
    github: GitHub
    cache: Cache
    patterns: Sequence[str]
    contents_of: Callable[[Path], Contents | None]  # None for a file with no report
    say: Callable[[str], None]

    def named(self, number: int) -> Fetched:
        return self._first_with_reports([self.github.run(number)])

    def latest_failed(self, branch: str) -> Fetched:
        """Several workflows may have failed on its commit, and a linter's has no report."""
        failed = self.github.runs(branch, "failure")
        latest = next(failed, None)
        if latest is None:
            fix = "Give a run's id or URL, or --branch. From a fork, give --repo too."
            raise FlaketuiError(f'branch "{branch}" has no failed run', fix)
        siblings = takewhile(lambda run: run.head_sha == latest.head_sha, failed)
        return self._first_with_reports([latest, *siblings])

    def history(self, build: Fetched, wanted: int) -> list[Fetched]:
        """Oldest first."""
        branch = self.github.default_branch()
        tried = []
        for run in self._earlier(build.run, branch):
            tried.append(self._fetch(run, leaving_out=build.unrelated))
            if len(tried) == wanted:
                break
        found = [each for each in reversed(tried) if each.reports]
        said = f'History: {count(len(found), "run")} of "{branch}".'
        if lacking := len(tried) - len(found):
            said += f" {lacking:,} more had no report left."
        if partial := [str(each.run.id) for each in found if each.gaps]:
            said += f" Only part of {some_of(partial)} was there."
        self.say(said)
        return found

    def _earlier(self, build: WorkflowRun, branch: str) -> Iterator[WorkflowRun]:
        seen = {build.id}  # a new run shifts the pages
        for run in self.github.runs(branch, "completed"):
            if (
                run.id not in seen
                and run.workflow_id == build.workflow_id
                and run.conclusion in _FINISHED
                and run.created_at <= build.created_at
                # A fork's branch can have the same name.
                and not (run.event or "").startswith("pull_request")
            ):
                seen.add(run.id)
                yield run

    def _first_with_reports(self, runs: list[WorkflowRun]) -> Fetched:
        empty = []
        for place, run in enumerate(runs):
            fetched = self._fetch(run)
            if fetched.reports:
                rest = [each for each in runs[place + 1 :] if each.workflow_id != run.workflow_id]
                if rest:
                    self.say(f"Also failed on this commit: {some_of([r.title for r in rest])}.")
                return fetched
            empty.append(fetched)
        raise self._no_report(next((each for each in empty if each.expired), empty[0]))

    def _no_report(self, fetched: Fetched) -> FlaketuiError:
        title = fetched.run.title
        if fetched.expired:
            fix = (
                "GitHub has deleted them: start a new run, or pull a later one. To keep reports "
                "longer, raise retention-days on the upload step."
            )
            return FlaketuiError(f"the artifacts of {title} have expired", fix)
        if fetched.too_large:
            problem = f"{some_of(fetched.too_large)} of {title} is too large to fetch unasked"
            return FlaketuiError(problem, "Name it with --artifact, or upload the reports apart.")
        if self.patterns:
            problem = f"no artifact of {title} that matches --artifact holds a report"
            return FlaketuiError(problem, "Check the pattern, or leave it out.")
        held = f" in {some_of(fetched.without_reports)}" if fetched.without_reports else ""
        return FlaketuiError(f"{title} uploaded no test report{held}", HOW_TO_UPLOAD)

    def _fetch(self, run: WorkflowRun, leaving_out: Sequence[str] = ()) -> Fetched:
        fetched = Fetched(run, self.cache.folder(run.id))
        found: dict[Artifact, Contents] = {}
        for artifact in self._artifacts(fetched):
            name = artifact.name
            chosen = not self.patterns or any(fnmatchcase(name, each) for each in self.patterns)
            if not chosen or name in leaving_out:
                continue
            path = fetched.folder / file_name(artifact.id, name)
            if not path.is_file() and not self._download(artifact, path, fetched):
                continue
            if contents := self.contents_of(path):
                found[artifact] = contents
            else:
                fetched.without_reports.append(name)
        for artifact, contents in list(found.items()):
            name = artifact.name
            if _only_merges(name, contents, [found[each] for each in found if each.name != name]):
                fetched.merged.append(name)
                del found[artifact]
                continue
            is_retry = run.run_attempt > 1 and name in fetched.cases
            fetched.reports[file_name(artifact.id, name)] = PulledArtifact(
                artifact.id, name, retry=is_retry
            )
            fetched.cases.setdefault(name, set()).update(contents.cases)
            fetched.is_explained |= contents.shows_trouble
        return fetched

    def _artifacts(self, fetched: Fetched) -> list[Artifact]:
        """With those pulled before: running the jobs again can remove them from GitHub."""
        known: dict[int, Artifact] = {}
        with contextlib.suppress(FlaketuiError):
            note = note_in(fetched.folder)
            for file, each in note.artifacts.items() if note else ():
                if (fetched.folder / file).is_file():
                    known[each.id] = Artifact(each.id, each.name)
        known |= {each.id: each for each in self.github.artifacts(fetched.run)}
        return [known[number] for number in sorted(known)]

    def _download(self, artifact: Artifact, path: Path, fetched: Fetched) -> bool:
        try:
            if artifact.expired:
                raise Expired
            if artifact.size_in_bytes > (MOST_BYTES if self.patterns else UNASKED_BYTES):
                fetched.too_large.append(artifact.name)
                return False
            self.say(f"Downloading {artifact.name} of {fetched.run.title}.")
            self.github.download(artifact, path, MOST_BYTES)
        except Expired:
            fetched.expired.append(artifact.name)
            return False
        return True


def _only_merges(name: str, own: Contents, others: list[Contents]) -> bool:
    """A later job may gather the other artifacts into one, which would count each trial twice."""
    if matrix_jobs.is_named_as_merged(
        name
    ):  # files of one name may have overwritten each other in it
        return bool(own.trials) and own.trials <= _together(others)
    parts = [each for each in others if each.trials and each.trials < own.trials]
    return own.is_timed and own.trials == _together(parts)


def _together(artifacts: list[Contents]) -> Counter[object]:
    return Counter(chain.from_iterable(each.trials.elements() for each in artifacts))


def record(build: Fetched, history: list[Fetched]) -> list[str]:
    """Leave each run's facts beside its artifacts. Gives warnings about the build's legs."""
    variants = matrix_jobs.variants(each.cases_by_job for each in (build, *history))
    for each in (build, *history):
        run = each.run
        artifacts = {
            file: PulledArtifact(report.id, report.name, variants[report.name], report.retry)
            for file, report in each.reports.items()
        }
        # A gap in the history is less evidence, but no doubt about this build.
        gaps = "; ".join(each.gaps) if each is build else ""
        incomplete = f"{run.title} is incomplete: {gaps}." if gaps else None
        note = PulledRun(run.title, run.head_sha, run.created_at, artifacts, incomplete)
        write_note(each.folder, note)
    jobs = build.cases_by_job
    silent = [name for name in jobs if not (jobs[name] or variants[name])]
    if len(jobs) == 1 or not silent:
        return []
    return [
        f"{some_of(silent)} shows no test, so legs cannot be told from shards, and variants may be "
        "missing. An earlier run would tell: add --history 1."
    ]
