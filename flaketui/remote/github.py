"""The few calls to GitHub's REST API that `pull` needs."""

import contextlib
import hashlib
import os
import time
import uuid
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, TypeVar

import httpx
import msgspec

from flaketui import __version__
from flaketui.model.errors import FlaketuiError, file_error
from flaketui.model.text import clip
from flaketui.model.words import count
from flaketui.remote.address import Address

_Shape = TypeVar("_Shape")
_ATTEMPTS = 4
_LONGEST_WAIT = 120.0
_WAIT_WHEN_UNTOLD = 60.0  # what GitHub asks for after a secondary limit
_MOST_PAGES = 100
BACKOFF_SECONDS = 0.5


class WorkflowRun(msgspec.Struct, frozen=True):
    id: int
    head_sha: str
    created_at: Annotated[datetime, msgspec.Meta(tz=True)]
    name: str | None = None
    workflow_id: int | None = None
    event: str | None = None
    status: str | None = None
    conclusion: str | None = None
    run_attempt: int = 1

    @property
    def title(self) -> str:
        return f"{self.name or 'Run'} {self.id}"


class Artifact(msgspec.Struct, frozen=True):
    id: Annotated[int, msgspec.Meta(ge=0)]
    name: str
    size_in_bytes: int = 0
    expired: bool = False
    digest: str | None = None


class Expired(Exception):
    """The artifact is gone, though it was listed."""


class _TryAgain(Exception):
    def __init__(self, problem: str, wait: float | None = None) -> None:
        self.problem = problem
        self.wait = wait


class GitHub:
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
        return self._shaped(self._get(self._base)[0].get("default_branch"), str)

    def run(self, number: int) -> WorkflowRun:
        return self._shaped(self._get(f"{self._base}/actions/runs/{number}")[0], WorkflowRun)

    def runs(self, branch: str, status: str) -> Iterator[WorkflowRun]:
        """Newest first."""
        listed = self._paged("actions/runs", "workflow_runs", branch=branch, status=status)
        return (self._shaped(each, WorkflowRun) for each in listed)

    def artifacts(self, run: WorkflowRun) -> list[Artifact]:
        listed = self._paged(f"actions/runs/{run.id}/artifacts", "artifacts")
        return [self._shaped(each, Artifact) for each in listed]

    def download(self, artifact: Artifact, target: Path, most_bytes: int) -> None:
        """The target appears whole and checked, or not at all."""
        scratch = target.with_name(f"._{uuid.uuid4().hex}")  # readers pass over such a name

        def save(response: httpx.Response) -> None:
            digest = hashlib.sha256()
            with scratch.open("wb") as file:
                for block in response.iter_bytes():
                    digest.update(block)
                    file.write(block)
                    if file.tell() > most_bytes:
                        problem = f'artifact "{artifact.name}" is larger than GitHub listed it'
                        raise FlaketuiError(problem, "Leave it out with --artifact.")
            kind, _, expected = (artifact.digest or "").partition(":")
            if kind == "sha256" and expected.lower() != digest.hexdigest():
                raise _TryAgain(f'artifact "{artifact.name}" does not match its digest')

        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            self._request(f"{self._base}/actions/artifacts/{artifact.id}/zip", save)
            os.replace(scratch, target)
        except OSError as error:
            raise file_error(error, target, "write") from error
        finally:
            with contextlib.suppress(OSError):
                scratch.unlink()

    def _paged(self, path: str, key: str, **filters: str) -> Iterator[Any]:
        url = f"{self._base}/{path}?{httpx.QueryParams(per_page=100, **filters)}"
        for _ in range(_MOST_PAGES):
            page, following = self._get(url)
            yield from self._shaped(page.get(key), list[Any])
            if following is None:
                return
            if following.split("/")[:3] != self._base.split("/")[:3]:  # the token would go along
                raise self._odd("its next page is on another host")
            url = following
        raise self._odd("its pages do not end")

    def _get(self, url: str) -> tuple[dict[str, Any], str | None]:
        def parse(response: httpx.Response) -> tuple[dict[str, Any], str | None]:
            try:
                page = msgspec.json.decode(response.read(), type=dict[str, Any])
            except (ValueError, RecursionError, msgspec.DecodeError) as error:
                raise self._odd(str(error)) from error
            return page, response.links.get("next", {}).get("url")

        return self._request(url, parse)

    def _request(self, url: str, use: Callable[[httpx.Response], _Shape]) -> _Shape:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                with self._client.stream("GET", url) as response:
                    if not response.is_success:
                        raise self._refusal(response, url)
                    return use(response)
            except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
                raise self._odd(str(error)) from error
            except httpx.HTTPError as error:
                again = _TryAgain(f"cannot reach {self._address.api} ({error or 'it timed out'})")
            except _TryAgain as error:
                again = error
            if attempt < _ATTEMPTS:
                if again.wait is not None:
                    self._say(f"{again.problem}: waiting {count(round(again.wait), 'second')}.")
                time.sleep(BACKOFF_SECONDS * 2**attempt / 2 if again.wait is None else again.wait)
        raise FlaketuiError(again.problem, "Check the network, and try again.")

    def _refusal(self, response: httpx.Response, url: str) -> Exception:
        status = response.status_code
        said = _message(response)
        problem = f"GitHub answered {status}" + (f" ({said})" if said else "")
        if status == 410 and url.endswith("/zip"):
            return Expired()
        if (wait := _rate_limit_wait(response, said)) is not None:
            if wait <= _LONGEST_WAIT:
                return _TryAgain("GitHub's rate limit is reached", wait)
            minutes = count(round(wait / 60), "minute")
            fix = f"Try again in {minutes}: what was downloaded is kept."
            sign_in = "" if self._token else f" {self._sign_in}"
            return FlaketuiError("GitHub's rate limit is reached", fix + sign_in)
        if status >= 500 or (response.history and url.endswith("/zip") and status != 401):
            return _TryAgain(problem)  # a download's link lasts only a minute
        if not self._token:
            fix = self._sign_in
        elif status == 401:
            fix = f"The token is wrong or has expired. {self._sign_in}"
        else:
            fix = "The token needs to read Actions there (in a workflow: `actions: read`)."
        if status == 404:
            fix = f"Check the repository and the run. {fix}"
        return FlaketuiError(problem, fix, file=self._address.slug)

    @property
    def _sign_in(self) -> str:
        address = self._address
        host = "" if address.token_variables() else f"GH_HOST={address.host} and "
        return f"Set {host}{address.token_variable}, or run `gh auth login`."

    def _shaped(self, value: Any, shape: type[_Shape]) -> _Shape:
        try:
            return msgspec.convert(value, shape)
        except msgspec.ValidationError as error:
            raise self._odd(str(error)) from error

    def _odd(self, how: str) -> FlaketuiError:
        problem = f"{self._address.api} does not answer as GitHub's API does ({how})"
        return FlaketuiError(problem, "Check GH_HOST, GITHUB_API_URL and any proxy.")


def _message(response: httpx.Response) -> str:
    try:
        return clip(str(msgspec.json.decode(response.read())["message"]), 200)
    except (ValueError, LookupError, TypeError, RecursionError, msgspec.DecodeError):
        return ""


def _rate_limit_wait(response: httpx.Response, said: str) -> float | None:
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    after, reset = headers.get("retry-after", "")[:12], headers.get("x-ratelimit-reset", "")[:12]
    if after.isdecimal():
        return float(after)
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(0.0, float(reset) - time.time() + 1)
    return _WAIT_WHEN_UNTOLD if response.status_code == 429 or "rate limit" in said else None
