"""Which package of a monorepo a report belongs to, judging by where the report lies."""

import os
from collections.abc import Iterable
from pathlib import Path

_MANIFESTS = (
    *("package.json", "pyproject.toml", "setup.py", "setup.cfg", "composer.json", "Gemfile"),
    *("pom.xml", "build.gradle", "build.gradle.kts", "Cargo.toml", "go.mod", "pubspec.yaml"),
)


def packages_of(folders: Iterable[Path]) -> dict[Path, str]:
    """Return the name of the package that each folder is in, if they are in several.

    A package that holds the others is left out: reports that are gathered there may be of any.
    """
    nearest = {folder: _package_around(folder) for folder in set(folders)}
    packages = set(filter(None, nearest.values()))
    packages -= {parent for package in packages for parent in package.parents}
    if len(packages) < 2:
        return {}
    top = Path(os.path.commonpath(packages)) if len({p.anchor for p in packages}) == 1 else None
    names = {package: _name(package, top) for package in packages}
    return {folder: names[package] for folder, package in nearest.items() if package in names}


def _package_around(folder: Path) -> Path | None:
    folder = Path(os.path.abspath(folder))
    for each in (folder, *folder.parents):
        if os.path.exists(each / ".git"):
            return None  # Two checkouts of one project are not two packages.
        if any(os.path.isfile(each / name) for name in _MANIFESTS):
            return each
    return None


def _name(package: Path, top: Path | None) -> str:
    """Return its path from the repository's root, so that it is the same from any folder."""
    root = next((each for each in package.parents if os.path.exists(each / ".git")), top)
    return (package.relative_to(root) if root else package).as_posix()
