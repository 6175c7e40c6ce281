"""Running another commit's code, in a temporary checkout beside the user's own tree."""

import contextlib
import importlib.resources
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from flaketui.runner.reaper import scratch_folder
from flaketui.store.git.base import changed_files
from flaketui.store.git.checkout import check_out, restore, stage_everything
from flaketui.store.git.repo import Repo

# What git ignores and a project cannot run without. None of it is the code under test.
_BORROWED = ("node_modules", ".env", "_version.py")
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


class Checkout:
    """A commit's files, for as long as the `with` block lasts. Any executor can run in one.

    Read `doubt` after running something: the trials may not be of the commit's code alone.
    """

    def __init__(self, repo: Repo, commit: str, *, with_changes: bool = False) -> None:
        """`with_changes` lays the uncommitted changes over the commit, which must be HEAD."""
        self.commit = commit
        self._with_changes = with_changes
        self._repo = repo
        self._tree = repo.root.resolve()

    def __enter__(self) -> "Checkout":
        with contextlib.ExitStack() as stack:
            scratch = stack.enter_context(scratch_folder()).resolve()
            self.root = scratch / "tree" / self._tree.name  # a suite may be named after its folder
            self._site, self._doubts = scratch / "site", scratch / "site" / "doubts.txt"
            check_out(self._repo, self.commit, self.root)
            if self._with_changes:
                self._copy_changes()
                stage_everything(self.root)
            self._write_site()
            self._borrow_ignored_files()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def repo(self) -> Repo:
        """The checkout as a repository, seen from the folder that matches the user's."""
        return Repo(self.path(self._repo.here), self.root)

    def path(self, original: Path | str) -> Path:
        """Return where a path of the user's tree is in the checkout. Others stay as they are."""
        inside = self._repo.relative(Path(original))
        return Path(original) if inside is None else self.root / inside

    @property
    def variables(self) -> dict[str, str]:
        """The environment in which every Python process imports the checkout's modules."""
        paths = (str(self._site), os.environ.get("PYTHONPATH"))
        return {"PYTHONPATH": os.pathsep.join(filter(None, paths))}

    @property
    def doubt(self) -> str | None:
        """Why what ran here may not have been the commit's code, if there is a reason."""
        return self._doubts.read_text("utf-8", "replace").partition("\n")[0] or None

    def restore(self) -> list[Path]:
        """Undo what runs have done to its files, and return those files."""
        return [self.root / name for name in restore(self.root, (*_BORROWED, "__pycache__"))]

    def _copy_changes(self) -> None:
        for name in changed_files(self._repo):
            original, copy = self._tree / name, self.root / name
            if not copy.parent.resolve().is_relative_to(self.root):
                continue  # a link leads out of the checkout
            if copy.is_file() or copy.is_symlink():
                copy.unlink()
            if original.is_file() or original.is_symlink():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(original, copy, follow_symlinks=False)

    def _write_site(self) -> None:
        self._site.mkdir()
        self._doubts.touch()
        hook = importlib.resources.files(__package__) / "checkout_imports.py"
        (self._site / "sitecustomize.py").write_bytes(hook.read_bytes())
        places = {"tree": str(self._tree), "root": str(self.root), "own": [*self._own_modules()]}
        (self._site / "checkout.json").write_text(json.dumps(places))

    def _own_modules(self) -> Iterator[str]:
        """Yield the top-level names that installing the project would provide."""
        projects = {file.parent for name in _BUILD_FILES for file in self.root.rglob(name)}
        for project in {self.root, *projects}:
            for folder in (project, project / "src", project / "lib"):
                yield from (file.stem for file in folder.glob("*.py"))
                yield from (file.parent.name for file in folder.glob("*/__init__.py"))
            yield from (package.name for package in project.glob("src/*/"))

    def _borrow_ignored_files(self) -> None:
        ignored = self._repo.git(
            "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        )
        for name in map(Path, (ignored or "").split("\0")):
            original, copy = self._tree / name, self.root / name
            if name.name not in _BORROWED or not copy.parent.is_dir() or os.path.lexists(copy):
                continue
            if original.is_file():
                shutil.copy(original, copy)
            elif name.name == "node_modules":
                copy.symlink_to(original, target_is_directory=True)
                self._doubt_linked_packages(original)

    def _doubt_linked_packages(self, modules: Path) -> None:
        """A workspace's own packages are links, which lead back to the user's tree."""
        for package in (*modules.glob("*"), *modules.glob("@*/*")):
            target = package.resolve()
            if target.is_relative_to(self._tree) and "node_modules" not in target.parts:
                doubt = f"node_modules links {package.name} to the working tree\n"
                self._doubts.write_text(doubt, "utf-8", "replace")
