"""What depends on this process: its current folder, its clock and its environment.

Only the ways in use this module. Everything below it is handed these facts.
"""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from flaketui.project import FileKind, Project
from flaketui.readers.files.default_locations import usual_places
from flaketui.readers.paths import Loaded, load
from flaketui.store.ci import ci_build
from flaketui.store.git.repo import Repo
from flaketui.store.policy_file import parse_profiles
from flaketui.store.runs import RunStore
from flaketui.store.toml.toml_file import TomlFile
from flaketui.workspace import GateOptions, Purpose, Workspace

if TYPE_CHECKING:
    from flaketui.history.project_history import ProjectHistory

_MOST_EARLIER_RUNS = 49  # more would slow the console's start


def today() -> date:
    return datetime.now(UTC).date()


def open_workspace(
    paths: Sequence[str],
    options: GateOptions,
    purpose: Purpose = Purpose.GATE,
    *,
    may_create: Collection[FileKind] = (),
    fixing: Sequence[str] = (),
    read: Callable[[Sequence[str]], Loaded] = load,
    may_conflict: bool = False,
) -> Workspace:
    """Read and rule on `paths`. `Project` and `Workspace` explain the arguments.

    With `may_conflict`, a policy that git left in conflict is read as our side has it.
    """
    project = Project(Path.cwd(), options.quarantine, options.baseline, may_create)
    attempt = os.environ.get("GITHUB_RUN_ATTEMPT", "")
    ci_attempt = int(attempt) if attempt.isdecimal() else 1
    options = replace(options, is_latest_run=_is_latest_run(paths, options, project.repo))
    ci = ci_build(os.environ)
    stored = project.read_our_side() if may_conflict else None
    return Workspace(project, paths, options, purpose, today, ci_attempt, fixing, read, ci, stored)


def paths_now(workspace: Workspace) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return a workspace's paths and history. Those that the user did not choose may move on."""
    paths, history = workspace.paths, workspace.options.history
    store = RunStore(workspace.repo)
    if not paths:
        latest = latest_run()
        paths = (latest,) if latest else tuple(results_in_default_locations(load))
        return paths, history or earlier_runs(paths)
    if workspace.options.is_latest_run:
        suites = (each.suite for each in store.recipes() if (each.results,) == paths)
        runs = [*map(str, store.results(suite))] if (suite := next(suites, None)) else []
        if runs and runs[0] != paths[0]:
            return (runs[0],), tuple(runs[1 : 1 + _MOST_EARLIER_RUNS])
    return paths, history


def project_history() -> "ProjectHistory":
    """Return the history of the project around the current folder, under its policy."""
    from flaketui.history.project_history import ProjectHistory  # It slows every start.

    project = Project(Path.cwd())
    file = TomlFile(project.read_files().policy_text, project.policy_path)
    policy = parse_profiles(file)[None]
    return ProjectHistory(project.repo, policy, ci_build(os.environ))


def _is_latest_run(paths: Sequence[str], options: GateOptions, repo: Repo) -> bool:
    """A path that the user chose stays in hints, since it is short and works on other machines."""
    store = RunStore(repo)
    if len(paths) != 1 or not Path(paths[0]).resolve().is_relative_to(store.folder.resolve()):
        return False
    latest = store.latest_results()
    is_latest = latest is not None and latest.resolve() == Path(paths[0]).resolve()
    return is_latest and options.history in ((), earlier_runs(paths))


def latest_run() -> str | None:
    """Return the results of this repository's latest `flaketui run`."""
    latest = RunStore(Repo.around(Path.cwd())).latest_results()
    return str(latest) if latest else None


def earlier_runs(paths: Sequence[str]) -> tuple[str, ...]:
    """If `paths` is a suite's latest stored run, return that suite's last runs before it."""
    store = RunStore(Repo.around(Path.cwd()))
    suite = next((each.suite for each in store.recipes() if (each.results,) == tuple(paths)), None)
    return tuple(map(str, store.results(suite)[1 : 1 + _MOST_EARLIER_RUNS])) if suite else ()


def results_in_default_locations(read: Callable[[Sequence[str]], Loaded]) -> dict[str, int]:
    """Count the reports in each default location: of the current folder, else of the root."""
    repo, found = Repo.around(Path.cwd()), {}
    for folder in dict.fromkeys((repo.here, repo.root)):
        for place in map(os.path.relpath, usual_places(folder)):
            loaded = read([place])
            is_other_file = os.path.isfile(place) and not loaded.files
            if not loaded.empty_paths and not is_other_file:
                found[place] = len(loaded.files)
        if found:
            break
    return found
