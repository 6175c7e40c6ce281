"""Finding the red build and its history, and getting their reports into the cache."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice, takewhile
from pathlib import Path

from msgspec.structs import replace

from flaketui.model.errors import FlaketuiError
from flaketui.model.words import count, some_of
from flaketui.remote.address import Address
from flaketui.remote.cache import PullCache, read_manifest, saved_path, write_manifest
from flaketui.remote.contents import Contents, contents_of
from flaketui.remote.fetched import FetchedRun
from flaketui.remote.github import Expired, GitHub
from flaketui.remote.github_objects import Artifact, WorkflowRun
from flaketui.remote.matrix_jobs import variants
from flaketui.remote.missing import expired_unlisted, jobs_without_artifact, may_have_expired
from flaketui.store.pulled import PulledRun

_MAX_BYTES_UNLESS_NAMED = 500 << 20
_MAX_BYTES = 4096 << 20
_HOW_TO_UPLOAD = (
    "Have the tests write a report, and add this step after them: "
    '- { uses: %s, if: "${{ !cancelled() }}", '
    'with: { name: "test-results-${{ matrix.os }}", path: test-results/ } }'
)
_FINISHED = ("success", "failure", "timed_out")


def pull(
    address: Address, history_runs: int, patterns: Sequence[str], say: Callable[[str], None]
) -> tuple[FetchedRun, list[FetchedRun]]:
    """Fetch a build and its history, oldest first. Progress and warnings go to `say`.

    If there are `patterns`, only the artifacts whose names match one of them are fetched.
    """
    cache = PullCache(address)
    with contextlib.closing(GitHub(address, say)) as github:
        puller = _Puller(address, github, cache, patterns, say)
        runs = [github.run(address.run)] if address.run else _latest_failed(github, address)
        build = puller.first_with_reports(runs)
        history = puller.history(build, history_runs) if history_runs else []
    variant_of = variants([each.cases_by_job for each in (build, *history)])
    _record(build, variant_of, build.gaps)
    for each in history:  # a gap there means less evidence, but no doubt about this build
        _record(each, variant_of, gaps=[])
    cache.prune(build.folder)
    for line in _summary(build, variant_of):
        say(line)
    return build, history


def _latest_failed(github: GitHub, address: Address) -> list[WorkflowRun]:
    """Return the branch's latest failed run, and the others that failed on its commit."""
    own = address.slug, *address.forks
    failed = (run for run in github.failed_runs(address.branch) if run.is_from(own))
    latest = next(failed, None)
    if latest is None:
        fix = "Give a run's id or URL, or --branch. From a fork, give --repo too."
        raise FlaketuiError(f'branch "{address.branch}" has no failed run', fix)
    return [latest, *takewhile(lambda run: run.head_sha == latest.head_sha, failed)]


