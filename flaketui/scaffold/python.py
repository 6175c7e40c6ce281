"""How a workflow installs a Python project and runs pytest, with pip, uv or Poetry."""

import posixpath
import re
import tomllib
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from flaketui.scaffold.workspaces import (
    files_named,
    folder_of,
    folders_matching,
    is_inside,
    projects_below,
    text_of,
)

LOCKS = ("uv.lock", "poetry.lock")
_TEST_FILES = ("test_*.py", "*_test.py")
_TEST_FOLDERS = {"tests", "test"}
_MANIFESTS = ("pyproject.toml", "setup.py", "requirements.txt", *LOCKS)
_TEST_GROUPS = ("test", "tests", "testing", "dev")
# The plugin has to be in the environment that the tests run in.
_PLUGIN = 'pytest "flaketui @ $FLAKETUI_SOURCE"'


class Environment(NamedTuple):
    """Lines of bash for one way of installing a project."""

    install: tuple[str, ...]
    add_pytest: str
    python: str


def environment(root: Path) -> Environment:
    """Go by the lock file, and else by the tool that pyproject.toml has settings for."""
    settings = _settings(root)
    tools = [tool for tool in ("uv", "poetry") if (root / f"{tool}.lock").is_file()]
    tools += [tool for tool in ("poetry", "uv") if _table(settings, "tool", tool)]
    if tools[:1] == ["uv"]:
        return _uv(root)
    return _poetry(settings) if tools else _pip(root, settings)


def pytest_paths(root: Path) -> list[str]:
    """Return the folders to run pytest on, one after another. "." stands for the whole project.

    The members of a workspace are run apart: they have settings of their own, and pytest cannot
    import two modules of one name, such as the `tests` of each.
    """
    members = _members(root)
    tested = [name for name in members if _test_files(root / name)]
    apart = [*members, *projects_below(root, *LOCKS)]
    if members:  # A package that is no member is not installed.
        apart += set(map(folder_of, files_named(root, "pyproject.toml"))) - {"."}
    own = [path for path in _test_files(root) if not is_inside(path, apart)]
    if _has_pytest_settings(root):
        return ["."]
    if not any(_test_files(root / name) for name in apart):
        return ["."] if own or (root / "conftest.py").is_file() else []
    return [*dict.fromkeys(_outermost_without(apart, path) for path in own), *tested]


def _test_files(folder: Path) -> list[str]:
    """Outside a Python project, a file deep down with such a name is more likely a script."""
    files = files_named(folder, *_TEST_FILES)
    if any((folder / name).is_file() for name in _MANIFESTS):
        return files
    return [path for path in files if "/" not in path or _TEST_FOLDERS & {*path.split("/")[:2]}]


def _outermost_without(folders: list[str], file: str) -> str:
    """Return the file's outermost folder that holds none of these, or else the file."""
    paths = accumulate(file.split("/"), posixpath.join)
    return next(path for path in paths if not any(is_inside(each, [path]) for each in folders))


def _uv(root: Path) -> Environment:
    manifests = [_settings(root / name) for name in (".", *_members(root))]
    words = ["uv sync", *["--locked"] * (root / "uv.lock").is_file(), "--all-packages"]
    extras = {_test_group(each, "project", "optional-dependencies") for each in manifests}
    groups = {_test_group(each, "dependency-groups") for each in manifests}
    words += [f"--extra {name}" for name in _TEST_GROUPS if name in extras]
    words += [f"--group {name}" for name in _TEST_GROUPS if name in groups]
    install = ("pipx install uv", " ".join(words))
    return Environment(install, f"uv pip install {_PLUGIN}", "uv run --no-sync python")


def _poetry(settings: dict[str, Any]) -> Environment:
    line = "poetry install"
    extra = _test_group(settings, "project", "optional-dependencies")
    if extra := extra or _test_group(settings, "tool", "poetry", "extras"):
        line += f" --extras {extra}"
    group = _test_group(settings, "tool", "poetry", "group")
    if group := group or _test_group(settings, "dependency-groups"):
        line += f" --with {group}"
    python = "poetry run python"
    return Environment(("pipx install poetry", line), f"{python} -m pip install {_PLUGIN}", python)


def _pip(root: Path, settings: dict[str, Any]) -> Environment:
    pip = "python -m pip install"
    names = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt")
    wanted = [f"-r {name}" for name in names if (root / name).is_file()]
    if "project" in settings or "build-system" in settings or (root / "setup.py").is_file():
        extra = _test_group(settings, "project", "optional-dependencies")
        wanted.append(f"-e '.[{extra}]'" if extra else "-e .")
    install = []
    if group := _test_group(settings, "dependency-groups"):
        install.append(f"{pip} --upgrade pip")  # --group is recent
        wanted.append(f"--group {group}")
    if wanted:
        install.append(" ".join([pip, *wanted]))
    return Environment(tuple(install), f"{pip} pytest", "python")


def _members(root: Path) -> list[str]:
    """Return the members of a uv workspace, and the dependencies by path of uv or Poetry."""
    settings = _settings(root)
    workspace = _table(settings, "tool", "uv", "workspace")
    included, excluded = (workspace.get(key) for key in ("members", "exclude"))
    poetry = _table(settings, "tool", "poetry")
    groups = [poetry, *_table(poetry, "group").values()]
    tables = [_table(group, "dependencies") for group in groups]
    tables.append(_table(settings, "tool", "uv", "sources"))
    paths = [_table(table, name).get("path") for table in tables for name in table]
    patterns = paths + included if isinstance(included, list) else paths
    found = folders_matching(root, patterns, "pyproject.toml")
    left_out = folders_matching(root, excluded, "pyproject.toml")
    return [name for name in found if name not in left_out]


def _has_pytest_settings(folder: Path) -> bool:
    files = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "pytest.toml")
    settings = "\n".join(text_of(folder / name) for name in files)
    return re.search(r"^\[(tool[.:])?pytest", settings, re.MULTILINE) is not None


def _settings(folder: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text_of(folder / "pyproject.toml"))
    except (ValueError, RecursionError):
        return {}


def _table(settings: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings if isinstance(settings, dict) else {}


def _test_group(settings: dict[str, Any], *keys: str) -> str | None:
    """Return the name of the extra or dependency group that tests need, if the table has one."""
    return next((name for name in _TEST_GROUPS if name in _table(settings, *keys)), None)
