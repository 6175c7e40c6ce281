"""Inferring which artifacts a run should have. GitHub no longer lists those that have expired."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice

from flaketui.remote.github import GitHub
from flaketui.remote.github_objects import Artifact, WorkflowJob, WorkflowRun
from flaketui.remote.matrix_jobs import key_words

_SHORTEST_RETENTION = timedelta(days=1)
_RUNS_TO_COMPARE = 3
_MATRIX_JOB = re.compile(r"(.+?) \((.+)\)(.*)")


def may_have_expired(run: WorkflowRun) -> bool:
    """Whether the run is old enough to have lost an artifact."""
    return _age(run) >= _SHORTEST_RETENTION


def expired_unlisted(github: GitHub, run: WorkflowRun, listed: list[Artifact]) -> list[str]:
    """Name the artifacts that the run lacks, and that newer runs keep for less than its age."""
    if not may_have_expired(run):
        return []
    newer = (
        each
        for each in github.newest_runs(run)
        if each.created_at > run.created_at
        and each.event == run.event  # other events may run other jobs
        and each.conclusion in ("success", "failure")
    )
    present = {key_words(each.name) for each in listed}
    expired = {}
    for other in islice(newer, _RUNS_TO_COMPARE):
        for each in github.artifacts(other):
            if each.expires_at and each.expires_at - other.created_at <= _age(run):
                expired[key_words(each.name)] = each.name
    return [name for words, name in expired.items() if words not in present]


def jobs_without_artifact(
    jobs: list[WorkflowJob], reports: list[Artifact], listed: list[Artifact]
) -> Iterator[tuple[str, str]]:
    """Yield each job of a matrix that lacks a report like another job's, with the name it lacks."""
    names = {each.name for each in listed}
    for matrix in _matrices(jobs):
        for report in reports:
            uploader = next((job for job in matrix if _is_from(report, job, matrix[job])), None)
            if uploader is None:
                continue
            for job, values in matrix.items():
                name = _renamed(report.name, dict(zip(matrix[uploader], values, strict=True)))
                if name not in names and _should_upload_like(job, uploader):
                    yield job.name, name


def _age(run: WorkflowRun) -> timedelta:
    return datetime.now(UTC) - run.created_at


def _matrices(jobs: list[WorkflowJob]) -> Iterator[dict[WorkflowJob, list[str]]]:
    """Yield the jobs of each matrix, with those of their values that vary within it."""
    matrices: dict[object, dict[WorkflowJob, list[str]]] = defaultdict(dict)
    for job in jobs:
        if match := _MATRIX_JOB.fullmatch(job.name):
            values = match[2].split(", ")
            matrices[match[1], match[3], len(values)][job] = values
    for matrix in matrices.values():
        columns = zip(*matrix.values(), strict=True)
        varying = [index for index, column in enumerate(columns) if len(set(column)) > 1]
        if varying:
            yield {job: [values[index] for index in varying] for job, values in matrix.items()}


def _is_from(artifact: Artifact, job: WorkflowJob, values: list[str]) -> bool:
    """Whether the artifact was uploaded while the job ran, and its name has each value once."""
    time, start, end = artifact.created_at, job.started_at, job.completed_at
    if time and start and end and not start <= time <= end:
        return False
    return sorted(_pattern(values).findall(artifact.name)) == sorted(set(values)) == sorted(values)


def _should_upload_like(job: WorkflowJob, uploader: WorkflowJob) -> bool:
    """A job that passed and skipped more steps may be meant to upload nothing."""
    if job.conclusion != "success":
        return job.conclusion in ("failure", "cancelled", "timed_out")
    return _skipped_steps(job) <= _skipped_steps(uploader)


def _skipped_steps(job: WorkflowJob) -> set[str]:
    return {step.name for step in job.steps if step.conclusion == "skipped"}


def _renamed(name: str, new_values: dict[str, str]) -> str:
    return _pattern(new_values).sub(lambda match: new_values[match[0]], name)


def _pattern(values: Iterable[str]) -> re.Pattern[str]:
    """Match any of the values as a word. A number after "attempt" or "of" is none of them."""
    alternatives = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    return re.compile(rf"(?<![a-z0-9])(?<!attempt.)(?<!of.)(?:{alternatives})(?![a-z0-9])")