@dataclass(frozen=True)
class _Puller:
    address: Address
    github: GitHub
    cache: PullCache
    patterns: Sequence[str]
    say: Callable[[str], None]

    def first_with_reports(self, runs: list[WorkflowRun]) -> FetchedRun:
        """Fetch runs until one has reports. A linter's workflow, for example, has none."""
        empty = []
        for index, run in enumerate(runs):
            fetched = self._fetch(run)
            self._note_unlisted(fetched)
            if fetched.reports:
                rest = [each.title for each in runs[index:] if each.workflow_id != run.workflow_id]
                if rest:
                    self.say(f"Also failed on this commit: {some_of(rest)}.")
                return fetched
            empty.append(fetched)
        raise self._no_report(next((each for each in empty if each.expired), empty[0]))

    def history(self, build: FetchedRun, wanted: int) -> list[FetchedRun]:
        """Fetch the default branch's runs of the same workflow before the build, oldest first."""
        branch = self.github.default_branch()
        earlier = islice(self._earlier(build.run, branch), wanted)
        tried = [self._fetch(run, skip=build.unrelated) for run in earlier]
        found = [each for each in reversed(tried) if each.reports]
        message = f'History: {count(len(found), "run")} of "{branch}".'
        if len(found) < len(tried):
            message += f" {len(tried) - len(found):,} more had no report left."
        if partial := [str(each.run.id) for each in found if each.gaps]:
            message += f" Only part of {some_of(partial)} was there."
        self.say(message)
        return found

    def _earlier(self, build: WorkflowRun, branch: str) -> Iterator[WorkflowRun]:
        for run in self.github.runs_before(build, branch):
            # A pull request may come from a fork's branch of the same name.
            is_own = run.is_from([self.address.slug]) and "pull_request" not in (run.event or "")
            if is_own and run.id != build.id and run.conclusion in _FINISHED:
                yield run

    def _note_unlisted(self, fetched: FetchedRun) -> None:
        """Add the artifacts that the run should have, and that GitHub does not list."""
        expired = expired_unlisted(self.github, fetched.run, fetched.listed)
        fetched.expired += filter(self._is_chosen, expired)
        if fetched.cases:
            reports = [each for each in fetched.listed if each.name in fetched.cases]
            lacking = jobs_without_artifact(self.github.jobs(fetched.run), reports, fetched.listed)
            fetched.unlisted = {job: name for job, name in lacking if self._is_chosen(name)}

    def _is_chosen(self, name: str) -> bool:
        return any(fnmatchcase(name, each) for each in self.patterns or ["*"])

    def _no_report(self, fetched: FetchedRun) -> FlaketuiError:
        title = fetched.run.title
        fix = "Start a new run. To keep reports longer, raise the upload step's retention-days."
        if fetched.expired:
            return FlaketuiError(f"the artifacts of {title} have expired", fix)
        if not fetched.listed and may_have_expired(fetched.run):
            return FlaketuiError(f"{title} has no artifacts; they may have expired", fix)
        if fetched.too_large:
            problem = f"{some_of(fetched.too_large)} of {title} is too large to fetch by default"
            return FlaketuiError(problem, "Name it with --artifact, or upload the reports alone.")
        if self.patterns:
            problem = f"no artifact of {title} that matches --artifact holds a report"
            return FlaketuiError(problem, "Check the pattern, or leave it out.")
        where = f" in {some_of(fetched.without_reports)}" if fetched.without_reports else ""
        fix = _HOW_TO_UPLOAD % self.address.upload_action
        return FlaketuiError(f"{title} uploaded no test report{where}", fix)

    def _fetch(self, run: WorkflowRun, skip: Sequence[str] = ()) -> FetchedRun:
        fetched = FetchedRun(run, self.cache.folder(run.id))
        found: dict[Artifact, Contents] = {}
        fetched.listed = self._artifacts(fetched)
        for artifact in fetched.listed:
            if not self._is_chosen(artifact.name) or artifact.name in skip:
                continue
            path = saved_path(fetched.folder, artifact)
            if not path.is_file() and not self._download(artifact, path, fetched):
                continue
            if contents := contents_of(saved_path(fetched.folder, artifact)):
                found[artifact] = contents
            else:
                fetched.without_reports.append(artifact.name)
        fetched.add_reports(found)
        return fetched

    def _artifacts(self, fetched: FetchedRun) -> list[Artifact]:
        """List the run's artifacts, with those in the cache: a re-run can delete them on GitHub."""
        known: dict[int, Artifact] = {}
        with contextlib.suppress(FlaketuiError):
            if manifest := read_manifest(fetched.folder):
                for file, each in manifest.artifacts.items():
                    if (fetched.folder / file).is_file():
                        known[each.id] = Artifact(each.id, each.name)
        known |= {each.id: each for each in self.github.artifacts(fetched.run)}
        return [known[number] for number in sorted(known)]

    def _download(self, artifact: Artifact, path: Path, fetched: FetchedRun) -> bool:
        """Return whether the artifact was saved. If not, `fetched` records why."""
        if artifact.size_in_bytes > (_MAX_BYTES if self.patterns else _MAX_BYTES_UNLESS_NAMED):
            fetched.too_large.append(artifact.name)
            return False
        if not artifact.expired:
            self.say(f"Downloading {artifact.name} of {fetched.run.title}.")
            with contextlib.suppress(Expired):
                self.github.download(artifact, path, _MAX_BYTES)
                return True
        fetched.expired.append(artifact.name)
        return False


def _record(fetched: FetchedRun, variant_of: dict[str, str], gaps: list[str]) -> None:
    """Write the manifest that gives the run's artifacts their commit, time and variants."""
    run = fetched.run
    artifacts = {
        file: replace(report, variant=variant_of[report.name])
        for file, report in fetched.reports.items()
    }
    incomplete = f"{run.title} is incomplete: {'; '.join(gaps)}." if gaps else None
    manifest = PulledRun(run.title, run.head_sha, run.created_at, artifacts, incomplete)
    write_manifest(fetched.folder, manifest)


def _summary(build: FetchedRun, variant_of: dict[str, str]) -> Iterator[str]:
    run, jobs = build.run, build.cases_by_job
    facts = f"commit {run.head_sha[:7]}, {run.created_at:%Y-%m-%d %H:%M} UTC"
    yield f"Pulled {count(len(build.reports), 'artifact')} of {run.title} ({facts})."
    if build.merged:
        yield f"Left out {some_of(build.merged)}, which only repeats the other artifacts."
    if build.unrelated:
        yield f"No report is in {some_of(build.unrelated)}."
    unclear = [name for name, cases in jobs.items() if not cases and not variant_of[name]]
    if unclear and len(jobs) > 1:
        yield (
            f"Warning: {some_of(unclear)} shows no test, so it cannot be told from a shard, and "
            "variants may be missing. An earlier run would tell: add --history 1."
        )
    if run.status not in (None, "completed"):
        yield "Warning: it is still running, so more reports may come."
    if run.run_attempt > 1:
        yield "Warning: it was run again, which can lose earlier reports. Pull before you re-run."
    for gap in build.gaps:
        yield f"Warning: it is incomplete: {gap}."
