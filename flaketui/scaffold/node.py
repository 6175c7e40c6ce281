"""How a workflow installs a Node project and runs its tests, with its own package manager."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from flaketui.scaffold.workspaces import folders_matching, text_of

LOCKS = {"npm": "package-lock.json", "pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"}
_SETTINGS = {"pnpm": "pnpm-workspace.yaml", "yarn": ".yarnrc.yml"}
# The runner's own Yarn 1 refuses a project that names another, and new Nodes lack Corepack.
_COREPACK = ("npm install --global --force corepack", "corepack enable")
# One list of globs, in either of YAML's styles, is not worth depending on a parser.
_PNPM_PACKAGES = re.compile(r"^packages:(.*(?:\n(?:[-\s#\]].*)?$)*)", re.MULTILINE)
_YAML_ITEM = re.compile(r"""'[^']*'|"[^"]*"|[^-\s,\[\]][^\s,\]]*""")
_OTHER_SCRIPT = re.compile(r"(?:npm|pnpm|yarn) +(?:run +)?([\w:.-]+)")
_PLACEHOLDER = re.compile(r"(?:echo|exit|true)\b|$")
_COMMAND = re.compile(r"""(?:"[^"]*"|'[^']*'|[<>]&|[^;&|])+""")


class Command(NamedTuple):
    """One of the commands that the test script comes to."""

    text: str
    script: str | None  # the script that ends in it, and so passes options on to it


class PackageManager(NamedTuple):
    """Lines of bash for one package manager. Arguments may follow `run` and `execute`."""

    install: tuple[str, ...]
    run: str  # runs the script that is put in place of its braces
    execute: str  # runs a dependency's program


def package_manager(root: Path) -> PackageManager:
    """Go by package.json's "packageManager", and else by the lock file or the settings."""
    name, _, version = str(_package(root).get("packageManager", "")).partition("@")
    if name not in LOCKS:
        signs = [*LOCKS.items(), *_SETTINGS.items()]
        name = next((each for each, file in signs if (root / file).is_file()), "npm")
    is_locked = (root / LOCKS[name]).is_file()
    if name == "npm":
        return PackageManager(("npm ci" if is_locked else "npm install",), "npm run {} --", "npx")
    if name == "pnpm":
        install = "pnpm install " + ("--frozen-lockfile" if is_locked else "--no-frozen-lockfile")
        return PackageManager((*_COREPACK, install), "pnpm run {}", "pnpm exec")
    option = "--immutable" if is_locked else "--no-immutable"
    if version.startswith("1.") or not (version or (root / _SETTINGS["yarn"]).is_file()):
        option = "--frozen-lockfile"
    return PackageManager((*_COREPACK, f"yarn install {option}"), "yarn run {}", "yarn run")


def test_commands(root: Path) -> list[Command]:
    """Return the commands of the test script and of the scripts that it runs, but for an `echo`."""
    scripts = _package(root).get("scripts")
    if not isinstance(scripts, dict):
        return []
    unread = dict(scripts)  # Each is read once, since scripts may run each other.

    def commands_of(script: str) -> Iterator[Command]:
        texts = [text.strip() for text in _COMMAND.findall(str(unread.pop(script, "")))]
        for place, text in enumerate(texts, 1):
            other = _OTHER_SCRIPT.fullmatch(text)
            if other and other[1] in scripts:
                yield from commands_of(other[1])
            elif not _PLACEHOLDER.match(text):
                yield Command(text, script if place == len(texts) else None)

    return list(commands_of("test")) or list(commands_of("test:unit"))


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
