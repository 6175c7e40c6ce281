"""Which repository and run are meant, where their API is, and which token may go there."""

import os
import re
import subprocess
from dataclasses import dataclass

from flaketui.model.errors import FlaketuiError
from flaketui.model.text import clip
from flaketui.store.git.branches import current_branch
from flaketui.store.git.repo import Repo

_PUBLIC = "github.com"
_HOST = r"[A-Za-z0-9][\w.-]*(?::\d+)?"
_SLUG = r"\w[\w.-]*/(?!\.\.?(?:/|$))[\w.-]+?"
_RUN_URL = re.compile(
    rf"(?:https?://)?({_HOST})/({_SLUG})/actions/runs/(\d+)(?:[/?#].*)?", re.ASCII
)
_HOST_AND_SLUG = re.compile(rf"(?:({_HOST})/)?({_SLUG})", re.ASCII)
_WEB_REMOTE = re.compile(rf"https?://(?:[^/]*@)?({_HOST})/({_SLUG})(?:\.git)?/?", re.ASCII)
_SSH_REMOTE = re.compile(
    rf"(?:(?:ssh|git)://)?(?:[^/@]*@)?(\w[\w.-]*)(?::\d+/|[:/])({_SLUG})(?:\.git)?/?", re.ASCII
)
_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GH_SECONDS = 10


@dataclass(frozen=True)
class Address:
    """A repository on a GitHub host, and a workflow run or a branch of it."""

    host: str
    slug: str  # OWNER/NAME
    run: int | None = None
    branch: str = ""  # without a run: whose latest failed run is meant
    forks: tuple[str, ...] = ()  # the user's own, as OWNER/NAME, which that branch may be in

    @property
    def api(self) -> str:
        """The base URL of the host's REST API."""
        if self._workflow_api:
            return self._workflow_api
        return f"https://api.{self.host}" if self.is_cloud else f"https://{self.host}/api/v3"

    @property
    def token_variable(self) -> str:
        """The variable to suggest to a user who has no token."""
        return (_TOKENS if self.is_cloud else _ENTERPRISE_TOKENS)[0]

    @property
    def upload_action(self) -> str:
        """The action that uploads artifacts here. From v4 on, it refuses an Enterprise Server."""
        return "actions/upload-artifact@" + ("v6" if self.is_cloud else "v3.2.2")

    @property
    def is_cloud(self) -> bool:
        """Whether GitHub hosts it, and not an Enterprise Server."""
        return self.host == _PUBLIC or self.host.endswith(".ghe.com")

    @property
    def _workflow_api(self) -> str | None:
        """The API that a running workflow names, which is valid only for the workflow's host."""
        if _workflow_host() not in (None, self.host):
            return None
        return os.environ.get("GITHUB_API_URL", "").rstrip("/") or None

    def token_variables(self) -> tuple[str, ...]:
        """Return the variables whose token may be sent to this host.

        A pasted URL can name any host, so a token goes only to one that the user has set up.
        """
        if self.host == _PUBLIC:
            return _TOKENS
        if self._workflow_api:
            return (*_ENTERPRISE_TOKENS, *_TOKENS)
        if self.host == os.environ.get("GH_HOST", "").lower():
            return _TOKENS if self.is_cloud else _ENTERPRISE_TOKENS
        return ()

    def token(self) -> str | None:
        """Return the token for this host, from the environment or from the login of `gh`."""
        found = (os.environ.get(name, "").strip() for name in self.token_variables())
        token = next(filter(None, found), None) or _token_from_gh(self.host)
        if token and not re.fullmatch(r"[!-~]+", token):
            fix = f"Set {self.token_variable} to the token alone."
            raise FlaketuiError("the GitHub token contains invalid characters", fix)
        return token


def locate(repo: Repo, run: str | None, named: str | None, branch: str | None = None) -> Address:
    """Work out the address from a run's id or URL, a repository's name, and else the clone."""
    if run is None:
        host, slug = _repository(repo, named)
        branch = branch or _branch_to_pull(repo)
        remotes = (_remote(repo, name) for name in _remotes_of(repo, branch))
        return Address(host, slug, None, branch, tuple(each.slug for each in remotes if each))
    if re.fullmatch(r"[0-9]{1,19}", run):
        return Address(*_repository(repo, named), int(run))
    if match := _RUN_URL.fullmatch(run.strip()):
        return Address(_normal_host(match[1]), match[2], int(match[3][:19]))
    fix = "Give its number, or a URL like https://github.com/OWNER/NAME/actions/runs/123."
    raise FlaketuiError(f'"{clip(run, 100)}" is not a run', fix)


def _repository(repo: Repo, named: str | None) -> tuple[str, str]:
    """Return the host and OWNER/NAME."""
    named = named or os.environ.get("GH_REPO") or os.environ.get("GITHUB_REPOSITORY")
    if named:
        match = _HOST_AND_SLUG.fullmatch(named)
        if match is None:
            raise FlaketuiError(f'"{clip(named, 100)}" is not a repository', "Write OWNER/NAME.")
        host = match[1] or os.environ.get("GH_HOST") or _workflow_host() or _PUBLIC
        return _normal_host(host), match[2]
    address = address_of_clone(repo)
    if address is None:
        fix = "Run this in a clone, or give --repo OWNER/NAME or the run's URL."
        raise FlaketuiError("cannot tell which GitHub repository is meant", fix)
    return address.host, address.slug


def address_of_clone(repo: Repo) -> Address | None:
    """Return the repository of the current branch's remote, else of origin or any other."""
    tracked = repo.git("config", f"branch.{current_branch(repo)}.remote")
    names = filter(None, (tracked, "origin", *(repo.git("remote") or "").split()))
    return next(filter(None, (_remote(repo, name) for name in names)), None)


def _remotes_of(repo: Repo, branch: str) -> set[str]:
    """Return the remotes that the user may have pushed the branch to."""
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    return {repo.git("config", key) or "origin" for key in keys}


def _remote(repo: Repo, name: str) -> Address | None:
    url = repo.git("remote", "get-url", "--", name) or name  # a branch's remote can be a URL
    if match := _WEB_REMOTE.fullmatch(url):
        return Address(_normal_host(match[1]), match[2])
    if match := _SSH_REMOTE.fullmatch(url):
        # SSH hosts are often aliases, such as github-work.
        is_alias = "." not in match[1] or match[1].startswith(("github.com-", "ssh.github.com"))
        host = (os.environ.get("GH_HOST") or _PUBLIC) if is_alias else match[1]
        return Address(_normal_host(host), match[2])
    return None


def _branch_to_pull(repo: Repo) -> str:
    """Return the checked-out branch, or the workflow's: it checks out none for a pull request."""
    local = current_branch(repo)
    branch = local or os.environ.get("GITHUB_HEAD_REF") or os.environ.get("GITHUB_REF_NAME")
    if not branch:
        raise FlaketuiError("no branch is checked out", "Give --branch NAME, or a run's id or URL.")
    return branch


def _normal_host(host: str) -> str:
    return host.lower().removeprefix("www.")


def _workflow_host() -> str | None:
    return os.environ.get("GITHUB_SERVER_URL", "").partition("://")[2].strip("/").lower() or None


def _token_from_gh(host: str) -> str | None:
    """Ask `gh` for its stored login. It would hand out the token variables for any host."""
    hidden = {*_TOKENS, *_ENTERPRISE_TOKENS}
    try:
        done = subprocess.run(
            ["gh", "auth", "token", "--hostname", host],
            env={name: value for name, value in os.environ.items() if name not in hidden},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GH_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip() or None
