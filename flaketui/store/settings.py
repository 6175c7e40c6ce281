"""The user's settings for the console, and the repository's for running its suite."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
import platformdirs

from flaketui.fileio.files import TextFile, editing, read_if_there, write_atomically
from flaketui.model.errors import did_you_mean
from flaketui.store.git.repo import Repo
from flaketui.store.runs import Recipe
from flaketui.store.toml.edits import Rewrite, apply_edits
from flaketui.store.toml.splice import Table
from flaketui.store.toml.toml_file import TABLE, TEXT, TEXTS, Kind, TomlFile

REPO_SETTINGS = "flaketui.toml"
PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")  # ${NAME} is a script's own
_PLACEHOLDERS = ("id", "classname", "name", "name_regex", "variant")
_WORDS = Kind(
    Annotated[tuple[str, ...], msgspec.Meta(min_length=1)],
    'a list of words, such as ["npx", "jest", "-t", "{name_regex}"]',
)
_SECONDS = Kind(Annotated[float, msgspec.Meta(gt=0, le=1e9)], "a number of seconds above 0")
# In words that are joined by NUL: a shell that is given a script, or ssh, which gives it one.
_SHELL_SCRIPT = re.compile(
    r"(^|[\0/\\])((ba|z|da|k|fi)?sh|cmd|pwsh|powershell)(\.exe)?\0(.*\0)?(-[a-z]*c|/c|-command)\0"
    r"|(^|[\0/\\])ssh\0",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class RerunCommand:
    """How to run one test. Its words hold placeholders."""

    words: tuple[str, ...]
    folder: Path
    report: str | None
    timeout: float | None


@dataclass(frozen=True)
class UserSettings:
    theme: str | None
    keys: Mapping[str, tuple[str, ...]]
    file: TomlFile  # to locate a theme or a key that the console does not know


def user_settings_path() -> Path:
    return platformdirs.user_config_path("flaketui") / "settings.toml"


def _load(path: Path) -> tuple[TextFile, TomlFile]:
    stored = read_if_there(path) or TextFile("")
    return stored, TomlFile(stored.text, path)


def read_user_settings() -> UserSettings:
    _, file = _load(user_settings_path())
    values = file.table((), file.document, {"theme": TEXT, "keys": TABLE})
    keys = {
        action: file.value(("keys", action), names, TEXTS)
        for action, names in values.get("keys", {}).items()
    }
    return UserSettings(values.get("theme"), keys, file)


def save_theme(theme: str) -> None:
    path = user_settings_path()
    with editing(path):
        stored, _ = _load(path)
        text, _ = apply_edits(stored.text, [Rewrite((), {}, {"theme": theme})], path)
        write_atomically(path, stored._replace(text=text).encoded())


def _repo_table(repo: Repo, name: str) -> tuple[TomlFile, Table | None]:
    _, file = _load(repo.locate(REPO_SETTINGS))
    return file, file.table((), file.document, {"run": TABLE, "rerun": TABLE}).get(name)


def read_repo_recipe(repo: Repo) -> Recipe | None:
    file, run = _repo_table(repo, "run")
    if run is None:
        return None
    folder, kinds = file.path.parent, {"suite": TEXT, "provider": TEXT}
    values = file.table(("run",), run, kinds, required=["suite"])
    return Recipe(str(folder / values["suite"]), values.get("provider", ""), str(folder))


def read_rerun_command(repo: Repo) -> RerunCommand | None:
    file, rerun = _repo_table(repo, "rerun")
    if rerun is None:
        return None
    kinds = {"command": _WORDS, "report": TEXT, "timeout": _SECONDS}
    values = file.table(("rerun",), rerun, kinds, required=["command"])
    if fault := _fault_in(values["command"]):
        raise file.error(("rerun", "command"), *fault)
    return RerunCommand(
        values["command"], file.path.parent, values.get("report"), values.get("timeout")
    )


def _fault_in(words: tuple[str, ...]) -> tuple[str, str] | None:
    def placeholders(word: str) -> set[str]:
        return set(PLACEHOLDER.findall(word)) - {"report"}

    used = {name for word in words for name in placeholders(word)}
    if unknown := sorted(used - set(_PLACEHOLDERS)):
        known = ", ".join(f"{{{name}}}" for name in ("report", *_PLACEHOLDERS))
        fix = did_you_mean(unknown[0], ("report", *_PLACEHOLDERS), f"There are {known}.")
        return f"there is no placeholder {{{unknown[0]}}}", fix
    if placeholders(next((word for word in words if "=" not in word), "")):
        return "a test's name would choose the program", "Start with the runner's own name."
    if used and _SHELL_SCRIPT.search("\0".join(words)):
        fix = 'In the script, write "$FLAKETUI_NAME" for {name}, and the others likewise.'
        return "a shell would interpret the test's name", fix
    return None
