"""How a workflow installs a Node project and runs its tests, with its own package manager."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from flaketui.scaffold.workspaces import folders_matching, text_of

# The runner's own Yarn 1 refuses a project that names another, and new Nodes lack Corepack.
_COREPACK = ("npm install --global --force corepack", "corepack enable")
# One list of globs, in either of YAML's styles, is not worth depending on a parser.
_PNPM_PACKAGES = re.compile(r"^packages:(.*(?:\n(?:[-\s#\]].*)?$)*)", re.MULTILINE)
_YAML_ITEM = re.compile(r"""'[^']*'|"[^"]*"|[^-\s,\[\]][^\s,\]]*""")


class PackageManager(NamedTuple):
    """Lines of bash for one package manager. Arguments may follow `test` and `execute`."""

    install: tuple[str, ...]
    test: str  # runs the test script
    execute: str  # runs a dependency's program


def package_manager(root: Path) -> PackageManager:
    """Go by package.json's "packageManager", and else by the lock file."""
    name, _, version = str(_package(root).get("packageManager", "")).partition("@")
    locks = {"npm": "package-lock.json", "pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"}
    if name not in locks:
        name = next((each for each, lock in locks.items() if (root / lock).is_file()), "npm")
    is_locked = (root / locks[name]).is_file()
    if name == "npm":
        return PackageManager(("npm ci" if is_locked else "npm install",), "npm test --", "npx")
    if name == "pnpm":
        install = "pnpm install " + ("--frozen-lockfile" if is_locked else "--no-frozen-lockfile")
        return PackageManager((*_COREPACK, install), "pnpm run test", "pnpm exec")
    is_classic = version.startswith("1.") or not (version or (root / ".yarnrc.yml").is_file())
    install = "yarn install " + ("--frozen-lockfile" if is_classic else "--immutable")
    return PackageManager((*_COREPACK, install), "yarn run test", "yarn run")


def test_script(root: Path) -> str:
    """Return package.json's test script, or nothing if it is absent or npm's placeholder."""
    scripts = _package(root).get("scripts")
    script = str(scripts.get("test", "")) if isinstance(scripts, dict) else ""
    return "" if "no test specified" in script else script


def members(root: Path) -> list[str]:
    """Return the folders of a workspace of npm, pnpm or Yarn."""
    patterns = _package(root).get("workspaces")
    if isinstance(patterns, dict):
        patterns = patterns.get("packages")
    if listed := _PNPM_PACKAGES.search(text_of(root / "pnpm-workspace.yaml")):
        items = _YAML_ITEM.findall(re.sub(r"#.*", "", listed[1]))
        patterns = [item.strip("'\"") for item in items]
    return folders_matching(root, patterns, "package.json")


def _package(root: Path) -> dict[str, Any]:
    try:
        package = json.loads(text_of(root / "package.json"))
    except (ValueError, RecursionError):
        return {}
    return package if isinstance(package, dict) else {}
