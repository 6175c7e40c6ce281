"""This repository's runs on this machine: their trial records, and how each was started."""

import contextlib
import os
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import platformdirs

from flaketui.fileio.files import make_private_folder, write_atomically
from flaketui.fileio.hashing import path_digest
from flaketui.fileio.limits import MIB
from flaketui.model.errors import FlaketuiError
from flaketui.store.git.repo import Repo

KEPT_DAYS = 90
KEPT_BYTES = 1024 * MIB  # of each kind: suites' runs, reruns from the console, and test runs
_RUNNING_SECONDS = 3600  # a file that changed so lately may be a run that is still going
USUAL_RUNS = 10
# The demo makes this folder, so that its runs go when it does. A clone cannot bring one along.
OWN_STORE = ".git/flaketui-store"


class Recipe(msgspec.Struct, frozen=True, omit_defaults=True):
    """How to run a suite. Never taken from a result file, which may come from anywhere."""

    suite: str
    provider: str  # empty for the one that the suite names
    folder: str  # where the provider is imported from
    results: str | None = None
    concurrency: int | None = None  # these two override the suite's
    timeout: float | None = None
    is_of_tests: bool = False  # then `suite` is no file: it tells which runs belong together

    @property
    def provider_label(self) -> str:
        return self.provider or f"the provider of {Path(self.suite).name}"


def new_run_name() -> str:
    """Return a unique name that sorts by time."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{uuid.uuid4().hex[:6]}"


def _folder_for(root: Path) -> Path:
    if os.path.isdir(root / OWN_STORE):
        return root / OWN_STORE
    return platformdirs.user_data_path("flaketui") / "repos" / f"{root.name}-{path_digest(root)}"


class RunStore:
    """One repository's folder in the user's data folder. Only that user can read it."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self.folder = _folder_for(repo.root)

    @property
    def history_path(self) -> Path:
        """Each worktree has its own runs, but they all have one history."""
        return _folder_for(self._repo.main_root) / "history.sqlite"

    def results_path(self, run: str) -> Path:
        return self._pruned("runs") / f"{run}.jsonl"

    def rerun_path(self, run: str) -> Path:
        return self._pruned("reruns") / f"{run}.jsonl"

    def reproduction_path(self, case_digest: str) -> Path:
        make_private_folder(self.folder)
        return self.folder / "reproductions" / f"{case_digest}.json"

    def remember(self, run: str, recipe: Recipe) -> None:
        write_atomically(self._pruned("recipes") / f"{run}.json", msgspec.json.encode(recipe))

    def test_results_path(self, run: str) -> Path:
        """Test runs are many and cheap, so they are kept apart and never push out paid ones."""
        return self._pruned("tests") / f"{run}.jsonl"

    def remember_tests(self, run: str, recipe: Recipe) -> None:
        with contextlib.suppress(FlaketuiError):  # a read-only home must not stop the tests
            path = self._pruned("test-recipes") / f"{run}.json"
            write_atomically(path, msgspec.json.encode(recipe))

    def recipes(self) -> list[Recipe]:
        """Return how each run was started, newest first."""
        recipes = []
        paths = [*self._files_in("recipes"), *self._files_in("test-recipes")]
        for path in sorted(paths, key=lambda path: path.name, reverse=True):
            with contextlib.suppress(OSError, msgspec.DecodeError):
                recipes.append(msgspec.json.decode(path.read_bytes(), type=Recipe))
        return recipes

    def results(self, suite: str | None = None) -> list[Path]:
        """Return the results files that are still there, newest first."""
        recipes = (recipe for recipe in self.recipes() if suite in (None, recipe.suite))
        paths = dict.fromkeys(Path(recipe.results) for recipe in recipes if recipe.results)
        return [path for path in paths if path.is_file()]

    def latest_results(self) -> Path | None:
        return next(iter(self.results()), None)

    def _files_in(self, kind: str) -> list[Path]:
        """Return the files, newest first."""
        paths = (self.folder / kind).glob("*.json*")
        return sorted(paths, key=lambda path: path.name, reverse=True)

    def _pruned(self, kind: str) -> Path:
        """Delete the files of one kind that are too old or take too much room. Return its folder.

        The newest always stays, so that a project that was left for a while has its last run.
        """
        make_private_folder(self.folder)
        total = 0
        for position, path in enumerate(self._files_in(kind)):
            with contextlib.suppress(OSError):
                stat = path.stat()
                age = time.time() - stat.st_mtime
                total += stat.st_size
                is_unwanted = age > KEPT_DAYS * 86_400 or total > KEPT_BYTES
                if is_unwanted and position > 0 and age > _RUNNING_SECONDS:
                    path.unlink()
        return self.folder / kind
