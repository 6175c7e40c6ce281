"""This repository's runs on this machine: their trial records, and how each was started."""

import contextlib
import uuid
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import platformdirs

from flaketui.fileio.files import write_atomically
from flaketui.fileio.hashing import path_digest
from flaketui.model.errors import FlaketuiError
from flaketui.store.git.repo import Repo

KEPT = 50
USUAL_RUNS = 10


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
    """Sorts by time."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{uuid.uuid4().hex[:6]}"


class RunStore:
    def __init__(self, repo: Repo) -> None:
        name = f"{repo.root.name}-{path_digest(repo.root)}"
        self.folder = platformdirs.user_data_path("flaketui") / "repos" / name

    def results_path(self, run: str) -> Path:
        return self._room_in("runs") / f"{run}.jsonl"

    def rerun_path(self, run: str) -> Path:
        return self._room_in("reruns") / f"{run}.jsonl"

    def remember(self, run: str, recipe: Recipe) -> None:
        write_atomically(self._room_in("recipes") / f"{run}.json", msgspec.json.encode(recipe))

    def test_results_path(self, run: str) -> Path:
        """Test runs are many and cheap, so they are kept apart and never push out paid ones."""
        return self._room_in("tests") / f"{run}.jsonl"

    def remember_tests(self, run: str, recipe: Recipe) -> None:
        with contextlib.suppress(FlaketuiError):  # a read-only home must not stop the tests
            path = self._room_in("test-recipes") / f"{run}.json"
            write_atomically(path, msgspec.json.encode(recipe))

    def recipes(self) -> list[Recipe]:
        """Newest first."""
        recipes = []
        paths = [*self._files_in("recipes"), *self._files_in("test-recipes")]
        for path in sorted(paths, key=lambda path: path.name, reverse=True):
            with contextlib.suppress(OSError, msgspec.DecodeError):
                recipes.append(msgspec.json.decode(path.read_bytes(), type=Recipe))
        return recipes

    def results(self, suite: str | None = None) -> list[Path]:
        """The results files that are still there, newest first."""
        recipes = (recipe for recipe in self.recipes() if suite in (None, recipe.suite))
        paths = dict.fromkeys(Path(recipe.results) for recipe in recipes if recipe.results)
        return [path for path in paths if path.is_file()]

    def latest_results(self) -> Path | None:
        return next(iter(self.results()), None)

    def _files_in(self, kind: str) -> list[Path]:
        return sorted((self.folder / kind).glob("*.json*"), reverse=True)

    def _room_in(self, kind: str) -> Path:
        for stale in self._files_in(kind)[KEPT - 1 :]:
            with contextlib.suppress(OSError):
                stale.unlink()
        return self.folder / kind
