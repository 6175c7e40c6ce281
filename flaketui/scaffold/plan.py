"""Which files a project needs, and what its user still has to do."""

import json
import os
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from flaketui.fileio.files import read_if_there
from flaketui.model.errors import FlaketuiError, file_error
from flaketui.model.words import some_of
from flaketui.remote.address import Address, address_of_clone
from flaketui.scaffold import runners
from flaketui.scaffold.rendering import SUITE, WORKFLOW, files_for_evals, files_for_tests
from flaketui.store import baseline_file, policy_file
from flaketui.store.git.branches import current_branch, default_branch
from flaketui.store.git.repo import Repo
from flaketui.store.toml.toml_file import TomlFile

FILES_TO_PROTECT = (policy_file.FILE_NAME, baseline_file.FILE_NAME, WORKFLOW)
_EVAL_STEPS = (
    f"Put your provider and cases in {SUITE}, and try them: flaketui run {SUITE} --runs 3",
    "Add the provider's key as a repository secret, such as OPENAI_API_KEY.",
    f"Make a baseline, and commit it: flaketui run {SUITE} --profile nightly "
    "--results first.jsonl && flaketui baseline accept first.jsonl",
)
_SOURCE_STEP = (
    f"In {WORKFLOW}, set FLAKETUI_SOURCE to where flaketui is installed from: "
    "git+https://HOST/OWNER/flaketui@COMMIT, or a wheel's URL."
)


class Scaffold(NamedTuple):
    """The text of each file to write, and the steps that are left to the user."""

    files: dict[Path, str]
    next_steps: list[str]
    is_for_evals: bool


def scaffold_for(repo: Repo, command: Sequence[str], evals: bool) -> Scaffold:
    """Plan for the command, else for the tests that the project has, else for evals."""
    source, runner = _install_url(), None
    host = address_of_clone(repo) or Address("github.com", "")
    if command:
        runner = runners.from_command(command, repo.root)
    elif not evals:
        runner = runners.detect(repo.root)
    if runner:
        branch = default_branch(repo) or current_branch(repo) or "main"
        files = files_for_tests(runner, branch, source, host)
        steps = [
            f"Check how the workflow installs and runs {runner.name}, from the repository's root."
        ]
        if runner.lists_packages:
            steps.append("It names each package that has tests, so add new ones there too.")
        if runner.left_out:
            parts = some_of(runner.left_out)
            steps.append(f"It runs no tests for {parts}. If there are any, add their command.")
    else:
        files = files_for_evals(source, host)
        steps = [*_profiles_to_add(repo.root / policy_file.FILE_NAME), *_EVAL_STEPS]
    if source is None:
        steps.append(_SOURCE_STEP)
    if not host.is_cloud:
        steps.append("Set runs-on to a Linux runner of your GitHub Enterprise Server.")
    return Scaffold({repo.root / name: text for name, text in files.items()}, steps, not runner)


def create_if_absent(path: Path, text: str) -> bool:
    """Write the file unless something is there already, and return whether it was written."""
    if os.path.lexists(path):
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(text.encode(errors="replace"))
    except FileExistsError as error:
        blocker = Path(error.filename)
        raise FlaketuiError("a folder is needed here", "Move it away.", file=blocker) from error
    except OSError as error:
        raise file_error(error, path, "write") from error
    return True


def _profiles_to_add(policy: Path) -> list[str]:
    """Return a step for each profile that the workflow uses and an existing policy lacks."""
    stored = read_if_there(policy)
    if stored is None:
        return []
    present = policy_file.parse_profiles(TomlFile(stored.text, policy))
    missing = [name for name in ("pr", "nightly") if name not in present]
    return [f"Add [policy.profiles.{n}] to {policy.name}: the workflow uses it." for n in missing]


def _install_url() -> str | None:
    """Return the URL that this flaketui was installed from, if a CI runner could fetch it too."""
    try:
        origin = json.loads(metadata.distribution("flaketui").read_text("direct_url.json") or "")
        url = urlsplit(origin["url"])
    except (metadata.PackageNotFoundError, ValueError, KeyError):
        return None
    if url.scheme != "https" or "@" in url.netloc or url.query:  # those may hold a secret
        return None
    if vcs := origin.get("vcs_info"):
        return f"{vcs['vcs']}+{url.geturl()}@{vcs['commit_id']}"
    return str(url.geturl())
