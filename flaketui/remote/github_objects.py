"""The parts of GitHub's runs, jobs and artifacts that `pull` reads."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated

import msgspec

_Time = Annotated[datetime, msgspec.Meta(tz=True)]


class Repository(msgspec.Struct, frozen=True):
    """A repository, as a run refers to it."""

    full_name: str = ""


class WorkflowRun(msgspec.Struct, frozen=True):
    """One run of a workflow, as the API describes it."""

    id: int
    head_sha: str
    created_at: _Time
    name: str | None = None
    workflow_id: int | None = None
    event: str | None = None
    status: str | None = None
    conclusion: str | None = None
    run_attempt: int = 1
    head_branch: str | None = None
    repository: Repository = Repository()
    head_repository: Repository | None = Repository()  # None for a fork that has been deleted

    @property
    def title(self) -> str:
        return f"{self.name or 'Run'} {self.id}"

    def is_from(self, slugs: Iterable[str]) -> bool:
        """Whether its branch is in the repository that ran it, or in one of these."""
        if self.head_repository is None:
            return not (self.event or "").startswith("pull_request")
        own = {each.lower() for each in (*slugs, self.repository.full_name)}
        return self.head_repository.full_name.lower() in own


class Artifact(msgspec.Struct, frozen=True):
    """An upload of a run, as the API describes it."""

    id: Annotated[int, msgspec.Meta(ge=0)]
    name: str
    size_in_bytes: int = 0
    expired: bool = False
    digest: str | None = None
    created_at: _Time | None = None
    expires_at: _Time | None = None


class JobStep(msgspec.Struct, frozen=True):
    """One step of a job."""

    name: str = ""
    conclusion: str | None = None


class WorkflowJob(msgspec.Struct, frozen=True):
    """One job of a run. A job of a matrix is named like "test (linux, 3.12)" by default."""

    name: str
    conclusion: str | None = None
    started_at: _Time | None = None
    completed_at: _Time | None = None
    steps: tuple[JobStep, ...] = ()
