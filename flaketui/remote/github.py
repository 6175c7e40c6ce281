"""The few calls to GitHub's REST API that `pull` needs."""

import contextlib
import hashlib
import heapq
import os
import time
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import httpx
import msgspec

from flaketui import __version__
from flaketui.model.errors import FlaketuiError, file_error
from flaketui.model.text import clip
from flaketui.model.words import count
from flaketui.remote.address import Address
from flaketui.remote.github_objects import Artifact, WorkflowJob, WorkflowRun
from flaketui.remote.retry_after import retry_after

_T = TypeVar("_T")
_ATTEMPTS = 4
_MAX_WAIT = 120.0
_DEFAULT_WAIT = 60.0  # what GitHub asks for after a secondary rate limit
_MAX_PAGES = 100
_MAX_SEARCH_RESULTS = 1000  # where GitHub ends a filtered list of runs
BACKOFF_SECONDS = 0.5


class Expired(Exception):
    """The artifact is gone, though it was listed."""


class _NotFound(FlaketuiError):
    """GitHub answered 404."""


class _Transient(Exception):
    """A request failed in a way that is worth a retry, after `wait` seconds if GitHub said so."""

    def __init__(self, problem: str, wait: float | None = None) -> None:
        self.problem = problem
        self.wait = wait


class GitHub:
    """A client for one repository. It calls `say` when it has to wait."""

    def __init__(self, address: Address, say: Callable[[str], None]) -> None:
        self._address = address
        self._say = say
        self._base = f"{address.api}/repos/{address.slug}"
        self._token = address.token()
        headers = {
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
            "User-Agent": f"flaketui/{__version__}",
        }
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        try:
            # httpx drops Authorization when a redirect leaves the origin, as a download's does.
            self._client = httpx.Client(headers=headers, follow_redirects=True, timeout=30)
        except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
            fix = "Check the proxy and certificate variables, such as HTTPS_PROXY."
            raise FlaketuiError(f"cannot set up a connection ({error})", fix) from error

    def close(self) -> None:
        self._client.close()

    def default_branch(self) -> str:
        return self._convert(self._get(self._base)[0].get("default_branch"), str)

    def run(self, number: int) -> WorkflowRun:
        return self._convert(self._get(f"{self._base}/actions/runs/{number}")[0], WorkflowRun)

    def failed_runs(self, branch: str) -> Iterator[WorkflowRun]:
        """Yield the failed runs of branches with this name, also in forks, newest first."""
        return self._search("actions/runs", self._newest("actions/runs"), branch, "failure")

    def runs_before(self, build: WorkflowRun, branch: str) -> Iterator[WorkflowRun]:
        """Yield the completed runs of the build's workflow up to its time, newest first."""
        path, newest = self._workflow_runs(build)
        for run in self._search(path, newest, branch, "completed", build.created_at):
            if run.workflow_id == build.workflow_id and run.created_at <= build.created_at:
                yield run

    def newest_runs(self, like: WorkflowRun) -> list[WorkflowRun]:
        """Return the latest runs of the same workflow, on any branch."""
        return [run for run in self._workflow_runs(like)[1] if run.workflow_id == like.workflow_id]

    def jobs(self, run: WorkflowRun) -> list[WorkflowJob]:
        """Return the jobs of the run's latest attempt, if GitHub still has them."""
        try:
            listed = list(self._paged(f"actions/runs/{run.id}/jobs", "jobs"))
        except _NotFound:
            return []
        return self._convert(listed, list[WorkflowJob])

    def artifacts(self, run: WorkflowRun) -> list[Artifact]:
        listed = self._paged(f"actions/runs/{run.id}/artifacts", "artifacts")
        return [self._convert(each, Artifact) for each in listed]

    def download(self, artifact: Artifact, target: Path, max_bytes: int) -> None:
        """Save the artifact as `target`, which appears only once it is complete and verified."""
        scratch = target.with_name(f"._{uuid.uuid4().hex}")  # readers skip such names

        def save(response: httpx.Response) -> None:
            digest = hashlib.sha256()
            with scratch.open("wb") as file:
                for block in response.iter_bytes():
                    digest.update(block)
                    file.write(block)
                    if file.tell() > max_bytes:
                        problem = f'artifact "{artifact.name}" is larger than GitHub listed it'
                        raise FlaketuiError(problem, "Leave it out with --artifact.")
            kind, _, expected = (artifact.digest or "").partition(":")
            if kind == "sha256" and expected.lower() != digest.hexdigest():
                raise _Transient(f'artifact "{artifact.name}" does not match its digest')

        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            self._request(f"{self._base}/actions/artifacts/{artifact.id}/zip", save)
            os.replace(scratch, target)
        except OSError as error:
            raise file_error(error, target, "write") from error
        finally:
            with contextlib.suppress(OSError):
                scratch.unlink()

    def _workflow_runs(self, run: WorkflowRun) -> tuple[str, list[WorkflowRun]]:
        """Return the path that lists the runs of this run's workflow, and its first page."""
        path = f"actions/workflows/{run.workflow_id}/runs"
        try:
            return path, self._newest(path)
        except _NotFound:  # a workflow that an organisation requires has no list here
            return "actions/runs", self._newest("actions/runs")

    def _newest(self, path: str) -> list[WorkflowRun]:
        page, _ = self._get(f"{self._base}/{path}?per_page=100")
        return self._convert(page.get("workflow_runs"), list[WorkflowRun])

    def _search(
        self,
        path: str,
        newest: list[WorkflowRun],
        branch: str,
        status: str,
        until: datetime | None = None,
    ) -> Iterator[WorkflowRun]:
        """Filtered lists come from an index that can lag, so the `newest` runs overrule them."""
        matching = [
            run
            for run in newest
            if run.head_branch == branch and status in (run.status, run.conclusion)
        ]
        older = self._filtered(path, {run.id for run in newest}, until, branch, status)
        return heapq.merge(matching, older, key=lambda run: run.created_at, reverse=True)

    def _filtered(
        self, path: str, seen: set[int], until: datetime | None, branch: str, status: str
    ) -> Iterator[WorkflowRun]:
        """Yield each run that was not seen, and search on from where a full list ends."""
        while True:
            filters = {"branch": branch, "status": status}
            if until:
                filters["created"] = f"<={until.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
            listed, known = 0, len(seen)
            for each in self._paged(path, "workflow_runs", **filters):
                run = self._convert(each, WorkflowRun)
                listed, until = listed + 1, run.created_at
                if run.id not in seen:  # a new run shifts the pages
                    seen.add(run.id)
                    yield run
            if listed < _MAX_SEARCH_RESULTS or len(seen) == known:
                return

    def _paged(self, path: str, key: str, **filters: str) -> Iterator[Any]:
        url = f"{self._base}/{path}?{httpx.QueryParams(per_page=100, **filters)}"
        for _ in range(_MAX_PAGES):
            page, following = self._get(url)
            yield from self._convert(page.get(key), list[Any])
            if following is None:
                return
            if following.split("/")[:3] != self._base.split("/")[:3]:  # the token would go along
                raise self._unexpected("its next page is on another host")
            url = following
        raise self._unexpected("its pages do not end")

    def _get(self, url: str) -> tuple[dict[str, Any], str | None]:
        """Return a JSON page, and the URL of the next one."""

        def parse(response: httpx.Response) -> tuple[dict[str, Any], str | None]:
            try:
                page = msgspec.json.decode(response.read(), type=dict[str, Any])
            except (ValueError, RecursionError, msgspec.DecodeError) as error:
                raise self._unexpected(str(error)) from error
            return page, response.links.get("next", {}).get("url")

        return self._request(url, parse)

    def _request(self, url: str, use: Callable[[httpx.Response], _T]) -> _T:
        """Get the URL and give the response to `use`, with retries after transient errors."""
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                with self._client.stream("GET", url) as response:
                    if not response.is_success:
                        raise self._error_for(response, url)
                    return use(response)
            except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
                raise self._unexpected(str(error)) from error
            except httpx.HTTPError as error:
                problem, wait = f"cannot reach {self._address.api} ({error or 'timed out'})", None
            except _Transient as error:
                problem, wait = error.problem, error.wait
            if attempt == _ATTEMPTS:
                break
            if wait is not None:
                self._say(f"{problem}: waiting {count(round(wait), 'second')}.")
            time.sleep(BACKOFF_SECONDS * 2 ** (attempt - 1) if wait is None else wait)
        raise FlaketuiError(problem, "Check the network, and try again.")

    def _error_for(self, response: httpx.Response, url: str) -> Exception:
        status = response.status_code
        message = _message(response)
        problem = f"GitHub answered {status}" + (f" ({message})" if message else "")
        if status == 410 and url.endswith("/zip"):
            return Expired()
        if (wait := _rate_limit_wait(response, message)) is not None:
            if wait <= _MAX_WAIT:
                return _Transient("GitHub's rate limit is reached", wait)
            minutes = count(round(wait / 60), "minute")
            fix = f"Try again in {minutes}: what was downloaded is kept."
            sign_in = "" if self._token else f" {self._how_to_sign_in}"
            return FlaketuiError("GitHub's rate limit is reached", fix + sign_in)
        if status >= 500 or (response.history and url.endswith("/zip") and status != 401):
            return _Transient(problem)  # a download's link lasts only a minute
        if not self._token:
            fix = self._how_to_sign_in
        elif status == 401:
            fix = f"The token is wrong or has expired. {self._how_to_sign_in}"
        else:
            fix = "The token needs to read Actions there (in a workflow: `actions: read`)."
        if status == 404:
            fix = f"Check the repository and the run. {fix}"
            return _NotFound(problem, fix, file=self._address.slug)
        return FlaketuiError(problem, fix, file=self._address.slug)

    @property
    def _how_to_sign_in(self) -> str:
        address = self._address
        host = "" if address.token_variables() else f"GH_HOST={address.host} and "
        return f"Set {host}{address.token_variable}, or run `gh auth login`."

    def _convert(self, value: Any, shape: type[_T]) -> _T:
        try:
            return msgspec.convert(value, shape)
        except msgspec.ValidationError as error:
            raise self._unexpected(str(error)) from error

    def _unexpected(self, how: str) -> FlaketuiError:
        problem = f"{self._address.api} does not answer as GitHub's API does ({how})"
        return FlaketuiError(problem, "Check GH_HOST, GITHUB_API_URL and any proxy.")


def _message(response: httpx.Response) -> str:
    try:
        return clip(str(msgspec.json.decode(response.read())["message"]), 200)
    except (ValueError, LookupError, TypeError, RecursionError, msgspec.DecodeError):
        return ""


def _rate_limit_wait(response: httpx.Response, message: str) -> float | None:
    """Return the seconds until a rate limit ends, or None if the response is not about one."""
    if response.status_code not in (403, 429):
        return None
    if (seconds := retry_after(response.headers)) is not None:
        return seconds
    reset = response.headers.get("x-ratelimit-reset", "")[:12]
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(0.0, float(reset) - time.time() + 1)
    # GitHub may mark a secondary limit with nothing but its message.
    return _DEFAULT_WAIT if response.status_code == 429 or "rate limit" in message else None
